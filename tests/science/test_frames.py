"""Animations and videos."""

import numpy as np
import pytest
from PIL import Image, ImageSequence

from models.errors import Invalid, TooLarge
from models.imaging.picture import Limits, Picture
from models.imaging.raster import whole
from models.inference.frames import Clip
from models.spec.requests import TranslateRequest
from tests import originals
from tests.samples import levels_apart, opened, saved, scene
from tests.science.translators import brightener, imported, through
from tests.videos import frames_of, sound_of, video


def moving(count=6, size=(64, 48)):
    """A square crosses the top of a scene."""
    frames = np.stack([np.asarray(scene(*size))] * count)
    for number, frame in enumerate(frames):
        frame[:12, 4 * number : 4 * number + 12] = 20
    return list(frames)


def animated(frames, format, **options):
    first, *rest = map(Image.fromarray, frames)
    return saved(first, format, save_all=True, append_images=rest, **options)


def played(content):
    image = opened(content)
    frames = [
        (np.array(f.convert("RGBA")), f.info["duration"]) for f in ImageSequence.Iterator(image)
    ]
    return *zip(*frames, strict=True), image.info.get("loop")


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG"])
@pytest.mark.parametrize("loop", [{}, {"loop": 0}, {"loop": 3}])
def test_an_animation_keeps_its_timing_and_its_still_parts_stay_still(format, loop):
    frames = [frame // 32 * 32 for frame in moving(4)]  # few enough colours for a GIF
    content = animated(frames, format, duration=[40, 100, 60, 500], lossless=True, **loop)
    result = through(brightener(), content)
    (before, *timing), (after, *kept) = played(content), played(result)
    assert opened(result).format == format and kept == timing
    assert levels_apart(np.array(after)[..., :3] - 20.0, np.array(before)[..., :3]).mean() < 2
    assert np.ptp(np.array(after)[:, 20:], axis=0).max() == 0


def test_a_transparent_gif_leaves_no_trail():
    frames = [np.dstack([frame, 255 * (frame[..., 0] == 20).astype("u1")]) for frame in moving(3)]
    after, *_ = played(through(brightener(), animated(frames, "GIF", duration=50, disposal=2)))
    assert np.array_equal(np.array(after)[..., 3], np.array(frames)[..., 3])


def test_animations_past_a_limit_or_into_a_still_format_are_refused():
    content = animated(moving(), "GIF")
    with pytest.raises(TooLarge, match="times 6 frames"):
        through(brightener(), content, Limits(pixels=5 * 64 * 48))
    with pytest.raises(Invalid, match="cannot hold an animation"):
        through(brightener(), content, format="jpeg")


@pytest.mark.parametrize("container", ["mp4", "mov", "matroska", "webm", "avi", "mpegts"])
def test_a_video_keeps_its_timing_and_sound(container):
    uneven = None if container == "avi" else [0, 40, 80, 200, 233, 400]
    content = video(moving(), container, uneven)
    result = through(brightener(), content)
    (before, old_times), (after, times) = (
        zip(*frames_of(c), strict=True) for c in (content, result)
    )
    (old_sound, old_start), (sound, start) = sound_of(content), sound_of(result)
    assert np.array(times) - start == pytest.approx(np.array(old_times) - old_start, abs=2e-3)
    assert np.array_equal(sound, old_sound)
    assert np.abs((np.array(after) - 20.0 - before).mean((0, 1, 2))).max() < 2


def test_a_phones_video_comes_back_upright_at_any_size():
    frames = moving(size=(65, 47))
    (first, _), *_ = frames_of(through(brightener(0), video(frames, rotation=-90, sound=False)))
    assert levels_apart(first, np.rot90(frames[0], -1)).mean() < 3


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_a_video_that_is_cut_short_or_too_long_is_refused(container):
    content = video([np.asarray(scene(seed=seed)) for seed in range(50)], container)
    with pytest.raises(Invalid, match="cut short"):
        through(brightener(), content[: len(content) // 2])
    with pytest.raises(TooLarge, match="ZORSE_MAX_FRAMES"):
        through(brightener(), content, Limits(frames=10))


def shown(translator, frames, clip):
    results = (translator.translate(Picture(f), TranslateRequest(), clip) for f in frames)
    return np.array([whole(result.pixels) for result in results], float)


def test_a_blinking_light_does_not_tint_the_rest_of_the_picture():
    frames = np.stack([np.asarray(scene(128, 128))] * 12)
    frames[1::2, :24, :24] = 255
    translator = imported(originals.as_if_trained(originals.resnet()), size=128)
    alone, steadied = (
        np.abs(np.diff(shown(translator, frames, clip)[:, 80:, 80:].mean((1, 2)), axis=0)).mean()
        for clip in (None, Clip(0.04))
    )
    assert alone > 0.5 and steadied < alone / 5


def test_nothing_lingers_after_a_cut():
    frames = [np.asarray(scene()) // 4] * 3 + [np.asarray(scene(seed=5))]
    translator = imported(originals.as_if_trained(originals.resnet()))
    alone, steadied = (shown(translator, frames, clip)[-1] for clip in (None, Clip(0.04)))
    assert levels_apart(alone, steadied).max() <= 1
