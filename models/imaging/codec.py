"""Read any ordinary picture as upright 8-bit sRGB, and write results back."""

import contextlib
import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from models.errors import Invalid, TooLarge
from models.spec.requests import Format

Pixels = NDArray[np.uint8]
Reader = Callable[[], Pixels]  # decodes a stored picture

# An allowlist, because some of Pillow's other readers start outside programs.
READABLE = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF")
_KEPT_FORMATS: dict[str | None, Format] = {
    "JPEG": "jpeg", "MPO": "jpeg", "WEBP": "webp", "TIFF": "tiff",
}  # fmt: skip
_SAVE_OPTIONS: dict[Format, dict[str, int]] = {
    "jpeg": {"quality": 95, "subsampling": 0},
    "png": {"compress_level": 1},
    "webp": {"quality": 95},
    "tiff": {},
}
_LONGEST_SIDE = {"jpeg": 65_500, "webp": 16_383}
DAMAGED = "The picture is damaged or cut short. Save or copy it again."

# Callers pass their own limit, which is checked before any pixel is decoded.
Image.MAX_IMAGE_PIXELS = None


@dataclass(frozen=True)
class Picture:
    pixels: Pixels  # height x width x RGB
    alpha: Image.Image | None = None
    format: Format = "png"


def open_header(data: bytes, max_pixels: int) -> Image.Image:
    """Check what a file's header can tell, without decoding it."""
    try:
        image = Image.open(io.BytesIO(data), formats=READABLE)
    except UnidentifiedImageError:
        raise Invalid(
            "The file is not an image that Zorse reads, or its start is damaged. "
            "Use JPEG, PNG, WebP, AVIF, TIFF, BMP or GIF."
        ) from None
    except Exception as error:  # Pillow's readers raise many types on broken files.
        raise Invalid(DAMAGED) from error
    if image.width * image.height > max_pixels:
        raise TooLarge(
            f"The picture is too large: {image.width}x{image.height} is over the limit of "
            f"{max_pixels:,} pixels. Shrink it or raise ZORSE_MAX_PIXELS."
        )
    if image.mode in ("I", "F"):
        raise Invalid(
            "The picture holds signed, 32-bit or floating-point values, whose range is unknown. "
            "Save it with 8 or 16 unsigned bits per channel."
        )
    return image


def decode(data: bytes, max_pixels: int) -> Picture:
    image = open_header(data, max_pixels)
    output_format = _KEPT_FORMATS.get(image.format, "png")
    try:
        # A camera's MPO is one photo followed by its previews.
        several_frames = image.format != "MPO" and getattr(image, "is_animated", False)
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        colours, alpha = _colours_and_alpha(image)
    except Exception as error:
        raise Invalid(DAMAGED) from error
    if several_frames:
        raise Invalid("The file holds several frames or pages. Send one at a time.")
    return Picture(np.array(colours), alpha, output_format)


def _colours_and_alpha(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I;16"):
        # Pillow's own conversion clips at 255 instead of rescaling.
        image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
    alpha = None
    if image.has_transparency_data:
        grey = image.mode in ("L", "LA")
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
        image = image.convert("L" if grey else "RGB")
    image = _to_srgb(image, profile)
    if alpha:
        # Colours hidden under full transparency are arbitrary and must not reach the network.
        # Partly transparent pixels keep theirs, since alpha is applied to the result again.
        image.paste("white", mask=alpha.point(lambda value: 255 * (value == 0)))
    return image, alpha


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    if profile:
        # Viewers ignore a broken profile too.
        with contextlib.suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), srgb, outputMode="RGB"
            )
            image = converted or image
    return image if image.mode == "RGB" else image.convert("RGB")


def encode(picture: Picture) -> bytes:
    image = Image.fromarray(picture.pixels)
    longest = _LONGEST_SIDE.get(picture.format)
    if longest and max(image.size) > longest:
        raise Invalid(f"{picture.format} holds at most {longest:,} px a side. Use format png.")
    if picture.alpha and picture.format == "jpeg":
        image = Image.composite(image, Image.new("RGB", image.size, "white"), picture.alpha)
    elif picture.alpha:
        image.putalpha(picture.alpha)
    buffer = io.BytesIO()
    image.save(buffer, picture.format, **_SAVE_OPTIONS[picture.format])
    return buffer.getvalue()
