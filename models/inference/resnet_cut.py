"""Tiles for a ResNet, whose many norms would make it slow to start each measurement afresh."""

import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from models.imaging.raster import Raster, Window
from models.inference.cuts import Cut, Place
from models.inference.norms import ServedBlock, ServedNorm, norms_of
from models.inference.shelf import Shelf
from models.inference.spans import Span, meeting, spans
from models.inference.statistics import Part
from models.networks.resnet import ResNetGenerator

# A published block holds this many values for each pixel. Other layers with more are run again.
MOST_VALUES = 32
SHARED_MARGIN = 16  # what the layers between two stops can see
GRID_PX = 32  # The blocks work on 8 x 8 positions at once, each of 4 px.


class _Step(NamedTuple):
    layer: nn.Module
    in_block: bool = False
    opens: bool = False  # Its input is added to the output of the next one that closes.
    closes: bool = False


class _Stop(NamedTuple):
    """Where a tile waits: between a convolution and its norm."""

    step: int = -1
    number: int = 0  # among its stops


def _steps(network: ResNetGenerator) -> Iterator[_Step]:
    for layer in network.body:
        if isinstance(layer, ServedBlock):
            norms = norms_of(layer)
            yield from (_Step(norm, True, norm is norms[0], norm is norms[-1]) for norm in norms)
        else:
            yield _Step(layer)


class ResNetCut(Cut):
    """A tile that is measured waits on a shelf before each norm, and goes on from there.

    If all of them are, they hand each other their margins at every stop, so those can be narrow.
    """

    _network: ResNetGenerator

    def __init__(
        self,
        network: ResNetGenerator,
        levels: Raster,
        tile_px: int,
        device: torch.device,
        scratch: Path | None,
        all_measured: bool,
    ) -> None:
        super().__init__(network, levels, tile_px, device, SHARED_MARGIN if all_measured else None)
        self._shares = all_measured
        self._steps, self._shelf = list(_steps(network)), Shelf(scratch)
        self._stops: dict[Place, _Stop] = {}

    def parts(self, weights: Mapping[Place, int]) -> list[Part]:
        self._stops = dict.fromkeys(weights, _Stop())
        return super().parts(weights)

    def output(self, place: Place) -> Tensor:
        if (stop := self._stops.get(place)) is None:
            return super().output(place)
        x = self._resume(place) if stop.number else self.input(place)
        most = MOST_VALUES * math.prod(span.length for span in self._padded(place))
        for number in range(max(0, stop.step), len(self._steps)):
            layer, in_block, opens, closes = self._steps[number]
            if not isinstance(layer, ServedNorm):
                x = layer(x)
                continue
            if number != stop.step:
                if opens:
                    self._shelf.put(("residual", place), x)
                x = layer.conv(x)
                if in_block or x.numel() <= most:
                    self._wait(place, number, x)
            x = layer.normalised(x)
            if closes:
                x += self._shelf.get(("residual", place))
        return self._network.finish(x)

    def _spans(self, length: int, tile_px: int) -> list[Span]:
        return spans(length, tile_px, self._margin, GRID_PX)

    def _wait(self, place: Place, step: int, x: Tensor) -> None:
        self._stops[place] = stop = _Stop(step, self._stops[place].number + 1)
        if not self._steps[step].in_block:
            self._shelf.drop(("residual", place))
        self._shelf.put(place, x)
        for other in self._neighbours(place):
            # Some neighbours have yet to take what it handed them at the stop before.
            window = self._handed(place, other, place, x)
            self._shelf.put((place, other, stop.number % 2), x[:, :, *window])

    def _resume(self, place: Place) -> Tensor:
        x, turn = self._shelf.get(place), self._stops[place].number % 2
        for other in self._neighbours(place):
            x[:, :, *self._handed(other, place, place, x)] = self._shelf.get((other, place, turn))
        return x

    def _neighbours(self, place: Place) -> list[Place]:
        rows, columns = self.spans_at(place)
        around = meeting(self.rows, rows.read), meeting(self.columns, columns.read)
        return [other for other in itertools.product(*around) if self._shares and other != place]

    def _handed(self, giver: Place, taker: Place, holder: Place, x: Tensor) -> Window:
        """The giver's own part of the taker's margin, within the holder's activations `x`."""
        found = []
        for (_, own), (margin, _), held, cells in zip(
            *map(self._padded, (giver, taker, holder)), x.shape[2:], strict=True
        ):
            both = slice(max(own.start, margin.start), min(own.stop, margin.stop))
            found.append(Span(held.read, both).within(cells))
        return found[0], found[1]
