"""Layers that several network families share."""

from typing import Literal

import torch
from torch import Tensor, nn

Convolution = nn.Conv2d | nn.ConvTranspose2d


class InstanceNorm(nn.InstanceNorm2d):
    def forward(self, input: Tensor) -> Tensor:
        y = super().forward(input)
        if y.requires_grad and y.is_cpu:
            # On the CPU, PyTorch 2.16 misreads the channels-last gradient of a batch of one.
            y.register_hook(
                lambda gradient: gradient if gradient is None else gradient.contiguous()
            )
        return y


class ConvNorm(nn.Module):
    """A convolution, an instance norm and perhaps a ReLU: the unit that engines replace."""

    def __init__(
        self, conv: Convolution, affine: bool, relu: bool = True, eps: float = 1e-5
    ) -> None:
        super().__init__()
        self.conv = conv
        self.norm = InstanceNorm(conv.out_channels, eps, affine=affine)
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.norm(self.conv(x))
        return y.relu() if self.relu else y


def tanh(x: Tensor) -> Tensor:
    """In float32. PyTorch's own goes through MKL, and takes four times as long on AMD's CPUs."""
    return (2 * x.float()).sigmoid_().mul(2).sub_(1)


def half_dropped(x: Tensor) -> Tensor:
    """Dropout at 0.5. Each random number serves eight values, since drawing them is slow."""
    count, channels, height, width = x.shape
    bits = torch.randint(2**62, (-(-x.numel() // 8),), device=x.device)
    factors = bits.view(torch.uint8)[: x.numel()].bitwise_and_(2)
    return x * factors.view(count, height, width, channels).permute(0, 3, 1, 2).to(x.dtype)


def outputs_of(kind: type[nn.Module], layers: nn.Sequential, x: Tensor) -> list[Tensor]:
    """Those of the layers of one kind. Nothing after the last of them is run."""
    count, found = sum(isinstance(layer, kind) for layer in layers), []
    for layer in layers:
        x = layer(x)
        if isinstance(layer, kind):
            found.append(x)
        if len(found) == count:
            break
    return found


def initialise(networks: nn.Module, scheme: Literal["normal", "xavier", "default"]) -> None:
    for layer in networks.modules() if scheme != "default" else ():
        if isinstance(layer, Convolution):
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
            if scheme == "normal":
                nn.init.normal_(layer.weight, std=0.02)
            else:
                nn.init.xavier_normal_(layer.weight, gain=0.02)
        elif isinstance(layer, nn.BatchNorm2d | nn.InstanceNorm2d) and layer.affine:
            nn.init.normal_(layer.weight, 1, 0.02)
