"""Stride-1 3x3 convolution by Winograd's F(4x4, 3x3), with a quarter of the multiplications.

Each 6x6 input tile is transformed, its 36 positions are multiplied by 36 weight matrices, and
the products are transformed into a 4x4 output tile (Lavin and Gray, 2016).
"""

from typing import Any

import numpy as np
import torch
from numba import njit, prange
from numba.misc.special import literally
from numpy.typing import NDArray
from torch import Tensor, nn

from models.inference.simd import load, store, zeros

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

LANES = 16
# Six rows of 64 sums fill 24 of AVX-512's 32 registers. Other CPUs have room for six of 16.
WIDE_PANEL = 64
ROWS = 6
# Tiles transformed at once: a 256 px picture's worth, which still fits the last-level cache.
CHUNK = 44 * ROWS

_G = [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]  # times 24


class WinogradConv(nn.Module):
    """Stands in for a convolution that feeds an instance norm, which cancels the bias."""

    @staticmethod
    def can_replace(conv: nn.Module) -> bool:
        return (
            isinstance(conv, nn.Conv2d)
            and (conv.kernel_size, conv.stride, conv.groups) == ((3, 3), (1, 1), 1)
            and conv.in_channels % LANES == conv.out_channels % LANES == 0
        )

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.reflect = conv.padding_mode == "reflect"
        self.out_channels = conv.out_channels
        wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
        panel = WIDE_PANEL if wide and conv.out_channels % WIDE_PANEL == 0 else LANES
        g = torch.tensor(_G, dtype=torch.float64) / 24
        weights = torch.einsum("ay,oiyx,bx->abio", g, conv.weight.detach().double(), g)
        panels = weights.reshape(36, conv.in_channels, -1, panel).transpose(1, 2)
        self.weights = panels.float().contiguous().numpy()

    def forward(self, x: Tensor) -> Tensor:
        count, channels, height, width = x.shape
        inputs = x.permute(0, 2, 3, 1).contiguous().numpy()
        result = torch.empty(count, height, width, self.out_channels)
        rows, columns = self._sources(height), self._sources(width)
        # One spare row keeps the 36 planes from sharing cache sets.
        tiles = torch.empty(36, CHUNK + 1, channels).numpy()
        products = torch.empty(36, CHUNK + 1, self.out_channels).numpy()
        total = -(-height // 4) * -(-width // 4)
        for picture, output in zip(inputs, result.numpy(), strict=True):
            for first in range(0, total, CHUNK):
                size = min(CHUNK, total - first)
                _transform_input(picture, rows, columns, first, size, tiles)
                tiles[:, size : size + -size % ROWS] = 0
                _multiply(tiles, self.weights, size, products)
                _transform_output(products, first, size, output)
        return result.permute(0, 3, 1, 2)

    def _sources(self, length: int) -> Indices:
        """For each position of the padded picture, the one to read, or -1 for zeros."""
        sources = np.arange(-1, length + -length % 4 + 1)
        sources[length + 1 :] = -1
        if self.reflect:
            sources[0], sources[length + 1] = 1, length - 2
        return sources


@njit(inline="always")
def _read(x: Floats, row: int, column: int, channel: int) -> Any:
    if row < 0 or column < 0:
        return zeros(LANES)
    return load(x, (row * x.shape[1] + column) * x.shape[2] + channel, LANES)


@njit(inline="always")
def _spread(d0: Any, d1: Any, d2: Any, d3: Any, d4: Any, d5: Any) -> Any:
    """One line of the input transform."""
    a, b, c, d = d4 - 4 * d2, d3 - 4 * d1, d4 - d2, 2 * (d3 - d1)
    return 4 * d0 - 5 * d2 + d4, a + b, a - b, c + d, c - d, 4 * d1 - 5 * d3 + d5


@njit(inline="always")
def _gather(m0: Any, m1: Any, m2: Any, m3: Any, m4: Any, m5: Any) -> Any:
    """One line of the output transform."""
    a, b, c, d = m1 + m2, m1 - m2, m3 + m4, m3 - m4
    return m0 + a + c, b + 2 * d, a + 4 * c, b + 8 * d + m5


@njit(inline="always")
def _six(array: Floats, start: int, step: int) -> Any:
    return (
        load(array, start, LANES),
        load(array, start + step, LANES),
        load(array, start + 2 * step, LANES),
        load(array, start + 3 * step, LANES),
        load(array, start + 4 * step, LANES),
        load(array, start + 5 * step, LANES),
    )


@njit(parallel=True, cache=True)
def _transform_input(
    x: Floats, rows: Indices, columns: Indices, first: int, count: int, tiles: Floats
) -> None:
    for tile in prange(count):
        _transform_input_tile(x, rows, columns, first, int(tile), tiles)


@njit(cache=True)
def _transform_input_tile(
    x: Floats, rows: Indices, columns: Indices, first: int, tile: int, tiles: Floats
) -> None:
    channels, plane = x.shape[2], tiles[0].size
    top, left = divmod(first + tile, len(columns) // 4)
    half = np.empty(36 * channels, np.float32)
    for i in range(6):
        row, at = rows[4 * top + i], columns[4 * left :]
        for c in range(0, channels, LANES):
            line = _spread(
                _read(x, row, at[0], c), _read(x, row, at[1], c), _read(x, row, at[2], c),
                _read(x, row, at[3], c), _read(x, row, at[4], c), _read(x, row, at[5], c),
            )  # fmt: skip
            for j in range(6):
                store(half, 36 * c + (6 * j + i) * LANES, line[j])
    for j in range(6):
        for c in range(0, channels, LANES):
            d0, d1, d2, d3, d4, d5 = _six(half, 36 * c + 6 * j * LANES, LANES)
            line = _spread(d0, d1, d2, d3, d4, d5)
            for i in range(6):
                store(tiles, (6 * i + j) * plane + tile * channels + c, line[i])


@njit(parallel=True, cache=True)
def _transform_output(products: Floats, first: int, count: int, y: Floats) -> None:
    for tile in prange(count):
        _transform_output_tile(products, first, int(tile), y)


@njit(cache=True)
def _transform_output_tile(products: Floats, first: int, tile: int, y: Floats) -> None:
    (height, width, channels), plane = y.shape, products[0].size
    top, left = divmod(first + tile, (width + 3) // 4)
    half = np.empty(24 * channels, np.float32)
    for j in range(6):
        for c in range(0, channels, LANES):
            m0, m1, m2, m3, m4, m5 = _six(products, j * plane + tile * channels + c, 6 * plane)
            line = _gather(m0, m1, m2, m3, m4, m5)
            for i in range(4):
                store(half, 24 * c + (6 * i + j) * LANES, line[i])
    for i in range(min(4, height - 4 * top)):
        start = ((4 * top + i) * width + 4 * left) * channels
        for c in range(0, channels, LANES):
            m0, m1, m2, m3, m4, m5 = _six(half, 24 * c + 6 * i * LANES, LANES)
            line = _gather(m0, m1, m2, m3, m4, m5)
            for j in range(4):
                if 4 * left + j < width:
                    store(y, start + j * channels + c, line[j])


@njit(parallel=True, cache=True)
def _multiply(tiles: Floats, weights: Floats, count: int, products: Floats) -> None:
    """The 36 matrix products. The BLAS in PyTorch's wheels runs at half speed on AMD's CPUs."""
    for position in prange(36):
        a, b, c = tiles[position], weights[position], products[position]
        if weights.shape[3] == WIDE_PANEL:
            _product(a, b, count, c, WIDE_PANEL)
        else:
            _product(a, b, count, c, LANES)


@njit(cache=True)
def _product(a: Floats, panels: Floats, count: int, c: Floats, lanes: int) -> None:
    literally(lanes)
    depth, stride = a.shape[1], c.shape[1]
    for panel in range(len(panels)):
        for row in range(0, count, ROWS):
            s0 = s1 = s2 = s3 = s4 = s5 = zeros(lanes)
            a0, a1, a2, a3, a4, a5 = (
                a[row],
                a[row + 1],
                a[row + 2],
                a[row + 3],
                a[row + 4],
                a[row + 5],
            )
            for k in range(depth):
                b = load(panels, (panel * depth + k) * lanes, lanes)
                s0, s1, s2 = a0[k] * b + s0, a1[k] * b + s1, a2[k] * b + s2
                s3, s4, s5 = a3[k] * b + s3, a4[k] * b + s4, a5[k] * b + s5
            for offset, sums in enumerate((s0, s1, s2, s3, s4, s5)):
                store(c, (row + offset) * stride + panel * lanes, sums)
