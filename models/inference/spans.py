"""Where tiles lie along one side of a picture."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple


class Span(NamedTuple):
    """One side of a tile."""

    read: slice
    kept: slice  # The rest is context.

    @property
    def length(self) -> int:
        return int(self.read.stop - self.read.start)

    @property
    def inside(self) -> slice:
        return self.within(self.length)

    def within(self, cells: int) -> slice:
        """What is kept, once a network has made so many positions of what is read."""
        start, stop = (edge - self.read.start for edge in (self.kept.start, self.kept.stop))
        return slice(start * cells // self.length, stop * cells // self.length)


def spans(length: int, tile_px: int, margin: int, period: int) -> list[Span]:
    inner = max(1, length - 2 * margin)
    step = math.ceil(inner / math.ceil(inner / tile_px) / period) * period
    starts = range(0, inner, step)
    edges = [0, *(start + margin for start in starts[1:]), length]
    return [
        Span(slice(start, min(length, start + step + 2 * margin)), slice(*kept))
        for start, kept in zip(starts, itertools.pairwise(edges), strict=True)
    ]


def meeting(tiles: Sequence[Span], at: slice) -> list[int]:
    """The numbers of those that keep some of it."""
    return [n for n, (_, kept) in enumerate(tiles) if kept.stop > at.start and kept.start < at.stop]


def widened(span: slice, margin: int, end: int) -> slice:
    return slice(max(0, span.start - margin), min(end, span.stop + margin))
