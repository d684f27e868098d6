"""Translate whatever a file holds, for jobs and the command line. An archive gives a zip."""

import math
import shutil
import time
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import IO

from pydantic import BaseModel

from models.errors import Invalid, Outage
from models.inference.machine import Machine
from models.inference.media import translate_file
from models.inference.tiling import Progress
from models.inference.translator import Translator
from models.spec.requests import TranslateRequest
from worker.datasets.results import plan
from worker.datasets.sources import Member, scratch_file
from worker.failures import as_error
from worker.settings import Settings

REPORT_EVERY_S = 1


class Tally(BaseModel):
    """How far a list of files has got."""

    translated: int = 0
    copied: int = 0
    failed: list[dict[str, str]] = []

    @property
    def done(self) -> int:
        return self.translated + self.copied + len(self.failed)


def machine_of(settings: Settings) -> Machine:
    return Machine(settings.tile_px, settings.data_dir, settings.fast_gpu)


def seldom(progress: Progress, at_once: bool = False) -> Progress:
    """Each report is a write to the database, or a message."""
    last = 0.0 if at_once else time.monotonic()

    def report(share: float) -> None:
        nonlocal last
        if time.monotonic() - last >= REPORT_EVERY_S:
            last = time.monotonic()
            progress(share)

    return report


@dataclass(frozen=True)
class Translation:
    translator: Translator
    request: TranslateRequest
    settings: Settings
    progress: Progress

    def of_file(self, file: IO[bytes], target: IO[bytes], wanted_suffix: str = "") -> str:
        """Returns the result's suffix."""
        limits = self.settings.limits
        return translate_file(
            self.translator, file, target, self.request, limits, self.progress, wanted_suffix
        )

    def of_members(
        self, members: Sequence[Member], target: IO[bytes], tally: Tally, for_s: float = math.inf
    ) -> None:
        """Goes on from `tally`, until all are done or the time is up. A bad file stops nothing."""
        steps = plan([member.name for member in members], self.request, self.translator.card)
        total = sum(step.request is not None for step in steps)
        if not total:
            raise Invalid("The archive holds no pictures or videos.")
        done = sum(step.request is not None for step in steps[: tally.done])
        until = time.monotonic() + for_s

        def within(share: float) -> None:
            self.progress((done + share) / total)

        with zipfile.ZipFile(target, "w") as results, scratch_file(self.settings) as made:
            for member, step in zip(members[tally.done :], steps[tally.done :], strict=True):
                try:
                    with member.open() as file:
                        if step.request:  # Aside at first: a zip cannot take half a file back.
                            made.seek(0)
                            made.truncate()
                            replace(self, request=step.request, progress=within).of_file(file, made)
                        add_to_zip(results, step.result, made if step.request else file)
                    tally.translated += bool(step.request)
                    tally.copied += not step.request
                except OSError, Outage:  # The file is not at fault.
                    raise
                except Exception as error:
                    tally.failed.append({"file": member.name, "reason": str(as_error(error))})
                done += bool(step.request)
                within(0)
                if time.monotonic() > until:
                    break
        if tally.done == len(members) and not tally.translated:
            name, reason = tally.failed[0].values()
            raise Invalid(f"No file could be translated. For example, {name}: {reason}")


def add_to_zip(archive: zipfile.ZipFile, name: str, file: IO[bytes]) -> None:
    info = zipfile.ZipInfo(name, time.localtime()[:6])
    info.file_size, info.external_attr = file.seek(0, 2), 0o644 << 16
    file.seek(0)
    with archive.open(info, "w") as member:
        shutil.copyfileobj(file, member)
