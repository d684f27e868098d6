"""A picture as its file holds it, but upright and in sRGB."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.errors import Invalid, TooLarge, ZorseError
from models.imaging.raster import Array, Raster, strips
from models.spec.bands import white_above
from models.spec.requests import Format

# Height x width x bands of levels from 0 to 255. They are floats where the file has over 8 bits.
Pixels = NDArray[Any]
Reader = Callable[[], Pixels]  # decodes a stored picture
DAMAGED = "The picture is damaged or cut short. Save or copy it again."


class Limits(NamedTuple):
    """The defaults are for files that have been checked before."""

    pixels: int = 2**63  # in memory at once
    tiff_pixels: int = 2**63
    frames: int = 2**63

    def check(self, width: int, height: int, frames: int = 1, windowed: bool = False) -> None:
        most = max(self.tiff_pixels, self.pixels) if windowed else self.pixels
        if width * height * frames > most:
            size = f"{width}x{height}" + (f" times {frames:,} frames" if frames > 1 else "")
            raise TooLarge(
                f"The picture is too large: {size} is over the limit of {most:,} pixels. "
                f"Shrink it or raise ZORSE_MAX_{'TIFF_' * windowed}PIXELS."
            )
        self.check_frames(frames)

    def check_frames(self, frames: int) -> None:
        if frames > self.frames:
            raise TooLarge(
                f"The file has over {self.frames:,} frames. Shorten it or raise ZORSE_MAX_FRAMES."
            )


class Header(NamedTuple):
    height: int
    width: int
    frames: int = 1


@dataclass(frozen=True)
class Metadata:
    """What a result inherits from its input. Anything else, GPS above all, is dropped."""

    dpi: tuple[float, float] | None = None
    exif: bytes = b""
    geo_tags: tuple[tuple[int, int, int, Any], ...] = ()  # code, type, count and value
    nodata: int | None = None
    lossless: bool = False  # of a WebP


@dataclass(frozen=True)
class Picture:
    pixels: Raster  # 8 or 16 unsigned bits
    alpha: Raster | None = None  # one band, over the whole range of its type
    format: Format = "png"
    metadata: Metadata = field(default_factory=Metadata)
    declared_white: int | None = None
    tiled: bool = False  # whether a small window is cheap to read

    @property
    def deep(self) -> bool:
        return self.pixels.dtype != np.uint8

    @cached_property
    def white(self) -> int:
        """Full scale. A file seldom says that its 16 bits hold 12, so the values have to."""
        if self.declared_white or not self.deep:
            return self.declared_white or 255
        largest, widened = 0, True
        for rows in strips(self.pixels.shape):
            values = self.pixels[rows, :]
            values = values[values != self.metadata.nodata]
            largest = max(largest, int(values.max(initial=0)))
            widened = widened and not (values % 257).any()  # a dark picture that had 8 bits
            if white_above(largest) == 65_535:
                break
        return 65_535 if widened else white_above(largest)


def rescaled(
    values: Array, white: int, dtype: type[np.uint8] | type[np.uint16], to: int = 0
) -> Array:
    """With `white` at `to`, by default the top of the new type."""
    to = to or np.iinfo(dtype).max
    if white != to:
        values = np.rint(np.minimum(values, white) * np.float32(to / white))
    return values.astype(dtype, copy=False)


def upright(values: Array, orientation: int) -> Array:
    """By the number in an EXIF or TIFF tag."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    return values[
        :: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1
    ]


@contextlib.contextmanager
def reading(message: str = DAMAGED) -> Iterator[None]:
    """Decoders raise many types on broken files."""
    try:
        yield
    except ZorseError, MemoryError:
        raise
    except Exception as error:
        raise Invalid(message) from error
