"""What a data set's report says of its pictures."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median_low
from typing import Any, NamedTuple

from worker.datasets.entries import Entry
from worker.datasets.layout import TRAINING_FOLDERS
from worker.datasets.repeats import copies, leaks
from worker.datasets.survey import Look
from worker.records.types import LISTED, Repeat, Sizes

# The short side from which pictures are scans. The first is past any camera's. Being few, and
# being TIFFs, each lower it a step.
SCAN_PX, FEW = (13_000, 9000, 2048), 20


class Checked(NamedTuple):
    file: str  # as it was packed
    entry: Entry
    look: Look
    tiff: bool


def findings(pictures: Sequence[Checked]) -> dict[str, Any]:
    """Fields of the report."""
    folders = defaultdict[str, list[Checked]](list)
    for picture in pictures:
        folders[picture.entry["folder"]].append(picture)
    shapes = {
        f: sorted((p.entry["shape"] for p in own), key=math.prod) for f, own in folders.items()
    }
    short_side = {folder: median_low(map(min, own)) for folder, own in shapes.items()}
    training, tests = (folders[f"{s}A"] + folders[f"{s}B"] for s in ("train", "test"))
    blank = list(dict.fromkeys(picture.file for picture in pictures if picture.look.blank))
    duplicates = _named(
        [(own[n], own[m]) for own in (training, tests) for n, m in copies(_looks(own))]
    )
    leaked = _named([(tests[n], training[m]) for n, m in leaks(_looks(tests), _looks(training))])

    def are_scans(folder: str) -> bool:
        signs = (len(folders[folder]) < FEW) + all(picture.tiff for picture in folders[folder])
        return short_side[folder] >= SCAN_PX[signs]

    return {
        "short_side": short_side,
        "sizes": {
            f: Sizes(smallest=own[0][::-1], largest=own[-1][::-1]) for f, own in shapes.items()
        },
        "scans": any(map(are_scans, TRAINING_FOLDERS)),
        "blank_count": len(blank),
        "blank": blank[:LISTED],
        "duplicate_count": len(duplicates),
        "duplicates": duplicates[:LISTED],
        "test_in_train_count": len(leaked),
        "test_in_train": leaked[:LISTED],
    }


def _looks(pictures: Sequence[Checked]) -> list[Look]:
    return [picture.look for picture in pictures]


def _named(pairs: list[tuple[Checked, Checked]]) -> list[Repeat]:
    """A side-by-side file counts once."""
    files = {repeat.entry["member"]: (repeat.file, first.file) for repeat, first in pairs}
    return [Repeat(file=file, same_as=first) for file, first in files.values()]
