"""From a network's levels back to the values that a file stores."""

import numpy as np

from models.imaging.levels import hidden, visible, white_of, with_bands
from models.imaging.picture import Picture
from models.imaging.raster import Array, Window
from models.spec.bands import Bands


def blended(
    before: Array, after: Array, strength: float, dtype: np.dtype[np.generic], top: int
) -> Array:
    """Rounded. `after` is overwritten."""
    if strength < 1:
        after *= strength
        after += before * np.float32(1 - strength)
    rounded: Array = np.rint(after, out=after).clip(0, top, out=after).astype(dtype)
    return rounded


def stored(levels: Array, bands: Bands) -> Array:
    """For a picture that was drawn from nothing."""
    blank = Picture(np.zeros((1, 1, bands.count), np.uint8))
    return Values(blank, bands, bands, strength=1)(np.s_[:, :], levels)


class Values:
    """For one picture. The result has the deeper of its bit depth and the model's target's."""

    def __init__(self, picture: Picture, source: Bands, target: Bands, strength: float) -> None:
        self._picture, self._strength = picture, strength
        self.given_white = white_of(picture, source)
        self.given = visible(picture, self.given_white)
        self.count = target.count
        if (picture.pixels.shape[2], target.count) == (3, 1) and strength < 1:
            self.count = 3  # Some of the input's colour stays.
        self._target, deep = target, picture.deep or target.bits == 16
        self._dtype = np.dtype(np.uint16 if deep else np.uint8)
        if target.bits == 16:
            self.white, ranges = target.white, target.ranges
        else:
            # A sensor's 12 bits stay in its units, unless the model makes pictures of them.
            self.white = 65_535 if picture.deep and source.bits == 16 else self.given_white
            ranges = [(0, self.white)]
        self._low, high = np.array(ranges, np.float32).T
        self._gain = (high - self._low) / 255
        same_units = picture.deep and target.bits == 16
        self._ratio = np.float32(1 if same_units else self.white / self.given_white)
        self._top = 65_535 if target.bits == 16 else self.white

    def __call__(self, window: Window, levels: Array) -> Array:
        after = with_bands(levels, self._target.count)
        if self._dtype != np.uint8:
            after = after * self._gain + self._low
        before = after = with_bands(after, self.count)
        if self._strength < 1:
            before = with_bands(self.given[window], self.count) * self._ratio
        result = blended(before, after, self._strength, self._dtype, self._top)
        if (nodata := self._picture.metadata.nodata) is not None:
            given = self._picture.pixels[window]
            # Real pixels must not turn into holes. Readers look at each band by itself.
            new = (result == nodata) & (given.shape != result.shape or given != nodata)
            result[new] = nodata - 1 if nodata else 1
            result[hidden(given, None, nodata)] = nodata
        return result
