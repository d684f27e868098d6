"""A whole request for a 12 MP photo, beside decoding and encoding it in Pillow."""

from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

from benchmarks.files.inputs import grainy, pictures
from benchmarks.speed.turns import clock_of, take_turns
from tests.samples import levels_apart, opened, saved
from tests.servers import Deployment


def main(folder: Path) -> None:
    photo = Image.fromarray(grainy(pictures("horse2zebra.zip", "testA")[0], (3000, 4000)))
    jpeg = saved(photo, "JPEG", quality=92)
    wide = saved(photo, "JPEG", quality=92, icc_profile=imagecodecs.cms_profile("adobergb"))
    with Deployment(folder) as zorse:
        work = {
            "Pillow, at its default quality": lambda: saved(opened(jpeg), "JPEG"),
            "Pillow, at Zorse's quality": lambda: saved(
                opened(jpeg), "JPEG", quality=95, subsampling=0
            ),
            "request": lambda: zorse.translate(jpeg).raise_for_status(),
            "request, wide-gamut profile": lambda: zorse.translate(wide).raise_for_status(),
        }
        times = take_turns({name: clock_of(own) for name, own in work.items()}, turns=3, calls=5)
        apart = levels_apart(opened(zorse.translate(jpeg, format="png").content), opened(jpeg))
    default, same, *_ = times.values()
    for name, ms in times.items():
        print(f"{name:32}{ms:6.0f} ms{ms / default:6.1f}x{ms / same:6.1f}x")
    print(f"Pixels that come back exactly as they were: {np.mean(apart.max(2) == 0):.0%}")
