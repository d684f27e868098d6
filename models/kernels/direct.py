"""Convolution as it is defined, with any kernel and stride.

Most outputs read the input where it lies. Only those whose kernels reach its padding get copies.
"""

import itertools
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numba import njit, prange
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from models.kernels.geometry import Axis, axes_of, pixels_first, taps_first
from models.kernels.product import BLOCK, ORIGIN, Left, Result, flat, multiply, packed
from models.kernels.simd import LANES, Floats, Indices
from models.networks.layers import Convolution


class _Plan(NamedTuple):
    """Of one phase, on a picture of one shape."""

    inner_reads: tuple[Indices, Indices, Indices, int]  # down, across, taps and depth
    inner_writes: tuple[Indices, Indices]
    edge_reads: tuple[Indices, Indices]  # the rows and the columns under each kernel
    edge_writes: Indices


class DirectConv(nn.Module):
    def __init__(self, axes: tuple[Axis, Axis], weight: Tensor, bias: Tensor | None) -> None:
        """`weight` is height x width x inputs x outputs."""
        super().__init__()
        self.axes, self.outputs = axes, weight.shape[3]
        spare = (0, max(0, LANES - self.outputs))
        weight = F.pad(weight.detach(), spare)
        self.bias = flat(F.pad(torch.zeros(self.outputs) if bias is None else bias.detach(), spare))
        self.weights = [
            packed(weight[list(down.taps)][:, list(across.taps)].flatten(0, 2)[None])
            for down, across in itertools.product(*(axis.phases for axis in axes))
        ]

    @classmethod
    def of(cls, conv: Convolution) -> Self:
        return cls(axes_of(conv), taps_first(conv), conv.bias)

    def forward(self, x: Tensor) -> Tensor:
        pictures, (down, across) = pixels_first(x).numpy(), self.axes
        count, height, width, _ = pictures.shape
        result = torch.empty(count, down.outputs(height), across.outputs(width), len(self.bias))
        plans = _plans(down, across, pictures.shape[1:], len(self.bias))
        for picture, output in zip(pictures, result.numpy().reshape(count, -1), strict=True):
            for plan, weights in zip(plans, self.weights, strict=True):
                if len(plan.inner_writes[0]):
                    inner = Left(picture.reshape(-1), *plan.inner_reads)
                    multiply(inner, weights, Result(output, *plan.inner_writes, self.bias))
                if len(plan.edge_writes):
                    patches = _patches(picture, *plan.edge_reads)
                    starts = np.arange(0, patches.size, depth := patches[0].size)
                    edge = Left(patches.reshape(-1), ORIGIN, starts, ORIGIN, depth)
                    multiply(edge, weights, Result(output, ORIGIN, plan.edge_writes, self.bias))
        made = result.permute(0, 3, 1, 2)
        return made if self.outputs >= LANES else made[:, : self.outputs]


def _phases(axis: Axis, length: int, out_stride: int) -> list[tuple[NDArray[Any], ...]]:
    """For each output of each: what it reads, where it goes, and whether it needs no padding."""
    found: list[tuple[NDArray[Any], ...]] = []
    for number, phase in enumerate(axis.phases):
        writes = np.arange(number, axis.outputs(length), len(axis.phases))
        places = np.add.outer(np.arange(len(writes)) * axis.in_step, np.arange(len(phase.taps)))
        reads = axis.sources(length, phase.first, phase.first + places.max() + 1)[places]
        inside = (places + phase.first >= 0) & (places + phase.first < length)
        found.append((reads, writes * out_stride, np.asarray(inside.all(1))))
    return found


@lru_cache(maxsize=128)
def _plans(down: Axis, across: Axis, shape: tuple[int, ...], outputs: int) -> list[_Plan]:
    (height, width, channels), plans = shape, []
    for (rows, tops, in_rows), (columns, lefts, in_columns) in itertools.product(
        _phases(down, height, across.outputs(width) * outputs), _phases(across, width, outputs)
    ):
        # With so few, going through the weights twice would cost more than copying them all.
        in_rows = in_rows & (in_rows.sum() * in_columns.sum() > BLOCK)
        ys, xs = np.nonzero(~np.logical_and.outer(in_rows, in_columns))
        # Neighbours in a row follow each other in memory, so they make one long tap.
        taps, depth = np.arange(rows.shape[1]) * width * channels, columns.shape[1] * channels
        inner = rows[in_rows, 0] * width * channels, columns[in_columns, 0] * channels, taps, depth
        writes = tops[in_rows], lefts[in_columns]
        plans.append(_Plan(inner, writes, (rows[ys], columns[xs]), tops[ys] + lefts[xs]))
    return plans


@njit(parallel=True, cache=True)
def _patches(x: Floats, rows: Indices, columns: Indices) -> Floats:
    patches = np.empty((len(rows), rows.shape[1], columns.shape[1], x.shape[2]), np.float32)
    for n in prange(len(rows)):
        _patch(x, rows[n], columns[n], patches[n])
    return patches


@njit(cache=True)
def _patch(x: Floats, rows: Indices, columns: Indices, patch: Floats) -> None:
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            if row < 0 or column < 0:
                for c in range(x.shape[2]):
                    patch[i, j, c] = 0
            else:
                for c in range(x.shape[2]):
                    patch[i, j, c] = x[row, column, c]
