"""Read any ordinary picture: upright, in sRGB, and with all of its bits."""

import contextlib
import io
import logging
from collections.abc import Iterator
from typing import IO, Any

import imagecodecs
import numpy as np
import pi_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from models.errors import Invalid
from models.imaging import tiff
from models.imaging.colour import to_srgb
from models.imaging.picture import Header, Limits, Metadata, Picture, reading, rescaled, upright
from models.imaging.raster import Array, strips
from models.spec.requests import Format

# An allowlist, because some of Pillow's other readers start outside programs.
_RESULTS: dict[str, Format] = {
    "JPEG": "jpeg", "PNG": "png", "WEBP": "webp", "AVIF": "avif", "HEIF": "jpeg", "TIFF": "tiff",
    "BMP": "bmp", "GIF": "gif",
}  # fmt: skip
# The other frames of an MPO or a HEIC are previews and depth maps.
_ANIMATED = ("PNG", "WEBP", "AVIF", "GIF")
_KEPT_TAGS = (ExifTags.Base.DateTime, ExifTags.Base.Artist, ExifTags.Base.Copyright)
_START_BYTES = 4096
_UNLIMITED = Limits()

# Callers pass their own limits, which are checked before any pixel is decoded.
Image.MAX_IMAGE_PIXELS = None
logging.getLogger("imagecodecs").setLevel(logging.ERROR)  # It warns of every interlaced PNG.
pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def open_image(file: IO[bytes], limits: Limits) -> Image.Image:
    """With only its header read."""
    with reading():
        try:
            image = Image.open(file, formats=list(_RESULTS))
        except UnidentifiedImageError:
            raise Invalid(
                "The file is not an image that Zorse reads, or its start is damaged. "
                "Use JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP or GIF."
            ) from None
    limits.check(*image.size)
    return image


class PictureFile:
    """Checks what the header can tell. The file must stay open while its picture is read."""

    def __init__(self, file: bytes | IO[bytes], limits: Limits = _UNLIMITED) -> None:
        self._file = io.BytesIO(file) if isinstance(file, bytes) else file
        self._file.seek(0)
        self._start, self._limits = self._file.read(_START_BYTES), limits
        self._file.seek(0)
        self._tiff = tiff.Tiff(self._file, limits) if self._start[:4] in tiff.SIGNATURES else None
        if self._tiff and self._tiff.is_common:
            self.header = self._tiff.header
            return
        self._tiff, self._image = None, open_image(self._file, limits)
        image, frames = self._image, 1
        if image.format in _ANIMATED:
            with reading():
                # An animated PNG may begin with a still for viewers that cannot play it.
                frames = getattr(image, "n_frames", 1) - bool(image.info.get("default_image"))
        limits.check(*image.size, frames)
        self.header = Header(image.height, image.width, frames)

    @property
    def loops(self) -> int:
        """How often an animation plays; 0 is for ever."""
        stated: int | None = self._image.info.get("loop")
        if self._image.format == "GIF":  # It counts the repeats.
            return 1 if stated is None else stated and stated + 1
        return stated or 0

    def still(self) -> Picture:
        if self._tiff:
            return self._tiff.picture()
        if self.header.frames > 1:
            raise Invalid("The file holds several frames. Use a still picture here.")
        with reading():
            picture = self._picture(*(self._deep_values() or (_values(self._image), None)))
        del self._image  # Its pixels are as large as the picture's.
        return picture

    def frames(self) -> Iterator[tuple[Picture, float]]:
        """Each with its time in milliseconds."""
        image, first = self._image, int(bool(self._image.info.get("default_image")))
        for number in range(self.header.frames):
            with reading():
                image.seek(first + number)
                self._limits.check(*image.size, self.header.frames)  # A GIF can grow.
                frame = self._picture(_values(image), None)
            yield frame, image.info.get("duration", 0)

    def _deep_values(self) -> tuple[Array, int | None] | None:
        """With any white that the file states. Pillow would drop all but 8 bits of these."""
        kind, start, bits = self._image.format, self._start, 8
        if kind == "PNG":
            bits = start[24]
        elif kind == "AVIF" and b"av1C" in start:
            flags = start[start.index(b"av1C") + 6]
            bits = 8 + 2 * bool(flags & 0x40) + 2 * bool(flags & 0x20)
        if bits <= 8:
            return None
        self._file.seek(0)
        decode = imagecodecs.png_decode if kind == "PNG" else imagecodecs.avif_decode
        values = np.atleast_3d(decode(self._file.read()))
        return rescaled(values, 2**bits - 1, np.uint16), None if kind == "PNG" else 65_535

    def _picture(self, values: Array, white: int | None) -> Picture:
        image, exif = self._image, Image.Exif()
        with contextlib.suppress(Exception):  # Viewers show a photo whose tags are broken.
            exif = image.getexif()
        values, alpha = upright(values, exif.get(ExifTags.Base.Orientation, 1)), None
        if values.shape[2] in (2, 4) and image.mode != "CMYK":
            values, alpha = values[..., :-1], values[..., -1:]
        format = _RESULTS.get(image.format or "", "jpeg")
        if alpha is not None and format in ("jpeg", "bmp"):
            format = "png"
        metadata = Metadata(
            dpi=_dpi(image.info),
            exif=_kept(exif),
            lossless=format == "webp" and b"VP8L" in self._start,
        )
        colours = to_srgb(values, image.info.get("icc_profile"))
        return Picture(colours, alpha, format, metadata, white)


def decode(file: bytes | IO[bytes], limits: Limits = _UNLIMITED) -> Picture:
    return PictureFile(file, limits).still()


def _values(image: Image.Image) -> Array:
    image.load()
    mode = "L" if image.mode in ("1", "L", "LA") else "CMYK" if image.mode == "CMYK" else "RGB"
    mode += "A" * image.has_transparency_data
    values = np.empty((image.height, image.width, len(mode)), np.uint8)
    # In strips: at once, Pillow would make two more copies.
    for rows in strips(values.shape):
        strip = image.crop((0, rows.start, image.width, rows.stop))
        values[rows] = np.atleast_3d(
            np.asarray(strip if strip.mode == mode else strip.convert(mode))
        )
    return values


def _dpi(info: dict[Any, Any]) -> tuple[float, float] | None:
    across, down = map(float, info.get("dpi", (0, 0)))
    return (across, down) if 1 <= across < 2**16 and 1 <= down < 2**16 else None


def _kept(exif: Image.Exif) -> bytes:
    """When the photo was taken, and whose it is."""
    kept, original = Image.Exif(), ExifTags.Base.DateTimeOriginal
    with contextlib.suppress(Exception):
        kept.update({tag: exif[tag][:1000] for tag in _KEPT_TAGS if isinstance(exif.get(tag), str)})
        if isinstance(taken := exif.get_ifd(ExifTags.IFD.Exif).get(original), str):
            kept[ExifTags.IFD.Exif] = {original: taken[:20]}
    return kept.tobytes() if len(kept) else b""
