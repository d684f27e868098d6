"""Recognise the ways in which a translator goes wrong while its losses look fine."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from models.evaluation.pixels import pixel_change
from models.imaging.levels import as_rgb
from models.imaging.picture import Pixels
from models.imaging.resize import resize

COPY_LEVELS = 1.5
INVERTED_CORRELATION = -0.5
COLLAPSED_VARIETY = 0.15

WARNINGS = {
    "copy": "The model only copies its input. Check that A and B differ, lower the identity and "
    "cycle weights, or set options.changes.",
    "invert": "The model inverts brightness: dark parts come out light. If that is not the task, "
    "try another seed, or give options.structure or options.identity a weight.",
    "collapse": "The model has collapsed: different inputs give nearly the same picture. Try "
    "another seed, a lower options.learning_rate, or a cycle or structure term.",
}


def faults(
    before: Sequence[Pixels], after: Sequence[Pixels], targets: Sequence[Pixels]
) -> Iterator[str]:
    """Keys of WARNINGS, for some inputs, their translations and some real targets."""
    if fmean(map(pixel_change, before, after, strict=True)) < COPY_LEVELS:
        yield "copy"
    old, new, real = (np.stack([_thumbnail(p) for p in row]) for row in (before, after, targets))
    if _variety(new) < COLLAPSED_VARIETY * min(_variety(old), _variety(real)):
        yield "collapse"
    elif correlation(*(_brightness_pattern(row) for row in (old, new))) < INVERTED_CORRELATION:
        yield "invert"


def correlation(first: NDArray[np.float32], second: NDArray[np.float32]) -> float:
    """Of two arrays whose means are 0."""
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))


def _thumbnail(pixels: Pixels) -> NDArray[np.float32]:
    return resize(as_rgb(pixels), (32, 32)).astype(np.float32)


def _variety(thumbnails: NDArray[np.float32]) -> float:
    return float(thumbnails.std(axis=0).mean())


def _brightness_pattern(thumbnails: NDArray[np.float32]) -> NDArray[np.float32]:
    grey: NDArray[np.float32] = thumbnails.mean(axis=3)
    grey -= grey.mean(axis=(1, 2), keepdims=True)
    return grey
