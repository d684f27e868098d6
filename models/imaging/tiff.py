"""TIFF, with any number of bands: read in windows, and written tiled."""

import itertools
import logging
import re
from functools import lru_cache
from typing import IO, Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from models.errors import Invalid
from models.imaging.colour import to_srgb
from models.imaging.picture import (
    DAMAGED,
    Header,
    Limits,
    Metadata,
    Picture,
    reading,
    rescaled,
    upright,
)
from models.imaging.raster import Array, Lazy, Raster, mapped, whole
from models.spec.base import MAX_BANDS

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
TILE_PX = 256
_CACHE_BYTES = 2**27
_RAW_ROWS = 32
_MAX_PAGES = 4 * MAX_BANDS
_ORIENTATION, _NODATA = 274, 42113
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, _NODATA, 50844)
_COLOURS = {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.SEPARATED: 4}
_GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE)

# Its remarks on odd tags would reach the terminal. What matters is raised.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


class _Samples:
    """One page's stored values, decoded a tile or strip at a time."""

    def __init__(self, page: Any, limits: Limits) -> None:
        self._page, self._file = page, page.parent.filehandle
        self._planes, _, height, width, self._together = page.shaped
        self._cell = (page.tilelength or page.rowsperstrip or height, page.tilewidth or width)
        # Uncompressed data is often one strip, but can be entered at any row.
        self._raw = page.is_contiguous and page.bitspersample in (8, 16) and page.is_final
        if self._raw:
            self._cell = _RAW_ROWS, width
        limits.check(self._cell[1], self._cell[0] * -(-page.samplesperpixel // 4))
        self._grid = -(-height // self._cell[0]), -(-width // self._cell[1])
        ends = np.add(page.dataoffsets, page.databytecounts)
        if ends.max() > self._file.size:
            raise Invalid(DAMAGED)
        dtype = np.dtype(np.uint16 if page.bitspersample > 8 else np.uint8)
        cell_bytes = self._cell[0] * self._cell[1] * self._together * dtype.itemsize
        self._segment = lru_cache(max(self._planes, _CACHE_BYTES // cell_bytes))(self._decode)
        self.raster = Lazy((height, width, page.samplesperpixel), dtype, self._read)

    @reading()
    def _read(self, rows: slice, columns: slice) -> Array:
        sides = rows.stop - rows.start, columns.stop - columns.start
        result = np.empty((*sides, self._planes, self._together), self.raster.dtype)
        down, across = (
            range(part.start // side, -(-part.stop // side))
            for part, side in zip((rows, columns), self._cell, strict=True)
        )
        for row, column, plane in itertools.product(down, across, range(self._planes)):
            top, left = row * self._cell[0] - rows.start, column * self._cell[1] - columns.start
            part = self._segment(plane, row, column)
            part = part[max(0, -top) : sides[0] - top, max(0, -left) : sides[1] - left]
            result[max(0, top) :, max(0, left) :, plane][: len(part), : part.shape[1]] = part
        return result.reshape(*sides, -1)

    def _decode(self, plane: int, row: int, column: int) -> Array:
        page, (height, width, _) = self._page, self.raster.shape
        if self._raw:
            top, row_bytes = row * _RAW_ROWS, width * self._together * page.dtype.itemsize
            self._file.seek(page.dataoffsets[0] + (plane * height + top) * row_bytes)
            count = min(_RAW_ROWS, height - top)
            stored: np.dtype[Any] = page.dtype.newbyteorder(page.parent.byteorder)
            return np.frombuffer(self._file.read(count * row_bytes), stored).reshape(
                count, width, -1
            )
        index = (plane * self._grid[0] + row) * self._grid[1] + column
        if not page.databytecounts[index]:  # A sparse file leaves empty tiles out.
            return np.full((*self._cell, self._together), page.nodata, self.raster.dtype)
        self._file.seek(page.dataoffsets[index])
        content = self._file.read(page.databytecounts[index])
        decoded: Array = page.decode(
            content, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader
        )[0][0]
        if decoded.shape[0] < min(self._cell[0], height - row * self._cell[0]):
            raise Invalid(DAMAGED)
        return decoded


class Tiff:
    """The file must stay open while its picture is read."""

    @reading()
    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        # Page by page: tifffile's series would open other files that the metadata names.
        self._tiff, self._limits = tifffile.TiffFile(file, name="picture.tif"), limits
        pages: list[Any] = list(itertools.islice(self._tiff.pages, _MAX_PAGES))
        self._first = first = pages[0]
        self._orientation = int(first.tags.valueof(_ORIENTATION, 1))
        if not all(isinstance(side, int) and side > 0 for side in first.shaped):
            raise Invalid(DAMAGED)
        limits.check(first.imagewidth, first.imagelength, windowed=self._orientation == 1)
        self.header = Header(first.imagelength, first.imagewidth)
        # Smaller pages are previews, or the levels of a pyramid.
        alike = [p for p in pages if p.shaped[2:4] == first.shaped[2:4] and not p.is_reduced]
        self._pages = [page for page in alike if not page.is_mask] or [first]
        self._mask = next((page for page in alike if page.is_mask), None)
        self._check()
        self._samples: list[Raster] = [_Samples(page, limits).raster for page in self._pages]

    @property
    def is_common(self) -> bool:
        """False for a colour space, such as Lab, that is better left to Pillow."""
        page = self._first
        packed_chroma = page.photometric == PHOTOMETRIC.YCBCR and page.compression != 7
        return page.photometric in (*_COLOURS, *_GREYS) and not packed_chroma

    def _check(self) -> None:
        first = self._first
        if first.sampleformat != 1 or max(np.atleast_1d(first.bitspersample)) > 16:
            raise Invalid(
                "The picture holds signed, 32-bit or floating-point values, whose range is "
                "unknown. Save it with 8 or 16 unsigned bits per band."
            )
        if first.tags.valueof(50706):
            raise Invalid("This is a camera's raw file. Export it as a TIFF or JPEG.")
        # ImageJ and OME store a band on each page.
        stated = re.search(r'(?:^channels=| SizeC=")(\d+)', first.description, re.MULTILINE)
        as_bands = stated and int(stated[1]) == len(self._pages)
        if first.imagedepth > 1 or (len(self._pages) > 1 and not as_bands):
            raise Invalid(
                "The file holds several pages. Send one at a time or, if they are one picture's "
                "bands, save them as the samples of one page."
            )
        if sum(page.samplesperpixel for page in self._pages) > MAX_BANDS:
            raise Invalid(f"The picture has over {MAX_BANDS} bands. Save fewer.")

    @reading()
    def picture(self) -> Picture:
        page, samples = self._first, self._samples[0]
        if len(self._samples) > 1:
            samples = mapped(lambda *bands: np.concatenate(bands, 2), *self._samples)
        if self._orientation != 1:
            samples = upright(whole(samples), self._orientation)
        kinds = dict(enumerate(page.extrasamples, page.samplesperpixel - len(page.extrasamples)))
        # Only a band that is tagged so is alpha. The fourth is often infrared.
        band = next((n for n, kind in kinds.items() if kind != EXTRASAMPLE.UNSPECIFIED), None)
        top = 2**page.bitspersample - 1

        @reading()
        def colours(values: Array) -> Array:
            if band is not None:
                values, alpha = np.delete(values, band, 2), values[..., band, None]
                if kinds[band] == EXTRASAMPLE.ASSOCALPHA:
                    full = np.rint(values * (top / np.maximum(alpha, 1)))
                    values = full.clip(0, top).astype(values.dtype)
            return self._colours(values)

        alpha: Raster | None = None
        if band is not None:
            alpha = mapped(lambda v: rescaled(v[..., band, None], top, v.dtype.type), samples)
        elif self._mask and self._orientation == 1:
            mask = _Samples(self._mask, self._limits).raster
            alpha = mapped(lambda values: rescaled(values, 1, np.uint8), mask)
        white = top if 8 < page.bitspersample < 16 else None
        tiled = page.is_tiled and self._orientation == 1
        return Picture(mapped(colours, samples), alpha, "tiff", self._metadata(), white, tiled)

    def _colours(self, values: Array) -> Array:
        page, top = self._first, 2**self._first.bitspersample - 1
        if page.photometric == PHOTOMETRIC.PALETTE:
            table: Array = page.colormap.T  # 16-bit, although some programs write 8
            return np.asarray(table >> 8 if table.max() > 255 else table, np.uint8)[values[..., 0]]
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            values = top - values
        if top < 255:
            values = rescaled(values, top, np.uint8)
        if values.shape[2] == _COLOURS.get(page.photometric, 1):
            return to_srgb(values, page.iccprofile)
        return values

    def _metadata(self) -> Metadata:
        page = self._first
        tags = [page.tags[code] for code in _GEO_TAGS if code in page.tags]
        nodata = float(page.tags.valueof(_NODATA, "nan").strip() or "nan")
        storable = nodata.is_integer() and 0 <= nodata < 2**page.bitspersample
        if (
            page.photometric == PHOTOMETRIC.PALETTE
        ):  # There it is an index, and the result has none.
            tags, storable = [tag for tag in tags if tag.code != _NODATA], False
        stated = page.resolutionunit != 1 and 282 in page.tags
        return Metadata(
            dpi=page.get_resolution("INCH") if stated else None,
            geo_tags=tuple(tag.astuple()[:4] for tag in tags),
            nodata=int(nodata) if storable else None,
        )


def write_tiff(picture: Picture, values: Raster, file: IO[bytes]) -> None:
    """`values` are the picture's bands followed by any alpha."""
    height, width, count = values.shape
    bands, metadata = picture.pixels.shape[2], picture.metadata
    colour = 3 if bands == 3 else 1
    extra = [EXTRASAMPLE.UNSPECIFIED] * (bands - colour) + [EXTRASAMPLE.UNASSALPHA] * (
        count - bands
    )
    tile = [min(TILE_PX, side + -side % 16) for side in (height, width)]
    rows = (values[top : top + tile[0], :] for top in range(0, height, tile[0]))
    tifffile.imwrite(
        tifffile.FileHandle(file, "wb", name="picture.tif"),
        (row[:, left : left + tile[1]] for row in rows for left in range(0, width, tile[1])),
        shape=values.shape if count > 1 else (height, width),
        dtype=values.dtype,
        bigtiff=height * width * count * values.dtype.itemsize > 3.5 * 2**30,
        photometric="rgb" if colour == 3 else "minisblack",
        planarconfig="contig" if count > 1 else None,
        extrasamples=extra,
        tile=tile,
        compression="zlib",
        compressionargs={"level": 1},
        predictor=True,
        resolution=metadata.dpi,
        resolutionunit="inch" if metadata.dpi else None,
        extratags=[(*tag, True) for tag in metadata.geo_tags],
        metadata=None,
        software=False,
        buffersize=2**24,
    )
