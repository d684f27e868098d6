"""What the network families share."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models.spec.architecture import Architecture

Convolution = nn.Conv2d | nn.ConvTranspose2d


class Generator(nn.Module):
    """Maps a batch of pictures in [-1, 1] to one of the same height and width."""

    def __init__(self, spec: Architecture, multiple: int) -> None:
        super().__init__()
        self.spec = spec
        self.multiple = multiple  # Height and width must be multiples of this.


class InstanceNorm(nn.InstanceNorm2d):
    def forward(self, input: Tensor) -> Tensor:
        y = super().forward(input)
        if y.requires_grad:
            # On the CPU, PyTorch 2.14 misreads the channels-last gradient of a batch of one.
            y.register_hook(Tensor.contiguous)
        return y


class ConvNorm(nn.Module):
    """A convolution, an instance norm and perhaps a ReLU: the unit that engines replace."""

    def __init__(self, conv: Convolution, affine: bool, relu: bool = True) -> None:
        super().__init__()
        self.conv = conv
        self.norm = InstanceNorm(conv.out_channels, affine=affine)
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.norm(self.conv(x))
        return y.relu() if self.relu else y


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def to_batch(pixels: NDArray[np.uint8], device: torch.device) -> Tensor:
    """Turn 8-bit N x H x W x C pixels into a channels-last batch in [-1, 1]."""
    batch: Tensor = torch.tensor(pixels, device=device).permute(0, 3, 1, 2) / 127.5 - 1
    return batch
