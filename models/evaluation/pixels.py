"""Scores that compare one picture with another, pixel by pixel, in 8-bit levels."""

from collections.abc import Iterable

import numpy as np

from models.imaging.codec import Pixels


def pixel_change(before: Pixels, after: Pixels) -> float:
    return float(np.abs(after.astype(np.int16) - before).mean())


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
    counts = np.zeros((3, 256))
    for pixels in pictures:
        counts += [np.bincount(pixels[..., channel].ravel(), minlength=256) for channel in range(3)]
    below = counts.cumsum(axis=1)
    colour: Pixels = (below < below[:, -1:] / 2).sum(axis=1).astype(np.uint8)
    return colour
