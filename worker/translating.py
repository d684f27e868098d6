"""Translate whatever a file holds, for jobs and the command line. An archive gives a zip."""

import shutil
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from models.errors import Invalid
from models.imaging.kinds import is_archive
from models.inference.media import translate_file
from models.inference.tiling import Progress
from models.inference.translator import Translator
from models.spec.requests import TranslateRequest
from worker.datasets.results import plan
from worker.datasets.sources import Member, open_source, scratch_file
from worker.failures import as_error
from worker.settings import Settings

REPORT_EVERY_S = 1


class Outcome(NamedTuple):
    suffix: str
    metrics: dict[str, Any]


def seldom(progress: Progress) -> Progress:
    """Each report is a write to the database, or a message."""
    last = 0.0

    def report(share: float) -> None:
        nonlocal last
        if time.monotonic() - last >= REPORT_EVERY_S:
            last = time.monotonic()
            progress(share)

    return report


def translate_path(
    translator: Translator,
    path: Path,
    target: IO[bytes],
    request: TranslateRequest,
    settings: Settings,
    progress: Progress,
    wanted_suffix: str = "",
) -> Outcome:
    with path.open("rb") as file:
        if not is_archive(file):
            suffix = translate_file(
                translator, file, target, request, settings.limits, progress, wanted_suffix
            )
            return Outcome(suffix, {"translated": 1, "copied": 0, "failed": []})
    with open_source(path, settings) as members:
        return translate_members(translator, members, target, request, settings, progress)


def translate_members(
    translator: Translator,
    members: Sequence[Member],
    target: IO[bytes],
    request: TranslateRequest,
    settings: Settings,
    progress: Progress,
) -> Outcome:
    """One bad file is named, and the rest finish."""
    steps = plan([member.name for member in members], request, translator.card)
    total = sum(step.request is not None for step in steps)
    if not total:
        raise Invalid("The archive holds no pictures or videos.")
    translated, copied, failed, done = 0, 0, [], 0

    def within(share: float) -> None:
        progress((done + share) / total)

    with zipfile.ZipFile(target, "w") as results, scratch_file(settings) as made:
        for member, step in zip(members, steps, strict=True):
            try:
                with member.open() as file:
                    if step.request:  # Aside at first, since a zip cannot take half a file back.
                        made.seek(0)
                        made.truncate()
                        translate_file(
                            translator, file, made, step.request, settings.limits, within
                        )
                    _add(results, step.result, made if step.request else file)
                translated, copied = translated + bool(step.request), copied + (not step.request)
            except OSError:  # The disk is at fault, and not the file.
                raise
            except Exception as error:
                failed.append({"file": member.name, "reason": str(as_error(error))})
            done += bool(step.request)
            within(0)
    if not translated:
        name, reason = failed[0].values()
        raise Invalid(f"No file could be translated. For example, {name}: {reason}")
    return Outcome(".zip", {"translated": translated, "copied": copied, "failed": failed})


def _add(archive: zipfile.ZipFile, name: str, file: IO[bytes]) -> None:
    info = zipfile.ZipInfo(name, time.localtime()[:6])
    info.file_size, info.external_attr = file.seek(0, 2), 0o644 << 16
    file.seek(0)
    with archive.open(info, "w") as member:
        shutil.copyfileobj(file, member)
