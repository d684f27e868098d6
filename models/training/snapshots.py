"""Look at a generator in training: its previews, and the `scale` that suits it."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from models.imaging.codec import Picture, Pixels, encode
from models.imaging.resize import resize
from models.inference.scaling import translate_pixels
from models.networks.base import Generator
from models.spec.base import Scale


def centre_square(pixels: Pixels, side: int) -> Pixels:
    side = min(side, *pixels.shape[:2])
    top, left = (pixels.shape[0] - side) // 2, (pixels.shape[1] - side) // 2
    return pixels[top : top + side, left : left + side]


def translate_all(
    generator: Generator, pictures: Sequence[Pixels], device: torch.device
) -> list[Pixels]:
    return [translate_pixels(generator, p, device, "native", len(p)) for p in pictures]


def preview(before: Sequence[Pixels], after: Sequence[Pixels]) -> bytes:
    """A JPEG with the inputs above their translations."""
    side = max(len(picture) for picture in before)
    rows = [np.hstack([resize(p, (side, side)) for p in row]) for row in (before, after)]
    return encode(Picture(np.vstack(rows), format="jpeg"))


def choose_scale(before: Sequence[Pixels], after: Sequence[Pixels]) -> Scale:
    """`fit` keeps a large picture's fine detail, which is right only if the generator does too."""
    old, new = (np.concatenate([_fine_detail(p).ravel() for p in row]) for row in (before, after))
    # A correlation, so that dimming the light does not count as losing detail.
    return "fit" if old @ new >= 0.3 * np.linalg.norm(old) * np.linalg.norm(new) else "resize"


def _fine_detail(pixels: Pixels) -> NDArray[np.float32]:
    grey = pixels.mean(axis=2, dtype=np.float32)
    half = max(1, len(grey) // 2)
    detail: NDArray[np.float32] = grey - resize(resize(grey, (half, half)), grey.shape)
    return detail
