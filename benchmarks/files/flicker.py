"""How much the colour of the same spot changes between frames, beyond what the input's does."""

from pathlib import Path

import numpy as np

from benchmarks.files.inputs import PUBLISHED, pictures, translator_of
from models import pretrained
from models.imaging.picture import Picture
from models.imaging.raster import Array, whole
from models.imaging.resize import resize
from models.inference.frames import Clip
from models.inference.translator import Translator
from models.spec.requests import TranslateRequest
from tests.samples import public_data

CLIPS, FRAMES, SIDE, AREA_PX, PAN_PX = 8, 20, 256, 32, 2
COMPARED = np.s_[96:SIDE, 64:192]  # of the scene: always in view, and clear of what passes


def filmed(scene: Array, kind: str) -> tuple[list[Array], list[int]]:
    """Frames with sensor noise, and how far each has panned."""
    wide, random = resize(scene, (SIDE, SIDE + 64)).astype(np.float32), np.random.default_rng(0)
    offsets = [PAN_PX * number * (kind == "pan") for number in range(FRAMES)]
    frames = [
        wide[:, left : left + SIDE] + random.normal(0, 2, (SIDE, SIDE, 3)) for left in offsets
    ]
    for frame in frames[::2] if kind == "blinking light" else ():
        frame[:40, :40] = 255
    return [np.rint(frame).clip(0, 255).astype(np.uint8) for frame in frames], offsets


def flicker(
    translator: Translator, frames: list[Array], offsets: list[int], clip: Clip | None
) -> float:
    tints = []
    for frame, left in zip(frames, offsets, strict=True):
        result = whole(translator.translate(Picture(frame), TranslateRequest(), clip).pixels)
        change = np.roll(result.astype(np.float32) - frame, left, 1)[COMPARED]
        tints.append(resize(change, (len(change) // AREA_PX, change.shape[1] // AREA_PX), "box"))
    return float(np.abs(np.diff(tints, axis=0)).mean())


def main(folder: Path) -> None:
    scenes = pictures("horse2zebra.zip", "testA")[:CLIPS]
    for path in (public_data(PUBLISHED), pretrained.FOLDER / "horse2zebra.safetensors"):
        translator = translator_of(path)
        for kind in ("still", "blinking light", "pan"):
            clips = [filmed(scene, kind) for scene in scenes]
            alone = np.mean([flicker(translator, *clip, None) for clip in clips])
            steadied = np.mean([flicker(translator, *clip, Clip(1 / 25)) for clip in clips])
            print(f"{path.stem:30}{kind:16}{alone:6.2f} levels alone{steadied:6.2f} as a video")
