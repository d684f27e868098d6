"""Translate one file: a picture, an animation or a video."""

import tempfile
from dataclasses import replace
from typing import IO

from models.errors import Invalid
from models.imaging.decoding import PictureFile
from models.imaging.encoding import as_image, check_fits, write, write_animation
from models.imaging.kinds import VIDEO_SUFFIXES, usual_suffix, video_suffix
from models.imaging.levels import as_rgb
from models.imaging.picture import Limits, Picture
from models.imaging.raster import Array, on_disk, whole
from models.inference.frames import Clip
from models.inference.tiling import Progress
from models.inference.translator import Translator
from models.spec.requests import TranslateRequest

IN_MEMORY_PIXELS = 2**25


def translate_file(
    translator: Translator,
    source: IO[bytes],
    target: IO[bytes],
    request: TranslateRequest,
    limits: Limits,
    progress: Progress = lambda share: None,
    wanted_suffix: str = "",
) -> str:
    """Returns the result's suffix. A video keeps its container unless another is wanted."""
    if suffix := video_suffix(source):
        if request.format:
            raise Invalid("A video comes back as a video. Leave `format` out.")
        written = wanted_suffix if wanted_suffix in VIDEO_SUFFIXES else suffix
        _video(translator, source, suffix, target, written, request, limits, progress)
        return written
    file = PictureFile(source, limits)
    if file.header.frames > 1:
        result = _animation(translator, file, target, request, progress)
    else:
        result = _still(translator, file, target, request, progress)
    return usual_suffix(result.format)


def _still(
    translator: Translator,
    file: PictureFile,
    target: IO[bytes],
    request: TranslateRequest,
    progress: Progress,
) -> Picture:
    picture = file.still()
    if file.header.height * file.header.width <= IN_MEMORY_PIXELS:
        write(result := translator.translate(picture, request, progress=progress), target)
        return result
    # Codecs other than TIFF's hold a whole picture. So the decoder, the network and the encoder
    # take turns with the memory.
    with tempfile.TemporaryFile(dir=translator.tiling.scratch) as spare:
        if picture.format != "tiff":
            alpha = None if picture.alpha is None else on_disk(picture.alpha, spare)
            picture = replace(picture, pixels=on_disk(picture.pixels, spare), alpha=alpha)
        result = translator.translate(picture, request, progress=progress)
        if result.format != "tiff":
            result = replace(result, pixels=on_disk(result.pixels, spare))
        write(result, target)
    return result


def _animation(
    translator: Translator,
    file: PictureFile,
    target: IO[bytes],
    request: TranslateRequest,
    progress: Progress,
) -> Picture:
    """Returns its last frame."""
    clip, images, times_ms = Clip(), [], []
    for frame, time_ms in file.frames():
        result = translator.translate(frame, request, clip)
        check_fits(result.format, result.pixels.shape, file.header.frames)
        images.append(as_image(result))
        times_ms.append(time_ms)
        clip.gap_s = time_ms / 1000
        progress(len(images) / file.header.frames)
    write_animation(images, times_ms, file.loops, result, target)
    return result


def _video(
    translator: Translator,
    source: IO[bytes],
    suffix: str,
    target: IO[bytes],
    target_suffix: str,
    request: TranslateRequest,
    limits: Limits,
    progress: Progress,
) -> None:
    from models.imaging.video import rewrite_video  # FFmpeg takes a while to load.

    if translator.card.needed_format:
        raise Invalid(
            f"The model makes {translator.card.writes.count} bands, which no video holds."
        )
    clip = Clip()

    def convert(frame: Picture, gap_s: float) -> Array:
        clip.gap_s = gap_s
        result = translator.translate(frame, request, clip)
        pixels = whole(result.pixels)
        return as_rgb(pixels * (255 / result.white) if result.deep else pixels)

    rewrite_video(source, suffix, target, target_suffix, convert, limits, progress)
