"""Reflection padding, and the convolutions that need it."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor, nn
from torch.nn import functional as F
from triton.language import tensor as Value

from models.kernels.geometry import pixels_first

BLOCK = tl.constexpr(1024)
ALIGNED = 8  # Tensor cores take channels in such groups.
_any_size = triton.jit(do_not_specialize=["height", "width"])


@triton.jit
def _position(height: Value, width: Value, channels: Value) -> tuple[Value, ...]:
    """A program writes a block of one row."""
    at = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    line = tl.program_id(0).to(tl.int64)
    return (
        line // height,
        line % height,
        at // channels,
        at % channels,
        line * width * channels + at,
    )


@triton.jit
def _folded(index: Value, length: Value) -> Value:
    index = tl.maximum(index, -index)  # With `abs`, Triton would load one value at a time.
    return tl.minimum(index, 2 * (length - 1) - index)


@_any_size
def _pad(
    x: Value,
    y: Value,
    height: Value,
    width: Value,
    channels: tl.constexpr,
    wider: tl.constexpr,
    pad: tl.constexpr,
) -> None:
    picture, row, column, channel, at = _position(height + 2 * pad, width + 2 * pad, wider)
    pixel = (picture * height + _folded(row - pad, height)) * width + _folded(column - pad, width)
    inside = column < width + 2 * pad
    known = inside & (channel < channels) if wider > channels else inside
    tl.store(y + at, tl.load(x + pixel * channels + channel, known, 0), inside)


@triton.jit
def _image(
    index: Value, length: Value, pad: tl.constexpr, kind: tl.constexpr
) -> tuple[Value, Value]:
    """Where a row or column lies in the padded picture: itself, before it or after it."""
    if kind == 0:
        return pad + index, index < length
    if kind == 1:
        return pad - index, (index > 0) & (index <= pad)
    return pad + 2 * (length - 1) - index, (index < length - 1) & (index >= length - 1 - pad)


@_any_size
def _unpad(
    dy: Value,
    dx: Value,
    height: Value,
    width: Value,
    channels: tl.constexpr,
    wider: tl.constexpr,
    pad: tl.constexpr,
) -> None:
    picture, row, column, channel, at = _position(height, width, channels)
    total = tl.zeros((BLOCK,), tl.float32)
    for down in tl.static_range(3):
        line, has_line = _image(row, height, pad, down)
        if has_line:
            start = (picture * (height + 2 * pad) + line) * (width + 2 * pad)
            for across in tl.static_range(3):
                place, has_place = _image(column, width, pad, across)
                total += tl.load(dy + (start + place) * wider + channel, has_place, 0)
    tl.store(dx + at, total, column < width)


def _grid(written: Tensor) -> tuple[int, int]:
    count, height, width, channels = written.shape
    return count * height, triton.cdiv(width * channels, BLOCK.value)


class MirrorFunction(torch.autograd.Function):
    """On the way, it casts to `dtype` and adds channels of zeros up to `wider`."""

    @staticmethod
    def forward(context: Any, x: Tensor, pad: int, wider: int, dtype: torch.dtype) -> Tensor:
        count, channels, height, width = x.shape
        if min(height, width) <= pad:
            raise ValueError(f"A side of {min(height, width)} is too short to mirror by {pad}.")
        y = x.new_empty(count, height + 2 * pad, width + 2 * pad, wider, dtype=dtype)
        context.sizes, context.dtype = (height, width, channels, wider, pad), x.dtype
        _pad[_grid(y)](pixels_first(x), y, *context.sizes)
        return y.permute(0, 3, 1, 2)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        dx = gradient.new_empty(len(gradient), *context.sizes[:3], dtype=context.dtype)
        _unpad[_grid(dx)](pixels_first(gradient), dx, *context.sizes)
        return dx.permute(0, 3, 1, 2), None, None, None


class MirroringConv(nn.Conv2d):
    """For a square kernel. A picture's few channels are filled up for the tensor cores."""

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        device = input.device.type
        dtype = (
            torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
        )
        inputs, outputs = (
            max(0, ALIGNED - n) * (self.groups == 1) for n in (self.in_channels, self.out_channels)
        )
        if inputs or outputs:
            weight = F.pad(weight, (0, 0, 0, 0, 0, inputs, 0, outputs))
            bias = bias if bias is None else F.pad(bias, (0, outputs))
        padded = MirrorFunction.apply(input, self.padding[0], self.in_channels + inputs, dtype)
        y = F.conv2d(padded, weight, bias, self.stride, 0, self.dilation, self.groups)
        return y[:, : self.out_channels] if outputs else y


def swap_in_mirrors(networks: nn.Module) -> None:
    for layer in networks.modules():
        if type(layer) is nn.Conv2d and layer.padding_mode == "reflect":
            layer.__class__ = MirroringConv
