"""What Zorse does, written once for the API and the command line."""

import contextlib
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from models.errors import Invalid, TooLarge, Unavailable
from models.imaging.codec import open_header
from models.spec.base import Use
from models.spec.card import Card, new_id
from models.spec.requests import (
    DatasetRequest,
    EvaluateRequest,
    GenerateRequest,
    ImportRequest,
    JobRequest,
    PredictRequest,
    TranslateRequest,
)
from models.spec.training import Budget
from worker.jobs.admission import settled_evaluation, settled_prediction, settled_training
from worker.jobs.supervisor import requeue_abandoned
from worker.operations.messages import Message, Operation
from worker.queues import Queue
from worker.records.models import model_key
from worker.records.types import LANES, Dataset, Job, Model, Report
from worker.store import Store

# A path on the worker's own machine, an upload, or a stored model.
Source = Path | IO[bytes] | Model


class Answer(NamedTuple):
    content: bytes
    media_type: str


class Service:
    def __init__(self, store: Store, queue: Queue) -> None:
        self.store, self.queue, self.settings = store, queue, store.settings
        self._waiting = threading.Semaphore(self.settings.max_waiting)

    def translate(self, image: bytes, model: Model, request: TranslateRequest) -> Answer:
        return self._serve("translate", model, dict(request), image)

    def predict(self, image: bytes, model: Model) -> Answer:
        """JSON for a class, or a PNG for a mask."""
        return self._serve("predict", model, {}, image)

    def generate(self, request: GenerateRequest) -> Answer:
        model = self.store.models.get(request.model).used_to("generate")
        drawn = (
            (model.source, model.target, "both") if "translate" in model.uses else [model.target]
        )
        if request.domain not in (None, *drawn):
            raise Invalid(f"Model '{model.name}' draws only {model.target}. Leave `domain` out.")
        return self._serve("generate", model, dict(request))

    def _serve(
        self, use: Use, model: Model, request: dict[str, Any], image: bytes | None = None
    ) -> Answer:
        fields = {"use": use, "model": model.used_to(use).key, "request": request}
        if image is not None:
            if len(image) > self.settings.max_image_bytes:
                raise TooLarge(
                    f"The file is too large: over {self.settings.max_image_bytes:,} bytes. "
                    "Shrink it or raise ZORSE_MAX_IMAGE_BYTES."
                )
            open_header(image, self.settings.max_pixels)
        reply = self._call("serve", fields, image or b"")
        return Answer(reply.body, reply.fields["media_type"])

    def add_dataset(self, name: str, source: Source, request: DatasetRequest) -> Dataset:
        self.store.datasets.check_free(name)
        key = f"datasets/{new_id()}.zip"
        with self.store.files.undone_on_error(key):
            report = self._convert("dataset", source, target=key, request=dict(request))
            return self.store.datasets.add(name, key, Report(**report))

    def add_model(self, name: str, source: Source, request: ImportRequest) -> Model:
        self.store.models.check_free(name)
        key = model_key(new_id())
        with self.store.files.undone_on_error(key):
            return self.store.models.add(name, key, self._import(source, request, key))

    @contextlib.contextmanager
    def borrowed_model(self, path: Path) -> Iterator[Model]:
        """Import a checkpoint for a moment, without giving it a name."""
        with self.store.files.temporary_key() as key:
            yield Model(name=path.name, key=key, **dict(self._import(path, ImportRequest(), key)))

    def submit(self, request: JobRequest) -> Job:
        dataset = self.store.datasets.get(request.dataset)
        inputs = {"dataset": dataset.key}
        if isinstance(request, EvaluateRequest):
            model = self.store.models.get(request.model).used_to("translate")
            request = settled_evaluation(request, dataset, model)
            inputs["model"] = model.key
        elif isinstance(request, PredictRequest):
            model = self.store.models.get(request.model).used_to("predict")
            request = settled_prediction(request, dataset, model)
            inputs["model"] = model.key
        else:
            request = settled_training(request, dataset)
            if request.init:
                init = self.store.models.get(request.init)
                request.check_init(init.architecture)
                inputs["init"] = init.key
                request = request.model_copy(update={"credits": request.credits + init.credits})
        return self._woken(self.store.jobs.submit(request, inputs))

    def resume(self, job_id: str, more: Budget | None = None) -> Job:
        # Refused here if the data set is gone, or a finished job would turn into a failed one.
        self.store.files.local_path(self.store.jobs.get(job_id).inputs["dataset"])
        return self._woken(self.store.jobs.resume(job_id, more))

    def reconcile(self, only: str | None = None) -> None:
        """Give another go to jobs whose worker died or whose message was lost."""
        requeue_abandoned(self.store)
        for lane in set(LANES.values()):
            if not self.queue.has_backlog(lane):
                for job_id in self.store.jobs.queued_ids(lane):
                    if only in (None, job_id):
                        self.queue.wake(job_id, lane)

    def _woken(self, job: Job) -> Job:
        with contextlib.suppress(Unavailable):  # The job is on record, so `reconcile` finds it.
            self.queue.wake(job.id, LANES[job.kind])
        return job

    def _import(self, source: Source, request: ImportRequest, key: str) -> Card:
        if isinstance(source, Path) and source.stat().st_size > self.settings.max_model_bytes:
            raise TooLarge(
                f"The checkpoint is too large: over {self.settings.max_model_bytes:,} bytes. "
                "Save the generator alone, or raise ZORSE_MAX_MODEL_BYTES."
            )
        return Card(**self._convert("import", source, target=key, request=dict(request)))

    def _convert(self, operation: Operation, source: Source, **fields: Any) -> dict[str, Any]:
        if isinstance(source, Path):
            return self._call(operation, fields | {"path": str(source.absolute())}).fields
        if isinstance(source, Model):
            return self._call(operation, fields | {"key": source.key}).fields
        # Too large for Redis, so it reaches the worker through storage.
        with self.store.files.temporary_key() as key:
            with self.store.files.create(key) as file:
                shutil.copyfileobj(source, file)
            return self._call(operation, fields | {"key": key}).fields

    def _call(self, operation: Operation, fields: dict[str, Any], body: bytes = b"") -> Message:
        if not self._waiting.acquire(blocking=False):
            raise Unavailable("Too many requests are waiting. Try again shortly.")
        try:
            return self.queue.call(operation, Message(fields, body))
        finally:
            self._waiting.release()
