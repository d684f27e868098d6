"""Make a network fast for serving by swapping its layers. Its results stay the same."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.inference.norm import Moments, moments, normalise_
from models.inference.winograd import WinogradConv
from models.networks.base import AnyNetwork, ConvNorm
from models.networks.resnet import Block, ResNetGenerator

# Gives the statistics that a norm is to use, on seeing its H x W x C input.
Steering = Callable[[nn.Module, Tensor], Moments]


def _pixels_first(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1).contiguous()


class FusedConvNorm(nn.Module):
    def __init__(self, layer: ConvNorm) -> None:
        super().__init__()
        conv, norm = layer.conv, layer.norm
        conv.bias = None  # The norm cancels it.
        self.conv: nn.Module = conv
        if isinstance(conv, nn.Conv2d) and conv.weight.is_cpu and WinogradConv.can_replace(conv):
            self.conv = WinogradConv(conv)
        ones = np.ones(conv.out_channels, np.float32)
        self.weight = norm.weight.detach().cpu().numpy() if norm.affine else ones
        self.bias = norm.bias.detach().cpu().numpy() if norm.affine else 0 * ones
        self.eps, self.relu = norm.eps, layer.relu
        self.steering: Steering | None = None

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        y = _pixels_first(self.conv(x))
        for index, picture in enumerate(y):
            mean, variance = self.steering(self, picture) if self.steering else moments(picture)
            scale = (self.weight / np.sqrt(variance + self.eps)).astype(np.float32)
            plus = None if residual is None else _pixels_first(residual)[index]
            normalise_(picture, mean.astype(np.float32), scale, self.bias, self.relu, plus)
        return y.permute(0, 3, 1, 2)


class FusedBlock(nn.Module):
    def __init__(self, block: Block) -> None:
        super().__init__()
        self.first, self.last = block.layers[:-1], block.layers[-1]

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.last(self.first(x), residual=x)
        return y


class SplitHead(nn.Module):
    """The 7x7 head as a 7x1 convolution and a shifted sum: three outputs fill no vector unit."""

    def __init__(self, head: nn.Conv2d) -> None:
        super().__init__()
        assert head.bias is not None
        columns = head.weight.detach().permute(3, 0, 1, 2).flatten(0, 1)[..., None]
        self.weight = columns.contiguous(memory_format=torch.channels_last)
        self.bias = head.bias.detach()[:, None, None]

    def forward(self, x: Tensor) -> Tensor:
        width = x.shape[3]
        parts = F.conv2d(F.pad(x, (3, 3, 3, 3), "reflect"), self.weight).contiguous().chunk(7, 1)
        return sum((part[..., i : i + width] for i, part in enumerate(parts)), self.bias)


def _fuse(module: nn.Module) -> None:
    for name, child in module.named_children():
        _fuse(child)
        if isinstance(child, ConvNorm):
            setattr(module, name, FusedConvNorm(child))
        elif isinstance(child, Block):
            setattr(module, name, FusedBlock(child))


def optimise(network: AnyNetwork, device: torch.device) -> AnyNetwork:
    """Change `network` in place, for inference only."""
    network.eval().requires_grad_(False).to(device)
    nn.utils.convert_conv2d_weight_memory_format(network, torch.channels_last)
    _fuse(network)
    if device.type != "cpu":
        # TF32 keeps ten bits, too few to promise the original's output within one level.
        torch.backends.cudnn.allow_tf32 = False
    elif isinstance(network, ResNetGenerator) and isinstance(network.head, nn.Conv2d):
        network.head = SplitHead(network.head)
    return network


def norms_of(network: nn.Module) -> list[FusedConvNorm]:
    """Those of an optimised network that depend on the whole picture."""
    return [layer for layer in network.modules() if isinstance(layer, FusedConvNorm)]


@contextlib.contextmanager
def steered(network: nn.Module, steering: Steering | None) -> Iterator[None]:
    norms = norms_of(network) if steering else []
    for norm in norms:
        norm.steering = steering
    try:
        yield
    finally:
        for norm in norms:
            norm.steering = None
