"""What Zorse does, written once for the API and the command line."""

import contextlib
import re
import threading
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from models.errors import Invalid, NotFound, TooLarge, Unavailable
from models.imaging.decoding import PictureFile
from models.imaging.kinds import is_archive, video_suffix
from models.spec.base import Use
from models.spec.card import Card, new_id
from models.spec.requests import (
    DatasetRequest,
    EvaluateRequest,
    ExportFormat,
    GenerateRequest,
    ImportRequest,
    JobRequest,
    TranslateRequest,
    TranslateUploadRequest,
)
from models.spec.training import Budget, TrainRequest
from worker.jobs.admission import settled_evaluation, settled_split, settled_training
from worker.jobs.supervisor import requeue_abandoned
from worker.operations.messages import Message, Operation, Progress
from worker.operations.waiting import check_quick
from worker.queues import Queue
from worker.records.datasets import dataset_key, samples_key
from worker.records.jobs import output_key, upload_key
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
        check_quick(image, model.used_to("translate"), request, self.settings)
        return self._serve("translate", model, dict(request), image)

    def translate_later(
        self, upload: IO[bytes], name: str, model: Model, request: TranslateRequest
    ) -> Job:
        inputs = {"model": model.used_to("translate").key, "upload": upload_key(job_id := new_id())}
        if not (is_archive(upload) or video_suffix(upload)):
            PictureFile(upload, self.settings.limits)
            upload.seek(0)
        # Only ever offered as the name of the download.
        name = re.sub(r"[^\w. -]", "_", re.split(r"[/\\]", name)[-1])[-100:] or "upload"
        job = TranslateUploadRequest(model=model.name, file=name, **dict(request))
        with self.store.files.undone_on_error(inputs["upload"]):
            self.store.files.copy(inputs["upload"], upload)
            submitted = self.store.jobs.submit(job, inputs, job_id)
        return self._woken(submitted)

    def translate_path(
        self,
        source: Path,
        target: Path,
        suffix: str,
        model: Model,
        request: TranslateRequest,
        progress: Progress,
    ) -> list[dict[str, str]]:
        """On this machine, however long it takes. Returns the files of an archive that failed."""
        fields = {"use": "translate", "model": model.key, "request": dict(request)}
        fields |= {"path": str(source.absolute()), "target": str(target.absolute())}
        reply = self.queue.call("serve", Message(fields | {"suffix": suffix.lower()}), progress)
        return list(reply.fields["failed"])

    def predict(self, image: bytes, model: Model) -> Answer:
        """JSON for a class, or a PNG for a mask."""
        check_quick(image, model.used_to("predict"), None, self.settings)
        return self._serve("predict", model, {}, image)

    def generate(self, request: GenerateRequest) -> Answer:
        model = self.store.models.get(request.model).used_to("generate")
        drawn = (
            (model.source, model.target, "both") if "translate" in model.uses else [model.target]
        )
        if request.domain not in (None, *drawn):
            raise Invalid(f"Model '{model.name}' draws only {model.target}. Leave `domain` out.")
        return self._serve("generate", model, dict(request))

    def _serve(self, use: Use, model: Model, request: dict[str, Any], image: bytes = b"") -> Answer:
        reply = self._call("serve", {"use": use, "model": model.key, "request": request}, image)
        return Answer(reply.body, reply.fields["media_type"])

    def add_dataset(self, name: str, source: Source, request: DatasetRequest) -> Dataset:
        self.store.datasets.check_free(name)
        samples = samples_key(key := dataset_key(new_id()))
        with self.store.files.undone_on_error(key), self.store.files.undone_on_error(samples):
            report = self._convert(
                "dataset", source, target=key, samples=samples, request=dict(request)
            )
            return self.store.datasets.add(name, key, Report(**report))

    def sample(self, dataset: Dataset, folder: str, number: int) -> Answer:
        if not 0 <= number < len(dataset.report.samples.get(folder, [])):
            raise NotFound("The data set has no such sample. Its report lists them.")
        with zipfile.ZipFile(self.store.files.local_path(samples_key(dataset.key))) as samples:
            content = samples.read(f"{folder}/{number}")
        return Answer(content, "image/png" if content.startswith(b"\x89PNG") else "image/jpeg")

    def add_model(self, name: str, source: Source, request: ImportRequest) -> Model:
        self.store.models.check_free(name)
        key = model_key(new_id())
        with self.store.files.undone_on_error(key):
            return self.store.models.add(name, key, self._import(source, request, key))

    def export(self, model: Model, format: ExportFormat) -> bytes:
        files = self.store.files
        if format == "safetensors":
            return files.local_path(model.key).read_bytes()
        if "generate" in model.uses:
            raise Invalid(
                f"Model '{model.name}' draws from noise, and has no ONNX form. Use safetensors."
            )
        with files.temporary_key() as key:
            self._convert("export", model, target=key)
            return files.local_path(key).read_bytes()

    @contextlib.contextmanager
    def borrowed_model(self, path: Path) -> Iterator[Model]:
        """Import a checkpoint for a moment, without giving it a name."""
        with self.store.files.temporary_key() as key:
            yield Model(name=path.name, key=key, **dict(self._import(path, ImportRequest(), key)))

    def submit(self, request: JobRequest) -> Job:
        dataset = self.store.datasets.get(request.dataset)
        inputs = {"dataset": dataset.key}
        if isinstance(request, TrainRequest):
            init = self.store.models.get(request.init) if request.init else None
            request = settled_training(request, dataset, init)
            inputs |= {"init": init.key} if init else {}
        else:
            use: Use = "predict" if request.kind == "predict" else "translate"
            model = self.store.models.get(request.model).used_to(use)
            inputs["model"] = model.key
            if isinstance(request, EvaluateRequest):
                request = settled_evaluation(request, dataset, model)
            else:
                request = settled_split(request, dataset, model)
        return self._woken(self.store.jobs.submit(request, inputs))

    def resume(self, job_id: str, more: Budget | None = None) -> Job:
        # Refused here if the data set is gone, or a finished job would turn into a failed one.
        if dataset := self.store.jobs.get(job_id).inputs.get("dataset"):
            self.store.files.local_path(dataset)
        return self._woken(self.store.jobs.resume(job_id, more))

    def output_path(self, job: Job) -> Path:
        """Of a predict or translate job that has succeeded."""
        return self.store.files.local_path(output_key(job.id, job.attempt))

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
            self.store.files.copy(key, source)
            return self._call(operation, fields | {"key": key}).fields

    def _call(self, operation: Operation, fields: dict[str, Any], body: bytes = b"") -> Message:
        if not self._waiting.acquire(blocking=False):
            raise Unavailable("Too many requests are waiting. Try again shortly.")
        try:
            return self.queue.call(operation, Message(fields, body))
        finally:
            self._waiting.release()
