"""Instance norm with its ReLU and residual sum, and its gradient, in two sweeps each."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.language import tensor as Value

from models.kernels.geometry import pixels_first

# A program takes LANES channels of one share of a picture's pixels, ROWS pixels at a time.
LANES, ROWS, MOST_SHARES = tl.constexpr(32), tl.constexpr(64), tl.constexpr(128)
PROGRAMS = 512  # enough to fill a large GPU
_any_size = triton.jit(do_not_specialize=["pixels"])


@triton.jit
def _place(pixels: Value, channels: Value) -> tuple[Value, ...]:
    """This program's channels, where their picture starts, and its first and last pixel."""
    lanes = tl.program_id(1) * LANES + tl.arange(0, LANES)
    length = tl.cdiv(pixels, tl.num_programs(0))
    first = tl.program_id(0) * length
    origin = tl.program_id(2).to(tl.int64) * pixels * channels
    return lanes, origin, first, tl.minimum(first + length, pixels)


@triton.jit
def _block(
    origin: Value, row: Value, end: Value, lanes: Value, channels: Value
) -> tuple[Value, Value]:
    rows = row + tl.arange(0, ROWS)[:, None]
    return origin + rows.to(tl.int64) * channels + lanes, (rows < end) & (lanes < channels)


@triton.jit
def _slots(sums: Value, share: Value, lanes: Value, channels: Value) -> Value:
    return sums + (tl.program_id(2) * tl.num_programs(0) + share) * 2 * channels + lanes


@triton.jit
def _means(sums: Value, lanes: Value, pixels: Value, channels: Value) -> tuple[Value, Value]:
    """Of both sums, over all shares."""
    shares = tl.arange(0, MOST_SHARES)[:, None]
    at = _slots(sums, shares, lanes, channels)
    inside = (shares < tl.num_programs(0)) & (lanes < channels)
    first, second = tl.load(at, inside, 0), tl.load(at + channels, inside, 0)
    return tl.sum(first, 0) / pixels, tl.sum(second, 0) / pixels


@triton.jit
def _pivot(x: Value, origin: Value, lanes: Value, pixels: Value, channels: Value) -> Value:
    """Near the mean. Squares about zero would lose a faint picture's variance to rounding."""
    rows = tl.arange(0, ROWS)[:, None].to(tl.int64) * pixels // ROWS + pixels // (3 * ROWS)
    sample = tl.load(x + origin + rows * channels + lanes, lanes < channels, 0)
    return tl.sum(sample.to(tl.float32), 0) / ROWS


@_any_size
def _sum_moments(x: Value, sums: Value, pixels: Value, channels: Value) -> None:
    lanes, origin, first, end = _place(pixels, channels)
    pivot = _pivot(x, origin, lanes, pixels, channels)
    plain, squares = tl.zeros((ROWS, LANES), tl.float32), tl.zeros((ROWS, LANES), tl.float32)
    for row in range(first, end, ROWS):
        at, inside = _block(origin, row, end, lanes, channels)
        value = tl.where(inside, tl.load(x + at, inside).to(tl.float32) - pivot, 0)
        plain += value
        squares += value * value
    slots = _slots(sums, tl.program_id(0), lanes, channels)
    tl.store(slots, tl.sum(plain, 0), lanes < channels)
    tl.store(slots + channels, tl.sum(squares, 0), lanes < channels)


@triton.jit
def _mean_and_scale(
    x: Value, sums: Value, origin: Value, lanes: Value, pixels: Value, channels: Value, eps: Value
) -> tuple[Value, Value]:
    offset, square = _means(sums, lanes, pixels, channels)
    variance = tl.maximum(square - offset * offset, 0, tl.PropagateNan.ALL)
    return _pivot(x, origin, lanes, pixels, channels) + offset, 1 / tl.sqrt(variance + eps)


@_any_size
def _normalise(
    x: Value,
    sums: Value,
    y: Value,
    weight: Value,
    bias: Value,
    residual: Value,
    pixels: Value,
    channels: Value,
    eps: Value,
    relu: tl.constexpr,
) -> None:
    lanes, origin, first, end = _place(pixels, channels)
    mean, scale = _mean_and_scale(x, sums, origin, lanes, pixels, channels, eps)
    shift = tl.zeros((LANES,), tl.float32)
    if weight is not None:
        scale *= tl.load(weight + lanes, lanes < channels)
        shift += tl.load(bias + lanes, lanes < channels)
    for row in range(first, end, ROWS):
        at, inside = _block(origin, row, end, lanes, channels)
        value = (tl.load(x + at, inside).to(tl.float32) - mean) * scale + shift
        if relu:
            value = tl.maximum(value, 0, tl.PropagateNan.ALL)  # An overflow must show.
        if residual is not None:
            value += tl.load(residual + at, inside)
        tl.store(y + at, value, inside)


