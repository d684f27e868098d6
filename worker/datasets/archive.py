"""The stored form of a data set: one uncompressed zip of the original files, with an index."""

import json
import posixpath
import zipfile
from functools import partial
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from models.errors import Invalid
from models.imaging.codec import Pixels, Reader, decode
from models.imaging.labels import IGNORED, Classes, Labels, Truth, decode_mask
from worker.datasets.labels import in_order

FORMAT_VERSION = 1
INDEX = "index.json"
MASKS = "_masks"  # ends the name of a folder of them
_CHECKED = 2**63  # the limit on pixels of files that were checked when they were packed


class Entry(TypedDict):
    """Entry n describes the zip's member named n."""

    folder: str
    name: str
    label: NotRequired[str]  # a picture's class
    values: NotRequired[list[int]]  # those that a mask holds


def matches(entries: list[Entry], first: str, second: str) -> list[tuple[int, int]]:
    """The numbers of files named alike but for their extension. A repeated name matches nothing."""
    found: dict[str, dict[str, list[int]]] = {first: {}, second: {}}
    for number, entry in enumerate(entries):
        if entry["folder"] in found:
            stem = posixpath.splitext(entry["name"])[0]
            found[entry["folder"]].setdefault(stem, []).append(number)
    return [
        (numbers[0], found[second][stem][0])
        for stem, numbers in found[first].items()
        if len(numbers) == len(found[second].get(stem, [])) == 1
    ]


class Archive:
    def __init__(self, path: Path) -> None:
        self._zip = zipfile.ZipFile(path)
        index = json.loads(self._zip.read(INDEX))
        if index["format_version"] != FORMAT_VERSION:
            raise Invalid("The data set was stored by a newer Zorse. Upgrade to use it.")
        self._entries: list[Entry] = index["entries"]
        self._mask_classes: dict[int, str] = dict(index["mask_classes"])
        # One reader for each file, so that it can stand for the file as a key.
        self._readers = [partial(self._read, number) for number in range(len(self._entries))]

    def pictures(self, folder: str) -> list[Reader]:
        """A reader for each picture in the folder."""
        return [self._readers[number] for number in self._numbers(folder)]

    def names(self, folder: str) -> list[str]:
        return [self._entries[number]["name"] for number in self._numbers(folder)]

    def unlabelled(self, folder: str) -> list[Reader]:
        """Ordered by their content, so that not even the order tells of their classes."""
        order = sorted(self._numbers(folder), key=lambda number: self._zip.getinfo(str(number)).CRC)
        return [self._readers[number] for number in order]

    def pairs(self, first: str, second: str) -> list[tuple[Reader, Reader]]:
        """Readers for the same-named pictures of two folders."""
        found = matches(self._entries, first, second)
        return [(self._readers[one], self._readers[two]) for one, two in found]

    def classes(self, folder: str, masks: bool) -> Classes:
        """Those that the folder's labels hold."""
        if not masks:
            entries = (self._entries[number] for number in self._numbers(folder))
            return Classes(in_order({entry["label"] for entry in entries if "label" in entry}), [])
        numbers = (mask for _, mask in matches(self._entries, folder, folder + MASKS))
        values = {value for number in numbers for value in self._entries[number]["values"]}
        indices = sorted(values & self._mask_classes.keys())
        return Classes([self._mask_classes[value] for value in indices], indices)

    def labelled(self, folder: str, classes: Classes) -> tuple[list[Reader], Labels]:
        """The pictures that have a label. Any class beside `classes` gets the number after them."""
        unknown = len(classes.names)
        if classes.indices:
            table = np.full(256, IGNORED, np.int16)
            numbers = {value: number for number, value in enumerate(classes.indices)}
            for value in self._mask_classes:
                table[value] = numbers.get(value, unknown)
            pairs = self.pairs(folder, folder + MASKS)
            truths = [partial(_looked_up, table, mask) for _, mask in pairs]
            return [picture for picture, _ in pairs], Labels(classes, truths)
        known = {name: number for number, name in enumerate(classes.names)}
        found = {
            n: self._entries[n]["label"]
            for n in self._numbers(folder)
            if "label" in self._entries[n]
        }
        if known.keys().isdisjoint(found.values()):  # Its subfolders are not classes.
            found = {}
        truths = [partial(np.array, known.get(name, unknown), np.int16) for name in found.values()]
        return [self._readers[number] for number in found], Labels(classes, truths)

    def _numbers(self, folder: str) -> list[int]:
        return [number for number, entry in enumerate(self._entries) if entry["folder"] == folder]

    def _read(self, number: int) -> Pixels:
        content = self._zip.read(str(number))
        if self._entries[number]["folder"].endswith(MASKS):
            return decode_mask(content, _CHECKED)
        return decode(content, _CHECKED).pixels


def _looked_up(table: Truth, mask: Reader) -> Truth:
    return table[mask()]
