"""Write pictures and animations."""

import io
from collections.abc import Sequence
from typing import IO, Any

import imagecodecs
import numpy as np
from PIL import Image

from models.errors import Invalid
from models.imaging.picture import Picture, rescaled
from models.imaging.raster import Array, Raster, mapped, strips, whole
from models.imaging.tiff import write_tiff
from models.spec.requests import Format

ANIMATED: tuple[Format, ...] = ("gif", "webp", "png", "avif")
_OPTIONS: dict[Format, dict[str, Any]] = {
    "jpeg": {"quality": 95, "subsampling": 0},
    "png": {"compress_level": 1},
    "webp": {"quality": 95, "method": 2},
    "avif": {"quality": 90, "speed": 9, "subsampling": "4:4:4"},
}
_LONGEST_SIDE = {"jpeg": 65_500, "webp": 16_383, "avif": 16_384, "gif": 65_535}
_CLEAR = 255  # a GIF's transparent index
_PALETTE_SAMPLE = 2**18


def check_fits(format: Format, shape: Sequence[int], frames: int = 1) -> None:
    """Known before any work is done."""
    if max(shape[:2]) > (longest := _LONGEST_SIDE.get(format, 2**31)):
        raise Invalid(f"{format} holds at most {longest:,} px a side. Use format png or tiff.")
    if shape[2] not in (1, 3) and format != "tiff":
        raise Invalid(f"The result has {shape[2]} bands, which only format tiff holds.")
    if frames > 1 and format not in ANIMATED:
        raise Invalid(f"{format} cannot hold an animation. Use {', '.join(ANIMATED)}.")


def encode(picture: Picture) -> bytes:
    buffer = io.BytesIO()
    write(picture, buffer)
    return buffer.getvalue()


def write(picture: Picture, file: IO[bytes]) -> None:
    format = picture.format
    check_fits(format, picture.pixels.shape)
    if format == "tiff":
        write_tiff(picture, _with_alpha(picture, picture.pixels), file)
    elif picture.deep and format == "png":
        file.write(imagecodecs.png_encode(whole(_with_alpha(picture, picture.pixels)), level=1))
    elif picture.deep and format == "avif":
        pixels = mapped(lambda values: rescaled(values, picture.white, np.uint16), picture.pixels)
        values = rescaled(whole(_with_alpha(picture, pixels)), 65_535, np.uint16, to=1023)
        file.write(imagecodecs.avif_encode(values, 90, speed=9, bitspersample=10))
    else:
        _save([as_image(picture)], picture, file)


def write_animation(
    frames: list[Image.Image], times_ms: list[float], loops: int, like: Picture, file: IO[bytes]
) -> None:
    options: dict[str, Any] = {"save_all": True, "duration": list(map(round, times_ms))}
    if like.format != "gif":
        options["loop"] = loops
    elif loops != 1:
        options["loop"] = loops and loops - 1
    _save(frames, like, file, **options)


def as_image(picture: Picture) -> Image.Image:
    """With 8 bits, and on white if its format has no alpha."""
    pixels = picture.pixels
    if picture.deep:
        pixels = mapped(lambda values: rescaled(values, picture.white, np.uint8), pixels)
    values = _with_alpha(picture, pixels)
    mode = ("L", "LA", "RGB", "RGBA")[values.shape[2] - 1]
    flat = picture.format in ("jpeg", "bmp") and "A" in mode
    size = values.shape[1], values.shape[0]
    image = Image.new(mode[:-1] if flat else mode, size, "white" if flat else None)
    for rows in strips(values.shape):
        strip = Image.fromarray(values[rows, :][..., 0] if mode == "L" else values[rows, :])
        image.paste(strip, (0, rows.start), strip.getchannel("A") if flat else None)
    return image


def _with_alpha(picture: Picture, pixels: Raster) -> Raster:
    def joined(colours: Array, alpha: Array) -> Array:
        alpha = rescaled(alpha, np.iinfo(alpha.dtype).max, colours.dtype.type)
        return np.concatenate([colours, alpha], 2)

    return pixels if picture.alpha is None else mapped(joined, pixels, picture.alpha)


def _save(images: list[Image.Image], like: Picture, file: IO[bytes], **options: Any) -> None:
    metadata = like.metadata
    options |= _OPTIONS.get(like.format, {}) | {"exif": metadata.exif}
    if metadata.dpi:
        options["dpi"] = metadata.dpi
    if metadata.lossless:
        options |= {"lossless": True, "quality": 25}  # Here, quality is effort.
    if len(modes := {image.mode for image in images}) > 1 or like.format == "gif":
        clear = any("A" in mode for mode in modes)
        for number, image in enumerate(images):
            images[number] = image.convert("RGBA" if clear else "RGB")
    if like.format == "gif":
        options |= _share_palette(images)
    images[0].save(file, like.format, append_images=images[1:], **options)


def _share_palette(images: list[Image.Image]) -> dict[str, Any]:
    """With a palette for each frame, or with dithering, still areas would flicker."""
    random, each = np.random.default_rng(0), max(1, _PALETTE_SAMPLE // len(images))
    drawn = [random.choice(np.asarray(image)[..., :3].reshape(-1, 3), each) for image in images]
    palette = Image.fromarray(np.concatenate(drawn)[None]).quantize(_CLEAR)
    colours = (palette.getpalette() or [])[: 3 * _CLEAR]
    palette.putpalette(colours)
    any_clear = False
    for number, image in enumerate(images):
        images[number] = image.convert("RGB").quantize(palette=palette, dither=Image.Dither.NONE)
        images[number].putpalette(colours + [0] * (768 - len(colours)))
        if image.mode == "RGBA":
            clear = image.getchannel("A").point(lambda alpha: 255 * (alpha < 128))
            images[number].paste(_CLEAR, mask=clear)
            any_clear |= bool(clear.getbbox())
    # Unless each frame is cleared, the one before would show through.
    return {"optimize": False} | ({"transparency": _CLEAR, "disposal": 2} if any_clear else {})