@triton.jit
def _passed(
    x: Value, dy: Value, at: Value, inside: Value, mean: Value, scale: Value, relu: tl.constexpr
) -> tuple[Value, Value]:
    """The normalised values, and the gradient that reaches them."""
    value = tl.where(inside, (tl.load(x + at, inside).to(tl.float32) - mean) * scale, 0)
    gradient = tl.load(dy + at, inside, 0).to(tl.float32)
    return value, tl.where(value > 0, gradient, 0) if relu else gradient


@_any_size
def _sum_gradients(
    x: Value,
    sums: Value,
    dy: Value,
    pulls: Value,
    pixels: Value,
    channels: Value,
    eps: Value,
    relu: tl.constexpr,
) -> None:
    lanes, origin, first, end = _place(pixels, channels)
    mean, scale = _mean_and_scale(x, sums, origin, lanes, pixels, channels, eps)
    plain, along = tl.zeros((ROWS, LANES), tl.float32), tl.zeros((ROWS, LANES), tl.float32)
    for row in range(first, end, ROWS):
        at, inside = _block(origin, row, end, lanes, channels)
        value, gradient = _passed(x, dy, at, inside, mean, scale, relu)
        plain += gradient
        along += gradient * value
    slots = _slots(pulls, tl.program_id(0), lanes, channels)
    tl.store(slots, tl.sum(plain, 0), lanes < channels)
    tl.store(slots + channels, tl.sum(along, 0), lanes < channels)


@_any_size
def _centre_gradients(
    x: Value,
    sums: Value,
    dy: Value,
    pulls: Value,
    dx: Value,
    pixels: Value,
    channels: Value,
    eps: Value,
    relu: tl.constexpr,
) -> None:
    lanes, origin, first, end = _place(pixels, channels)
    mean, scale = _mean_and_scale(x, sums, origin, lanes, pixels, channels, eps)
    plain, along = _means(pulls, lanes, pixels, channels)
    for row in range(first, end, ROWS):
        at, inside = _block(origin, row, end, lanes, channels)
        value, gradient = _passed(x, dy, at, inside, mean, scale, relu)
        tl.store(dx + at, (gradient - plain - value * along) * scale, inside)


def _layout(x: Tensor) -> tuple[tuple[int, int, int], int, int]:
    """The grid of programs, the pixels and the channels, for N x H x W x C."""
    count, height, width, channels = x.shape
    groups, pixels = triton.cdiv(channels, LANES.value), height * width
    shares = min(MOST_SHARES.value, PROGRAMS // (count * groups), pixels // (2 * ROWS.value))
    return (max(1, shares), groups, count), pixels, channels


def normalised(
    x: Tensor,
    eps: float,
    relu: bool,
    affine: tuple[Tensor, Tensor] | tuple[None, None] = (None, None),
    residual: Tensor | None = None,
    dtype: torch.dtype | None = None,
) -> tuple[Tensor, Tensor]:
    """Also gives the sums that its gradient needs."""
    x, residual = pixels_first(x), residual if residual is None else pixels_first(residual)
    grid, pixels, channels = _layout(x)
    sums = x.new_empty(len(x), grid[0], 2, channels, dtype=torch.float32)
    y = torch.empty_like(x, dtype=dtype)
    _sum_moments[grid](x, sums, pixels, channels)
    _normalise[grid](x, sums, y, *affine, residual, pixels, channels, eps, relu)
    return y.permute(0, 3, 1, 2), sums


class NormFunction(torch.autograd.Function):
    """Without weights of its own."""

    @staticmethod
    def forward(context: Any, x: Tensor, eps: float, relu: bool) -> Tensor:
        y, sums = normalised(x, eps, relu)
        context.save_for_backward(x, sums)
        context.settings = eps, relu
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        x, sums = context.saved_tensors
        x, dy = pixels_first(x), pixels_first(gradient)
        grid, *sizes = _layout(x)
        pulls, dx = torch.empty_like(sums), torch.empty_like(x)
        _sum_gradients[grid](x, sums, dy, pulls, *sizes, *context.settings)
        _centre_gradients[grid](x, sums, dy, pulls, dx, *sizes, *context.settings)
        return dx.permute(0, 3, 1, 2), None, None
