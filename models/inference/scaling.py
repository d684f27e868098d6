"""How a picture of any size meets a network: `fit`, `resize` or `native`."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch

from models.imaging.levels import clipped, with_bands
from models.imaging.raster import Array, Lazy, Raster, Window, in_rows, mapped
from models.imaging.resize import resize, row_weights, shrunk
from models.inference.batching import Batcher
from models.inference.frames import Clip
from models.inference.machine import Machine
from models.inference.tiling import Progress, Tiles
from models.spec.base import Scale
from models.spec.cost import working_shape

# Turns a window's translated levels, which it may change, into what is stored.
Finish = Callable[[Window, Array], Array]


def translated(
    batcher: Batcher,
    levels: Raster,
    scale: Scale,
    size: int,
    finish: Finish,
    machine: Machine,
    clip: Clip | None = None,
    progress: Progress = lambda share: None,
) -> Raster:
    """The picture at its own size. Most of the work is done as it is read, from the top down."""
    spec, shape = batcher.network.spec, levels.shape[:2]
    working = working_shape(shape, spec, scale, size)
    inputs = mapped(lambda window: with_bands(clipped(window), spec.in_channels), levels)
    sample = finish(np.s_[0:1, 0:1], np.zeros((1, 1, spec.out_channels), np.float32))
    result_shape = (*shape, sample.shape[2])

    if working == shape and not clip:
        tiles = Tiles(batcher, inputs, machine, progress=progress)

        def tile_row(number: int) -> Array:
            rows = tiles.rows[number].kept
            row = np.empty((rows.stop - rows.start, *result_shape[1:]), sample.dtype)
            for window, output in tiles.row(number):
                row[:, window[1]] = finish(window, output)
            return row

        return in_rows(
            result_shape, sample.dtype, [span.kept.start for span in tiles.rows], tile_row
        )

    small = shrunk(inputs, working)
    if clip:
        clip.look(small)
    tiles = Tiles(batcher, small, machine, clip.steady if clip else None, progress)

    @cache
    def drawn() -> Array:
        before = with_bands(small, spec.out_channels)
        change = clip.calmed(tiles.whole() - before) if clip else tiles.whole() - before
        return change if scale == "fit" else change + before

    def read(rows: slice, columns: slice) -> Array:
        result = _enlarged(drawn(), shape, rows)[:, columns]
        if scale == "fit":
            result += with_bands(
                with_bands(levels[rows, columns], spec.in_channels), result.shape[2]
            )
        return finish((rows, columns), result)

    return Lazy(result_shape, sample.dtype, read)


def _enlarged(small: Array, shape: tuple[int, ...], rows: slice) -> Array:
    """Those rows of `resize(small, shape)`. Most of the work is one matrix product."""
    behind, weights = row_weights(len(small), shape[0], rows)
    wide = resize(small[behind], (behind.stop - behind.start, shape[1]))
    product = torch.from_numpy(weights) @ torch.from_numpy(wide).flatten(1)
    return product.numpy().reshape(len(weights), *wide.shape[1:])
