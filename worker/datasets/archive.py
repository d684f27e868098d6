"""The stored form of a data set: one uncompressed zip of the original files, with an index."""

import json
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO

from models.errors import Invalid, TooLarge, ZorseError
from models.imaging.codec import Pixels, decode
from worker.datasets.layout import TRAINING_FOLDERS, place
from worker.datasets.sources import Member, open_source
from worker.records.types import Report, SkippedFile
from worker.settings import Settings

FORMAT_VERSION = 1
INDEX = "index.json"
# Training scales by the short side, which would make a thinner strip enormous.
MAX_ASPECT = 50


def pack(source: Path, target: BinaryIO, settings: Settings) -> Report:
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
        archive.writestr(INDEX, json.dumps({"format_version": FORMAT_VERSION, "entries": entries}))
    return Report(counts=counts, skipped_count=len(skipped), skipped=skipped[:100])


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

    def pictures(self, folder: str) -> list[Callable[[], Pixels]]:
        """A reader for each picture in the folder."""
        numbered = enumerate(self._entries)
        return [partial(self._read, n) for n, entry in numbered if entry["folder"] == folder]

    def _read(self, number: int) -> Pixels:
        return decode(self._zip.read(str(number)), max_pixels=2**63).pixels  # checked when packed
