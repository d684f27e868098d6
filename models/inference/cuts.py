"""How a picture is cut into tiles, and how the network runs on one."""

from collections.abc import Callable, Mapping
from functools import partial

import torch
from torch import Tensor, nn

from models.imaging.raster import Raster
from models.inference.norms import norms_of
from models.inference.spans import Span, spans, widened
from models.inference.statistics import Part, Tile
from models.networks.base import Generator
from models.networks.batches import mirrored_out, padded_side, to_batch

Place = tuple[int, int]  # a tile's row and column


class Cut:
    """Each tile is read with all that the network can see from it."""

    def __init__(
        self,
        network: Generator,
        levels: Raster,
        tile_px: int,
        device: torch.device,
        margin: int | None = None,
    ) -> None:
        self._margin = margin or network.reach_px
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
        return [self._part(self._network, self.output, weights)]

    def spans_at(self, place: Place) -> tuple[Span, Span]:
        return self.rows[place[0]], self.columns[place[1]]

    def _spans(self, length: int, tile_px: int) -> list[Span]:
        return spans(length, tile_px, self._margin, self._network.period_px)

    def _part(
        self,
        layers: nn.Module,
        run: Callable[[Place], Tensor],
        weights: Mapping[Place, int],
        margin: int | None = None,
    ) -> Part:
        """`run` takes the tile through those layers as it is cut, or else with that `margin`."""
        tiles = [Tile(partial(run, at), self._padded(at, margin), weights[at]) for at in weights]
        return Part(norms_of(layers), tiles)

    def _padded(self, place: Place, margin: int | None = None) -> list[Span]:
        """The padding after the last tile counts as its own, as it does in one pass."""
        found = []
        for (read, kept), length in zip(self.spans_at(place), self._levels.shape, strict=False):
            end = padded_side(length, self._network.multiple)
            read, kept = (slice(s.start, end) if s.stop == length else s for s in (read, kept))
            found.append(Span(read if margin is None else widened(kept, margin, end), kept))
        return found
