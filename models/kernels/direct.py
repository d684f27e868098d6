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

BAND_VALUES, MIN_BAND = 2**19, 32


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
        self.pointwise = conv.kernel_size == conv.stride == (1, 1) and not any(conv.padding)
        bias = torch.zeros(conv.out_channels) if conv.bias is None else conv.bias.detach()
        self.bias = flat(F.pad(bias, (0, -len(bias) % LANES)))

    def forward(self, x: Tensor) -> Tensor:
        return self.padded_channels(x)[..., : self.out_channels].permute(0, 3, 1, 2)

    def padded_channels(self, x: Tensor) -> Tensor:
        """N x H x W x C, with zeros after the outputs to fill a vector."""
        count, channels, height, width = x.shape
        down, across = self.axes
        rows, columns = _sources(down, height), _sources(across, width)
        result = torch.empty(count, down.outputs(height), across.outputs(width), len(self.bias))
        # In bands, whose padded copy stays in the cache.
        band = max(MIN_BAND, BAND_VALUES // (len(columns) * channels))
        for picture, output in zip(x.permute(0, 2, 3, 1).contiguous(), result, strict=True):
            for number, part in enumerate(output.split(band * len(down.phases))):
                if self.pointwise:
                    self._multiply(picture[number * band :], part)
                    continue
                own = rows[number * band * down.in_step :][: _reach(down, len(part))]
                padded = torch.empty(len(own), len(columns), channels)
                _pad(picture.numpy(), own, columns, padded.numpy())
                self._multiply(padded, part)
        return result

    def _multiply(self, padded: Tensor, output: Tensor) -> None:
        down, across = map(_phases, self.axes, output.shape, padded.stride(), output.stride())
        for weights, (rows, columns) in zip(
            self.weights, itertools.product(down, across), strict=True
        ):
            starts, targets = (np.add.outer(rows[n], columns[n]).ravel() for n in (0, 1))
            # Neighbours in a row follow each other in memory, so they make one long tap.
            left = Left(flat(padded), starts, rows[2], len(columns[2]) * padded.shape[2])
            multiply(left, weights, Result(flat(output), targets, self.bias))


def _reach(axis: Axis, outputs: int) -> int:
    """How much of the padded input so many outputs read."""
    steps = -(-outputs // len(axis.phases)) - 1
    return steps * axis.in_step + max(p.first + len(p.taps) for p in axis.phases) - axis.first


@lru_cache(maxsize=256)
def _sources(axis: Axis, length: int) -> Indices:
    return axis.sources(length, axis.first, axis.first + _reach(axis, axis.outputs(length)))


@lru_cache(maxsize=256)
def _phases(axis: Axis, outputs: int, stride: int, out_stride: int) -> list[tuple[Indices, ...]]:
    """For each: where its outputs start to read, where they go, and its taps."""
    found: list[tuple[Indices, ...]] = []
    for number, phase in enumerate(axis.phases):
        writes = np.arange(number, outputs, len(axis.phases))
        reads = np.arange(len(writes)) * axis.in_step + phase.first - axis.first
        found.append((reads * stride, writes * out_stride, np.arange(len(phase.taps)) * stride))
    return found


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
