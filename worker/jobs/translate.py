"""The process of a translate job."""

import posixpath
from pathlib import Path

from models.inference.tiling import Tiling
from models.inference.translator import Translator
from models.spec.requests import TranslateRequest
from worker.datasets.archive import Archive
from worker.jobs.process import run_attempt
from worker.records.attempts import Attempt
from worker.records.jobs import output_key
from worker.records.types import LISTED
from worker.store import Store
from worker.translating import seldom, translate_members, translate_path


def translate(store: Store, attempt: Attempt, scratch: Path) -> None:
    job, files, settings = store.jobs.get(attempt.job_id), store.files, store.settings
    fields = job.request
    request = TranslateRequest(
        **{k: v for k, v in fields.items() if k in TranslateRequest.model_fields}
    )
    tiling = Tiling(settings.tile_px, settings.data_dir)
    translator = Translator.load(files.local_path(job.inputs["model"]), tiling)
    progress = seldom(attempt.report)
    files.delete(*(output_key(job.id, earlier) for earlier in range(attempt.number)))
    with files.create(output_key(job.id, attempt.number)) as output:
        if "upload" in job.inputs:
            name, upload = (
                fields["file"].removesuffix(".gz"),
                files.local_path(job.inputs["upload"]),
            )
            stem = posixpath.splitext(name)[0]
            outcome = translate_path(translator, upload, output, request, settings, progress)
        else:
            stem = fields["dataset"]
            archive = Archive(files.local_path(job.inputs["dataset"]))
            members = archive.members(fields["split"] + fields["domain"])
            outcome = translate_members(translator, members, output, request, settings, progress)
    for failure in outcome.metrics["failed"][:LISTED]:
        message = f"{failure['file']}: {failure['reason']}"
        attempt.announce("warning", {"code": "file", "message": message})
    attempt.succeed(outcome.metrics, file=f"{stem}-{fields['model']}{outcome.suffix}")


if __name__ == "__main__":
    run_attempt(translate)
