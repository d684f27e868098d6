"""Tell drawings, such as maps and label images, from photos, and find their colours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from models.imaging.picture import Pixels

COLOURS = 16
SAMPLE_PIXELS = 50_000


class Palette(NamedTuple):
    colours: Tensor  # count x channels, in 8-bit levels
    shares: Tensor
    coverage: float  # of the pixels off the commonest colour, those that are near another


def find_palette(pictures: Sequence[Pixels], count: int = COLOURS) -> Palette:
    """K-medians, which lands on flat colours where means would be pulled by their soft edges."""
    random, each = np.random.default_rng(0), SAMPLE_PIXELS // len(pictures)
    drawn = [random.choice(picture.reshape(-1, picture.shape[2]), each) for picture in pictures]
    pixels = torch.from_numpy(np.concatenate(drawn)).float()
    colours = pixels[:1]
    for _ in range(count - 1):
        # Far from the colours so far, so that a rare but distinct one gets its place.
        odds = torch.cdist(pixels, colours).amin(1).double() ** 1.5 + 1e-9
        chosen = random.choice(len(pixels), p=(odds / odds.sum()).numpy())
        colours = torch.cat([colours, pixels[chosen, None]])
    for _ in range(12):
        nearest = torch.cdist(pixels, colours).argmin(1)
        for index in nearest.unique():
            colours[index] = pixels[nearest == index].median(0).values
    shares = torch.bincount(nearest, minlength=count) / len(pixels)
    # A photo on a plain background is not a drawing.
    rest = (pixels - colours[shares.argmax()]).abs().amax(1) > 3
    near = (pixels - colours[nearest]).abs().amax(1) <= 3
    return Palette(colours, shares, float(near[rest].float().mean().nan_to_num(1)))
