"""Convolution as it is defined, with any kernel and stride."""

import itertools
from functools import lru_cache

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor, nn
from torch.nn import functional as F

from models.kernels.geometry import Axis, axes_of, taps_first
from models.kernels.product import Left, Result, flat, multiply, packed
from models.kernels.simd import LANES, Floats, Indices
from models.networks.base import Convolution


class DirectConv(nn.Module):
    def __init__(self, conv: Convolution) -> None:
        super().__init__()
        self.axes, self.out_channels, weight = (
            axes_of(conv),
            conv.out_channels,
            taps_first(conv).detach(),
        )
        self.weights = [
            packed(weight[list(down.taps)][:, list(across.taps)].reshape(1, -1, conv.out_channels))
            for down, across in itertools.product(*(axis.phases for axis in self.axes))
        ]
        bias = torch.zeros(conv.out_channels) if conv.bias is None else conv.bias.detach()
        self.bias = flat(F.pad(bias, (0, -len(bias) % LANES)))

    def forward(self, x: Tensor) -> Tensor:
        return self.padded_channels(x)[..., : self.out_channels].permute(0, 3, 1, 2)

    def padded_channels(self, x: Tensor) -> Tensor:
        """N x H x W x C, with zeros after the outputs to fill a vector."""
        count, channels, height, width = x.shape
        down, across = self.axes
        (rows, row_parts), (columns, column_parts) = _plan(down, height), _plan(across, width)
        result = torch.empty(count, down.outputs(height), across.outputs(width), len(self.bias))
        for picture, output in zip(x.permute(0, 2, 3, 1).contiguous(), result, strict=True):
            if (len(rows), len(columns)) != (height, width) or rows[0] or columns[0]:
                given, picture = picture, torch.empty(len(rows), len(columns), channels)
                _pad(given.numpy(), rows, columns, picture.numpy())
            parts = itertools.product(row_parts, column_parts)
            for weights, (along, beside) in zip(self.weights, parts, strict=True):
                starts = np.add.outer(along[0] * len(columns) * channels, beside[0] * channels)
                targets = np.add.outer(along[1] * output.stride(0), beside[1] * output.stride(1))
                # Neighbours in a row follow each other in memory, so they make one long tap.
                taps = np.arange(along[2]) * len(columns) * channels
                left = Left(flat(picture), starts.ravel(), taps, beside[2] * channels)
                multiply(left, weights, Result(flat(output), targets.ravel(), self.bias))
        return result


@lru_cache(maxsize=256)
def _plan(axis: Axis, length: int) -> tuple[Indices, list[tuple[Indices, Indices, int]]]:
    """The padded input's sources. For each phase: where it reads, where it writes, its taps."""
    first, parts = min(phase.first for phase in axis.phases), []
    for number, phase in enumerate(axis.phases):
        outputs = np.arange(number, axis.outputs(length), len(axis.phases))
        reads = np.arange(len(outputs)) * axis.in_step + phase.first - first
        parts.append((reads, outputs, len(phase.taps)))
    end = max(length, *(first + reads[-1] + taps for reads, _, taps in parts))
    return axis.sources(length, first, end), parts


@njit(parallel=True, cache=True)
def _pad(x: Floats, rows: Indices, columns: Indices, padded: Floats) -> None:
    for row in prange(len(rows)):
        for column in range(len(columns)):
            target = padded[row, column]
            if rows[row] < 0 or columns[column] < 0:
                for c in range(len(target)):
                    target[c] = 0
            else:
                source = x[rows[row], columns[column]]
                for c in range(len(target)):
                    target[c] = source[c]
