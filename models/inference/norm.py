"""Instance norm on channels-last activations, fused with the ReLU or residual sum after it."""

import numpy as np
from numba import njit, prange
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@njit(cache=True, fastmath={"contract"})
def _sum_row(row: Floats, origin: Floats, sums: Floats, squares: Floats) -> None:
    for column in range(row.shape[0]):
        for c in range(row.shape[1]):
            offset = row[column, c] - origin[c]
            sums[c] += offset
            squares[c] += offset * offset


@njit(parallel=True, cache=True)
def _row_sums(x: Floats, origin: Floats, sums: Floats, squares: Floats) -> None:
    for row in prange(len(x)):
        _sum_row(x[row], origin, sums[row], squares[row])


@njit(parallel=True, cache=True, fastmath={"contract"})
def _apply(
    x: Floats, mean: Floats, scale: Floats, shift: Floats, floor: np.float32, plus: Floats | None
) -> None:
    for row in prange(x.shape[0]):
        for column in range(x.shape[1]):
            for c in range(x.shape[2]):
                value = max((x[row, column, c] - mean[c]) * scale[c] + shift[c], floor)
                if plus is not None:
                    value += plus[row, column, c]
                x[row, column, c] = value


def instance_norm_(
    x: Floats, weight: Floats, bias: Floats, eps: float, relu: bool, plus: Floats | None
) -> None:
    """Normalise one H x W x C picture in place."""
    height, width, channels = x.shape
    # Measured from a typical value, so that float32 sums keep a small variance about a large mean.
    origin = x[height // 2, width // 2].copy()
    sums = np.zeros((2, height, channels), np.float32)
    _row_sums(x, origin, sums[0], sums[1])
    offset, square = sums.sum(axis=1, dtype=np.float64) / (height * width)
    scale = weight / np.sqrt(np.maximum(square - offset**2, 0) + eps)
    floor = np.float32(0 if relu else -np.inf)
    _apply(x, (origin + offset).astype(np.float32), scale.astype(np.float32), bias, floor, plus)
