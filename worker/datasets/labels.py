"""Work out a data set's classes: from its subfolders, and from the values in its masks."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from models.errors import Invalid
from models.imaging.kinds import result_names
from models.spec.architecture import MAX_CLASSES
from models.spec.requests import DatasetRequest
from worker.datasets.entries import Entry
from worker.datasets.layout import MASKS

USUAL_IGNORE_INDEX = 255


def in_order(names: Iterable[str]) -> list[str]:
    """With 2 before 10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda m: m[0].zfill(20), name), name))


def subfolders(files: Sequence[str]) -> list[str | None]:
    """Each file's class: its first folder below those that wrap them all."""
    paths = [name.split("/")[:-1] for name in files]
    depth = len(os.path.commonprefix([path for path in paths if path] or [[]]))  # noqa: RUF071
    if not any(path[depth:] for path in paths):  # All are in one folder, which is their class.
        depth = max(0, depth - 1)
    return [path[depth] if path[depth:] else None for path in paths]


def class_labels(files: Sequence[str], request: DatasetRequest) -> list[str | None]:
    """`classes` gives names to numbered subfolders."""
    names = request.class_names()
    numbered = {str(number): name for number, name in enumerate(names)}
    found = subfolders(files)
    if len(set(found)) > MAX_CLASSES:
        return [None] * len(files)
    if set(found) - {None} <= set(names):
        return found
    return [label and numbered.get(label, label) for label in found]


def ignored_value(values: set[int], request: DatasetRequest) -> int | None:
    if request.ignore_index is not None:
        return request.ignore_index
    # In a black and white mask, white is the object.
    return None if values <= {0, 255} and len(request.class_names()) < 3 else USUAL_IGNORE_INDEX


def mask_classes(values: set[int], request: DatasetRequest) -> dict[int, str]:
    """The name of each value that is a class."""
    values, names = values - {ignored_value(values, request)}, request.class_names()
    if not names:
        return {value: str(value) for value in sorted(values)}
    if values == {0, 255} and len(names) == 2:
        return dict(zip((0, 255), names, strict=True))
    if strays := [value for value in values if value >= len(names)]:
        raise Invalid(
            f"The masks hold the value {min(strays)}, but `classes` goes up to {len(names) - 1}. "
            "Add that class, or give the value as `ignore_index`."
        )
    return {value: names[value] for value in sorted(values)}


def give_classes(
    entries: list[Entry], mask_classes: dict[int, str], request: DatasetRequest
) -> dict[str, dict[str, int]]:
    """Label the pictures. Returns how many each class has, for each folder with labels."""
    counts: dict[str, Counter[str]] = {}
    for folder in dict.fromkeys(entry["folder"] for entry in entries):
        own = [entry for entry in entries if entry["folder"] == folder]
        if folder.endswith(MASKS):
            found = [mask_classes.get(value) for entry in own for value in entry["values"]]
        else:
            found = class_labels([entry["name"] for entry in own], request)
            for entry, label in zip(own, found, strict=True):
                if label:
                    entry["label"] = label
        counts[folder] = Counter(filter(None, found))
    return {f: {name: own[name] for name in in_order(own)} for f, own in counts.items() if own}


def mask_names(files: Sequence[str]) -> list[str]:
    return result_names(files, lambda _: ".png")
