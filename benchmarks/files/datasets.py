"""The time and memory that large data sets take, through the command line."""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from benchmarks.files.inputs import grainy, measured, patchwork, pictures

PHOTOS, SCANS, SCAN_PX = 570, 2, 20_000  # per domain; the photos come to 5 GB


def main(folder: Path) -> None:
    for domain in "AB":
        photos, scans = folder / "photos" / domain, folder / "scans" / domain
        photos.mkdir(parents=True)
        for number, pixels in enumerate(pictures("horse2zebra.zip", f"train{domain}")[:PHOTOS]):
            Image.fromarray(grainy(pixels, (1056, 1408))).save(photos / f"{number}.bmp")
        scans.mkdir(parents=True)
        for number in range(SCANS):
            scan = patchwork(pictures("maps.zip", f"train{domain}")[number::SCANS], SCAN_PX)
            scan[: SCAN_PX // 2, : SCAN_PX // 2] = np.uint8(250)
            tifffile.imwrite(scans / f"{number}.tif", scan, tile=(512, 512), compression="jpeg")
    for name in ("photos", "scans"):
        size = sum(path.stat().st_size for path in (folder / name).rglob("*.*")) / 1e9
        added = measured(folder, "dataset", "add", folder / name, "--name", name)
        trained = measured(folder, "train", name, "--name", name, "--minutes", 2)
        for step, (seconds, peak) in (("add", added), ("train", trained)):
            print(f"{name:8}{size:4.1f} GB  {step:6}{seconds:5.0f} s{peak:6.2f} GB", flush=True)
