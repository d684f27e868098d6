"""Statistics for instance norms that see only a tile of a picture, or one frame of many."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from models.imaging.raster import Window
from models.inference.engine import inferring
from models.inference.norms import moments, norms_of, steered
from models.inference.shelf import Shelf
from models.kernels.norm import Moments

Statistics = dict[nn.Module, Moments]  # by norm


class Tile(NamedTuple):
    inputs: Sequence[Callable[[], Tensor]]
    sides: tuple[int, int]  # in pixels
    own: Window  # the part of it that no other tile counts
    weight: float  # how many tiles it stands for


class Part(NamedTuple):
    """Stages of a network that follow each other, and what the first of them reads."""

    stages: Sequence[nn.Module]
    tiles: Sequence[Tile]


class Steady:
    """A running average over frames. With its own alone, each frame would have its own tint."""

    def __init__(self) -> None:
        self.rate = 1.0  # the next frame's share
        self._averages: Statistics = {}

    def measure(self, norm: nn.Module, x: Tensor) -> Moments:
        return self.blend(norm, moments(x))

    def blend(self, norm: nn.Module, own: Moments) -> Moments:
        parts = [self._averages.get(norm, own), own]
        self._averages[norm] = _pooled(parts, [1 - self.rate, self.rate])
        return self._averages[norm]


def _pooled(parts: Sequence[Moments], weights: Sequence[float]) -> Moments:
    means, variances = np.array(parts).swapaxes(0, 1)
    mean = np.average(means, 0, weights)
    return Moments(mean, np.average(variances + (means - mean) ** 2, 0, weights))


class _Reached(Exception):
    """Ends a pass at the first norm whose statistics are not known."""

    def __init__(self, norm: nn.Module, x: Tensor) -> None:
        self.norm, self.x = norm, x


def _own_moments(x: Tensor, tile: Tile) -> tuple[float, Moments]:
    """With their weight. `x` may have fewer pixels than the tile."""
    rows, columns = (
        slice(part.start * small // side, part.stop * small // side)
        for part, side, small in zip(tile.own, tile.sides, x.shape[:2], strict=True)
    )
    area = (rows.stop - rows.start) * (columns.stop - columns.start)
    return area * tile.weight, moments(x[rows, columns])


@inferring()
def measure(
    network: nn.Module,
    parts: Sequence[Part],
    steady: Steady | None,
    scratch: Path | None,
    progress: Callable[[float], None],
) -> Statistics:
    """What each norm would see in one pass over all the tiles.

    That depends on every norm before it, and estimates drift apart from layer to layer. So the
    tiles go over the network once for each norm, from the start of its stage.
    """
    found: Statistics = {}
    shelf = Shelf(scratch)

    def known(norm: nn.Module, x: Tensor) -> Moments:
        if norm not in found:
            raise _Reached(norm, x)
        return found[norm]

    def entering(part: Part, stage: int, number: int, first: bool) -> list[Tensor]:
        """A stage's first pass also finishes the stage before."""
        if stage == 0 or (stage == 1 and first):
            inputs = [read() for read in part.tiles[number].inputs]
        else:
            inputs = [shelf.get(number)]
        if stage and first:
            inputs = [part.stages[stage - 1](*inputs)]
            shelf.put(number, inputs[0])
        return inputs

    passes = [
        (part, n, not k)
        for part in parts
        for n, stage in enumerate(part.stages)
        for k in range(len(norms_of(stage)))
    ]
    with contextlib.closing(shelf), steered(network, known):
        for done, (part, stage, first) in enumerate(passes):
            seen = []
            for number, tile in enumerate(part.tiles):
                try:
                    part.stages[stage](*entering(part, stage, number, first))
                except _Reached as reached:
                    norm = reached.norm
                    seen.append(_own_moments(reached.x, tile))
                progress((done + (number + 1) / len(part.tiles)) / len(passes))
            pooled = _pooled([own for _, own in seen], [weight for weight, _ in seen])
            found[norm] = steady.blend(norm, pooled) if steady else pooled
    return found
