"""Run a generator on a picture of any size, in overlapping tiles if it is large."""

import ctypes
import itertools
import math
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import Tensor

from models.imaging.raster import Array, Raster, Window
from models.inference.batching import Batcher
from models.inference.machine import Machine
from models.inference.norms import Steering
from models.inference.statistics import Statistics, Steady, Tile, measure
from models.networks.base import Generator, mirrored_out, padded_side, to_batch
from models.spec.cost import MEASURED_PIXELS, MEASURING_PASSES, one_pass_pixels

Progress = Callable[[float], None]
_GLIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_MMAP_THRESHOLD, _MMAP_MAX = -3, -4  # from malloc.h


class Span(NamedTuple):
    """One side of a tile."""

    read: slice
    kept: slice  # The rest is context.

    @property
    def inside(self) -> slice:
        return slice(self.kept.start - self.read.start, self.kept.stop - self.read.start)


def spans(length: int, tile_px: int, network: Generator) -> list[Span]:
    margin, period = network.reach_px, network.period_px
    inner = max(1, length - 2 * margin)
    step = math.ceil(inner / math.ceil(inner / tile_px) / period) * period
    starts = range(0, inner, step)
    edges = [0, *(start + margin for start in starts[1:]), length]
    return [
        Span(slice(start, min(length, start + step + 2 * margin)), slice(*kept))
        for start, kept in zip(starts, itertools.pairwise(edges), strict=True)
    ]


class Tiles:
    """Gives unrounded levels. Every tile is normalised by the statistics of the whole picture."""

    def __init__(
        self,
        batcher: Batcher,
        levels: Raster,
        machine: Machine,
        steady: Steady | None = None,
        progress: Progress = lambda share: None,
    ) -> None:
        """`steady` smooths the network's statistics from frame to frame."""
        self._batcher, self._levels, self._progress = batcher, levels, progress
        self._network = network = batcher.network
        sides, tile_px = levels.shape[:2], machine.tile_px or network.tile_px
        padded = math.prod(padded_side(side, network.multiple) for side in sides)
        if not machine.tile_px and padded <= one_pass_pixels(network.spec):
            tile_px = max(sides)
        self.rows, self._columns = (spans(side, tile_px, network) for side in sides)
        self._done, self._before, self._count = 0, 0.0, len(self.rows) * len(self._columns)
        self._steering: Steering | None = steady.measure if steady and batcher.has_norms else None
        self._only: Callable[[], Array] | None = None
        if self._count > 1 and batcher.has_norms:
            found = self._measured(steady, machine.scratch)
            self._steering = lambda norm, _: found[norm]
        elif self._count == 1 and not self._steering:
            self._only = batcher.later(self._input(self.rows[0], self._columns[0]))

    def row(self, number: int) -> Iterator[tuple[Window, Array]]:
        rows = self.rows[number]
        for columns in self._columns:
            only, self._only = self._only, None  # The reader may change its result.
            run = only or partial(self._batcher.run, self._input(rows, columns), self._steering)
            levels = run()[0, rows.inside, columns.inside]
            self._done += 1
            self._progress(self._before + (1 - self._before) * self._done / self._count)
            yield (rows.kept, columns.kept), levels

    def whole(self) -> Array:
        rows = ([output for _, output in self.row(number)] for number in range(len(self.rows)))
        return np.vstack([np.hstack(row) for row in rows])

    def _input(self, rows: Span, columns: Span) -> Tensor:
        _tune_allocator(tiled=self._count > 1)
        batch = to_batch(self._levels[rows.read, columns.read][None], self._batcher.device)
        return mirrored_out(batch, self._network.multiple)

    def _measured(self, steady: Steady | None, scratch: Path | None) -> Statistics:
        every = list(itertools.product(self.rows, self._columns))
        count = math.ceil(len(every) * MEASURED_PIXELS / math.prod(self._levels.shape[:2]))
        weights = dict.fromkeys(range(len(every)), 1)
        if count < len(every):
            looks = [_look(self._levels[rows.kept, columns.kept]) for rows, columns in every]
            weights = _representatives(np.array(looks), count)
        tiles = [
            Tile(
                partial(self._input, *every[n]),
                (self._own(every[n][0]), self._own(every[n][1])),
                weight,
            )
            for n, weight in weights.items()
        ]
        work = MEASURING_PASSES * len(tiles)
        self._before = work / (work + len(every))
        stages = self._network.stages()
        return measure(stages, tiles, steady, scratch, lambda s: self._progress(s * self._before))

    def _own(self, span: Span) -> slice:
        """The padding after the last tile counts, as it does in one pass."""
        if span.kept.stop < span.read.stop:
            return span.inside
        return slice(span.inside.start, padded_side(span.inside.stop, self._network.multiple))


def _tune_allocator(tiled: bool) -> None:
    """One pass is fastest within glibc's heap. What is kept between tiles would pin holes in it."""
    if _GLIBC:
        _GLIBC.mallopt(_MMAP_MAX, 2**16 * tiled)
        if tiled:
            _GLIBC.mallopt(_MMAP_THRESHOLD, 2**25)
            _GLIBC.malloc_trim(0)


def _look(levels: Array) -> Array:
    """A tile's colour, contrast and grain."""
    sample = levels[::4].astype(np.float32)
    grain = np.abs(np.diff(sample, axis=1, prepend=sample[:, :1]))
    return np.concatenate([sample.mean((0, 1)), sample.std((0, 1)), 4 * grain.mean((0, 1))])


def _representatives(looks: Array, count: int) -> dict[int, int]:
    """Typical tiles, with the number that each stands for. By chance alone, all might be blank."""

    def distances(centres: Array) -> Array:
        return np.stack([np.linalg.norm(looks - centre, axis=1) for centre in centres])

    centres, gaps = [], distances(looks.mean(0)[None])[0]
    for _ in range(count):
        centres.append(looks[gaps.argmax()])
        gaps = np.minimum(gaps, distances(centres[-1][None])[0])
    for _ in range(10):
        groups = np.unique(distances(np.array(centres)).argmin(0), return_inverse=True)[1]
        centres = [looks[groups == group].mean(0) for group in range(groups.max() + 1)]
    own = np.where(groups == np.arange(len(centres))[:, None], distances(np.array(centres)), np.inf)
    return dict(sorted(zip(own.argmin(1).tolist(), np.bincount(groups).tolist(), strict=True)))
