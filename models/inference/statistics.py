"""Statistics for instance norms that see only a tile of a picture, or one frame of many."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from models.inference.engine import inferring
from models.inference.norms import moments, steered
from models.inference.spans import Span
from models.kernels.norm import Moments

Statistics = dict[nn.Module, Moments]  # by norm


class Tile(NamedTuple):
    run: Callable[[], Tensor]
    spans: Sequence[Span]  # No other tile counts what it keeps.
    weight: float  # how many tiles it stands for


class Part(NamedTuple):
    """Norms in the order in which its tiles reach them."""

    norms: Sequence[nn.Module]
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

    def __init__(self, x: Tensor) -> None:
        self.x = x


def _own_moments(x: Tensor, tile: Tile) -> tuple[float, Moments]:
    """With their weight. `x` may have fewer pixels than the tile."""
    rows, columns = map(Span.within, tile.spans, x.shape[:2], strict=True)
    area = (rows.stop - rows.start) * (columns.stop - columns.start)
    return area * tile.weight, moments(x, (rows, columns))


@inferring()
def measure(
    network: nn.Module,
    parts: Sequence[Part],
    steady: Steady | None,
    progress: Callable[[float], None],
) -> Statistics:
    """What each norm would see in one pass over all the tiles.

    That depends on every norm before it, and estimates drift apart from layer to layer. So every
    tile is run once for each norm, as far as that norm.
    """
    found: Statistics = {}

    def known(norm: nn.Module, x: Tensor) -> Moments:
        if norm not in found:
            raise _Reached(x)
        return found[norm]

    passes = [(norm, part.tiles) for part in parts for norm in part.norms]
    with steered(network, known):
        for done, (norm, tiles) in enumerate(passes):
            seen = []
            for number, tile in enumerate(tiles, 1):
                try:
                    tile.run()
                except _Reached as reached:
                    seen.append(_own_moments(reached.x, tile))
                progress((done + number / len(tiles)) / len(passes))
            pooled = _pooled([own for _, own in seen], [weight for weight, _ in seen])
            found[norm] = steady.blend(norm, pooled) if steady else pooled
    return found
