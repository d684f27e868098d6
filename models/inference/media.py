"""Translate one file: a picture, an animation or a video."""

import contextlib
import tempfile
from dataclasses import dataclass, replace
from typing import IO

from models.errors import Invalid
from models.imaging.decoding import PictureFile
from models.imaging.encoding import as_image, check_fits, write, write_animation
from models.imaging.kinds import VIDEO_CONTAINERS, usual_suffix, video_suffix
from models.imaging.levels import as_rgb
from models.imaging.picture import Limits, Picture
from models.imaging.raster import Array, on_disk, whole
from models.inference.frames import Clip
from models.inference.tiling import Progress
from models.inference.translator import Translator
from models.spec.requests import Format, TranslateRequest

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
    work = _Work(translator, request, target, progress)
    if suffix := video_suffix(source):
        written = wanted_suffix if wanted_suffix in VIDEO_CONTAINERS else suffix
        work.video(source, suffix, written, limits)
        return written
    file = PictureFile(source, limits)
    return usual_suffix(work.animation(file) if file.header.frames > 1 else work.still(file))


@dataclass(frozen=True)
class _Work:
    translator: Translator
    request: TranslateRequest
    target: IO[bytes]
    progress: Progress

    def still(self, file: PictureFile) -> Format:
        picture = file.still()
        with contextlib.ExitStack() as stack:
            # Codecs other than TIFF's hold a whole picture. If that is large, the decoder, the
            # network and the encoder take turns with the memory.
            spare = None
            if file.header.height * file.header.width > IN_MEMORY_PIXELS:
                spare = stack.enter_context(
                    tempfile.TemporaryFile(dir=self.translator.machine.scratch)
                )
            if spare and picture.format != "tiff":
                alpha = None if picture.alpha is None else on_disk(picture.alpha, spare)
                picture = replace(picture, pixels=on_disk(picture.pixels, spare), alpha=alpha)
            result = self.translator.translate(picture, self.request, progress=self.progress)
            if spare and result.format != "tiff":
                result = replace(result, pixels=on_disk(result.pixels, spare))
            write(result, self.target)
        return result.format

    def animation(self, file: PictureFile) -> Format:
        clip, images, times_ms = Clip(), [], []
        for frame, time_ms in file.frames():
            result = self.translator.translate(frame, self.request, clip)
            check_fits(result.format, result.pixels.shape, file.header.frames)
            images.append(as_image(result))
            times_ms.append(time_ms)
            clip.gap_s = time_ms / 1000
            self.progress(len(images) / file.header.frames)
        write_animation(images, times_ms, file.loops, result, self.target)
        return result.format

    def video(self, source: IO[bytes], suffix: str, written: str, limits: Limits) -> None:
        from models.imaging.video import rewrite_video  # FFmpeg takes a while to load.

        card, clip = self.translator.card, Clip()
        if self.request.format:
            raise Invalid("A video comes back as a video. Leave `format` out.")
        if card.needed_format:
            raise Invalid(f"The model makes {card.writes.count} bands, which no video holds.")

        def convert(frame: Picture, gap_s: float) -> Array:
            clip.gap_s = gap_s
            result = self.translator.translate(frame, self.request, clip)
            pixels = whole(result.pixels)
            return as_rgb(pixels * (255 / result.white) if result.deep else pixels)

        rewrite_video(source, suffix, self.target, written, convert, limits, self.progress)
