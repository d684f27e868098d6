"""The kinds of network, and what holds for any of them."""

import contextlib
import math
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn

from models.spec.architecture import Architecture, GeneratorSpec, TaskSpec


class Network(nn.Module):
    """Whatever a model file can hold."""

    def __init__(self, spec: Architecture) -> None:
        super().__init__()
        self.spec = spec


class Generator(Network):
    """Maps a batch of pictures in [-1, 1] to one of the same height and width."""

    spec: GeneratorSpec
    reach_px = 32  # Farther than this, the input hardly affects an output pixel.
    tile_px = 768  # without those margins

    def __init__(self, spec: GeneratorSpec, multiple: int) -> None:
        super().__init__(spec)
        self.multiple = multiple  # Height and width must be multiples of this.
        self.period_px = multiple  # A tile must start at a multiple of this.

    def taps(self, x: Tensor) -> list[Tensor]:
        """Features from along the way in, which the contrastive term compares."""
        raise NotImplementedError


class Sampler(Network):
    """Draws pictures from noise."""

    def noise(self, count: int, random: torch.Generator | None = None) -> Tensor:
        """On the CPU, so that a seed gives the same samples on any device."""
        raise NotImplementedError

    def sample(self, noise: Tensor) -> list[Tensor]:
        """A batch for each domain that it draws. One that also translates puts its target last."""
        raise NotImplementedError


class TaskNetwork(Network):
    """Gives a logit per class: for each picture, or for each of its pixels."""

    spec: TaskSpec
    side: int | None = None  # if it stretches every picture to a square


def all_finite(tensors: Iterable[Tensor]) -> bool:
    """By their extremes, which a NaN becomes too. `isfinite` takes ten times as long."""
    return all(math.isfinite(end) for x in tensors if x.numel() for end in (x.min(), x.max()))


@contextlib.contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Without dropout, and on stored statistics."""
    was_training = network.training
    network.eval()
    try:
        yield
    finally:
        network.train(was_training)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
