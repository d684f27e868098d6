"""The fast path for training the published networks on a GPU."""

from torch import nn

from models.networks.discriminators import Critic
from models.networks.resnet import ResNetGenerator
from models.networks.unet import UNetGenerator


def compile_networks(networks: nn.Module, critics: bool, **how: str) -> None:
    """In place, when each first runs. Copies of them stay plain.

    A painter's job is left alone: it may be over in the time that compiling takes.
    """
    parts = list(networks.modules())
    generators = [part for part in parts if isinstance(part, ResNetGenerator | UNetGenerator)]
    judging = [part for part in parts if isinstance(part, Critic) and critics and generators]
    for network in (*generators, *judging):
        network.compile(dynamic=False, **how)
