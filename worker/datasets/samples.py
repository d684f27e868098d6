"""A few pictures of each folder, in a form that a browser can show."""

import zipfile
from pathlib import Path
from typing import IO

from models.imaging.encoding import encode
from models.imaging.levels import as_rgb, levels_of
from models.imaging.picture import Picture
from models.imaging.resize import resize
from worker.datasets.archive import Archive
from worker.datasets.entries import part_of
from worker.records.types import Report

COUNT, LONG_SIDE_PX = 8, 1024
LOSSLESS_PX = 128  # JPEG's blocks would show in a digit.


def write_samples(dataset: Path, report: Report, target: IO[bytes]) -> dict[str, list[str]]:
    """As a zip of FOLDER/NUMBER. Returns the names of the files that they show."""
    archive, names = Archive(dataset), dict[str, list[str]]()
    with zipfile.ZipFile(target, "w") as samples:
        for folder in report.sizes:
            names[folder] = []
            for number, (name, picture) in enumerate(archive.some(folder, COUNT)):
                if report.scans:  # Its middle, at the resolution that jobs see.
                    rows, columns = (-(-side // LONG_SIDE_PX) for side in picture.pixels.shape[:2])
                    picture = part_of(picture, (rows // 2, columns // 2, rows, columns))
                pixels = as_rgb(levels_of(picture, archive.bands[folder[-1]]))
                height, width = pixels.shape[:2]
                factor = min(1, LONG_SIDE_PX / max(height, width))
                pixels = resize(pixels, (round(height * factor), round(width * factor)))
                small = max(height, width) <= LOSSLESS_PX
                content = encode(Picture(pixels, format="png" if small else "jpeg"))
                samples.writestr(f"{folder}/{number}", content)
                names[folder].append(name)
    return names
