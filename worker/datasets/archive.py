"""The stored form of a data set: one uncompressed zip of the original files, with an index."""

import json
import posixpath
import zipfile
import zlib
from collections import Counter
from functools import partial
from pathlib import Path
from typing import BinaryIO

from models.errors import Invalid, TooLarge, ZorseError
from models.imaging.codec import Pixels, Reader, decode
from worker.datasets.layout import TRAINING_FOLDERS, place
from worker.datasets.sources import Member, open_source
from worker.records.types import Report, SkippedFile
from worker.settings import Settings

FORMAT_VERSION = 1
INDEX = "index.json"
# Training scales by the short side, which would make a thinner strip enormous.
MAX_ASPECT = 50


def pack(source: Path, target: BinaryIO, settings: Settings, paired: bool = False) -> Report:
    """Check every picture now, so that no bad file can end a training run later."""
    with open_source(source) as members, zipfile.ZipFile(target, "w") as archive:
        _check_limits(members, settings)
        placed, rest = place(members)
        skipped = [SkippedFile(file=m.name, reason="Not in a train or test folder.") for m in rest]
        entries: list[dict[str, str]] = []
        for folder, name, member in placed:
            try:
                archive.writestr(str(len(entries)), _read_picture(member, settings))
                entries.append({"folder": folder, "name": name})
            except ZorseError as error:
                skipped.append(SkippedFile(file=member.name, reason=str(error)))
        counts = Counter(entry["folder"] for entry in entries)
        for folder in TRAINING_FOLDERS:
            if not counts[folder]:
                example = next(entry.member.name for entry in placed if entry.folder == folder)
                reason = next(entry.reason for entry in skipped if entry.file == example)
                raise Invalid(f"No file in {folder} is usable. For example, {example}: {reason}")
        same_named = {
            split: len(_matches(entries, f"{split}A", f"{split}B")) for split in ("train", "test")
        }
        if paired and not any(same_named.values()):
            raise Invalid(
                "The data set is said to be paired, but no file in A has the name of one in B. "
                "Give both pictures of a pair one name."
            )
        archive.writestr(INDEX, json.dumps({"format_version": FORMAT_VERSION, "entries": entries}))
    return Report(
        counts=counts,
        paired=paired,
        same_named=same_named,
        skipped_count=len(skipped),
        skipped=skipped[:100],
    )


def _matches(entries: list[dict[str, str]], first: str, second: str) -> list[tuple[int, int]]:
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


def _check_limits(members: list[Member], settings: Settings) -> None:
    if len(members) > settings.max_dataset_files:
        raise TooLarge(
            f"The data set has {len(members):,} files, over the limit of "
            f"{settings.max_dataset_files:,}. Send fewer, or raise ZORSE_MAX_DATASET_FILES."
        )
    # Zip's reader never yields more than a member's declared size.
    if sum(member.size for member in members) > settings.max_dataset_bytes:
        raise TooLarge(
            f"The data set unpacks to more than {settings.max_dataset_bytes:,} bytes. "
            "Send less, or raise ZORSE_MAX_DATASET_BYTES."
        )


def _read_picture(member: Member, settings: Settings) -> bytes:
    if member.size > settings.max_image_bytes:
        raise TooLarge(f"Larger than ZORSE_MAX_IMAGE_BYTES ({settings.max_image_bytes:,}).")
    try:
        with member.open() as file:
            content = file.read(member.size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        raise Invalid("The file cannot be read, or is damaged in the archive.") from error
    sides = decode(content, settings.max_pixels).pixels.shape[:2]
    if max(sides) > MAX_ASPECT * min(sides):
        raise Invalid(f"One side is over {MAX_ASPECT} times the other.")
    return content


class Archive:
    def __init__(self, path: Path) -> None:
        self._zip = zipfile.ZipFile(path)
        index = json.loads(self._zip.read(INDEX))
        if index["format_version"] != FORMAT_VERSION:
            raise Invalid("The data set was stored by a newer Zorse. Upgrade to use it.")
        self._entries: list[dict[str, str]] = index["entries"]
        # One reader for each file, so that it can stand for the file as a key.
        self._readers = [partial(self._read, number) for number in range(len(self._entries))]

    def pictures(self, folder: str) -> list[Reader]:
        """A reader for each picture in the folder."""
        numbered = enumerate(self._entries)
        return [self._readers[n] for n, entry in numbered if entry["folder"] == folder]

    def pairs(self, first: str, second: str) -> list[tuple[Reader, Reader]]:
        """Readers for the same-named pictures of two folders."""
        matches = _matches(self._entries, first, second)
        return [(self._readers[one], self._readers[two]) for one, two in matches]

    def _read(self, number: int) -> Pixels:
        return decode(self._zip.read(str(number)), max_pixels=2**63).pixels  # checked when packed
