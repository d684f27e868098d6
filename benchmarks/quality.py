"""Train and score the models of docs/quality.md, through the command line.

Run it with `make quality`. Models and data sets stay in ZORSE_DATA_DIR, and a model that is
already there is only scored.
"""

import argparse
import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from benchmarks.commands import is_listed, zorse
from tests.samples import public_data

STREET_LEVEL = 248  # in every channel


class Row(NamedTuple):
    dataset: str
    minutes: float = 0  # 0 for a model that is not trained here
    flags: str = ""
    pictures: int = 0  # a side, if fewer than the data set has


ROWS = {
    "baseline": Row("horse2zebra"),
    "horse2zebra": Row("horse2zebra"),
    "zebra2horse": Row("horse2zebra"),
    "aerial2map": Row("maps"),
    "map2aerial": Row("maps"),
    "zebra": Row("horse2zebra", 30),
    "zebra-seed1": Row("horse2zebra", 30, "--seed 1"),
    "zebra-fifty": Row("horse2zebra", 5, pictures=50),
    "zebra-gcgan": Row("horse2zebra", 30, "--method gcgan"),
    "zebra-cyclegan": Row("horse2zebra", 60, "--method cyclegan"),
    "map-unpaired": Row("maps", 60),
    "dusk": Row("camvid", 15),
}


def streets(path: Path) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = np.asarray(Image.open(path).convert("RGB")).min(2) >= STREET_LEVEL
    return found


def street_f1(model: str) -> float:
    """Pooled over the test pairs. Pixel accuracy alone hardly notices whether streets are there."""
    with tempfile.TemporaryDirectory() as name, zipfile.ZipFile(public_data("maps.zip")) as archive:
        folder = Path(name)
        archive.extractall(folder, [member for member in archive.namelist() if "/test" in member])
        zorse("translate", folder / "maps/testA", folder / "out", "--model", model, "--format=png")
        both = either = 0
        for truth in (folder / "maps/testB").iterdir():
            real, drawn = streets(truth), streets(folder / "out" / f"{truth.stem}.png")
            both += int((real & drawn).sum())
            either += int(real.sum() + drawn.sum())
    return round(2 * both / either, 3)


def add_subset(dataset: str, pictures: int) -> str:
    name = f"{dataset}-{pictures}"
    if not is_listed("dataset", name):
        whole = zipfile.ZipFile(public_data(f"{dataset}.zip"))
        with whole, tempfile.TemporaryDirectory() as folder:
            for side in ("/trainA/", "/trainB/"):
                members = sorted(m for m in whole.namelist() if side in m and "." in m)
                whole.extractall(folder, members[:: len(members) // pictures][:pictures])
            zorse("dataset", "add", folder, "--name", name)
    return name


def measure(name: str, minutes: float | None) -> dict[str, Any]:
    dataset, budget, flags, pictures = ROWS[name]
    if not is_listed("dataset", dataset):
        zorse("dataset", "add", public_data(f"{dataset}.zip"), "--name", dataset)
    if not is_listed("model", name) and budget:
        source = add_subset(dataset, pictures) if pictures else dataset
        zorse("train", source, "--name", name, f"--minutes={minutes or budget}", *flags.split())
    elif not is_listed("model", name):
        zorse("import", public_data("gan_compression_horse2zebra.pth"), "--name", name)
    paired = "--paired" if dataset == "maps" else "--no-paired"
    metrics: dict[str, Any] = json.loads(zorse("evaluate", dataset, "--model", name, paired))
    if name in ("aerial2map", "map-unpaired"):
        metrics["street_f1"] = street_f1(name)
    return metrics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"by default all: {', '.join(ROWS)}")
    parser.add_argument("--minutes", type=float, help="instead of each row's own budget")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"unknown row {min(unknown)}")
    for name in arguments.rows or ROWS:
        print(json.dumps({"model": name, **measure(name, arguments.minutes)}), flush=True)


if __name__ == "__main__":
    main()
