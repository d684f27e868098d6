"""Keep the colours of a video's frames from flickering."""

import math

import numpy as np

from models.imaging.raster import Array
from models.imaging.resize import resize
from models.inference.statistics import Steady

SETTLE_S = 1  # how long statistics take to follow a slow change
CUT_LEVELS = 40  # Frames whose areas differ by this much on average share nothing.
AREAS = 16  # along the short side
STILL_LEVELS = 6  # An area that changes by less may be showing the same thing.
MEMORY = 0.8  # the share of its last tint that such an area keeps


class Clip:
    """What one frame leaves for the next."""

    def __init__(self, gap_s: float = 0) -> None:
        self.steady, self.gap_s = Steady(), gap_s  # the time since the last frame
        self._seen: Array | None = None
        self._tint: Array | None = None
        self._moved: Array = np.zeros(0)

    def look(self, levels: Array) -> None:
        """Before the network runs on a frame."""
        seen = _areas(levels)
        if self._seen is None or self._seen.shape != seen.shape:
            self._seen, self._tint = seen + CUT_LEVELS, None
        self._moved, self._seen = np.abs(seen - self._seen).mean(2, keepdims=True), seen
        cut = (float(self._moved.mean()) / CUT_LEVELS) ** 4
        self.steady.rate = min(1, 1 - math.exp(-max(self.gap_s, 0.01) / SETTLE_S) + cut)

    def calmed(self, change: Array) -> Array:
        """Only whole areas' colours are held back. Holding details would smear what moves."""
        tint = _areas(change)
        if self._tint is not None:
            keep = MEMORY * (1 - self.steady.rate) * np.exp(-np.square(self._moved / STILL_LEVELS))
            held = keep * (self._tint - tint)
            tint, change = tint + held, change + resize(held, change.shape[:2], "bilinear")
        self._tint = tint
        return change


def _areas(levels: Array) -> Array:
    rows, columns = (round(AREAS * side / min(levels.shape[:2])) for side in levels.shape[:2])
    return resize(levels.astype(np.float32, copy=False), (rows, columns), "box")
