"""Instance norms for serving. Their statistics can be given from outside, by steering."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from models.imaging.raster import Window
from models.kernels import norm as kernel
from models.kernels.geometry import pixels_first
from models.kernels.norm import Moments
from models.networks.layers import ConvNorm
from models.networks.resnet import Block

# Gives the statistics that a norm is to use, on seeing its H x W x C input.
Steering = Callable[[nn.Module, Tensor], Moments]


def moments(x: Tensor, window: Window = np.s_[:, :]) -> Moments:
    """Of one H x W x C picture."""
    if x.is_cpu:
        rows, columns = (range(side)[part] for side, part in zip(x.shape, window, strict=False))
        sides = np.array([rows.start, columns.start, len(rows), len(columns)])
        return kernel.moments_within(x.numpy(), sides)
    both = torch.var_mean(x[window], (0, 1), correction=0)
    variance, mean = torch.stack(both).double().cpu().numpy()
    return Moments(mean, variance)


class ServedNorm(nn.Module):
    """With its convolution, on any device. Unless it is steered, it never waits for that device."""

    def __init__(self, layer: ConvNorm) -> None:
        super().__init__()
        conv, norm = layer.conv, layer.norm
        conv.bias = None  # The norm cancels it.
        self.conv: nn.Module = conv
        ones = torch.ones(conv.out_channels)
        self.weight = nn.Buffer(norm.weight.detach() if norm.affine else ones)
        self.bias = nn.Buffer(norm.bias.detach() if norm.affine else 0 * ones)
        self.eps, self.relu = norm.eps, layer.relu
        self.steering: Steering | None = None

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        return self.normalised(self.conv(x), residual)

    def normalised(self, made: Tensor, residual: Tensor | None = None) -> Tensor:
        """What the convolution has `made`, perhaps in place."""
        y = pixels_first(made).float()
        if self.steering:
            (picture,) = y
            mean, variance = map(y.new_tensor, self.steering(self, picture))
        else:
            variance, mean = torch.var_mean(y, (1, 2), correction=0, keepdim=True)
        scale = self.weight * (variance + self.eps).rsqrt()
        y = torch.addcmul(self.bias, y.sub_(mean), scale, out=y).permute(0, 3, 1, 2)
        y = y.relu_() if self.relu else y
        return y if residual is None else y.add_(residual)


class KernelNorm(ServedNorm):
    """The same on a CPU, in two sweeps."""

    def __init__(self, layer: ConvNorm) -> None:
        super().__init__(layer)
        self._terms = self.weight.numpy(), self.bias.numpy(), self.eps, self.relu

    def normalised(self, made: Tensor, residual: Tensor | None = None) -> Tensor:
        y = pixels_first(made)
        plus = kernel.NOTHING if residual is None else pixels_first(residual).numpy()
        if self.steering:
            (picture,) = y
            kernel.normalise_(picture.numpy(), self.steering(self, picture), *self._terms, plus)
        else:
            kernel.normalise_each_(y.numpy(), *self._terms, plus)
        return y.permute(0, 3, 1, 2)


class ServedBlock(nn.Module):
    def __init__(self, block: Block) -> None:
        super().__init__()
        self.first, self.last = block.layers[:-1], block.layers[-1]

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.last(self.first(x), residual=x)
        return y


def swap_norms(module: nn.Module, kind: type[ServedNorm]) -> None:
    for name, child in module.named_children():
        swap_norms(child, kind)
        if isinstance(child, ConvNorm):
            setattr(module, name, kind(child))
        elif isinstance(child, Block):
            setattr(module, name, ServedBlock(child))


def norms_of(network: nn.Module) -> list[ServedNorm]:
    """Those of an optimised network that depend on the whole picture."""
    return [layer for layer in network.modules() if isinstance(layer, ServedNorm)]


@contextlib.contextmanager
def steered(network: nn.Module, steering: Steering) -> Iterator[None]:
    norms = norms_of(network)
    for norm in norms:
        norm.steering = steering
    try:
        yield
    finally:
        for norm in norms:
            norm.steering = None
