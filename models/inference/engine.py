"""Make a network fast for serving by swapping its layers. Its results stay the same."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from models.kernels.depthwise import DepthwiseConv
from models.kernels.direct import DirectConv
from models.kernels.head import PhaseHead, SplitHead
from models.kernels.norm import Moments, moments, normalise_
from models.kernels.winograd import WinogradConv
from models.networks.base import AnyNetwork, ConvNorm, Convolution
from models.networks.painter import Painter
from models.networks.resnet import Block, ResNetGenerator
from models.networks.unet import UNetGenerator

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


def _fuse(module: nn.Module) -> None:
    for name, child in module.named_children():
        _fuse(child)
        if isinstance(child, ConvNorm):
            setattr(module, name, FusedConvNorm(child))
        elif isinstance(child, Block):
            setattr(module, name, FusedBlock(child))


def _swap_convolutions(module: nn.Module, tile: int) -> None:
    """A larger `tile` multiplies less and holds more, so it needs layers with many pixels."""
    for name, conv in list(module.named_children()):
        _swap_convolutions(conv, tile)
        if isinstance(conv, nn.Conv2d) and DepthwiseConv.can_replace(conv):
            setattr(module, name, DepthwiseConv(conv))
        if not isinstance(conv, Convolution) or conv.groups > 1:
            continue
        strided, narrowest = conv.stride[0] > 1, min(conv.in_channels, conv.out_channels)
        # With a stride it saves less. A U-Net's widest layers see too few pixels for it.
        pays = not strided or (64 <= narrowest <= 256 and (tile > 4 or conv.kernel_size[0] > 3))
        if pays and WinogradConv.can_replace(conv):
            setattr(module, name, WinogradConv(conv, 4 if strided else tile))
        else:
            setattr(module, name, DirectConv(conv))


def optimise(network: AnyNetwork, device: torch.device) -> AnyNetwork:
    """Change `network` in place, for inference only."""
    network.eval().requires_grad_(False).to(device)
    _fuse(network)
    if device.type != "cpu":
        # TF32 keeps ten bits, too few to promise the original's output within one level.
        torch.backends.cudnn.allow_tf32 = False
    elif isinstance(network, ResNetGenerator | UNetGenerator | Painter):
        if isinstance(network, ResNetGenerator) and isinstance(network.head, nn.Conv2d):
            network.head = SplitHead(network.head)
        if isinstance(network, UNetGenerator) and isinstance(network.head, nn.ConvTranspose2d):
            network.head = PhaseHead(network.head)
        _swap_convolutions(network, 8 if isinstance(network, ResNetGenerator) else 4)
    nn.utils.convert_conv2d_weight_memory_format(network, torch.channels_last)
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
