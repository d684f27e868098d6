"""Check what a user packed, and store it as an archive."""

import itertools
import json
import shutil
import zipfile
from collections import Counter
from pathlib import Path
from typing import IO, BinaryIO

import numpy as np

from models.errors import Invalid, ZorseError
from models.imaging.decoding import decode
from models.imaging.labels import decode_mask
from models.imaging.picture import Limits, Picture
from models.spec.bands import Bands
from models.spec.base import Domain
from models.spec.requests import DatasetRequest
from worker.datasets import labels
from worker.datasets.archive import FORMAT_VERSION, INDEX
from worker.datasets.entries import Entry, half_of, matches, stem_of
from worker.datasets.layout import MASKS, TRAINING_FOLDERS, Layout, Placed, place, unclear
from worker.datasets.report import Checked, findings
from worker.datasets.sources import Member, open_source
from worker.datasets.survey import bands_of, fits, survey
from worker.records.types import LISTED, Report, SkippedFile
from worker.settings import Settings

# Training scales by the short side, which would make a thinner strip enormous.
MAX_ASPECT = 50
_NO_PAIR = "Not a side-by-side pair, which is twice as wide as high unless `paired` is given."


class _Packer:
    """Decodes each file now, so that no bad one can end a training run later."""

    def __init__(self, archive: zipfile.ZipFile, limits: Limits, paired: bool) -> None:
        self._archive, self._limits, self._paired = archive, limits, paired
        self._numbers = itertools.count()
        self.pictures: list[Checked] = []
        self.masks: list[Entry] = []
        self.skipped: list[SkippedFile] = []

    def add_pictures(self, placed: list[Placed]) -> None:
        # The halves of a side-by-side file follow each other.
        for member, parts in itertools.groupby(placed, lambda file: file.member):
            try:
                with member.open() as file:
                    picture, number = decode(file, self._limits), next(self._numbers)
                    found = [self._checked(picture, part, number) for part in parts]
                    self._store(file, member, number)
                self.pictures += found
            except ZorseError as error:
                self.skip(member.name, str(error))

    def add_masks(self, placed: list[Placed]) -> None:
        entries = (picture.entry for picture in self.pictures)
        shapes = {(e["folder"] + MASKS, stem_of(e["name"])): e["shape"] for e in entries}
        for folder, name, member, _ in placed:
            try:
                with member.open() as file:
                    mask, number = decode_mask(file, self._limits), next(self._numbers)
                    _check_fit(mask.shape, shapes.get((folder, stem_of(name))), folder)
                    self._store(file, member, number)
                seen = np.zeros(256, bool)
                for row in np.array_split(mask, 1 + mask.size // 2**22):
                    seen[row] = True
                entry = Entry(folder=folder, name=name, member=number, shape=mask.shape[:2])
                self.masks.append({**entry, "values": seen.nonzero()[0].tolist()})
            except ZorseError as error:
                self.skip(member.name, str(error))

    def settle_bands(self) -> dict[Domain, Bands]:
        """Leaves out the pictures that have other bands than most of their domain."""
        bands: dict[Domain, Bands] = {
            domain: bands_of(
                [p.look for p in self.pictures if p.entry["folder"] == f"train{domain}"]
            )
            for domain in ("A", "B")
        }
        counts, kept = {str(domain): own.count for domain, own in bands.items()}, []
        for picture in self.pictures:
            if fits(picture.look, count := counts[picture.entry["folder"][-1]]):
                kept.append(picture)
            else:
                self.skip(
                    picture.file, f"It has {picture.look.bands} bands, and most have {count}."
                )
        self.pictures = kept
        return bands

    def skip(self, file: str, reason: str) -> None:
        self.skipped.append(SkippedFile(file=file, reason=reason))

    def _checked(self, picture: Picture, placed: Placed, number: int) -> Checked:
        height, width = picture.pixels.shape[:2]
        if placed.half is not None and (width % 2 if self._paired else width != 2 * height):
            raise Invalid(_NO_PAIR)
        if max(height, width) > MAX_ASPECT * min(height, width):
            raise Invalid(f"One side is over {MAX_ASPECT} times the other.")
        part = half_of(picture, placed.half)
        look, shape = survey(part), (height, part.pixels.shape[1])
        entry = Entry(folder=placed.folder, name=placed.name, member=number, shape=shape)
        if placed.half is not None:
            entry["half"] = placed.half
        if part.deep:
            entry["white"] = part.white
        if look.filled:
            entry["filled"] = look.filled
        return Checked(placed.member.name, entry, look, picture.format == "tiff")

    def _store(self, file: IO[bytes], member: Member, number: int) -> None:
        file.seek(0)
        with self._archive.open(str(number), "w", force_zip64=member.size > 2**30) as stored:
            shutil.copyfileobj(file, stored)


def _check_fit(mask: tuple[int, ...], picture: tuple[int, int] | None, folder: str) -> None:
    if picture is None:
        raise Invalid(f"No usable picture in {folder.removesuffix(MASKS)} has this mask's name.")
    (rows, columns), (height, width) = mask, picture
    if abs(rows * width / (columns * height) - 1) > 0.05:
        raise Invalid(f"The mask is {columns}x{rows}, and its picture {width}x{height}.")


def _check_usable(packer: _Packer, layout: Layout, members: list[Member]) -> None:
    if sum(entry.reason == _NO_PAIR for entry in packer.skipped) > len(packer.pictures) / 2:
        raise unclear("The data set has one folder of pictures, and they are not pairs", members)
    for folder in TRAINING_FOLDERS:
        if not any(picture.entry["folder"] == folder for picture in packer.pictures):
            example = next(file.member.name for file in layout.placed if file.folder == folder)
            reason = next(entry.reason for entry in packer.skipped if entry.file == example)
            raise Invalid(f"No file in {folder} is usable. For example, {example}: {reason}")


def pack(source: Path, target: BinaryIO, settings: Settings, request: DatasetRequest) -> Report:
    with open_source(source, settings) as members, zipfile.ZipFile(target, "w") as archive:
        layout, packer = place(members), _Packer(archive, settings.limits, request.paired)
        placed = {file.member for file in layout.placed}
        for member in members:
            if member not in placed:
                packer.skip(member.name, "Not a picture in one of the data set's folders.")
        packer.add_pictures([file for file in layout.placed if not file.folder.endswith(MASKS)])
        _check_usable(packer, layout, members)
        bands = packer.settle_bands()
        packer.add_masks([file for file in layout.placed if file.folder.endswith(MASKS)])
        entries = [picture.entry for picture in packer.pictures] + packer.masks
        same_named = {
            split: len(matches(entries, f"{split}A", f"{split}B")) for split in ("train", "test")
        }
        if request.paired and not any(same_named.values()):
            raise Invalid(
                "The data set is said to be paired, but no file in A has the name of one in B. "
                "Give both pictures of a pair one name."
            )
        values = {value for entry in packer.masks for value in entry["values"]}
        mask_classes = labels.mask_classes(values, request)
        classes = labels.give_classes(entries, mask_classes, request)
        index = {
            "format_version": FORMAT_VERSION,
            "entries": entries,
            "mask_classes": list(mask_classes.items()),
            "bands": {domain: own.model_dump() for domain, own in bands.items()},
        }
        archive.writestr(INDEX, json.dumps(index))
    return Report(
        domains=layout.domains,
        counts=Counter(entry["folder"] for entry in entries),
        paired=request.paired,
        same_named=same_named,
        bands=bands,
        classes=classes,
        ignore_index=labels.ignored_value(values, request) if values else None,
        skipped_count=len(packer.skipped),
        skipped=packer.skipped[:LISTED],
        **findings(packer.pictures),
    )
