"""The one matrix product, whose rows are gathered from wherever a convolution has them.

The BLAS in PyTorch's wheels runs at half speed on AMD's CPUs, and could not gather.
"""

from typing import NamedTuple

import numpy as np
import torch
from numba import get_num_threads, njit, prange
from numba.extending import register_jitable
from torch import Tensor

from models.kernels.simd import (
    KEEP,
    LANES,
    ONCE,
    Floats,
    Indices,
    add_products,
    load,
    number,
    numbers,
    prefetch,
    repeated,
    store_each,
)  # fmt: skip

BLOCK = 132  # rows that a thread takes through one panel of weights
ORIGIN = np.zeros(1, np.int64)
_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"


class Left(NamedTuple):
    """There is a row for each sum of a `down` and an `across`, which is where it starts.

    It holds, for each tap, `depth` numbers `step` apart from its start plus that tap.
    """

    values: Floats
    down: Indices
    across: Indices
    taps: Indices
    depth: int
    step: int = 1
    group_step: int = 0  # from one product's matrix to the next one's


class Right(NamedTuple):
    """In panels, each `lanes` columns wide. The last may overlap the one before."""

    values: Floats
    panels: int
    lanes: int
    step: int  # from row to row
    panel_step: int
    group_step: int

    @property
    def height(self) -> int:
        """Rows taken at once. With fewer sums, each product would wait for the one before."""
        return 12 if _AVX512 and self.lanes < 64 else 6


class Result(NamedTuple):
    values: Floats
    down: Indices
    across: Indices
    bias: Floats  # for each column
    group_step: int = 0


def panel_lanes(columns: int) -> int:
    """Six rows of 64 sums fill 24 of AVX-512's 32 registers. Other CPUs have room for six of 16."""
    vectors = -(-columns // LANES)
    wide = (n for n in (64, 32) if _AVX512 and n <= columns and vectors * LANES % n == 0)
    return next(wide, LANES)


@register_jitable
def panel_start(panel: int, lanes: int, columns: int) -> int:
    return min(panel * lanes, columns - lanes)


def flat(x: Tensor) -> Floats:
    return x.numpy().reshape(-1)


def packed(matrices: Tensor) -> Right:
    """Groups x rows x columns, in the order in which they are read. It needs LANES columns."""
    rows, columns = matrices.shape[1:]
    lanes = panel_lanes(columns)
    starts = (panel_start(panel, lanes, columns) for panel in range(-(-columns // lanes)))
    panels = torch.stack([matrices[..., start : start + lanes] for start in starts], 1).contiguous()
    return Right(flat(panels), panels.shape[1], lanes, lanes, rows * lanes, panels[0].numel())


def multiply(a: Left, b: Right, c: Result, groups: int = 1) -> None:
    _multiply(*a, *b, *c, groups, b.height, get_num_threads())


@njit(parallel=True, cache=True)
def _multiply(
    a: Floats, a_down: Indices, a_across: Indices, taps: Indices, depth: int, a_step: int,
    a_group: int,
    b: Floats, panels: int, lanes: int, b_step: int, b_panel: int, b_group: int,
    c: Floats, c_down: Indices, c_across: Indices, bias: Floats, c_group: int,
    groups: int, height: int, threads: int,
) -> None:  # fmt: skip
    rows = len(a_down) * len(a_across)
    blocks = -(-rows // BLOCK)
    size = -(-rows // (blocks * height)) * height
    items = groups * blocks * panels
    for thread in prange(threads):
        share = items * int(np.int64(thread))
        begin, end = share // threads, (share + items) // threads
        for part in range(begin // panels, -(-end // panels)):
            group, block = divmod(part, blocks)
            first, count = block * size, min(size, rows - block * size)
            starts = _starts(group * a_group, a_down, a_across, first, count)
            targets = _starts(group * c_group, c_down, c_across, first, count)
            for panel in range(max(0, begin - part * panels), min(panels, end - part * panels)):
                column = panel_start(panel, lanes, len(bias))
                through_panel(
                    a, starts, taps, depth, a_step, b[group * b_group + panel * b_panel :],
                    b_step, b_panel, c[column:], targets, bias[column:], lanes, height,
                )  # fmt: skip


@njit(cache=True)
def _starts(origin: int, down: Indices, across: Indices, first: int, count: int) -> Indices:
    found = np.empty(count, np.int64)
    (y, x), done = divmod(first, len(across)), 0
    while done < count:
        run, start = found[done : done + len(across) - x], origin + down[y]
        for n in range(len(run)):
            run[n] = start + number(across, x + n)
        y, x, done = y + 1, 0, done + len(run)
    return found


@njit(cache=True)
def through_panel(
    a: Floats, starts: Indices, taps: Indices, depth: int, a_step: int,
    b: Floats, b_step: int, b_next: int, c: Floats, targets: Indices, bias: Floats,
    lanes: int, height: int,
) -> None:  # fmt: skip
    if lanes == 64:
        _rows(a, starts, taps, depth, a_step, b, b_step, b_next, c, targets, bias, 64, 6)
    elif lanes == 32:
        _rows(a, starts, taps, depth, a_step, b, b_step, b_next, c, targets, bias, 32, 12)
    elif height == 12:
        _rows(a, starts, taps, depth, a_step, b, b_step, b_next, c, targets, bias, 16, 12)
    elif a_step == 1 and b_step == 16:  # As constants, they free registers that it is short of.
        _rows(a, starts, taps, depth, 1, b, 16, b_next, c, targets, bias, 16, 6)
    else:
        _rows(a, starts, taps, depth, a_step, b, b_step, b_next, c, targets, bias, 16, 6)


@njit(inline="always")
def _rows(
    a: Floats, starts: Indices, taps: Indices, depth: int, a_step: int,
    b: Floats, b_step: int, b_next: int, c: Floats, targets: Indices, bias: Floats,
    lanes: int, height: int,
) -> None:  # fmt: skip
    last = len(starts) - 1
    # The next rows are fetched meanwhile, and the next panel at a pace that ends with this one.
    ahead, pace = b_next, min(LANES, lanes // (last // height + 1) + 1)
    for row in range(0, last + 1, height):
        # Past the end, the last row is worked out again.
        own, sums = numbers(starts, row, height), repeated(load(bias, 0, lanes), height)
        at, coming = 0, number(starts, min(row + height, last))
        for tap in range(len(taps)):
            k = number(taps, tap)
            for _ in range(depth):
                if height == 6:  # Twelve rows leave no registers for it.
                    prefetch(b, ahead, ONCE)
                    prefetch(a, coming, KEEP)
                sums = add_products(sums, a, own, k, load(b, at, lanes))
                k, at, ahead, coming = k + a_step, at + b_step, ahead + pace, coming + height
        store_each(c, numbers(targets, row, height), sums)
