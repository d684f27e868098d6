"""Tiles for a deep U-Net, which sees so far that plain ones would be mostly overlap."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from models.imaging.raster import Raster
from models.inference.cuts import Cut, Place
from models.inference.shelf import Shelf
from models.inference.spans import Span, meeting, widened
from models.inference.statistics import Part
from models.networks.batches import padded_side, to_batch
from models.networks.unet import CELL_PX, UNetGenerator


class CoarseCut(Cut):
    """Only the coarse levels see far. They read what the fine ones made of the tiles around."""

    _network: UNetGenerator

    def __init__(
        self,
        network: UNetGenerator,
        levels: Raster,
        tile_px: int,
        device: torch.device,
        scratch: Path | None,
    ) -> None:
        super().__init__(network, levels, tile_px, device, margin=2 * CELL_PX)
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
        def up(place: Place) -> Tensor:
            returned = self._shelf.made(("returned", place), partial(self._returned, place))
            output: Tensor = self._up(self.input(place), returned)
            return output

        return [
            self._part(self._down, self._own_cells, weights),
            self._part(self._across, self._returned, weights, self._network.reach_px),
            self._part(self._up, up, weights),
        ]

    def _spans(self, length: int, tile_px: int) -> list[Span]:
        end = padded_side(length, multiple := self._network.multiple)
        step = math.ceil(end / math.ceil(end / tile_px) / multiple) * multiple
        return [
            Span(widened(slice(n, n + step), self._margin, end), slice(n, min(length, n + step)))
            for n in range(0, length, step)
        ]

    def _own_cells(self, place: Place) -> Tensor:
        rows, columns = self._padded(place)
        return _in_cells(self._down(self.input(place)), rows.inside, columns.inside)

    def _cells_around(self, place: Place) -> Tensor:
        """All that the coarse levels can see from a tile."""
        wanted = [span.read for span in self._padded(place, self._network.reach_px)]
        down, across = map(meeting, (self.rows, self.columns), wanted, strict=True)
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


def _in_cells(x: Tensor, *window: slice) -> Tensor:
    return x[:, :, *(slice(side.start // CELL_PX, side.stop // CELL_PX) for side in window)]
