"""The process of a translate job. Many files are stored in parts, from which it can resume."""

import logging
import posixpath
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel, Field

from models.imaging.kinds import is_archive
from models.inference.translator import Translator
from models.spec.requests import TranslateRequest
from worker.datasets.archive import Archive
from worker.datasets.sources import Member, open_source
from worker.datasets.spans import stored_member
from worker.files import Files
from worker.jobs.process import job_main
from worker.processes import pulse
from worker.records.attempts import Attempt
from worker.records.types import LISTED
from worker.store import Store
from worker.translating import Tally, Translation, add_to_zip, machine_of, seldom


class State(BaseModel):
    format_version: Literal[1] = 1
    tally: Tally = Field(default_factory=Tally)
    parts: list[str] = []  # the keys of zips


def translate(store: Store, attempt: Attempt, scratch: Path) -> None:
    job, files, settings = store.jobs.get(attempt.job_id), store.files, store.settings
    fields = job.request
    translation = Translation(
        Translator.load(files.local_path(job.inputs["model"]), machine_of(settings)),
        TranslateRequest(**{k: v for k, v in fields.items() if k in TranslateRequest.model_fields}),
        settings,
        seldom(attempt.report, at_once=True),
    )
    state, suffix = State(), ".zip"
    if job.state_key:
        state = State.model_validate_json(files.local_path(job.state_key).read_bytes())
        logging.getLogger(__name__).info("Resuming", extra={"files_done": state.tally.done})
    if upload := job.inputs.get("upload"):
        stem = posixpath.splitext(fields["file"])[0].removesuffix(".tar")
        with (path := files.local_path(upload)).open("rb") as file:
            if is_archive(file):
                with open_source(path, settings) as members:
                    key = _in_parts(translation, members, state, attempt, files)
            else:
                with attempt.output() as (key, output):
                    suffix, state.tally.translated = translation.of_file(file, output), 1
    else:
        stem, archive = fields["dataset"], Archive(files.local_path(job.inputs["dataset"]))
        members = archive.members(fields["split"] + fields["domain"])
        key = _in_parts(translation, members, state, attempt, files)
    for failure in state.tally.failed[:LISTED]:
        message = f"{failure['file']}: {failure['reason']}"
        attempt.announce("warning", {"code": "file", "message": message})
    attempt.succeed(
        state.tally.model_dump(),
        output=(key, f"{stem}-{fields['model']}{suffix}"),
        spent=[*state.parts, upload] if upload else state.parts,
    )


def _in_parts(
    translation: Translation,
    members: Sequence[Member],
    state: State,
    attempt: Attempt,
    files: Files,
) -> str:
    """Returns the key of the whole result."""
    every_s = translation.settings.checkpoint_every_s
    while True:
        with attempt.output() as (key, part):
            translation.of_members(members, part, state.tally, every_s)
        finished = state.tally.done == len(members)
        if finished and not state.parts:
            return key
        state.parts.append(key)
        attempt.save(state.model_dump_json().encode(), key)
        if finished:
            break
    with attempt.output() as (key, whole):
        _join(state.parts, whole, files)
    return key


def _join(parts: list[str], target: IO[bytes], files: Files) -> None:
    with zipfile.ZipFile(target, "w") as whole:
        for key in parts:
            with files.local_path(key).open("rb") as file, zipfile.ZipFile(file) as part:
                for info in part.infolist():
                    add_to_zip(whole, info.filename, stored_member(file, info))
                    pulse()


main = job_main(translate)
