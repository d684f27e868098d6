"""A generator in training as a model that serves, and pictures of what it does."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from models.imaging.codec import Picture, Pixels, encode
from models.imaging.resize import resize
from models.inference.translator import Translator
from models.networks.base import Generator
from models.networks.painter import Painter
from models.spec.base import Scale
from models.spec.card import Card
from models.spec.requests import DEFAULT_SIZE, Serving
from models.training.health import correlation


@dataclass(frozen=True)
class SavedModel:
    card: Card
    content: bytes


def frozen(generator: Generator) -> Generator:
    """A copy, as it will be stored."""
    copy = deepcopy(generator).eval().requires_grad_(False)
    if isinstance(copy, Painter):  # Half precision halves its file, and costs under a level.
        for weight in copy.parameters():
            weight.copy_(weight.half())
    return copy


def translate_all(generator: Generator, pictures: Sequence[Pixels]) -> list[Pixels]:
    """Through the code that serves. The pictures are at the working size, where scales agree."""
    card = Card(architecture=generator.spec, scale="native", size=DEFAULT_SIZE)
    faster = torch.backends.cudnn.allow_tf32  # Serving turns it off, and training wants it back.
    translator = Translator(frozen(generator), card)
    translations = [translator.translate_pixels(picture, Serving()) for picture in pictures]
    torch.backends.cudnn.allow_tf32 = faster
    return translations


def preview(before: Sequence[Pixels], after: Sequence[Pixels]) -> bytes:
    """A JPEG with the inputs above their translations."""
    side = max(len(picture) for picture in before)
    rows = [np.hstack([resize(p, (side, side)) for p in row]) for row in (before, after)]
    return encode(Picture(np.vstack(rows), format="jpeg"))


def choose_scale(before: Sequence[Pixels], after: Sequence[Pixels]) -> Scale:
    """`fit` keeps a large picture's fine detail, which is right only if the generator does too."""
    old, new = (np.concatenate([_fine_detail(p).ravel() for p in row]) for row in (before, after))
    # A correlation, so that dimming the light does not count as losing detail.
    return "fit" if correlation(old, new) >= 0.3 else "resize"


def _fine_detail(pixels: Pixels) -> NDArray[np.float32]:
    grey = pixels.mean(axis=2, dtype=np.float32)
    half = max(1, len(grey) // 2)
    detail: NDArray[np.float32] = grey - resize(resize(grey, (half, half)), grey.shape)
    return detail
