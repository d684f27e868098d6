"""A file with some bytes changed is translated or refused. It never ends in an internal error."""

import contextlib

import imagecodecs
import numpy as np
import pytest

from models.errors import Invalid, TooLarge
from models.imaging.picture import Limits
from tests.samples import as_tiff, saved, scene
from tests.science.test_frames import animated, moving
from tests.science.test_tiff import GEO
from tests.science.translators import brightener, through
from tests.videos import video

SCENE = scene(40, 32)
DEEP = np.asarray(SCENE) * np.uint16(200)
FILES = {
    "jpeg": lambda: saved(SCENE, "JPEG", icc_profile=imagecodecs.cms_profile("adobergb")),
    "png": lambda: saved(SCENE.convert("RGBA"), dpi=(72, 72)),
    "deep png": lambda: imagecodecs.png_encode(DEEP),
    "bmp": lambda: saved(SCENE, "BMP"),
    "avif": lambda: imagecodecs.avif_encode(DEEP >> 6, bitspersample=10),
    "gif": lambda: animated(moving(3), "GIF"),
    "webp": lambda: animated(moving(3), "WEBP"),
    "plain tiff": lambda: as_tiff(DEEP, extratags=GEO),
    "tiled tiff": lambda: as_tiff(DEEP, tile=(16, 16), compression="zlib"),
    "palette tiff": lambda: saved(SCENE.quantize(), "TIFF"),
    "mp4": lambda: video(moving(3)),
    "mkv": lambda: video(moving(3), "matroska"),
}
ROUNDS = 40


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", FILES)
def test_changed_bytes(kind):
    content, translator, random = FILES[kind](), brightener(), np.random.default_rng(0)
    limits, refused = Limits(10**5, 10**5, 10), ROUNDS
    for number in range(ROUNDS):
        changed = np.frombuffer(content, np.uint8).copy()
        reach = min(len(changed), 300) if number % 2 else len(changed)  # often in the header
        changed[random.integers(reach, size=3)] = random.integers(256, size=3)
        with contextlib.suppress(Invalid, TooLarge):
            assert through(translator, changed.tobytes(), limits)
            refused -= 1
    assert refused
