"""The stored form of a data set: one uncompressed zip of the original files, with an index."""

import io
import json
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from models.errors import Invalid
from models.imaging.decoding import decode
from models.imaging.encoding import encode
from models.imaging.labels import IGNORED, Classes, Labels, Truth, decode_mask
from models.imaging.levels import levels_of, visible, white_of
from models.imaging.picture import Limits, Picture, Pixels, Reader
from models.imaging.raster import Raster, on_disk, whole
from models.spec.bands import Bands
from models.spec.base import Domain
from worker.datasets.entries import Entry, half_of, matches, part_of
from worker.datasets.labels import in_order
from worker.datasets.layout import MASKS
from worker.datasets.scans import cut
from worker.datasets.sources import Member
from worker.datasets.spans import stored_member
from worker.processes import pulse

FORMAT_VERSION = 1
INDEX = "index.json"


class Windows(NamedTuple):
    """How a job at `native` scale reads large pictures."""

    size: int
    paired: bool
    scratch: Path


class Archive:
    def __init__(
        self,
        path: Path,
        bands: Mapping[Domain, Bands] | None = None,
        windows: Windows | None = None,
    ) -> None:
        """`bands` are a model's, to read the pictures as it expects them."""
        self._zip = zipfile.ZipFile(path)
        index = json.loads(self._zip.read(INDEX))
        if index["format_version"] != FORMAT_VERSION:
            raise Invalid("The data set was stored by a newer Zorse. Upgrade to use it.")
        self.bands = {domain: Bands(**own) for domain, own in index["bands"].items()}
        self.bands.update(bands or {})
        self._entries: list[Entry] = index["entries"]
        if windows:
            # Twice the size, so that random crops have room to move.
            self._entries = cut(self._entries, 2 * windows.size, windows.paired)
            self._spill = tempfile.TemporaryFile(dir=windows.scratch)  # noqa: SIM115
            self._decoded: dict[tuple[int, int | None], Raster] = {}
        self._mask_classes: dict[int, str] = dict(index["mask_classes"])
        # One reader for each file, so that it can stand for the file as a key.
        self._readers = [partial(self._read, entry) for entry in self._entries]

    def members(self, folder: str) -> list[Member]:
        """The files of a folder, and those of its masks."""
        entries = (self._entries[n] for own in (folder, folder + MASKS) for n in self._numbers(own))
        return [
            Member(
                f"{e['folder']}/{e['name']}", self._info(e).file_size, partial(self._own_file, e)
            )
            for e in entries
        ]

    def pictures(self, folder: str) -> list[Reader]:
        """A reader for each picture in the folder."""
        return [self._readers[number] for number in self._numbers(folder)]

    def names(self, folder: str) -> list[str]:
        return [self._entries[number]["name"] for number in self._numbers(folder)]

    def some(self, folder: str, count: int) -> Iterator[tuple[str, Picture]]:
        """Names and pictures, spread evenly over the folder."""
        numbers = self._numbers(folder)
        count = min(count, len(numbers))
        for place in range(count):
            entry = self._entries[numbers[place * len(numbers) // count]]
            yield entry["name"], self._picture(entry)

    def unlabelled(self, folder: str) -> list[Reader]:
        """Ordered by their content, so that not even the order tells of their classes."""
        order = sorted(self._numbers(folder), key=lambda n: self._info(self._entries[n]).CRC)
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

    def _info(self, entry: Entry) -> zipfile.ZipInfo:
        return self._zip.getinfo(str(entry["member"]))

    def _file(self, entry: Entry) -> IO[bytes]:
        assert self._zip.fp
        return stored_member(self._zip.fp, self._info(entry))

    def _own_file(self, entry: Entry) -> IO[bytes]:
        return io.BytesIO(encode(self._picture(entry))) if "half" in entry else self._file(entry)

    def _picture(self, entry: Entry) -> Picture:
        if entry["folder"].endswith(MASKS):
            return Picture(decode_mask(self._file(entry), Limits())[..., None])
        picture = half_of(decode(self._file(entry)), entry.get("half"))
        return replace(picture, declared_white=entry.get("white"))

    def _read(self, entry: Entry) -> Pixels:
        pulse()
        bands = self.bands[entry["folder"].removesuffix(MASKS)[-1]]
        picture = self._window(entry, bands) if "cell" in entry else self._picture(entry)
        if entry["folder"].endswith(MASKS):
            return whole(picture.pixels)[..., 0]
        return levels_of(picture, bands)

    def _window(self, entry: Entry, bands: Bands) -> Picture:
        """Only a tiled TIFF has cheap windows. Anything else is decoded once, onto the disk."""
        if (key := (entry["member"], entry.get("half"))) not in self._decoded:
            if (picture := self._picture(entry)).tiled:
                return part_of(picture, entry["cell"])
            self._decoded[key] = on_disk(visible(picture, white_of(picture, bands)), self._spill)
        plain = Picture(self._decoded[key], declared_white=entry.get("white"))
        return part_of(plain, entry["cell"])


def _looked_up(table: Truth, mask: Reader) -> Truth:
    return table[mask()]
