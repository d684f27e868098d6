"""Statistics for instance norms that see only a tile of a picture, or one frame of many."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from models.imaging.raster import Window
from models.inference.engine import inferring
from models.inference.norms import moments, norms_of, steered
from models.kernels.norm import Moments

Statistics = dict[nn.Module, Moments]  # by norm
_IN_MEMORY_BYTES = 2**27


class Tile(NamedTuple):
    read: Callable[[], Tensor]  # the network's input
    own: Window  # the part of it that no other tile counts
    weight: float  # how many tiles it stands for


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


class _Shelf:
    """Each tile's latest activations, which keep their shape. Beyond a few, they are on disk."""

    def __init__(self, scratch: Path | None) -> None:
        folder = str(scratch) if scratch else None
        self.file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=folder)  # noqa: SIM115
        self._places: dict[int, tuple[int, torch.Size, torch.device]] = {}

    def put(self, number: int, x: Tensor) -> None:
        x = x.permute(0, 2, 3, 1).contiguous()
        self.file.seek(
            self._places.setdefault(number, (self.file.seek(0, 2), x.shape, x.device))[0]
        )
        self.file.write(x.cpu().numpy().data.cast("B"))

    def get(self, number: int) -> Tensor:
        start, shape, device = self._places[number]
        x = torch.empty(shape)
        self.file.seek(start)
        self.file.readinto(x.numpy().data.cast("B"))
        return x.to(device).permute(0, 3, 1, 2)


def _own_moments(x: Tensor, own: Window, sides: torch.Size) -> tuple[int, Moments]:
    """With their area. `own` is a window of an input of these sides, which `x` may have halved."""
    rows, columns = (
        slice(part.start * small // side, part.stop * small // side)
        for part, side, small in zip(own, sides, x.shape[:2], strict=True)
    )
    return (rows.stop - rows.start) * (columns.stop - columns.start), moments(x[rows, columns])


@inferring()
def measure(
    stages: Sequence[nn.Module],
    tiles: Sequence[Tile],
    steady: Steady | None,
    scratch: Path | None,
    progress: Callable[[float], None],
) -> Statistics:
    """What each norm would see in one pass over all the tiles.

    That depends on every norm before it, and estimates drift apart from layer to layer. So the
    tiles go over the network once for each norm, from the start of its stage.
    """
    found: Statistics = {}
    shelf, sides, network = _Shelf(scratch), dict[int, torch.Size](), nn.ModuleList(stages)

    def known(norm: nn.Module, x: Tensor) -> Moments:
        if norm not in found:
            raise _Reached(norm, x)
        return found[norm]

    def entering(stage: int, number: int, first: bool) -> Tensor:
        """A stage's first pass also finishes the stage before."""
        if stage == 0 or (stage == 1 and first):
            x = tiles[number].read()
            sides[number] = x.shape[2:]
        else:
            x = shelf.get(number)
        if stage and first:
            shelf.put(number, x := stages[stage - 1](x))
        return x

    passes = [(n, not k) for n, stage in enumerate(stages) for k in range(len(norms_of(stage)))]
    with shelf.file, steered(network, known):
        for done, (stage, first) in enumerate(passes):
            parts, weights = [], []
            for number, tile in enumerate(tiles):
                try:
                    stages[stage](entering(stage, number, first))
                except _Reached as reached:
                    norm = reached.norm
                    area, own = _own_moments(reached.x, tile.own, sides[number])
                    parts.append(own)
                    weights.append(area * tile.weight)
                progress((done + (number + 1) / len(tiles)) / len(passes))
            pooled = _pooled(parts, weights)
            found[norm] = steady.blend(norm, pooled) if steady else pooled
    return found
