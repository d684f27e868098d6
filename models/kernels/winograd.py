"""Convolution with fewer multiplications, by Winograd's method (Lavin and Gray, 2016).

Each input tile is transformed, each of its positions is multiplied by a weight matrix of its own,
and the products are transformed into an output tile. A 3x3 kernel and 8x8 outputs take a sixth of
the multiplications. With a stride, each phase of the kernel is treated so by itself.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from models.kernels.geometry import Axis, pixels_first
from models.kernels.product import (
    BLOCK,
    ORIGIN,
    Left,
    Result,
    Right,
    flat,
    multiply,
    panel_lanes,
)
from models.kernels.schemes import Scheme, scheme
from models.kernels.simd import LANES, Floats, Indices
from models.kernels.transform import Tiles, places, spare, transform_by


class Chunk(NamedTuple):
    """Tiles that are transformed at once, few enough to stay in the last-level cache."""

    reads: tuple[Indices, Indices]
    writes: tuple[Indices, Indices]
    needed: tuple[Indices, Indices]  # the reads that any output depends on
    colours: Indices  # Tiles of one colour do not overlap.


class Planes:
    """Transformed tiles: for each position, a matrix of tiles by channels."""

    def __init__(self, side: int, tiles: int, channels: int) -> None:
        self.step = tiles * channels + LANES  # The spare keeps them from sharing cache sets.
        self.values, self.zeros = flat(torch.empty(side * side * self.step)), spare(channels)[0]
        self.starts, rows, columns = _plane_places(side, tiles, channels, self.step)
        self.tiles = Tiles(self.values, rows, columns)

    def left(self) -> Left:
        return Left(self.values, ORIGIN, self.starts, ORIGIN, len(self.zeros), 1, self.step)

    def right(self) -> Right:
        lanes = panel_lanes(channels := len(self.zeros))
        return Right(self.values, channels // lanes, lanes, channels, lanes, self.step)

    def result(self) -> Result:
        return Result(self.values, ORIGIN, self.starts, self.zeros, self.step)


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
        found.append(Chunk(reads, writes, needed, rows % 2 * 2 + columns % 2))
    return found


def convolve(x: Tensor, axis: Axis, size: int, weights: Right, bias: Floats) -> Tensor:
    own = scheme(axis, size)
    side, into, back = len(own.b), transform_by(own.b), transform_by(own.a)
    result = torch.empty(len(x), *map(axis.outputs, x.shape[2:]), len(bias))
    for picture, output in zip(pixels_first(x), result, strict=True):
        given, made = flat(picture), flat(output)
        for reads, writes, *_ in chunks(axis, size, picture.shape, len(bias)):
            inputs = Planes(side, len(reads[0]), x.shape[1])
            products = Planes(side, len(reads[0]), len(bias))
            into(Tiles(given, *reads), inputs.tiles, inputs.zeros)
            multiply(inputs.left(), weights, products.result(), side * side)
            back(products.tiles, Tiles(made, *writes), bias)
            del inputs, products  # so that the next chunk gets the same, cached, memory
    return result.permute(0, 3, 1, 2)
