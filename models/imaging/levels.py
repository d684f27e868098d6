"""From a file's values to the levels, 0 to 255, that networks and scores work with."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from models.errors import Invalid
from models.imaging.picture import Picture, Pixels
from models.imaging.raster import Array, Raster, mapped, whole
from models.spec.bands import Bands

_LUMA = (19_595 / 2**16, 38_470 / 2**16, 7471 / 2**16)  # as in Pillow


@cache
def mixing(have: int, want: int) -> NDArray[np.float32]:
    """A matrix of `have` rows. Each new band is the mean of its share of the old ones."""
    if (have, want) == (3, 1):
        return np.array(_LUMA, np.float32)[:, None]
    shares = np.repeat(np.eye(have, dtype=np.float32), want, 1).reshape(have, want, have)
    matrix: NDArray[np.float32] = shares.mean(2)
    return matrix


def with_bands(pixels: Array, count: int) -> Array:
    if pixels.shape[2] in (1, count):
        return pixels if pixels.shape[2] == count else pixels.repeat(count, 2)
    mixed: Array = pixels @ mixing(pixels.shape[2], count)
    # Rounded, so that a colour picture gives what its grey copy would.
    return np.rint(mixed).astype(np.uint8) if pixels.dtype == np.uint8 else mixed


def as_rgb(pixels: Pixels) -> NDArray[np.uint8]:
    """To be looked at, by people or by a pretrained network."""
    rgb = with_bands(pixels, 3)
    return rgb if rgb.dtype == np.uint8 else np.rint(rgb).clip(0, 255).astype(np.uint8)


def white_of(picture: Picture, bands: Bands) -> int:
    """A 16-bit file for a 16-bit model is in that model's units, however dark it is."""
    return bands.white if picture.deep and bands.bits == 16 else picture.white


def hidden(values: Array, alpha: Array | None, nodata: int | None) -> Array:
    """Height x width: whether a pixel is fully transparent, or has no data in any band."""
    missing = np.zeros(values.shape[:2], bool) if nodata is None else (values == nodata).all(2)
    return np.asarray(missing if alpha is None else missing | (alpha[..., 0] == 0))


def visible(picture: Picture, white: int) -> Raster:
    """White where there is nothing to see. What a file hides there must not reach a network.

    Partly transparent pixels keep their colours, since alpha is applied to the result again.
    """
    nodata = picture.metadata.nodata

    def filled(values: Array, alpha: Array | None = None) -> Array:
        blank = hidden(values, alpha, nodata)
        return np.where(blank[..., None], white, values) if blank.any() else values

    if picture.alpha is not None:
        return mapped(filled, picture.pixels, picture.alpha)
    return picture.pixels if nodata is None else mapped(filled, picture.pixels)


def to_levels(values: Array, white: int, bands: Bands) -> Pixels:
    """Not clipped, so that a value outside its band's range can be restored."""
    if bands.bits == 8:
        return values if values.dtype == np.uint8 else values * np.float32(255 / white)
    low, high = np.array(bands.ranges, np.float32).T
    levels: Pixels = (values * np.float32(bands.white / white) - low) * (255 / (high - low))
    return levels


def clipped(levels: Pixels) -> Pixels:
    return levels if levels.dtype == np.uint8 else levels.clip(0, 255)


def check_bands(picture: Picture, bands: Bands) -> None:
    count = picture.pixels.shape[2]
    if count != bands.count and not {count, bands.count} <= {1, 3}:
        hint = " If the last is transparency, save it tagged as alpha." * (count in (2, 4))
        raise Invalid(
            f"The picture has {count} band{'s' * (count > 1)}, and the model reads {bands.count}. "
            f"Choose a model that was trained on such pictures.{hint}"
        )


def levels_of(picture: Picture, bands: Bands) -> Pixels:
    """The whole picture, with the channels of a network for these bands."""
    check_bands(picture, bands)
    white = white_of(picture, bands)

    def convert(values: Array) -> Pixels:
        return with_bands(clipped(to_levels(values, white, bands)), bands.channels)

    return whole(mapped(convert, visible(picture, white)))
