"""How a picture is cut into tiles, and how the network runs on one."""

import itertools
import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from models.imaging.raster import Raster
from models.inference.shelf import Shelf
from models.inference.statistics import Part, Tile
from models.networks.base import Generator, mirrored_out, padded_side, to_batch
from models.networks.unet import CELL_PX, UNetGenerator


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


Place = tuple[int, int]  # a tile's row and column


class Cut:
    """Each tile is read with all that the network can see from it."""

    def __init__(
        self, network: Generator, levels: Raster, tile_px: int, device: torch.device
    ) -> None:
        self._network, self._levels, self._device = network, levels, device
        self.rows, self.columns = (self._spans(side, tile_px) for side in levels.shape[:2])

    def input(self, place: Place) -> Tensor:
        rows, columns = self.spans_at(place)
        batch = to_batch(self._levels[rows.read, columns.read][None], self._device)
        return mirrored_out(batch, self._network.multiple)

    def output(self, place: Place) -> Tensor:
        output: Tensor = self._network(self.input(place))
        return output

    def parts(self, weights: Mapping[Place, int]) -> list[Part]:
        """For measuring the network's statistics on these tiles."""
        tiles = [self._tile(place, weight, self.input) for place, weight in weights.items()]
        return [Part(self._network.stages(), tiles)]

    def spans_at(self, place: Place) -> tuple[Span, Span]:
        return self.rows[place[0]], self.columns[place[1]]

    def _spans(self, length: int, tile_px: int) -> list[Span]:
        return spans(length, tile_px, self._network)

    def _tile(
        self,
        place: Place,
        weight: int,
        *readers: Callable[[Place], Tensor],
        margin: int | None = None,
    ) -> Tile:
        """Its readers give the tile as it is cut, or else with that `margin`."""
        rows, columns = self._padded(place, margin)
        sides = rows.read.stop - rows.read.start, columns.read.stop - columns.read.start
        inputs = [partial(reader, place) for reader in readers]
        return Tile(inputs, sides, (rows.inside, columns.inside), weight)

    def _padded(self, place: Place, margin: int | None = None) -> list[Span]:
        """The padding after the last tile counts as its own, as it does in one pass."""
        found = []
        for (read, kept), length in zip(self.spans_at(place), self._levels.shape, strict=False):
            end = padded_side(length, self._network.multiple)
            read, kept = (slice(s.start, end) if s.stop == length else s for s in (read, kept))
            found.append(Span(read if margin is None else _widened(kept, margin, end), kept))
        return found


class CoarseCut(Cut):
    """For a deep U-Net, whose tiles would be mostly overlap.

    Only its coarse levels see far. They read what the fine levels made of the tiles around.
    """

    _network: UNetGenerator
    MARGIN = 2 * CELL_PX

    def __init__(
        self,
        network: UNetGenerator,
        levels: Raster,
        tile_px: int,
        device: torch.device,
        scratch: Path | None,
    ) -> None:
        super().__init__(network, levels, tile_px, device)
        self._down, self._across, self._up = network.thirds()
        self._shelf = Shelf(scratch)

    def input(self, place: Place) -> Tensor:
        rows, columns = (
            np.pad(np.arange(length), (0, max(0, span.read.stop - length)), "reflect")[span.read]
            for span, length in zip(self.spans_at(place), self._levels.shape, strict=False)
        )
        window = self._levels[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        levels = window.take(rows - rows.min(), 0).take(columns - columns.min(), 1)
        return to_batch(levels[None], self._device)

    def output(self, place: Place) -> Tensor:
        output: Tensor = self._up(self.input(place), self._returned(place))
        return output

    def parts(self, weights: Mapping[Place, int]) -> list[Part]:
        def returned(place: Place) -> Tensor:
            return self._shelf.made(("returned", place), partial(self._returned, place))

        ways = (
            (self._down, [self.input], self.MARGIN),
            (self._across, [self._cells_around], self._network.reach_px),
            (self._up, [self.input, returned], self.MARGIN),
        )
        return [
            Part([stage], [self._tile(*tile, *readers, margin=margin) for tile in weights.items()])
            for stage, readers, margin in ways
        ]

    def _spans(self, length: int, tile_px: int) -> list[Span]:
        end = padded_side(length, multiple := self._network.multiple)
        step = math.ceil(end / math.ceil(end / tile_px) / multiple) * multiple
        return [
            Span(_widened(slice(n, n + step), self.MARGIN, end), slice(n, min(length, n + step)))
            for n in range(0, length, step)
        ]

    def _own_cells(self, place: Place) -> Tensor:
        rows, columns = self._padded(place, self.MARGIN)
        return _in_cells(self._down(self.input(place)), rows.inside, columns.inside)

    def _cells_around(self, place: Place) -> Tensor:
        """All that the coarse levels can see from a tile."""
        wanted = [span.read for span in self._padded(place, self._network.reach_px)]
        down, across = (
            [n for n, (_, kept) in enumerate(own) if kept.stop > at.start and kept.start < at.stop]
            for own, at in zip((self.rows, self.columns), wanted, strict=True)
        )
        cells = [
            [self._shelf.made(("own", y, x), partial(self._own_cells, (y, x))) for x in across]
            for y in down
        ]
        corner = self.spans_at((down[0], across[0]))
        inside = (Span(span.kept, at).inside for span, at in zip(corner, wanted, strict=True))
        return _in_cells(torch.cat([torch.cat(row, 3) for row in cells], 2), *inside)

    def _returned(self, place: Place) -> Tensor:
        """What the coarse levels hand back for a tile and its margin."""
        pairs = zip(self._padded(place, self._network.reach_px), self.spans_at(place), strict=True)
        inside = (Span(seen.read, tile.read).inside for seen, tile in pairs)
        return _in_cells(self._across(self._cells_around(place)), *inside)


def _widened(span: slice, margin: int, end: int) -> slice:
    return slice(max(0, span.start - margin), min(end, span.stop + margin))


def _in_cells(x: Tensor, *window: slice) -> Tensor:
    return x[:, :, *(slice(side.start // CELL_PX, side.stop // CELL_PX) for side in window)]
