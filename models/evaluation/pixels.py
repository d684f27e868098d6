"""Scores that compare one picture with another, pixel by pixel, in 8-bit levels."""

from collections.abc import Iterable

import numpy as np

from models.imaging.levels import with_bands
from models.imaging.picture import Pixels


def pixel_change(before: Pixels, after: Pixels) -> float:
    return float(np.abs(after.astype(np.float32) - with_bands(before, after.shape[2])).mean())


def pair_scores(result: Pixels, truth: Pixels) -> dict[str, float]:
    """As in GcGAN (Fu et al., 2019): squared errors are summed over channels, not averaged."""
    error = np.abs(truth.astype(np.float32) - result)
    worst = error.max(axis=2)
    return {
        "rmse": float(np.sqrt(np.square(error).sum(axis=2).mean())),
        "within_5": float((worst < 5).mean()),
        "within_10": float((worst < 10).mean()),
    }


def median_colour(pictures: Iterable[Pixels]) -> Pixels:
    """Per channel, over every pixel: the constant answer that a model has to beat."""
    counts = np.zeros((1, 256))
    for pixels in pictures:
        planes = np.rint(pixels).astype(np.uint8).transpose(2, 0, 1)
        counts = counts + [np.bincount(plane.ravel(), minlength=256) for plane in planes]
    below = counts.cumsum(axis=1)
    colour: Pixels = (below < below[:, -1:] / 2).sum(axis=1).astype(np.uint8)
    return colour
