"""The process of an evaluate job."""

from pathlib import Path

from models.evaluation.report import Split, evaluate_model
from models.inference.translator import Translator
from models.networks.backbones import Backbones
from models.spec.base import other, source_of
from models.spec.requests import EvaluateRequest
from worker.datasets.archive import Archive, Windows
from worker.datasets.layout import MASKS
from worker.jobs.process import job_main
from worker.records.attempts import Attempt
from worker.store import Store
from worker.translating import machine_of


def evaluate(store: Store, attempt: Attempt, scratch: Path) -> None:
    job, files = store.jobs.get(attempt.job_id), store.files
    request = EvaluateRequest(**job.request)
    assert request.direction
    domain = source_of(request.direction)
    source, target = request.split + domain, request.split + other(domain)
    translator = Translator.load(files.local_path(job.inputs["model"]), machine_of(store.settings))
    card = translator.card
    scale, size = card.serving(request.scale, request.size)
    archive = Archive(
        files.local_path(job.inputs["dataset"]),
        {domain: card.reads, other(domain): card.writes},
        Windows(size, bool(request.paired), scratch) if scale == "native" else None,
    )
    split = Split(
        sources=archive.pictures(source),
        targets=archive.pictures(target),
        truths=dict(archive.pairs(source, target) if request.paired else []),
        masks=dict(archive.pairs(source, source + MASKS)),
    )

    backbones = Backbones(store.settings.backbone_dir)
    attempt.succeed(evaluate_model(translator, request, split, backbones, attempt.report))


main = job_main(evaluate)
