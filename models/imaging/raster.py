"""Pixels that are read a window at a time, so that a scan need not fit into memory."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Window = tuple[slice, slice]  # rows, columns
STRIP_PIXELS = 2**18  # A strip's float copies stay in the cache.


class Raster(Protocol):
    """Height x width x bands. A NumPy array is one."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __getitem__(self, window: Window, /) -> Array: ...


@dataclass(frozen=True)
class Lazy:
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[slice, slice], Array]  # Its slices have both ends, inside the shape.

    def __getitem__(self, window: Window) -> Array:
        ends = (part.indices(side)[:2] for part, side in zip(window, self.shape, strict=False))
        return self.read(*(slice(*pair) for pair in ends))


def mapped(change: Callable[..., Array], *rasters: Raster) -> Lazy:
    """`change` works pixel by pixel, on the same window of each raster."""
    sample = change(*(np.zeros((1, 1, r.shape[2]), r.dtype) for r in rasters))
    shape = (*rasters[0].shape[:2], sample.shape[2])
    return Lazy(shape, sample.dtype, lambda *window: change(*(r[window] for r in rasters)))


def cropped(raster: Raster, window: Window) -> Lazy:
    top, left = (part.start for part in window)

    def read(rows: slice, columns: slice) -> Array:
        return raster[
            top + rows.start : top + rows.stop, left + columns.start : left + columns.stop
        ]

    sides = (part.stop - part.start for part in window)
    return Lazy((*sides, raster.shape[2]), raster.dtype, read)


def strips(shape: Sequence[int], multiple: int = 1) -> Iterator[slice]:
    step = max(1, STRIP_PIXELS // shape[1] // multiple) * multiple
    return (slice(top, min(top + step, shape[0])) for top in range(0, shape[0], step))


def whole(raster: Raster) -> Array:
    if isinstance(raster, np.ndarray):
        return raster
    array = np.empty(raster.shape, raster.dtype)
    for rows in strips(raster.shape):
        array[rows] = raster[rows, :]
    return array


def on_disk(raster: Raster, file: IO[bytes]) -> Lazy:
    """Appended to a file, and read back from there. A memory map would count as memory."""
    start, shape, dtype = file.seek(0, os.SEEK_END), raster.shape, raster.dtype
    file.writelines(raster[rows, :].tobytes() for rows in strips(shape))
    file.flush()

    def read(rows: slice, columns: slice) -> Array:
        values = np.empty((rows.stop - rows.start, columns.stop - columns.start, shape[2]), dtype)
        for row, line in enumerate(values, rows.start):
            os.preadv(
                file.fileno(),
                [line.data],
                start + (row * shape[1] + columns.start) * line.strides[0],
            )
        return values

    return Lazy(shape, dtype, read)


def in_rows(
    shape: tuple[int, ...], dtype: np.dtype[Any], tops: Sequence[int], make: Callable[[int], Array]
) -> Lazy:
    """From parts of the full width that start at `tops`. Read downwards, each is made once."""
    part = lru_cache(maxsize=1)(make)

    def read(rows: slice, columns: slice) -> Array:
        first, last = (bisect_right(tops, row) - 1 for row in (rows.start, rows.stop - 1))
        # Copies, or a view would keep one part alive while the next is made.
        return np.concatenate(
            [
                part(n)[max(0, rows.start - tops[n]) : rows.stop - tops[n], columns].copy()
                for n in range(first, last + 1)
            ]
        )

    return Lazy(shape, dtype, read)
