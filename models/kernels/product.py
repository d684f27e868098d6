"""The one matrix product, whose rows are gathered from wherever a convolution has them.

The BLAS in PyTorch's wheels runs at half speed on AMD's CPUs, and could not gather.
"""

from typing import NamedTuple

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from models.kernels.simd import KEEP, LANES, ONCE, Floats, Indices, load, number, prefetch, store

ROWS = 6
BLOCK = 22 * ROWS  # rows that a thread takes through one panel of weights


class Left(NamedTuple):
    """Row r is, for each tap, `depth` numbers `step` apart from `starts[r] + tap`."""

    values: Floats
    starts: Indices
    taps: Indices
    depth: int
    step: int = 1
    group_step: int = 0  # from one product's matrix to the next one's


class Right(NamedTuple):
    """In panels, each `lanes` columns wide."""

    values: Floats
    panels: int
    lanes: int
    step: int  # from row to row
    panel_step: int
    group_step: int


class Result(NamedTuple):
    values: Floats
    starts: Indices  # of each row
    bias: Floats
    group_step: int = 0


def panel_lanes(columns: int) -> int:
    """Six rows of 64 sums fill 24 of AVX-512's 32 registers. Other CPUs have room for six of 16."""
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return LANES
    return next(lanes for lanes in (64, 32, 16) if -(-columns // LANES) * LANES % lanes == 0)


def flat(x: Tensor) -> Floats:
    return x.numpy().reshape(-1)


def packed(matrices: Tensor) -> Right:
    """Groups x rows x columns, in the order in which they are read. Columns are padded with 0."""
    groups, rows, columns = matrices.shape
    lanes = panel_lanes(columns)
    padded = torch.nn.functional.pad(matrices, (0, -columns % lanes))
    panels = padded.reshape(groups, rows, -1, lanes).transpose(1, 2).contiguous()
    return Right(flat(panels), panels.shape[1], lanes, lanes, rows * lanes, panels[0].numel())


def multiply(a: Left, b: Right, c: Result, groups: int = 1) -> None:
    _multiply(*a, *b, *c, groups)


@njit(parallel=True, cache=True)
def _multiply(
    a: Floats, starts: Indices, taps: Indices, depth: int, a_step: int, a_group: int,
    b: Floats, panels: int, lanes: int, b_step: int, b_panel: int, b_group: int,
    c: Floats, targets: Indices, bias: Floats, c_group: int, groups: int,
) -> None:  # fmt: skip
    blocks = -(-len(starts) // BLOCK)
    size = -(-len(starts) // (blocks * ROWS)) * ROWS
    for item in prange(groups * blocks * panels):
        group, rest = divmod(np.int64(item), blocks * panels)
        block, panel = divmod(rest, panels)
        first = block * size
        _panel(
            a[group * a_group :], starts[first : first + size], taps, depth, a_step,
            b[group * b_group + panel * b_panel :], b_step, b_panel,
            c[group * c_group + panel * lanes :], targets[first : first + size],
            bias[panel * lanes :], lanes,
        )  # fmt: skip


@njit(cache=True)
def _panel(
    a: Floats, starts: Indices, taps: Indices, depth: int, a_step: int,
    b: Floats, b_step: int, b_next: int, c: Floats, targets: Indices, bias: Floats, lanes: int,
) -> None:  # fmt: skip
    if lanes == 64:
        _rows(a, starts, taps, depth, a_step, b, b_step, b_next, c, targets, bias, 64)
    elif lanes == 32:
        _rows(a, starts, taps, depth, a_step, b, b_step, b_next, c, targets, bias, 32)
    else:
        _rows(a, starts, taps, depth, a_step, b, b_step, b_next, c, targets, bias, 16)


@njit(inline="always")
def _rows(
    a: Floats, starts: Indices, taps: Indices, depth: int, a_step: int,
    b: Floats, b_step: int, b_next: int, c: Floats, targets: Indices, bias: Floats, lanes: int,
) -> None:  # fmt: skip
    last = len(starts) - 1
    # The next rows are fetched meanwhile, and the next panel at a pace that ends with this one.
    ahead, pace = b_next, min(LANES, lanes // (last // ROWS + 1) + 1)
    for row in range(0, last + 1, ROWS):
        # Past the end, the last row is worked out again.
        r1, r2, r3 = min(row + 1, last), min(row + 2, last), min(row + 3, last)
        r4, r5 = min(row + 4, last), min(row + 5, last)
        a0, a1, a2 = number(starts, row), number(starts, r1), number(starts, r2)
        a3, a4, a5 = number(starts, r3), number(starts, r4), number(starts, r5)
        s0 = s1 = s2 = s3 = s4 = s5 = load(bias, 0, lanes)
        at, coming = 0, number(starts, min(row + ROWS, last))
        for tap in range(len(taps)):
            k = number(taps, tap)
            for _ in range(depth):
                prefetch(b, ahead, ONCE)
                prefetch(a, coming, KEEP)
                w = load(b, at, lanes)
                s0, s1 = number(a, a0 + k) * w + s0, number(a, a1 + k) * w + s1
                s2, s3 = number(a, a2 + k) * w + s2, number(a, a3 + k) * w + s3
                s4, s5 = number(a, a4 + k) * w + s4, number(a, a5 + k) * w + s5
                k, at, ahead, coming = k + a_step, at + b_step, ahead + pace, coming + ROWS
        store(c, number(targets, row), s0)
        store(c, number(targets, r1), s1)
        store(c, number(targets, r2), s2)
        store(c, number(targets, r3), s3)
        store(c, number(targets, r4), s4)
        store(c, number(targets, r5), s5)
