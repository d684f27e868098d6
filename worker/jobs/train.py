"""The process of a train job."""

import signal
import threading
from pathlib import Path
from typing import Any

from models.networks.backbones import Backbones
from models.networks.base import Generator
from models.networks.model_file import load_model
from models.spec.training import TrainRequest
from models.training.loop import Run
from models.training.snapshots import SavedModel
from worker.datasets.archive import Archive, Windows
from worker.jobs.inputs import training_inputs, unused
from worker.jobs.process import job_main
from worker.jobs.task_scores import task_scores
from worker.processes import pulse
from worker.records.attempts import Attempt
from worker.store import Store


class Publisher:
    """Turns what the training loop reports into events, files and records."""

    def __init__(self, store: Store, attempt: Attempt, name: str, stop: threading.Event) -> None:
        self._attempt, self._name, self._stop = attempt, name, stop
        self.checkpoint_every_s = store.settings.checkpoint_every_s

    def should_stop(self) -> bool:
        pulse()
        return self._stop.is_set()

    def plan(self, request: dict[str, Any], device: str) -> None:
        self._attempt.announce("plan", {"request": request, "device": device})

    def stage(self, step: int, name: str) -> None:
        self._attempt.announce("stage", {"step": step, "stage": name})

    def progress(self, step: int, progress: float, losses: dict[str, float]) -> None:
        data = {"step": step, "progress": round(progress, 4), "losses": losses}
        self._attempt.announce("progress", data, progress)

    def preview(self, step: int, jpeg: bytes) -> None:
        self._attempt.preview(step, jpeg)

    def scores(self, step: int, model: str, scores: dict[str, float], best: bool) -> None:
        self._attempt.announce("scores", {"step": step, "model": model, **scores, "best": best})

    def warning(self, step: int, code: str, message: str) -> None:
        self._attempt.announce("warning", {"step": step, "code": code, "message": message})

    def checkpoint(self, step: int, model: SavedModel, state: bytes) -> None:
        self._attempt.checkpoint(self._name, step, model.card, model.content, state)


def train(store: Store, attempt: Attempt, scratch: Path) -> None:
    job, files = store.jobs.get(attempt.job_id), store.files
    request = TrainRequest(**job.request)
    windows = Windows(request.size, request.uses_pairs(), scratch)
    path = files.local_path(job.inputs["dataset"])
    archive = Archive(path, windows=windows if request.scale == "native" else None)
    sources, labels = training_inputs(archive, request)
    state = files.local_path(job.state_key) if job.state_key else None
    # The state holds all that `init` gave, so that model may be gone by now.
    init = None
    if request.init and not state:
        init, _ = load_model(files.local_path(job.inputs["init"]), Generator)
    stop = threading.Event()
    publisher = Publisher(store, attempt, request.name, stop)
    backbones = Backbones(store.settings.backbone_dir)
    run = Run(
        request,
        sources,
        scratch,
        publisher,
        backbones,
        init,
        state,
        job.more_budget,
        labels,
        archive.bands,
        store.settings.fast_gpu,
    )
    for code, message in unused(archive, request, sources):
        run.warn_once(code, message)
    # Until here there is nothing to save, so the signal may simply end the process.
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    if models := run.train():
        made = {name: (model.card, model.content) for name, model in models.items()}
        attempt.succeed(
            run.metrics() | task_scores(run.method, archive, request, models), made, run.state()
        )


main = job_main(train)
