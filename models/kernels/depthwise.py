"""The reflecting 3x3 convolution of each channel by itself, in GAN Compression's blocks."""

from typing import Any

import torch
from numba import njit, prange
from torch import Tensor, nn

from models.kernels.geometry import axes_of, pixels_first
from models.kernels.simd import LANES, Floats, Indices, load, number, numbers, store, zeros


class DepthwiseConv(nn.Module):
    @staticmethod
    def can_replace(conv: nn.Conv2d) -> bool:
        plain = (conv.kernel_size, conv.stride, conv.padding_mode) == ((3, 3), (1, 1), "reflect")
        return (
            plain
            and conv.bias is None
            and conv.groups == conv.in_channels == conv.out_channels >= LANES
        )

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.axis = axes_of(conv)[0]
        self.weights = conv.weight.detach().flatten(1).T.contiguous().numpy()

    def forward(self, x: Tensor) -> Tensor:
        pictures = pixels_first(x)
        result = torch.empty(pictures.shape)
        rows, columns = (self.axis.sources(side, -1, side + 1) for side in x.shape[2:])
        for picture, output in zip(pictures.numpy(), result.numpy(), strict=True):
            _convolve(picture, rows, columns, self.weights, output)
        return result.permute(0, 3, 1, 2)


@njit(parallel=True, cache=True)
def _convolve(x: Floats, rows: Indices, columns: Indices, weights: Floats, y: Floats) -> None:
    for row in prange(len(y)):
        _row(x, rows[row:], columns, weights, y[row])


@njit(cache=True)
def _row(x: Floats, rows: Indices, columns: Indices, weights: Floats, y: Floats) -> None:
    width, channels = y.shape
    top, middle, bottom = numbers(rows, 0, 3)
    for first in range(0, channels, LANES):
        c = min(first, channels - LANES)
        left = _three(weights, c, 0, 3 * channels, 6 * channels)
        centre = _three(weights, c + channels, 0, 3 * channels, 6 * channels)
        right = _three(weights, c + 2 * channels, 0, 3 * channels, 6 * channels)
        # Each column is read once, for the three outputs that it falls under.
        begun = nearly = zeros(LANES)
        for column in range(width + 2):
            at, stride = number(columns, column) * channels + c, width * channels
            values = _three(x, at, top * stride, middle * stride, bottom * stride)
            if column >= 2:
                store(y, (column - 2) * channels + c, _dot(values, right, nearly))
            nearly, begun = _dot(values, centre, begun), _dot(values, left, zeros(LANES))


@njit(inline="always")
def _three(x: Floats, at: int, first: int, second: int, third: int) -> Any:
    return load(x, at + first, LANES), load(x, at + second, LANES), load(x, at + third, LANES)


@njit(inline="always")
def _dot(a: Any, b: Any, plus: Any) -> Any:
    return a[0] * b[0] + (a[1] * b[1] + (a[2] * b[2] + plus))
