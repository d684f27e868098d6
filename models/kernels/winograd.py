"""Convolution with fewer multiplications, by Winograd's method (Lavin and Gray, 2016).

Each input tile is transformed, each of its positions is multiplied by a weight matrix of its own,
and the products are transformed into an output tile. A 3x3 kernel and 8x8 outputs take a sixth of
the multiplications. With a stride, each phase of the kernel is treated so by itself.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models.kernels.geometry import Axis, axes_of, taps_first
from models.kernels.product import BLOCK, Left, Result, Right, flat, multiply, packed, panel_lanes
from models.kernels.simd import LANES, Floats, Indices
from models.kernels.transform import Tiles, places, transform_by
from models.networks.base import Convolution

Matrix = NDArray[np.float64]
# By their number. Those of the largest tiles round less than powers of two would.
_POINTS = {
    9: (0, *(sign * p**power for p in (1.272, 2.099) for power in (1, -1) for sign in (1, -1)))
}
_DYADIC = (0, 1, -1, 2, -2, 0.5, -0.5)
ONE_TAP = np.zeros(1, np.int64)


def _correlation(outputs: int, taps: int) -> tuple[Matrix, Matrix, Matrix]:
    """Toom and Cook's matrices, for which y = A ((G g) * (B d))."""
    if taps == 1:
        return np.eye(outputs), np.ones((outputs, 1)), np.eye(outputs)
    points = np.array(_POINTS.get(count := outputs + taps - 2, _DYADIC[:count]))
    others = [np.poly(np.delete(points, n)) for n in range(len(points))]
    scales = np.array([np.polyval(*pair) for pair in zip(others, points, strict=True)])
    b = np.array([*(np.append(other[::-1], 0) for other in others), np.poly(points)[::-1]])
    g = np.vstack([np.vander(points, taps, True) / scales[:, None], np.eye(taps)[-1]])
    return b.round(12), g, np.vstack([np.vander(points, outputs, True), np.eye(outputs)[-1]]).T


class Scheme(NamedTuple):
    axis: Axis
    first: int  # where a tile's input starts
    in_step: int  # from tile to tile
    b: Matrix
    g: Matrix
    a: Matrix


@cache
def scheme(axis: Axis, size: int) -> Scheme:
    """For tiles with `size` outputs in each phase."""
    first, step, count = axis.first, axis.in_step, len(axis.phases)
    span = max(p.first - first + (size - 1) * step + len(p.taps) for p in axis.phases)
    kernel, parts = sum(len(phase.taps) for phase in axis.phases), []
    for number, phase in enumerate(axis.phases):
        for skip in range(step):
            b, g, a = _correlation(size, len(taps := list(phase.taps[skip::step])))
            reads = phase.first - first + skip + step * np.arange(b.shape[1])
            writes = np.eye(size * count)[:, number::count]
            parts.append((b @ np.eye(span)[reads], g @ np.eye(kernel)[taps], (writes @ a).T))
    b, g, a = (np.vstack(matrices) for matrices in zip(*parts, strict=True))
    return Scheme(axis, first, size * step, b, g, a.T)


class Chunk(NamedTuple):
    """Tiles that are transformed at once, few enough to stay in the last-level cache."""

    reads: tuple[Indices, Indices]
    writes: tuple[Indices, Indices]
    # Sets of tiles whose inputs do not overlap, with those inputs that count.
    apart: list[tuple[Indices, tuple[Indices, Indices]]]


