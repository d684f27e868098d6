"""What Zorse does, written once for the API and the command line."""

import contextlib
import copy
import hashlib
import json
import logging
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from models.errors import Expired, Invalid, NotFound, TooLarge, Unavailable
from models.imaging.decoding import PictureFile
from models.imaging.kinds import is_archive, video_suffix
from models.spec.base import Spec, Use
from models.spec.card import Card, new_id
from models.spec.requests import (
    DEFAULT_MODEL,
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
from worker.logs import labels
from worker.operations.messages import Caller, Message, Operation, Progress
from worker.operations.room import WaitingRoom
from worker.operations.waiting import check_quick
from worker.queues import Queue
from worker.records.datasets import dataset_key, samples_key
from worker.records.jobs import Retry, job_key
from worker.records.models import model_key
from worker.records.types import LANES, Dataset, Job, Model, Report
from worker.store import Store

# A path on the worker's own machine, an upload, or a stored model.
Source = Path | IO[bytes] | Model

log = logging.getLogger(__name__)


class Answer(NamedTuple):
    content: bytes
    media_type: str


class Service:
    def __init__(self, store: Store, queue: Queue, own_jobs_only: bool = False) -> None:
        """A command runs the job that it was asked for and no other: `own_jobs_only`."""
        self.store, self.queue, self.settings = store, queue, store.settings
        self.room = WaitingRoom(self.settings)
        self._own_jobs_only, self._caller = own_jobs_only, Caller()

    def on_behalf_of(self, caller: Caller) -> Service:
        service = copy.copy(self)
        service._caller = caller
        return service

    def check_ready(self) -> None:
        self.queue.check_ready()
        self.store.models.get(DEFAULT_MODEL)  # The database answers.

    def translate(self, image: IO[bytes], model: Model, request: TranslateRequest) -> Answer:
        size, batch = check_quick(image, model.used_to("translate"), request, self.settings)
        with self.room.seat(size):
            return self._serve("translate", model, dict(request), image.read(), batch)

    def translate_later(
        self,
        upload: IO[bytes],
        name: str,
        model: Model,
        request: TranslateRequest,
        idempotency_key: str | None = None,
    ) -> Job:
        if not (is_archive(upload) or video_suffix(upload)):
            PictureFile(upload, self.settings.limits)
            upload.seek(0)
        # Only ever offered as the name of the download.
        name = re.sub(r"[^\w. -]", "_", re.split(r"[/\\]", name)[-1])[-100:] or "upload"
        job = TranslateUploadRequest(model=model.name, file=name, **dict(request))
        retry = _retry(idempotency_key, job, upload)
        if earlier := self.store.jobs.repeated(retry):
            return earlier
        key = job_key(job_id := new_id(), "upload")
        inputs = {"model": model.used_to("translate").key, "upload": key}
        with self.store.loose.unless_kept(key):
            self.store.files.copy(key, upload)
            submitted = self.store.jobs.submit(job, inputs, retry, job_id)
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
        watched = self.on_behalf_of(Caller(progress=progress))
        reply = watched._call("serve", fields | {"suffix": suffix.lower()})
        return list(reply.fields["failed"])

    def predict(self, image: IO[bytes], model: Model) -> Answer:
        """JSON for a class, or a PNG for a mask."""
        size, _ = check_quick(image, model.used_to("predict"), None, self.settings)
        with self.room.seat(size):
            return self._serve("predict", model, {}, image.read())

    def generate(self, request: GenerateRequest) -> Answer:
        model = self.store.models.get(request.model).used_to("generate")
        drawn = (
            (model.source, model.target, "both") if "translate" in model.uses else [model.target]
        )
        if request.domain not in (None, *drawn):
            raise Invalid(f"Model '{model.name}' draws only {model.target}. Leave `domain` out.")
        with self.room.seat():
            return self._serve("generate", model, dict(request))

    def _serve(
        self,
        use: Use,
        model: Model,
        request: dict[str, Any],
        image: bytes = b"",
        batch: str | None = None,
    ) -> Answer:
        fields = {"use": use, "model": model.key, "request": request, "batch": batch}
        reply = self._call("serve", fields, image)
        return Answer(reply.body, reply.fields["media_type"])

    def add_dataset(self, name: str, source: Source, request: DatasetRequest) -> Dataset:
        self.store.datasets.check_free(name)
        samples = samples_key(key := dataset_key(new_id()))
        with self.store.loose.unless_kept(key, samples):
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
        with self.store.loose.unless_kept(key):
            return self.store.models.add(name, key, self._import(source, request, key))

    def export(self, model: Model, format: ExportFormat) -> IO[bytes]:
        files = self.store.files
        if format == "safetensors":
            return files.local_path(model.key).open("rb")
        if "generate" in model.uses:
            raise Invalid(
                f"Model '{model.name}' draws from noise, and has no ONNX form. Use safetensors."
            )
        with self.store.loose.temporary_key() as key:
            self._convert("export", model, target=key)
            return files.local_path(key).open("rb")

    @contextlib.contextmanager
    def borrowed_model(self, path: Path) -> Iterator[Model]:
        """Import a checkpoint for a moment, without giving it a name."""
        with self.store.loose.temporary_key() as key:
            yield Model(name=path.name, key=key, **dict(self._import(path, ImportRequest(), key)))

    def submit(self, request: JobRequest, idempotency_key: str | None = None) -> Job:
        if earlier := self.store.jobs.repeated(retry := _retry(idempotency_key, request)):
            return earlier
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
        return self._woken(self.store.jobs.submit(request, inputs, retry))

    def resume(self, job_id: str, more: Budget | None = None) -> Job:
        return self._woken(self.store.jobs.resume(job_id, more))

    def output_key(self, job: Job) -> str:
        """Of a predict or translate job that has succeeded."""
        if job.expired:
            raise Expired(
                f"The job's output was kept for {self.settings.keep_days:g} days. Submit it again."
            )
        assert job.output_key
        return job.output_key

    def _woken(self, job: Job) -> Job:
        log.info("Job queued", extra={"job_id": job.id, "kind": job.kind, "attempt": job.attempt})
        with contextlib.suppress(Unavailable):  # The job is on record, so `reconcile` finds it.
            self.queue.wake(LANES[job.kind], job.id if self._own_jobs_only else None)
        return job

    def _import(self, source: Source, request: ImportRequest, key: str) -> Card:
        if isinstance(source, Path) and source.stat().st_size > self.settings.max_model_bytes:
            raise TooLarge(
                f"The checkpoint is too large: over {self.settings.max_model_bytes:,} bytes. "
                "Save the generator alone, or raise ZORSE_MAX_MODEL_BYTES."
            )
        return Card(**self._convert("import", source, target=key, request=dict(request)))

    def _convert(self, operation: Operation, source: Source, **fields: Any) -> dict[str, Any]:
        with self.room.seat(quick=False), contextlib.ExitStack() as stack:
            if isinstance(source, Path):
                fields["path"] = str(source.absolute())
            elif isinstance(source, Model):
                fields["key"] = source.key
            else:  # Too large for Redis, so it reaches the worker through storage.
                fields["key"] = stack.enter_context(self.store.loose.temporary_key())
                self.store.files.copy(fields["key"], source)
            return self._call(operation, fields).fields

    def _call(self, operation: Operation, fields: dict[str, Any], body: bytes = b"") -> Message:
        return self.queue.call(
            operation, Message(fields | {"labels": labels()}, body), self._caller
        )


def _retry(key: str | None, request: Spec, upload: IO[bytes] | None = None) -> Retry | None:
    if key is None:
        return None
    digest = hashlib.sha256(json.dumps(request.model_dump(mode="json"), sort_keys=True).encode())
    if upload:
        while chunk := upload.read(2**20):
            digest.update(chunk)
        upload.seek(0)
    return Retry(key, digest.hexdigest())
