"""The process of a train job: `python -m worker.jobs.train JOB ATTEMPT SCRATCH`."""

import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from models.inference.translator import Translator
from models.networks.model_file import load_model
from models.spec.requests import TrainRequest
from models.training.data import Sources
from models.training.loop import Run, SavedModel
from worker.datasets.archive import Archive
from worker.failures import as_error
from worker.processes import watch_parent
from worker.records.attempts import Attempt
from worker.records.jobs import preview_key
from worker.settings import Settings
from worker.store import Store


class Publisher:
    """Turns what the training loop reports into events, files and records."""

    def __init__(self, store: Store, attempt: Attempt, name: str, stop: threading.Event) -> None:
        self._files, self._attempt, self._name, self._stop = store.files, attempt, name, stop
        self.checkpoint_every_s = store.settings.checkpoint_every_s

    def should_stop(self) -> bool:
        return self._stop.is_set()

    def plan(self, request: dict[str, Any], device: str) -> None:
        self._attempt.announce("plan", {"request": request, "device": device})

    def progress(self, step: int, progress: float, losses: dict[str, float]) -> None:
        data = {"step": step, "progress": round(progress, 4), "losses": losses}
        self._attempt.announce("progress", data, progress)

    def preview(self, step: int, jpeg: bytes) -> None:
        job_id = self._attempt.job_id
        self._files.write(preview_key(job_id, step), jpeg)
        self._attempt.announce("preview", {"step": step, "url": f"/jobs/{job_id}/previews/{step}"})

    def checkpoint(self, step: int, model: SavedModel, state: bytes) -> None:
        self._attempt.checkpoint(self._name, step, model.card, model.content, state)


def train(store: Store, attempt: Attempt, scratch: Path) -> None:
    job, files = store.jobs.get(attempt.job_id), store.files
    request = TrainRequest(**job.request)
    archive = Archive(files.local_path(job.inputs["dataset"]))
    sources: Sources = {"A": archive.pictures("trainA"), "B": archive.pictures("trainB")}
    init = load_model(files.local_path(job.inputs["init"]))[0] if request.init else None
    state = files.local_path(job.state_key) if job.state_key else None
    stop = threading.Event()
    scratch.mkdir(parents=True)
    run = Run(request, sources, scratch, Publisher(store, attempt, request.name, stop), init, state)
    # Until here there is nothing to save, so the signal may simply end the process.
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    if models := run.train():
        (scratch / "model").write_bytes(models[request.name].content)
        Translator(scratch / "model").warm_up()
        metrics = {"steps": run.step, "seconds": round(run.seconds, 1), "losses": run.losses}
        attempt.succeed({name: (m.card, m.content) for name, m in models.items()}, metrics)


def main(job_id: str, number: str, scratch: str) -> None:
    watch_parent()
    os.nice(10)  # Translations have someone waiting.
    store = Store(Settings())
    attempt = Attempt(store.engine, store.files, job_id, int(number))
    try:
        train(store, attempt, Path(scratch))
    except Exception as error:
        attempt.fail(str(as_error(error)))


if __name__ == "__main__":
    main(*sys.argv[1:])
