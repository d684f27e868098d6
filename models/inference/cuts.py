"""How a picture is cut into tiles, and how the network runs on one."""

import itertools
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from models.imaging.raster import Raster
from models.inference.statistics import Part, Tile
from models.networks.base import Generator
from models.networks.batches import mirrored_out, padded_side, to_batch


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
            found.append(Span(read if margin is None else widened(kept, margin, end), kept))
        return found


def widened(span: slice, margin: int, end: int) -> slice:
    return slice(max(0, span.start - margin), min(end, span.stop + margin))
