"""Resizing, done one way for training and serving."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Value = TypeVar("Value", np.uint8, np.float32)
Shape = tuple[int, int]  # height, width


def with_short_side(shape: Shape, side: int) -> Shape:
    factor = side / min(shape)
    return round(shape[0] * factor), round(shape[1] * factor)


def resize(array: NDArray[Value], shape: Shape) -> NDArray[Value]:
    """Bicubic and anti-aliased. Takes 8-bit RGB, or a single plane of either type."""
    if array.shape[:2] == shape:
        return array
    return np.array(Image.fromarray(array).resize(shape[::-1], Image.Resampling.BICUBIC))