class Planes:
    """Transformed tiles: for each position, a matrix of tiles by channels."""

    def __init__(self, side: int, tiles: int, channels: int) -> None:
        self.step = tiles * channels + LANES  # The spare keeps them from sharing cache sets.
        self.values, self.zeros = flat(torch.empty(side * side * self.step)), _zeros(channels)
        self.starts, rows, columns = _plane_places(side, tiles, channels, self.step)
        self.tiles = Tiles(self.values, rows, columns)

    def left(self) -> Left:
        return Left(self.values, self.starts, ONE_TAP, len(self.zeros), 1, self.step)

    def right(self) -> Right:
        lanes = panel_lanes(channels := len(self.zeros))
        return Right(self.values, channels // lanes, lanes, channels, lanes, self.step)

    def result(self) -> Result:
        return Result(self.values, self.starts, self.zeros, self.step)


@cache
def _zeros(count: int) -> Floats:
    return np.zeros(count, np.float32)


@lru_cache(maxsize=64)
def _plane_places(
    side: int, tiles: int, channels: int, step: int
) -> tuple[Indices, Indices, Indices]:
    starts, steps = np.arange(tiles) * channels, np.arange(side) * step
    return starts, np.add.outer(starts, side * steps), np.tile(steps, (tiles, 1))


def _spans(own: Scheme, length: int, stride: int, out_stride: int) -> tuple[Indices, ...]:
    """Along one axis, for each tile: what it reads, what of that counts, and what it writes."""
    span, out_span, outputs = own.b.shape[1], len(own.a), own.axis.outputs(length)
    tiles = np.arange(-(-outputs // out_span))[:, None]
    positions, targets = (
        tiles * own.in_step + np.arange(span),
        tiles * out_span + np.arange(out_span),
    )
    sources = own.axis.sources(length, own.first, own.first + positions.max() + 1)[positions]
    needed = np.where(positions + own.first <= length, sources, -1)
    targets = np.where(targets < outputs, targets, -1)
    return places(sources, stride), places(needed, stride), places(targets, out_stride)


@lru_cache(maxsize=32)
def chunks(
    axis: Axis, size: int, shape: tuple[int, ...], out_channels: int, most: int = BLOCK
) -> list[Chunk]:
    """Of a picture of height x width x channels."""
    own, (height, width, channels) = scheme(axis, size), shape
    down = _spans(own, height, width * channels, axis.outputs(width) * out_channels)
    across, found = _spans(own, width, channels, out_channels), []
    every = np.arange(len(down[0]) * len(across[0]))
    for part in np.array_split(every, -(-len(every) // most)):
        rows, columns = np.divmod(part, len(across[0]))
        reads, needed, writes = ((a[rows], b[columns]) for a, b in zip(down, across, strict=True))
        sets = (np.flatnonzero(rows % 2 * 2 + columns % 2 == colour) for colour in range(4))
        found.append(Chunk(reads, writes, [(n, (needed[0][n], needed[1][n])) for n in sets]))
    return found


def convolve(x: Tensor, axis: Axis, size: int, weights: Right, bias: Floats) -> Tensor:
    own = scheme(axis, size)
    side, into, back = len(own.b), transform_by(own.b), transform_by(own.a)
    result = torch.empty(len(x), *map(axis.outputs, x.shape[2:]), len(bias))
    for picture, output in zip(x.permute(0, 2, 3, 1).contiguous(), result, strict=True):
        given, made = flat(picture), flat(output)
        for reads, writes, _ in chunks(axis, size, picture.shape, len(bias)):
            inputs = Planes(side, len(reads[0]), x.shape[1])
            products = Planes(side, len(reads[0]), len(bias))
            into(Tiles(given, *reads), inputs.tiles, inputs.zeros)
            multiply(inputs.left(), weights, products.result(), side * side)
            back(products.tiles, Tiles(made, *writes), bias)
            del inputs, products  # so that the next chunk gets the same, cached, memory
    return result.permute(0, 3, 1, 2)


class WinogradConv(nn.Module):
    @staticmethod
    def can_replace(conv: Convolution) -> bool:
        down, across = axes_of(conv)
        fits = conv.in_channels % LANES == conv.out_channels % LANES == 0
        return fits and conv.groups == 1 and down == across and conv.kernel_size in ((3, 3), (4, 4))

    def __init__(self, conv: Convolution, size: int) -> None:
        super().__init__()
        self.axis, self.size, weight = axes_of(conv)[0], size, taps_first(conv).detach()
        g = torch.from_numpy(scheme(self.axis, size).g).float()
        self.weights = packed(torch.einsum("ay,yxio,bx->abio", g, weight, g).flatten(0, 1))
        self.bias = _zeros(conv.out_channels) if conv.bias is None else flat(conv.bias.detach())

    def forward(self, x: Tensor) -> Tensor:
        return convolve(x, self.axis, self.size, self.weights, self.bias)
