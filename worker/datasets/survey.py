"""Read every pixel of a picture once, and note what the report and training need."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.imaging.levels import hidden, with_bands
from models.imaging.picture import Picture
from models.imaging.raster import Array, strips
from models.imaging.resize import resize
from models.spec.bands import Bands
from worker.datasets.scans import LARGE_PX, filled_patches

THUMBNAIL_PX = 16
BLANK_LEVELS = 2  # JPEG leaves this much on a flat colour.
OUTLIER_SHARE = 1e-4  # of the values at each end, such as hot pixels, lie outside a band's range


class Look(NamedTuple):
    bands: int  # 1 for grey, however it was stored
    ranges: Array | None  # bands x 2, of a 16-bit picture
    blank: bool
    digest: bytes  # of its pixels, so the same for any lossless copy
    thumbnail: Array
    filled: str | None


def survey(picture: Picture) -> Look:
    pixels, longest = picture.pixels, max(picture.pixels.shape[:2])
    stride = 8 if longest > LARGE_PX else math.ceil(longest / 512)
    digest, samples, masks = hashlib.sha256(str(pixels.shape[:2]).encode()), [], []
    for rows in strips(pixels.shape, stride):
        values = pixels[rows, :]
        digest.update((with_bands(values, 3) if values.shape[2] == 1 else values).tobytes())
        samples.append(values[::stride, ::stride].copy())
        alpha = None if picture.alpha is None else picture.alpha[rows, :][::stride, ::stride]
        masks.append(~hidden(samples[-1], alpha, picture.metadata.nodata))
    sample, shown = np.concatenate(samples), np.concatenate(masks)
    planes = sample.reshape(-1, sample.shape[2]).T
    planes = np.ascontiguousarray(
        planes if shown.all() or not shown.any() else planes[:, shown.ravel()]
    )
    if len(planes) == 3 and (planes == planes[0]).all():
        planes = planes[:1]
    ranges, spread = None, 255.0
    if picture.deep and shown.any():
        ranges = np.quantile(planes, (OUTLIER_SHARE, 1 - OUTLIER_SHARE), 1, method="nearest").T
        spread = float(np.ptp(ranges))
    grey = with_bands(sample, 1)[..., 0] * np.float32(255 / picture.white)
    return Look(
        bands=len(planes),
        ranges=ranges,
        blank=not shown.any() or np.ptp(planes, axis=1).max() <= BLANK_LEVELS,
        digest=digest.digest()[:16],
        thumbnail=np.rint(resize(grey, (THUMBNAIL_PX, THUMBNAIL_PX), "box")).astype(np.uint8),
        filled=filled_patches(sample, shown, stride, spread) if longest > LARGE_PX else None,
    )


def fits(look: Look, count: int) -> bool:
    """Grey pictures can stand among coloured ones."""
    return look.bands == count or {look.bands, count} == {1, 3}


def bands_of(looks: Sequence[Look]) -> Bands:
    """Of a domain, from most of its training pictures."""
    ((count, _),) = Counter(3 if look.bands == 1 else look.bands for look in looks).most_common(1)
    looks = [look for look in looks if fits(look, count)]
    count = max(look.bands for look in looks)
    deep = [np.broadcast_to(look.ranges, (count, 2)) for look in looks if look.ranges is not None]
    if 2 * len(deep) <= len(looks):
        return Bands.plain(count)
    lows, highs = np.min(deep, 0)[:, 0].tolist(), np.max(deep, 0)[:, 1].tolist()
    ranges = [
        (min(low, 65_534), max(high, min(low, 65_534) + 1))
        for low, high in zip(lows, highs, strict=True)
    ]
    return Bands(bits=16, ranges=ranges)
