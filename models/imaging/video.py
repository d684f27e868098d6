"""Rewrite a video's frames, and keep its timing and sound."""

import contextlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import IO, Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation

from models.errors import Invalid
from models.imaging.kinds import VIDEO_CONTAINERS
from models.imaging.picture import Limits, Picture, reading
from models.imaging.raster import Array

_DAMAGED = "The video is damaged or cut short. Save or copy it again."
_UNSPECIFIED = 2  # FFmpeg's number for no stated colour space
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_MISSING_S = 0.5  # Any more of the stated length, and the file was cut short.

# Takes a frame and the seconds since the one before, and gives 8-bit RGB.
Convert = Callable[[Picture, float], Array]


@contextlib.contextmanager
def _in_ffmpeg() -> Iterator[None]:
    """A fault in the source may show only when its packets are written."""
    try:
        yield
    except av.FFmpegError as error:
        raise Invalid(_DAMAGED) from error


@_in_ffmpeg()
def rewrite_video(
    source: IO[bytes],
    suffix: str,
    target: IO[bytes],
    target_suffix: str,
    convert: Convert,
    limits: Limits,
    progress: Callable[[float], None],
) -> None:
    """The suffixes name the containers."""
    with reading(_DAMAGED):
        # Named outright, since FFmpeg would also take a playlist, and open what that names.
        reader: Any = av.open(source, "r", VIDEO_CONTAINERS[suffix])
    container = VIDEO_CONTAINERS[target_suffix]
    with reader, av.open(target, "w", container) as writer:
        video = reader.streams.best("video")
        if video is None or video.cctx is None:
            raise Invalid("The file has no video that Zorse can decode. Save it as H.264.")
        limits.check(video.cctx.width, video.cctx.height)
        limits.check_frames(video.frames)
        video.cctx.options = {"max_pixels": str(min(limits.pixels, 2**31 - 1))}
        encoder = _Encoder(writer, container, video)
        sounds = {
            sound.index: _copy_of(sound, writer, target_suffix) for sound in reader.streams.audio
        }
        length_s, reached_s, packets = (reader.duration or 0) / av.time_base, 0.0, reader.demux()
        start_s = (reader.start_time or 0) / av.time_base
        while True:
            with reading(_DAMAGED):
                if (packet := next(packets, None)) is None:
                    break
                frames = packet.decode() if packet.stream is video else []
            if packet.pts is not None:
                end = (packet.pts + (packet.duration or 0)) * packet.time_base
                reached_s = max(reached_s, float(end) - start_s)
            for frame in frames:
                limits.check_frames(encoder.count + 1)
                encoder.add(frame, convert)
                progress(min(1, reached_s / length_s) if length_s else 0)
            if packet.stream.index in sounds and packet.size:
                packet.stream = sounds[packet.stream.index]
                encoder.mux(packet)
        if not encoder.count or reached_s + start_s < length_s - _MISSING_S:
            raise Invalid(_DAMAGED)
        encoder.finish()


def _copy_of(sound: Any, writer: Any, suffix: str) -> Any:
    with reading(f"The video's sound does not fit into a {suffix} file. Choose .mkv."):
        copy = writer.add_stream_from_template(sound, opaque=True)
    copy.metadata["language"] = sound.language or "und"
    return copy


class _Encoder:
    """H.264, or VP9 in WebM and MPEG-4 in AVI. Each frame keeps its time."""

    def __init__(self, writer: Any, container: str, like: Any) -> None:
        self._writer, self._like, self.count = writer, like, 0
        self._rate = like.guessed_rate or like.average_rate or Fraction(25)
        codec, options = "libx264", {"crf": "17", "preset": "veryfast"}
        if container == "webm":
            codec, options = "libvpx-vp9", {"crf": "20", "b": "0", "cpu-used": "5", "row-mt": "1"}
        elif container == "avi":
            codec, options = "mpeg4", {"qmin": "2", "qmax": "2"}
        self._stream = writer.add_stream(codec, self._rate, options)
        self._tick = 1 / self._rate if container == "avi" else like.time_base
        self._stream.time_base = self._stream.cctx.time_base = self._tick
        self._early: list[Any] = []  # Sound has to wait until the first frame has set the size.
        self._lengths: dict[int, int] = {}
        self._last = -1

    def add(self, frame: Any, convert: Convert) -> None:
        usual = round(1 / self._rate / self._tick)
        time = (
            self._last + usual
            if frame.pts is None
            else round(frame.pts * frame.time_base / self._tick)
        )
        time = max(time, self._last + 1) if self.count else time
        pixels = convert(Picture(_upright(frame)), float((time - self._last) * self._tick))
        if not self.count:
            self._start(frame, *pixels.shape[:2])
        codec = self._stream.cctx
        result = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24").reformat(
            codec.width, codec.height, codec.pix_fmt, dst_colorspace=_usual_colours(codec.height),
            src_color_range=ColorRange.JPEG, dst_color_range=ColorRange.MPEG, interpolation=_EXACT,
        )  # fmt: skip
        result.pts, result.time_base = time, self._tick
        self._lengths[time] = round(frame.duration * self._like.time_base / self._tick) or usual
        self._last, self.count = time, self.count + 1
        self._encode(result)

    def mux(self, packet: Any) -> None:
        self._early.append(packet)
        if self.count:
            self._writer.mux(self._early)
            self._early.clear()

    def finish(self) -> None:
        self._encode(None)
        self._writer.mux(self._early)

    def _encode(self, frame: Any) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._lengths.pop(packet.pts, 0)  # or the last one would be lost
            self.mux(packet)

    def _start(self, frame: Any, height: int, width: int) -> None:
        codec = self._stream.cctx
        codec.height, codec.width = height, width
        # Halved colour planes, which every player takes, need even sides.
        codec.pix_fmt = (
            "yuv444p" if (height % 2 or width % 2) and codec.name == "libx264" else "yuv420p"
        )
        codec.colorspace, codec.color_range = int(_usual_colours(height)), ColorRange.MPEG
        codec.color_primaries, codec.color_trc = frame.color_primaries, frame.color_trc
        if shape := self._like.sample_aspect_ratio:
            codec.sample_aspect_ratio = 1 / shape if frame.rotation % 180 else shape


def _usual_colours(height: int) -> Colorspace:
    """What players assume where a file does not say."""
    return Colorspace.ITU709 if height >= 720 else Colorspace.ITU601


def _upright(frame: Any) -> Array:
    assumed = _usual_colours(frame.height) if frame.colorspace == _UNSPECIFIED else None
    rgb = frame.reformat(format="rgb24", src_colorspace=assumed, interpolation=_EXACT).to_ndarray()
    return np.ascontiguousarray(np.rot90(rgb, round(frame.rotation / 90)))
