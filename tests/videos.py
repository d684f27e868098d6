"""Videos that the tests make and read."""

import io
from fractions import Fraction

import av
import numpy as np

SOUND_RATE = 48_000
_CODECS = {"webm": ("libvpx-vp9", "libopus"), "avi": ("mpeg4", "pcm_s16le")}


def video(frames, container="mp4", times_ms=None, rotation=0, sound=True):
    """At 25 frames a second, unless each has its time."""
    buffer, (codec, sound_codec) = io.BytesIO(), _CODECS.get(container, ("libx264", "aac"))
    times_ms = times_ms or range(0, 40 * len(frames), 40)
    tick = Fraction(1, 25 if container == "avi" else 1000)
    with av.open(buffer, "w", container) as writer:
        stream = writer.add_stream(codec, 25, {"crf": "10"} if codec == "libx264" else {})
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.time_base = stream.cctx.time_base = tick
        if stream.cctx.width % 2:
            stream.cctx.pix_fmt = "yuv444p"
        if rotation:
            stream.set_display_rotation(rotation)
        tone = writer.add_stream(sound_codec, SOUND_RATE, layout="mono") if sound else None
        for pixels, time in zip(frames, times_ms, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = round(time / 1000 / tick), tick
            writer.mux(stream.encode(frame))
        writer.mux(stream.encode())
        if tone:
            wave = 9000 * np.sin(np.arange(SOUND_RATE * (times_ms[-1] + 40) // 1000) / 20)
            frame = av.AudioFrame.from_ndarray(wave.astype(np.int16)[None], "s16", "mono")
            frame.sample_rate, frame.pts = SOUND_RATE, 0
            writer.mux(tone.encode(frame) + tone.encode())
    return buffer.getvalue()


def frames_of(content):
    """Each with its time in seconds."""
    with av.open(io.BytesIO(content)) as reader:
        return [(frame.to_ndarray(format="rgb24"), frame.time) for frame in reader.decode(video=0)]


def sound_of(content):
    """Its samples, and the time of the first."""
    with av.open(io.BytesIO(content)) as reader:
        frames = list(reader.decode(audio=0))
    return np.hstack([frame.to_ndarray() for frame in frames]), frames[0].time
