"""Work out which of a data set's folders each file belongs to."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from models.errors import Invalid
from models.imaging.kinds import is_picture_name
from models.spec.base import Domain
from worker.datasets.sources import Member

TRAINING_FOLDERS = ("trainA", "trainB")
MASKS = "_masks"  # ends the name of a folder of them
_SPLIT = r"(train|test|val)(?:ing|id|idation)?"
_FOLDER = re.compile(rf"(?:^|/){_SPLIT}[-_ /]?([ab])({MASKS})?/", re.IGNORECASE)
_SOURCE_NAMES = ("before", "old", "source", "src", "input")  # These are A, whatever the alphabet.


class Placed(NamedTuple):
    folder: str  # such as trainA or testB_masks
    name: str  # within the folder: subfolders are class labels
    member: Member
    half: int | None = None  # of a side-by-side pair


class Layout(NamedTuple):
    placed: list[Placed]
    domains: dict[Domain, str]  # what became A and B


def place(members: list[Member]) -> Layout:
    layout = _by_usual_names(members) or _by_structure(members)
    if missing := set(TRAINING_FOLDERS) - {file.folder for file in layout.placed}:
        raise unclear(f"The data set has no pictures in {' or '.join(sorted(missing))}", members)
    # Where there is no test split, the validation split serves as one.
    tested = any(file.folder.startswith("test") for file in layout.placed)
    placed = [
        file._replace(folder=file.folder.replace("val", "test"))
        for file in layout.placed
        if not (tested and file.folder.startswith("val"))
    ]
    return layout._replace(placed=placed)


def unclear(problem: str, members: list[Member]) -> Invalid:
    folders = {member.name.rpartition("/")[0] or "." for member in members}
    return Invalid(
        f"{problem}. It needs the folders trainA and trainB, just two folders of any name, or "
        f"side-by-side pairs. Folders found: {_listing(folders) or 'none'}."
    )


def _by_usual_names(members: list[Member]) -> Layout | None:
    placed, roots = [], set()
    for member in members:
        if found := _FOLDER.search(member.name):
            folder = found[1].lower() + found[2].upper() + (found[3] or "").lower()
            placed.append(Placed(folder, member.name[found.end() :], member))
            roots.add(member.name[: found.start()] or ".")
    if len(roots) > 1:
        raise Invalid(f"This holds several data sets, in {_listing(roots)}. Send one at a time.")
    return Layout(placed, {"A": "trainA", "B": "trainB"}) if placed else None


def _by_structure(members: list[Member]) -> Layout:
    """Two folders, above or below any splits. With none, each picture holds a pair."""
    pictures = [member for member in members if is_picture_name(member.name)]
    paths = [member.name.split("/") for member in pictures]
    wrapping = len(os.path.commonprefix([path[:-1] for path in paths] or [[]]))  # noqa: RUF071
    found = []
    for member, path in zip(pictures, paths, strict=True):
        parts, split = path[wrapping:], "train"
        for depth, part in enumerate(parts[:-1][:2]):
            if named := re.fullmatch(_SPLIT, part, re.IGNORECASE):
                split = named[1].lower()
                del parts[depth]
                break
        found.append((split, parts[0] if parts[1:] else None, "/".join(parts[1:] or parts), member))
    names = sorted(
        {folder.removesuffix(MASKS) for _, folder, _, _ in found if folder},
        key=lambda name: (name.lower() not in _SOURCE_NAMES, name.lower(), name),
    )
    if not names:
        halves = [
            Placed(split + domain, name, member, half)
            for split, _, name, member in found
            for half, domain in enumerate("AB")
        ]
        return Layout(halves, {"A": "left halves", "B": "right halves"})
    if len(names) != 2:
        raise unclear("It is not clear which pictures are A and which are B", members)
    folders = {
        name + ending: domain + ending
        for name, domain in zip(names, "AB", strict=True)
        for ending in ("", MASKS)
    }
    placed = [Placed(split + folders[f], name, member) for split, f, name, member in found if f]
    return Layout(placed, {"A": names[0], "B": names[1]})


def _listing(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:10]) + (f" and {len(ordered) - 10} more" if ordered[10:] else "")
