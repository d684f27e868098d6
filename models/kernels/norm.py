"""Instance norm on channels-last activations, fused with the ReLU or residual sum after it."""

from typing import NamedTuple

import numpy as np
import torch
from numba import njit, prange
from numpy.typing import NDArray
from torch import Tensor

from models.kernels.simd import Floats

_ALL = slice(None)


class Moments(NamedTuple):
    """Per channel."""

    mean: NDArray[np.float64]
    variance: NDArray[np.float64]


@njit(cache=True, fastmath={"contract"})
def _sum_row(row: Floats, origin: Floats, sums: Floats, squares: Floats) -> None:
    for column in range(row.shape[0]):
        for c in range(row.shape[1]):
            offset = row[column, c] - origin[c]
            sums[c] += offset
            squares[c] += offset * offset


@njit(parallel=True, cache=True)
def _row_sums(x: Floats, start: int, stop: int, origin: Floats, sums: Floats) -> None:
    for row in prange(len(x)):
        _sum_row(x[row][start:stop], origin, sums[row, 0], sums[row, 1])


@njit(cache=True)
def _moments(x: Floats, start: int, stop: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    height, _, channels = x.shape
    # Measured from a typical value, so that float32 sums keep a small variance about a large mean.
    origin = x[height // 2, (start + stop) // 2].copy()
    sums, totals = np.zeros((height, 2, channels), np.float32), np.zeros((2, channels))
    _row_sums(x, start, stop, origin, sums)
    for row in sums:
        totals += row
    offset, square = totals / (height * (stop - start))
    return origin + offset, np.maximum(square - offset**2, 0)


@njit(parallel=True, cache=True, fastmath={"contract"})
def _apply(x: Floats, mean: Floats, scale: Floats, shift: Floats, floor: np.float32) -> None:
    for row in prange(x.shape[0]):
        for column in range(x.shape[1]):
            for c in range(x.shape[2]):
                x[row, column, c] = max((x[row, column, c] - mean[c]) * scale[c] + shift[c], floor)


@njit(parallel=True, cache=True, fastmath={"contract"})
def _apply_and_add(x: Floats, mean: Floats, scale: Floats, shift: Floats, plus: Floats) -> None:
    for row in prange(x.shape[0]):
        for column in range(x.shape[1]):
            for c in range(x.shape[2]):
                value = (x[row, column, c] - mean[c]) * scale[c] + shift[c]
                x[row, column, c] = value + plus[row, column, c]


def moments(x: Tensor, columns: slice = _ALL) -> Moments:
    """Of one contiguous H x W x C picture."""
    if not x.is_cpu:
        variance, mean = torch.var_mean(x[:, columns], (0, 1), correction=0)
        return Moments(mean.double().cpu().numpy(), variance.double().cpu().numpy())
    values, (start, stop, _) = x.numpy(), columns.indices(x.shape[1])
    return Moments(*_moments(values, start, stop))


def normalise_(
    x: Tensor, mean: Floats, scale: Floats, shift: Floats, relu: bool, plus: Tensor | None
) -> None:
    """One contiguous H x W x C picture, in place. It takes a ReLU or a sum, never both."""
    floor = np.float32(0 if relu else -np.inf)
    if x.is_cpu and plus is None:
        return _apply(x.numpy(), mean, scale, shift, floor)
    if x.is_cpu and plus is not None:
        return _apply_and_add(x.numpy(), mean, scale, shift, plus.numpy())
    x.sub_(x.new_tensor(mean)).mul_(x.new_tensor(scale)).add_(x.new_tensor(shift))
    x.clamp_(min=float(floor)).add_(0 if plus is None else plus)
    return None
