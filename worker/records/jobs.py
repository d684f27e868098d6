"""Jobs as their owners see them: submit, look, cancel, resume, delete."""

import time
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    delete,
    func,
    insert,
    select,
    tuple_,
    update,
)

from models.errors import Conflict, Expired, Invalid, NotFound, Unavailable
from models.spec.card import new_id
from models.spec.requests import JobRequest, TranslateUploadRequest
from models.spec.training import Budget, TrainRequest
from worker.records.database import exclusively, now
from worker.records.loose import Loose, drop, keep
from worker.records.models import take_name
from worker.records.tables import checkpoints, events, jobs, models
from worker.records.types import ACTIVE, LANES, Checkpoint, Event, Job, Lane, Page, Status
from worker.records.usage import check_present, check_unused


class Retry(NamedTuple):
    """What tells a repeated submission from a new one."""

    idempotency_key: str
    fingerprint: str


def job_key(job_id: str, *name: str) -> str:
    """Of a job's folder, or of a file in it."""
    return "/".join(("jobs", job_id, *name))


def preview_key(job_id: str, name: str) -> str:
    return job_key(job_id, f"preview-{name}.jpg")


def _of(lane: Lane) -> ColumnElement[bool]:
    return jobs.c.kind.in_([kind for kind in LANES if LANES[kind] == lane])


def _find(connection: Connection, **where: str) -> Job | None:
    row = connection.execute(select(jobs).filter_by(**where)).mappings().first()
    return Job.model_validate(row) if row else None


def _repeated(connection: Connection, retry: Retry) -> Job | None:
    job = _find(connection, idempotency_key=retry.idempotency_key)
    if job and not _find(connection, id=job.id, fingerprint=retry.fingerprint):
        raise Invalid(
            f"That Idempotency-Key came with another request, for job {job.id}. Use a new key."
        )
    return job


def add_event(connection: Connection, job_id: str, kind: str, data: dict[str, Any]) -> None:
    connection.execute(insert(events).values(job_id=job_id, type=kind, data=data))


def move(
    connection: Connection, job_id: str, only_if: ColumnElement[bool], status: Status, **values: Any
) -> Job | None:
    """Change a job's status and announce it, unless someone else changed the job first."""
    values["finished_at"] = None if status in ACTIVE else now(connection.engine)
    change = update(jobs).where(jobs.c.id == job_id, only_if).values(status=status, **values)
    row = connection.execute(change.returning(jobs)).mappings().first()
    if row is None:
        return None
    job = Job.model_validate(row)
    news = job.model_dump(include={"status", "attempt", "result", "error"})
    add_event(connection, job_id, "status", news)
    return job


