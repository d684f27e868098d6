"""Work out which of a data set's folders each file belongs to."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from models.errors import Invalid
from worker.datasets.sources import Member

TRAINING_FOLDERS = ("trainA", "trainB")
_FOLDER = re.compile(r"(?:^|/)(train|test)[-_ /]?([ab])(_masks)?/", re.IGNORECASE)


class Placed(NamedTuple):
    folder: str  # such as trainA or testB_masks
    name: str  # within the folder: subfolders are class labels
    member: Member


def place(members: list[Member]) -> tuple[list[Placed], list[Member]]:
    """The files in a known folder, and the rest."""
    placed, rest, roots = [], [], set()
    for member in members:
        if found := _FOLDER.search(member.name):
            folder = found[1].lower() + found[2].upper() + (found[3] or "").lower()
            placed.append(Placed(folder, member.name[found.end() :], member))
            roots.add(member.name[: found.start()] or ".")
        else:
            rest.append(member)
    if len(roots) > 1:
        raise Invalid(f"This holds several data sets, in {_listing(roots)}. Send one at a time.")
    if missing := set(TRAINING_FOLDERS) - {entry.folder for entry in placed}:
        folders = {member.name.rpartition("/")[0] or "." for member in members}
        raise Invalid(
            f"The data set has no pictures in {' or '.join(sorted(missing))}. It needs a folder "
            f"trainA and a folder trainB. Folders found: {_listing(folders) or 'none'}."
        )
    return placed, rest


def _listing(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(ordered[:10]) + (f" and {len(ordered) - 10} more" if ordered[10:] else "")
