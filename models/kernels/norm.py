"""Instance norm on channels-last activations, fused with the ReLU or residual sum after it.

A picture is a contiguous array of H x W x C.
"""

from typing import NamedTuple

import numpy as np
from numba import njit, prange
from numpy.typing import NDArray

from models.kernels.simd import Floats, Indices

# Inner loops run over a span of several pixels, since few channels would be too short for them.
SPAN = 256
SPANS = 128  # in a thread's part, which is summed in float32
Doubles = NDArray[np.float64]
NOTHING = np.zeros((0, 0, 0, 0), np.float32)


class Moments(NamedTuple):
    """Per channel."""

    mean: Doubles
    variance: Doubles


@njit(cache=True)
def _spanned(values: Floats | Doubles) -> Floats:
    spanned = np.empty((-(-SPAN // len(values)), len(values)), np.float32)
    for pixel in range(len(spanned)):
        for c in range(len(values)):
            spanned[pixel, c] = values[c]
    return spanned.ravel()


@njit(cache=True, fastmath={"contract"})
def _sum_part(x: Floats, origin: Floats, sums: Floats, squares: Floats) -> None:
    for start in range(0, len(x), len(origin)):
        span = x[start : start + len(origin)]
        for n in range(len(span)):
            offset = span[n] - origin[n]
            sums[n] += offset
            squares[n] += offset * offset


@njit(parallel=True, cache=True)
def _sum_parts(x: Floats, starts: Indices, size: int, origin: Floats, sums: Floats) -> None:
    for part in prange(len(sums)):
        _sum_part(x[starts[part] : starts[part] + size], origin, sums[part, 0], sums[part, 1])


@njit(cache=True)
def moments_within(x: Floats, window: Indices) -> Moments:
    top, left, height, width = window[0], window[1], window[2], window[3]
    row, channels = x[0].size, x.shape[2]
    # Measured from a typical value, so that float32 sums keep a small variance about a large mean.
    origin = _spanned(x[top + height // 2, left + width // 2])
    size = SPANS * len(origin)
    step, size = (size, size) if width == x.shape[1] else (row, width * channels)
    starts = np.arange(left * channels, height * row, step)
    sums = np.zeros((len(starts), 2, len(origin)), np.float32)
    _sum_parts(x[top : top + height].ravel(), starts, size, origin, sums)
    offset, square = np.zeros(channels), np.zeros(channels)
    for part in range(len(sums)):
        for start in range(0, len(origin), channels):
            offsets, squares = sums[part, 0, start:], sums[part, 1, start:]
            for c in range(channels):
                offset[c] += offsets[c]
                square[c] += squares[c]
    offset /= height * width
    return Moments(origin[:channels] + offset, np.maximum(square / (height * width) - offset**2, 0))


@njit(cache=True)
def moments(x: Floats) -> Moments:
    window = np.zeros(4, np.int64)
    window[2], window[3] = x.shape[0], x.shape[1]
    return moments_within(x, window)


@njit(cache=True, fastmath={"contract"})
def _apply_part(
    x: Floats, mean: Floats, scale: Floats, shift: Floats, floor: np.float32, plus: Floats
) -> None:
    for start in range(0, len(x), len(mean)):
        span, added = x[start : start + len(mean)], plus[start : start + len(mean)]
        for n in range(len(span)):
            span[n] = max((span[n] - mean[n]) * scale[n] + shift[n], floor)
        for n in range(len(added)):
            span[n] += added[n]


@njit(parallel=True, cache=True)
def _apply_parts(
    x: Floats, mean: Floats, scale: Floats, shift: Floats, floor: np.float32, plus: Floats
) -> None:
    size = SPANS * len(mean)
    for part in prange(-(-len(x) // size)):
        start, end = part * size, (part + 1) * size
        _apply_part(x[start:end], mean, scale, shift, floor, plus[start:end])


@njit(cache=True)
def normalise_(
    x: Floats, by: Moments, weight: Floats, bias: Floats, eps: float, relu: bool, plus: Floats
) -> None:
    """In place. `plus` is added last, and may be NOTHING."""
    scale, floor = weight / np.sqrt(by.variance + eps), np.float32(0 if relu else -np.inf)
    _apply_parts(
        x.reshape(-1), _spanned(by.mean), _spanned(scale), _spanned(bias), floor, plus.ravel()
    )


@njit(cache=True)
def normalise_each_(
    batch: Floats, weight: Floats, bias: Floats, eps: float, relu: bool, plus: Floats
) -> None:
    """Every picture of a batch by its own moments."""
    for number in range(len(batch)):
        x = batch[number]
        normalise_(x, moments(x), weight, bias, eps, relu, plus[number : number + 1])
