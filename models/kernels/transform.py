"""Multiply each small tile of a picture by one fixed matrix from the left and from the right."""

import hashlib
import itertools
import json
from collections.abc import Callable
from functools import cache, partial, reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, prange, types
from numba.core import cgutils
from numpy.typing import NDArray

from models.kernels.simd import LANES, Floats, Indices, emit_prefetch, intrinsic, load

Matrix = NDArray[np.float64]
AHEAD = 4 * LANES  # The hardware cannot follow a hundred streams at once.
_NOWHERE = -(2**40)


class Tiles(NamedTuple):
    """Entry i, j of tile t has its channels at `rows[t, i] + columns[t, j]`.

    Where that is negative it reads as zero, and is not written.
    """

    values: Floats
    rows: Indices
    columns: Indices


# From some tiles to others, with a bias for each channel.
Transform = Callable[[Tiles, Tiles, Floats], None]


def places(sources: Indices, stride: int) -> Indices:
    return np.where(sources < 0, _NOWHERE, sources * stride)


def transform_by(matrix: Matrix, add: bool = False) -> Transform:
    """Compiled once for each matrix. One that adds needs whole vectors, and targets apart."""
    kernel = _kernel(as_text(matrix, add))
    return lambda source, target, bias: kernel(*source, *target, bias, *spare(len(bias)))


def as_text(matrix: Matrix, add: bool = False) -> str:
    """Which Numba treats as a constant."""
    return _text(matrix.tobytes(), len(matrix), add)


@cache
def _text(entries: bytes, rows: int, add: bool) -> str:
    return json.dumps([np.frombuffer(entries).reshape(rows, -1).tolist(), add])


@cache
def spare(channels: int) -> tuple[Floats, Floats]:
    """Zeros to read, and room for what is not wanted."""
    return np.zeros(channels, np.float32), np.empty(channels, np.float32)


def compiled(kernel: Callable[..., None], *matrices: str) -> Any:
    """With a cache file of its own. Processes that wrote to one at once could mix them up."""
    kernel.__qualname__ = f"kernel_{hashlib.sha256(str(matrices).encode()).hexdigest()[:16]}"
    return njit(parallel=True, cache=True)(kernel)


@cache
def _kernel(matrix: str) -> Any:
    def kernel(
        x: Floats, x_rows: Indices, x_columns: Indices,
        y: Floats, y_rows: Indices, y_columns: Indices,
        bias: Floats, nothing: Floats, nowhere: Floats,
    ) -> None:  # fmt: skip
        for tile in prange(len(x_rows)):
            reads = addresses(x, x_rows[tile], x_columns[tile], nothing)
            writes = addresses(y, y_rows[tile], y_columns[tile], nowhere)
            transform_tile(matrix, reads, writes, bias)

    return compiled(kernel, matrix)


@njit(inline="always")
def transform_tile(matrix: str, reads: Indices, writes: Indices, bias: Floats) -> None:
    for first in range(0, len(bias), LANES):
        channel = min(first, len(bias) - LANES)
        _both_sides(matrix, reads, writes, channel, load(bias, channel, LANES))


@njit(cache=True)
def addresses(x: Floats, rows: Indices, columns: Indices, otherwise: Floats) -> Indices:
    found = np.empty((len(rows), len(columns)), np.int64)
    start, other = np.int64(x.ctypes.data), np.int64(otherwise.ctypes.data)
    for i in range(len(rows)):
        for j in range(len(columns)):
            at = rows[i] + columns[j]
            found[i, j] = start + 4 * at if at >= 0 else other
    return found


def _pairing(matrix: Matrix) -> Matrix:
    """Takes the sum and the difference of each two rows that differ only in signs."""
    pairing, paired = np.eye(len(matrix)), set[int]()
    for pair in itertools.combinations(range(len(matrix)), 2):
        if paired.isdisjoint(pair) and np.allclose(*abs(matrix[list(pair)])):
            pairing[np.ix_(pair, pair)] = (1, 1), (1, -1)
            paired.update(pair)
    return pairing


def _factors(matrix: Matrix) -> list[Matrix]:
    """To be applied in turn. Winograd's points come in opposite pairs, which can share sums."""
    last, first = _pairing(matrix), _pairing(matrix.T)
    before, after = np.linalg.solve(last, matrix), np.linalg.solve(first, matrix.T).T
    ways: list[list[Any]] = [[matrix], [before.round(10), last], [first, after.round(10)]]
    return min(ways, key=lambda way: sum((m != 0).sum() - (m == 1).any(1).sum() for m in way))


@intrinsic(prefer_literal=True)
def _both_sides(typing: Any, matrix: Any, reads: Any, writes: Any, channel: Any, bias: Any) -> Any:
    """One tile's vectors, as straight code without the products by 0 and 1."""
    rows, add = json.loads(matrix.literal_value)
    stages = [stage.tolist() for stage in _factors(np.array(rows))]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = context.get_value_type(bias)

        def entry(argument: int, number: int) -> Any:
            table = context.make_array(reads)(context, builder, args[argument]).data
            address = builder.load(builder.gep(table, [cgutils.intp_t(number)]))
            element = builder.gep(builder.inttoptr(address, ir.FloatType().as_pointer()), [args[3]])
            emit_prefetch(builder, builder.gep(element, [cgutils.intp_t(AHEAD)]), argument == 2)
            return builder.bitcast(element, vector.as_pointer())

        def mix(factors: list[float], values: list[Any]) -> Any:
            pairs = list(zip(factors, values, strict=True))
            terms = [value for factor, value in pairs if factor == 1]
            terms += [
                builder.fmul(value, vector(factor), flags=["contract"])
                for factor, value in pairs
                if factor not in (0, 1)
            ]
            return reduce(partial(builder.fadd, flags=["contract"]), terms or [vector(None)])

        def product(values: list[Any]) -> list[Any]:
            for stage in stages:
                values = [mix(factors, values) for factors in stage]
            return values

        width, half = len(rows[0]), []
        for j in range(width):
            column = [builder.load(entry(1, i * width + j), align=4) for i in range(width)]
            half.append(product(column))
        for i, line in enumerate(zip(*half, strict=True)):
            for j, value in enumerate(product(list(line))):
                target = entry(2, i * len(rows) + j)
                start = builder.load(target, align=4) if add else args[4]
                builder.store(builder.fadd(start, value), target, align=4)

    return types.void(matrix, reads, writes, channel, bias), emit
