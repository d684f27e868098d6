"""Convert colours to sRGB."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import imagecodecs
import numpy as np

from models.imaging.raster import Array

_SPACES = {1: "gray", 3: "rgb", 4: "cmyk"}
_SRGB = imagecodecs.cms_profile("srgb")
_PART_PIXELS = 2**21  # Each part builds its transform anew.


def _converted(values: Array, profile: bytes) -> Array:
    bands = values.shape[2]
    result: Array = imagecodecs.cms_transform(
        np.ascontiguousarray(values[..., 0] if bands == 1 else values), profile, _SRGB,
        colorspace=_SPACES[bands], outcolorspace="rgb",
    )  # fmt: skip
    return result[..., 1:2] if bands == 1 else result


@lru_cache(maxsize=8)
def _matters(profile: bytes, bands: int) -> bool:
    """Most profiles are some maker's sRGB. Viewers ignore a broken one too."""
    probe = np.random.default_rng(0).integers(0, 256, (32, 32, bands), np.uint8)
    with contextlib.suppress(imagecodecs.CmsError, ValueError):
        result = _converted(probe, profile)
        return bands == 4 or bool(np.abs(result.astype(int) - probe).max() > 1)
    return False


def to_srgb(values: Array, profile: bytes | None) -> Array:
    """Takes grey, RGB or CMYK. Grey stays one band."""
    height, width, bands = values.shape
    if profile and _matters(profile, bands):
        result = np.empty((height, width, min(bands, 3)), values.dtype)
        step = max(1, _PART_PIXELS // width)

        def convert(top: int) -> None:
            result[top : top + step] = _converted(values[top : top + step], profile)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(convert, range(0, height, step)))
        return result
    if bands == 4:
        top = np.iinfo(values.dtype).max
        light = (top - values[..., :3]).astype(np.uint32) * (top - values[..., 3:])
        return np.asarray((light + top // 2) // top, values.dtype)
    return values
