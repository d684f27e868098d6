"""Run a generator on a picture of any size, in overlapping tiles if it is large."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from models.imaging.raster import Array, Raster, Window
from models.inference.allocator import Heap
from models.inference.batching import Batcher
from models.inference.coarse_cut import CoarseCut
from models.inference.cuts import Cut, Place
from models.inference.machine import Machine
from models.inference.norms import Steering
from models.inference.resnet_cut import ResNetCut
from models.inference.statistics import Statistics, Steady, measure
from models.inference.typical import look, representatives
from models.networks.batches import padded_side
from models.networks.resnet import ResNetGenerator
from models.networks.unet import CELL_PX, UNetGenerator
from models.spec.cost import MEASURED_PIXELS, one_pass_pixels, tile_passes

Progress = Callable[[float], None]


def _cut(batcher: Batcher, levels: Raster, machine: Machine) -> Cut:
    network, sides = batcher.network, levels.shape[:2]
    tile_px = machine.tile_px or network.tile_px
    padded = math.prod(padded_side(side, network.multiple) for side in sides)
    if not machine.tile_px and padded <= one_pass_pixels(network.spec):
        tile_px = max(sides)
    if tile_px < max(sides) and isinstance(network, UNetGenerator) and network.multiple > CELL_PX:
        coarse = CoarseCut(network, levels, tile_px, batcher.device, machine.scratch)
        if len(coarse.rows) * len(coarse.columns) > 1:
            return coarse
    if tile_px < max(sides) and isinstance(network, ResNetGenerator):
        all_measured = math.prod(sides) <= MEASURED_PIXELS
        return ResNetCut(network, levels, tile_px, batcher.device, machine.scratch, all_measured)
    return Cut(network, levels, tile_px, batcher.device)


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
        self._cut = cut = _cut(batcher, levels, machine)
        self.rows = cut.rows
        self._done, self._before, self._count = 0, 0.0, len(cut.rows) * len(cut.columns)
        self._heap = Heap(math.prod(levels.shape[:2]), tiled=self._count > 1)
        self._steering: Steering | None = steady.measure if steady and batcher.has_norms else None
        self._only: Callable[[], Array] | None = None
        if self._count > 1 and batcher.has_norms:
            found = self._measured(steady)
            self._steering = lambda norm, _: found[norm]
        elif self._count == 1 and not self._steering:
            self._only = batcher.later(cut.input((0, 0)))

    def row(self, number: int) -> Iterator[tuple[Window, Array]]:
        for column in range(len(self._cut.columns)):
            rows, columns = self._cut.spans_at((number, column))
            levels = self._run((number, column))[0, rows.inside, columns.inside]
            self._done += 1
            self._report(self._before + (1 - self._before) * self._done / self._count)
            yield (rows.kept, columns.kept), levels

    def whole(self) -> Array:
        rows = ([output for _, output in self.row(number)] for number in range(len(self.rows)))
        return np.vstack([np.hstack(row) for row in rows])

    def _run(self, place: Place) -> Array:
        if self._steering:
            return self._batcher.run_steered(partial(self._cut.output, place), self._steering)
        only, self._only = self._only, None  # The reader may change its result.
        return only() if only else self._batcher.run(self._cut.input(place))

    def _report(self, share: float) -> None:
        """After each pass."""
        self._heap.after_pass(last=self._done >= self._count)
        self._progress(share)

    def _measured(self, steady: Steady | None) -> Statistics:
        cut = self._cut
        every = list(itertools.product(range(len(cut.rows)), range(len(cut.columns))))
        count = math.ceil(len(every) * MEASURED_PIXELS / math.prod(self._levels.shape[:2]))
        weights = dict.fromkeys(every, 1)
        if count < len(every):
            looks = [look(self._levels[y.kept, x.kept]) for y, x in map(cut.spans_at, every)]
            weights = {every[n]: w for n, w in representatives(np.array(looks), count).items()}
        measuring, saved = tile_passes(self._batcher.network.spec)
        work = measuring * len(weights)
        self._before = work / (work + len(every) - saved * len(weights))
        return measure(
            self._batcher.network,
            cut.parts(weights),
            steady,
            lambda share: self._report(share * self._before),
        )
