"""Instance norm and ReLU for training, on channels-last activations."""

from typing import Any

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from models.kernels.geometry import pixels_first
from models.kernels.norm import NOTHING, moments, normalise_
from models.kernels.simd import Floats


class NormFunction(torch.autograd.Function):
    """Without weights of its own."""

    @staticmethod
    def forward(context: Any, x: Tensor, eps: float, relu: bool) -> Tensor:
        normed = x.detach().permute(0, 2, 3, 1).clone(memory_format=torch.contiguous_format)
        context.scales, context.floor = [], np.float32(0 if relu else -np.inf)
        ones = np.ones(x.shape[1], np.float32)
        for picture in normed.numpy():
            normalise_(picture, own := moments(picture), ones, 0 * ones, eps, False, NOTHING)
            context.scales.append(((own.variance + eps) ** -0.5).astype(np.float32))
        context.save_for_backward(normed)
        return (normed.relu() if relu else normed).permute(0, 3, 1, 2)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (normed,), floor = context.saved_tensors, context.floor
        given, found = pixels_first(gradient), torch.empty_like(normed)
        height, width, channels = normed.shape[1:]
        for y, dy, dx, scale in zip(
            normed.numpy(), given.numpy(), found.numpy(), context.scales, strict=True
        ):
            sums = np.zeros((2, height, channels), np.float32)
            _row_sums(y, dy, floor, sums[0], sums[1])
            mean, along = (sums.sum(1, np.float64) / (height * width)).astype(np.float32)
            _centred(y, dy, floor, mean, along, scale, dx)
        return found.permute(0, 3, 1, 2), None, None


@njit(cache=True, fastmath={"contract"})
def _sum_row(y: Floats, dy: Floats, floor: np.float32, plain: Floats, along: Floats) -> None:
    for column in range(y.shape[0]):
        for c in range(y.shape[1]):
            passed = dy[column, c] * np.float32(y[column, c] > floor)
            plain[c] += passed
            along[c] += passed * y[column, c]


@njit(parallel=True, cache=True)
def _row_sums(y: Floats, dy: Floats, floor: np.float32, plain: Floats, along: Floats) -> None:
    for row in prange(len(y)):
        _sum_row(y[row], dy[row], floor, plain[row], along[row])


@njit(parallel=True, cache=True, fastmath={"contract"})
def _centred(
    y: Floats, dy: Floats, floor: np.float32, mean: Floats, along: Floats, scale: Floats, dx: Floats
) -> None:
    for row in prange(y.shape[0]):
        for column in range(y.shape[1]):
            for c in range(y.shape[2]):
                passed = dy[row, column, c] * np.float32(y[row, column, c] > floor)
                dx[row, column, c] = (passed - mean[c] - y[row, column, c] * along[c]) * scale[c]
