"""`native` scale in tiles: against one pass, and on large scans."""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from benchmarks.files.inputs import (
    checkpoints,
    grainy,
    measured,
    patchwork,
    pictures,
    translator_of,
)
from models import pretrained
from models.imaging.raster import Array
from models.spec.requests import Serving
from tests.samples import levels_apart

SMALL_TILE_PX = 256


def seams(folder: Path) -> None:
    horses = pictures("horse2zebra.zip", "testA")
    inputs = [grainy(horses[3], (1001, 1303)), patchwork(horses, 1400)]

    def run(path: Path, tile_px: int | None) -> list[Array]:
        translator = translator_of(path, tile_px)
        return [translator.translate_pixels(pixels, Serving(scale="native")) for pixels in inputs]

    shipped = {"horse2zebra": pretrained.FOLDER / "horse2zebra.safetensors"}
    for name, path in (checkpoints(folder) | shipped).items():
        errors = map(levels_apart, run(path, None), run(path, SMALL_TILE_PX), strict=True)
        worst = max(np.square(error).mean() for error in errors)
        print(f"{name:18}{10 * np.log10(255**2 / max(worst, 1e-12)):6.0f} dB", flush=True)


def sizes(folder: Path) -> None:
    """Through `zorse translate`, start-up included."""
    tiles, models = pictures("maps.zip", "testA"), checkpoints(folder)
    for number, path in enumerate(models.values()):
        measured(folder, "import", path, "--name", number)
    numbers = {name: str(number) for number, name in enumerate(models)}
    runs = [("aerial2map", 5000, ".tif"), ("aerial2map", 10_000, ".jpg")]
    runs += [
        ("ResNet-9", 4000, ".tif"),
        ("ResNet-9", 10_000, ".tif"),
        ("U-Net-256", 10_000, ".tif"),
    ]
    for model, side, suffix in runs:
        source, pixels = folder / f"in{suffix}", patchwork(tiles, side)
        if suffix == ".tif":
            tifffile.imwrite(source, pixels, tile=(256, 256), compression="zlib")
        else:
            Image.fromarray(pixels).save(source, compress_level=1)
        options = "--model", numbers.get(model, model), "--scale", "native"
        seconds, peak = measured(folder, "translate", source, folder / f"out{suffix}", *options)
        print(
            f"{model:12}{side**2 / 1e6:5.0f} MP {suffix}{seconds:6.0f} s{peak:6.2f} GB", flush=True
        )
