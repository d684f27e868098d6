"""The index of a stored data set: an entry for each picture or mask."""

import posixpath
import unicodedata
from dataclasses import replace
from typing import NotRequired, TypedDict

from models.imaging.picture import Picture
from models.imaging.raster import cropped

Cell = tuple[int, int, int, int]  # its row and column, in a grid of so many rows and columns


class Entry(TypedDict):
    folder: str
    name: str
    member: int  # the name of its file in the zip
    shape: tuple[int, int]
    half: NotRequired[int]  # of a side-by-side pair
    white: NotRequired[int]  # of a 16-bit picture
    filled: NotRequired[str]  # which parts of a large picture are not blank
    label: NotRequired[str]  # a picture's class
    values: NotRequired[list[int]]  # those that a mask holds
    cell: NotRequired[Cell]  # Never stored: a job cuts scans to its own size.


def stem_of(name: str) -> str:
    # macOS spells accents in two characters, and others in one.
    return unicodedata.normalize("NFC", posixpath.splitext(name)[0])


def matches(entries: list[Entry], first: str, second: str) -> list[tuple[int, int]]:
    """The numbers of files named alike but for their extension. A repeated name matches nothing."""
    found: dict[str, dict[str, list[int]]] = {first: {}, second: {}}
    for number, entry in enumerate(entries):
        if entry["folder"] in found:
            found[entry["folder"]].setdefault(stem_of(entry["name"]), []).append(number)
    return [
        (numbers[0], found[second][stem][0])
        for stem, numbers in found[first].items()
        if len(numbers) == len(found[second].get(stem, [])) == 1
    ]


def share(side: int, number: int, count: int) -> slice:
    return slice(side * number // count, side * (number + 1) // count)


def part_of(picture: Picture, cell: Cell) -> Picture:
    (row, column, rows, columns), (height, width) = cell, picture.pixels.shape[:2]
    window = share(height, row, rows), share(width, column, columns)
    alpha = None if picture.alpha is None else cropped(picture.alpha, window)
    return replace(picture, pixels=cropped(picture.pixels, window), alpha=alpha)


def half_of(picture: Picture, half: int | None) -> Picture:
    return picture if half is None else part_of(picture, (0, half, 1, 2))
