"""Resizing, done one way for training and serving."""

import numpy as np
from PIL import Image

from models.imaging.raster import Array, Raster, strips, whole
from models.spec.cost import Shape


def with_short_side(shape: Shape, side: int) -> Shape:
    factor = side / min(shape)
    return round(shape[0] * factor), round(shape[1] * factor)


def resize(array: Array, shape: Shape, method: str = "bicubic") -> Array:
    """Anti-aliased. Takes 8 bits or floats, with or without an axis of bands."""
    if array.shape[:2] == shape:
        return array
    if array.ndim == 3 and (array.shape[2] != 3 or array.dtype != np.uint8):
        return np.stack([resize(band, shape, method) for band in array.transpose(2, 0, 1)], 2)
    resampling = Image.Resampling[method.upper()]
    return np.array(Image.fromarray(array).resize((shape[1], shape[0]), resampling))


def shrunk(raster: Raster, shape: Shape) -> Array:
    """The same as `resize`, which also goes across first, but a strip at a time."""
    if raster.shape[1] <= shape[1]:
        return resize(whole(raster), shape)
    narrow = np.empty((raster.shape[0], shape[1], raster.shape[2]), raster.dtype)
    for rows in strips(raster.shape):
        narrow[rows] = resize(raster[rows, :], (rows.stop - rows.start, shape[1]))
    return resize(narrow, shape)


def row_weights(old: int, new: int, rows: slice) -> tuple[slice, Array]:
    """The old rows behind some new ones, and the matrix that `resize` would mix them by."""
    ratio = old / new
    centres, spread = (np.arange(rows.start, rows.stop) + 0.5) * ratio, max(1, ratio)
    first, end = max(0, int(centres[0] - 2 * spread)), min(old, int(centres[-1] + 2 * spread) + 1)
    d = np.abs(np.arange(first, end) + 0.5 - centres[:, None]) / spread
    near, far = (1.5 * d - 2.5) * d * d + 1, ((-0.5 * d + 2.5) * d - 4) * d + 2
    weights = np.select([d < 1, d < 2], [near, far])
    return slice(first, end), (weights / weights.sum(1, keepdims=True)).astype(np.float32)
