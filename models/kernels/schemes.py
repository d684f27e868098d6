"""The matrices of Winograd's method, for a convolution with any stride."""

from functools import cache
from typing import NamedTuple

import numpy as np

from models.kernels.geometry import Axis
from models.kernels.transform import Matrix

# By their number. Those of the largest tiles round less than powers of two would.
_POINTS = {
    9: (0, *(sign * p**power for p in (1.272, 2.099) for power in (1, -1) for sign in (1, -1)))
}
_DYADIC = (0, 1, -1, 2, -2, 0.5, -0.5)


def _correlation(outputs: int, taps: int) -> tuple[Matrix, Matrix, Matrix]:
    """Toom and Cook's matrices, for which y = A ((G g) * (B d))."""
    if taps == 1:
        return np.eye(outputs), np.ones((outputs, 1)), np.eye(outputs)
    points = np.array(_POINTS.get(count := outputs + taps - 2, _DYADIC[:count]))
    others = [np.poly(np.delete(points, n)) for n in range(len(points))]
    scales = np.array([np.polyval(*pair) for pair in zip(others, points, strict=True)])
    b = np.array([*(np.append(other[::-1], 0) for other in others), np.poly(points)[::-1]])
    g = np.vstack([np.vander(points, taps, True) / scales[:, None], np.eye(taps)[-1]])
    return b.round(12), g, np.vstack([np.vander(points, outputs, True), np.eye(outputs)[-1]]).T


class Scheme(NamedTuple):
    axis: Axis
    first: int  # where a tile's input starts
    in_step: int  # from tile to tile
    b: Matrix
    g: Matrix
    a: Matrix


@cache
def scheme(axis: Axis, size: int) -> Scheme:
    """For tiles with `size` outputs in each phase."""
    first, step, count = axis.first, axis.in_step, len(axis.phases)
    span = max(p.first - first + (size - 1) * step + len(p.taps) for p in axis.phases)
    kernel, parts = sum(len(phase.taps) for phase in axis.phases), []
    for number, phase in enumerate(axis.phases):
        for skip in range(step):
            b, g, a = _correlation(size, len(taps := list(phase.taps[skip::step])))
            reads = phase.first - first + skip + step * np.arange(b.shape[1])
            writes = np.eye(size * count)[:, number::count]
            parts.append((b @ np.eye(span)[reads], g @ np.eye(kernel)[taps], (writes @ a).T))
    b, g, a = (np.vstack(matrices) for matrices in zip(*parts, strict=True))
    return Scheme(axis, first, size * step, b, g, a.T)