class Jobs:
    def __init__(self, engine: Engine, loose: Loose, max_queued: int) -> None:
        self._engine, self._loose, self._max_queued = engine, loose, max_queued

    def repeated(self, retry: Retry | None) -> Job | None:
        """The job that the same submission made before."""
        with self._engine.connect() as connection:
            return retry and _repeated(connection, retry)

    def submit(
        self,
        request: JobRequest | TranslateUploadRequest,
        inputs: dict[str, str],
        retry: Retry | None = None,
        job_id: str = "",
    ) -> Job:
        job_id = job_id or new_id()
        row = {
            "id": job_id,
            "kind": request.kind,
            "status": "queued",
            "request": request.model_dump(mode="json", exclude_none=True),
            "more_budget": [],
            "inputs": inputs,
            "progress": 0,
            "attempt": 1,
            "crashes": 0,
            "expired": False,
            "created_at": time.time(),
        }
        with exclusively(self._engine) as connection:
            if retry and (job := _repeated(connection, retry)):
                return job
            self._check_room(connection)
            check_present(connection, inputs)
            connection.execute(insert(jobs).values(row | (retry._asdict() if retry else {})))
            for name in request.outputs() if isinstance(request, TrainRequest) else ():
                take_name(connection, name, job_id=job_id)
            if "upload" in inputs:
                keep(connection, inputs["upload"])
        return self.get(job_id)

    def _check_room(self, connection: Connection) -> None:
        queued = select(func.count()).select_from(jobs).filter_by(status="queued")
        if connection.execute(queued).scalar_one() >= self._max_queued:
            raise Unavailable(
                f"{self._max_queued:,} jobs are waiting. Try again later, or raise "
                "ZORSE_MAX_QUEUED_JOBS."
            )

    def find(self, job_id: str) -> Job | None:
        with self._engine.connect() as connection:
            return _find(connection, id=job_id)

    def get(self, job_id: str) -> Job:
        if job := self.find(job_id):
            return job
        raise NotFound(f"Unknown job '{job_id}'. GET /jobs and `zorse job list` list them.")

    def by_name_or_id(self, text: str) -> Job:
        with self._engine.connect() as connection:
            job_id = connection.scalar(select(models.c.job_id).filter_by(name=text))
        return self.get(job_id or text)

    def page(self, after: str, limit: int) -> Page[Job]:
        """Newest first."""
        query = select(jobs).order_by(jobs.c.created_at.desc(), jobs.c.id.desc()).limit(limit + 1)
        if after:
            time_of = select(jobs.c.created_at).filter_by(id=self.get(after).id).correlate(None)
            query = query.where(
                tuple_(jobs.c.created_at, jobs.c.id) < tuple_(time_of.scalar_subquery(), after)
            )
        with self._engine.connect() as connection:
            rows = connection.execute(query).mappings()
            return Page[Job].of([Job.model_validate(row) for row in rows], limit)

    def queued_ids(self, lane: Lane) -> list[str]:
        """Oldest first."""
        query = select(jobs.c.id).filter_by(status="queued").where(_of(lane))
        with self._engine.connect() as connection:
            return list(connection.scalars(query.order_by(jobs.c.created_at)))

    def any_silent(self, lane: Lane, for_s: float) -> bool:
        """Whether a running job's worker has missed a renewal."""
        query = select(jobs.c.id).filter_by(status="running").where(_of(lane))
        with self._engine.connect() as connection:
            return bool(
                connection.scalar(query.where(jobs.c.renewed_at < now(self._engine) - for_s))
            )

    def counts(self) -> dict[tuple[str, Status], int]:
        """By kind and status."""
        query = select(jobs.c.kind, jobs.c.status, func.count()).group_by("kind", "status")
        with self._engine.connect() as connection:
            return {(kind, status): count for kind, status, count in connection.execute(query)}

    def news(self, job_id: str, after: int) -> tuple[list[Event], bool]:
        """The next events, and whether they are the last."""
        # The status is read first: a job that has ended by now has written its last event.
        ended, limit = self.get(job_id).status not in ACTIVE, 500
        query = select(events).filter_by(job_id=job_id).where(events.c.id > after)
        with self._engine.connect() as connection:
            rows = connection.execute(query.order_by(events.c.id).limit(limit)).mappings().all()
        return [Event.model_validate(row) for row in rows], ended and len(rows) < limit

    def checkpoints(self, job_id: str) -> list[Checkpoint]:
        query = select(checkpoints).filter_by(job_id=job_id).order_by("step")
        with self._engine.connect() as connection:
            rows = connection.execute(query)
            return [Checkpoint(step=row.step, model=f"{row.name}@{row.step}") for row in rows]

    def model_key(self, job: Job) -> str:
        query = select(models.c.key).filter_by(job_id=job.id, name=job.request["name"])
        with self._engine.connect() as connection:
            key: str | None = connection.scalar(query)
        if key is None:
            raise NotFound("The model that this job trained has been deleted.")
        return key

    def cancel(self, job_id: str) -> Job:
        with self._engine.begin() as connection:
            job = move(connection, job_id, jobs.c.status.in_(ACTIVE), "canceled")
        job = job or self.get(job_id)
        if job.status != "canceled":
            raise Conflict(f"Job {job_id} has already {job.status}, so it cannot be canceled.")
        return job

    def resume(self, job_id: str, more: Budget | None = None) -> Job:
        before = self.get(job_id)
        if more and before.kind != "train":
            raise Invalid("Only a train job takes a budget. Resume this one without.")
        if before.status == "succeeded" and not more:
            remedy = " Give it a budget to train further." if before.kind == "train" else ""
            raise Conflict(f"The job has already succeeded.{remedy}")
        values: dict[str, Any] = {"attempt": before.attempt + 1, "crashes": 0, "error": None}
        if more:
            values["more_budget"] = [
                budget.model_dump(exclude_none=True) for budget in (*before.more_budget, more)
            ]
        if before.status == "succeeded":
            values |= {"progress": 0, "result": None}
        unchanged = (jobs.c.attempt == before.attempt) & (jobs.c.status == before.status)
        # The state holds all that `init` gave.
        needed = {k: v for k, v in before.inputs.items() if not (k == "init" and before.state_key)}
        with exclusively(self._engine) as connection:
            check_present(connection, needed)
            self._check_room(connection)
            job = move(
                connection, job_id, unchanged & ~jobs.c.status.in_(ACTIVE), "queued", **values
            )
            if job and job.expired:
                raise Expired("The job's files have expired. Submit it again.")
            if job and job.kind == "train":
                # A finished model may have been deleted, which freed its name.
                held = set(connection.scalars(select(models.c.name).filter_by(job_id=job_id)))
                for name in TrainRequest(**job.request).outputs().keys() - held:
                    take_name(connection, name, job_id=job_id)
        if job is None:
            status = self.get(job_id).status
            raise Conflict(f"Only a job that has ended can resume; this one is '{status}'.")
        return job

    def delete(self, job_id: str) -> None:
        """Frees the names it reserved. The models that it finished stay."""
        with exclusively(self._engine) as connection:
            if (job := _find(connection, id=job_id)) and job.status in ACTIVE:
                raise Conflict(f"Job {job_id} has not ended. Cancel it first.")
            keys = connection.scalars(select(checkpoints.c.key).filter_by(job_id=job_id)).all()
            check_unused(connection, keys, job_id)
            connection.execute(delete(models).filter_by(job_id=job_id, key=None))
            connection.execute(delete(jobs).filter_by(id=job_id))
            if job and not job.expired:
                drop(connection, job_key(job_id))
        self._loose.sweep()
