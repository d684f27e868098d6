"""Check what a user packed, and store it as an archive."""

import json
import posixpath
import zipfile
import zlib
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median_low
from typing import BinaryIO

import numpy as np

from models.errors import Invalid, TooLarge, ZorseError
from models.imaging.codec import decode
from models.imaging.labels import decode_mask
from models.spec.requests import DatasetRequest
from worker.datasets import labels
from worker.datasets.archive import FORMAT_VERSION, INDEX, MASKS, Entry, matches
from worker.datasets.layout import TRAINING_FOLDERS, place
from worker.datasets.sources import Member, open_source
from worker.records.types import Report, SkippedFile
from worker.settings import Settings

# Training scales by the short side, which would make a thinner strip enormous.
MAX_ASPECT = 50


class _Checker:
    """Decodes each file, and notes what the report says about pictures."""

    def __init__(self, settings: Settings) -> None:
        self._max_pixels = settings.max_pixels
        self.shapes: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)  # by folder and stem
        self.coloured: set[str] = set()

    def entry(self, folder: str, name: str, content: bytes) -> Entry:
        stem = posixpath.splitext(name)[0]
        if folder.endswith(MASKS):
            mask = decode_mask(content, self._max_pixels)
            self._check_fit(mask.shape[:2], folder.removesuffix(MASKS), stem)
            values = np.bincount(mask.ravel()).nonzero()[0].tolist()
            return Entry(folder=folder, name=name, values=values)
        pixels = decode(content, self._max_pixels).pixels
        if max(pixels.shape[:2]) > MAX_ASPECT * min(pixels.shape[:2]):
            raise Invalid(f"One side is over {MAX_ASPECT} times the other.")
        self.shapes[folder][stem] = pixels.shape[:2]
        if folder not in self.coloured and (pixels != pixels[..., :1]).any():
            self.coloured.add(folder)
        return Entry(folder=folder, name=name)

    def _check_fit(self, shape: tuple[int, int], folder: str, stem: str) -> None:
        if stem not in self.shapes[folder]:
            raise Invalid(f"No usable picture in {folder} has this mask's name.")
        (rows, columns), (height, width) = shape, self.shapes[folder][stem]
        if abs(rows * width / (columns * height) - 1) > 0.05:
            raise Invalid(f"The mask is {columns}x{rows}, and its picture {width}x{height}.")


def pack(source: Path, target: BinaryIO, settings: Settings, request: DatasetRequest) -> Report:
    """Check every picture now, so that no bad file can end a training run later."""
    with open_source(source) as members, zipfile.ZipFile(target, "w") as archive:
        _check_limits(members, settings)
        placed, rest = place(members)
        skipped = [SkippedFile(file=m.name, reason="Not in a train or test folder.") for m in rest]
        entries: list[Entry] = []
        checker = _Checker(settings)
        # Masks come last, to be checked against their pictures.
        for folder, name, member in sorted(placed, key=lambda file: file.folder.endswith(MASKS)):
            try:
                content = _read(member, settings)
                entries.append(checker.entry(folder, name, content))
                archive.writestr(str(len(entries) - 1), content)
            except ZorseError as error:
                skipped.append(SkippedFile(file=member.name, reason=str(error)))
        counts = Counter(entry["folder"] for entry in entries)
        for folder in TRAINING_FOLDERS:
            if not counts[folder]:
                example = next(entry.member.name for entry in placed if entry.folder == folder)
                reason = next(entry.reason for entry in skipped if entry.file == example)
                raise Invalid(f"No file in {folder} is usable. For example, {example}: {reason}")
        same_named = {
            split: len(matches(entries, f"{split}A", f"{split}B")) for split in ("train", "test")
        }
        if request.paired and not any(same_named.values()):
            raise Invalid(
                "The data set is said to be paired, but no file in A has the name of one in B. "
                "Give both pictures of a pair one name."
            )
        values = {value for entry in entries for value in entry.get("values", [])}
        mask_classes = labels.mask_classes(values, request)
        classes = _label(entries, mask_classes, request)
        index = {"entries": entries, "mask_classes": list(mask_classes.items())}
        archive.writestr(INDEX, json.dumps({"format_version": FORMAT_VERSION, **index}))
    return Report(
        counts=counts,
        paired=request.paired,
        same_named=same_named,
        short_side={
            f: median_low(map(min, own.values())) for f, own in checker.shapes.items() if own
        },
        grey=not checker.coloured & set(TRAINING_FOLDERS),
        classes=classes,
        ignore_index=labels.ignored_value(values, request) if values else None,
        skipped_count=len(skipped),
        skipped=skipped[:100],
    )


def _label(
    entries: list[Entry], mask_classes: dict[int, str], request: DatasetRequest
) -> dict[str, dict[str, int]]:
    """Give pictures their classes, and count each folder's."""
    found: dict[str, list[str | None]] = {}
    for folder in dict.fromkeys(entry["folder"] for entry in entries):
        own = [entry for entry in entries if entry["folder"] == folder]
        if folder.endswith(MASKS):
            found[folder] = [mask_classes.get(v) for entry in own for v in entry["values"]]
            continue
        found[folder] = labels.class_labels([entry["name"] for entry in own], request)
        for entry, label in zip(own, found[folder], strict=True):
            if label:
                entry["label"] = label
    return labels.counted(found)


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


def _read(member: Member, settings: Settings) -> bytes:
    if member.size > settings.max_image_bytes:
        raise TooLarge(f"Larger than ZORSE_MAX_IMAGE_BYTES ({settings.max_image_bytes:,}).")
    try:
        with member.open() as file:
            return file.read(member.size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        raise Invalid("The file cannot be read, or is damaged in the archive.") from error
