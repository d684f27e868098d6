"""A worker's hold on a job. Writes check the attempt number, so a stale one changes nothing."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, Self

from sqlalchemy import ColumnElement, Connection, Engine, delete, func, insert, select, update

from models.spec.card import Card, new_id
from worker.files import Files
from worker.processes import pulse
from worker.records.database import exclusively, now
from worker.records.jobs import add_event, job_key, move, preview_key
from worker.records.loose import Loose, drop, keep
from worker.records.models import model_key, point_name
from worker.records.tables import checkpoints, jobs
from worker.records.usage import in_use

MAX_CRASHES = 3
KEPT_CHECKPOINTS = 5
Made = dict[str, tuple[Card, bytes]]  # models by name


class Attempt:
    def __init__(self, engine: Engine, files: Files, job_id: str, number: int) -> None:
        self._engine, self._files, self._loose = engine, files, Loose(engine, files)
        self.job_id, self.number = job_id, number
        self._job = jobs.c.id == job_id
        self._running = self._job & (jobs.c.attempt == number) & (jobs.c.status == "running")
        # A canceled attempt still saves its place on the way out, unless the next has started.
        next_waits = (jobs.c.attempt == number + 1) & (jobs.c.status == "queued")
        self._latest = self._job & ((jobs.c.attempt == number) | next_waits)
        self._unrecorded = contextlib.ExitStack()

    @classmethod
    def claim(cls, engine: Engine, files: Files, job_id: str, lease_s: float) -> Self | None:
        with engine.begin() as connection:
            job = move(
                connection, job_id, jobs.c.status == "queued", "running",
                started_at=func.coalesce(jobs.c.started_at, now(engine)), **_lease(engine, lease_s),
            )  # fmt: skip
        return cls(engine, files, job_id, job.attempt) if job else None

    @classmethod
    def abandoned(cls, engine: Engine, files: Files) -> list[Self]:
        """Attempts whose worker has stopped renewing its lease."""
        query = select(jobs.c.id, jobs.c.attempt).filter_by(status="running")
        with engine.connect() as connection:
            rows = connection.execute(query.where(jobs.c.lease_until < now(engine)))
            return [cls(engine, files, job_id, number) for job_id, number in rows]

    def renew(self, lease_s: float) -> bool:
        """False once the job is canceled, or has moved on without this attempt."""
        with self._engine.begin() as connection:
            return _update(connection, self._running, **_lease(self._engine, lease_s))

    def announce(self, kind: str, data: dict[str, Any], progress: float | None = None) -> None:
        pulse()
        values = {"progress": jobs.c.progress if progress is None else progress}
        with self._engine.begin() as connection:
            if _update(connection, self._running, **values):
                add_event(connection, self.job_id, kind, data)

    def report(self, progress: float) -> None:
        self.announce("progress", {"progress": round(progress, 4)}, progress)

    def preview(self, step: int, jpeg: bytes) -> None:
        name = new_id()
        key = preview_key(self.job_id, name)
        with self._publishing({key: jpeg}) as connection:
            if _update(connection, self._running, progress=jobs.c.progress):
                keep(connection, key)
                news = {"step": step, "url": f"/jobs/{self.job_id}/previews/{name}"}
                add_event(connection, self.job_id, "preview", news)

    def checkpoint(self, name: str, step: int, card: Card, weights: bytes, state: bytes) -> None:
        key, state_key = job_key(self.job_id, f"{card.id}.safetensors"), self._new_key()
        reached = select(func.max(checkpoints.c.step)).filter_by(job_id=self.job_id)
        with self._publishing({key: weights, state_key: state}) as connection:
            # Saving the same step again is no sign that the crashes are over.
            further = step > (connection.scalar(reached) or 0)
            if _update(connection, self._latest, crashes=0 if further else jobs.c.crashes):
                keep(connection, key)
                self._replace_state(connection, state_key)
                self._add_checkpoint(connection, name, step, key, card)

    @contextlib.contextmanager
    def output(self) -> Iterator[tuple[str, BinaryIO]]:
        """A new file and its key. It stays only if the next `save` or `succeed` names it."""
        key = self._new_key()
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._loose.unless_kept(key))
            with self._files.create(key) as file:
                yield key, file
            self._unrecorded.enter_context(stack.pop_all())

    def save(self, state: bytes, output: str) -> None:
        """The checkpoint of a job that trains nothing."""
        state_key = self._new_key()
        with self._publishing({state_key: state}) as connection:
            if _update(connection, self._latest, crashes=0):
                keep(connection, output)
                self._replace_state(connection, state_key)

    def succeed(
        self,
        metrics: dict[str, Any],
        made: Made | None = None,
        state: bytes | None = None,
        output: tuple[str, str] | None = None,
        spent: Sequence[str] = (),
    ) -> None:
        """`state` is kept, so that the job can be given more budget.

        `output` is a key and the name of its download. `spent` files are no longer needed.
        """
        made, state_key = made or {}, self._new_key() if state else None
        contents = {model_key(card.id): weights for card, weights in made.values()}
        result: dict[str, Any] = {"models": list(made), "metrics": metrics}
        kept, output_key = list(contents), None
        if output:
            output_key, result["file"] = output
            kept.append(output_key)
        if state_key and state:
            contents[state_key] = state
        values = {"progress": 1, "result": result, "output_key": output_key}
        with self._publishing(contents) as connection:
            if move(connection, self.job_id, self._running, "succeeded", **values):
                keep(connection, *kept)
                drop(connection, *spent)
                for name, (card, _) in made.items():
                    point_name(connection, name, card)
                self._replace_state(connection, state_key)

    def fail(self, error: str) -> None:
        with self._unrecorded, self._engine.begin() as connection:
            move(connection, self.job_id, self._running, "failed", error=error)

    def requeue(self, crash: str | None) -> None:
        """Hand an unfinished job to the next attempt, unless it keeps crashing."""
        with self._engine.begin() as connection:
            if crash and _update(connection, self._running, crashes=jobs.c.crashes + 1):
                add_event(connection, self.job_id, "warning", {"code": "crash", "message": crash})
                error = f"{crash} This happened {MAX_CRASHES} times with no checkpoint between."
                move(connection, self.job_id, jobs.c.crashes >= MAX_CRASHES, "failed", error=error)
            move(connection, self.job_id, self._running, "queued", attempt=self.number + 1)

    def _new_key(self) -> str:
        return job_key(self.job_id, new_id())

    @contextlib.contextmanager
    def _publishing(self, contents: dict[str, bytes]) -> Iterator[Connection]:
        """Writes the files, and then deletes those that the transaction has not kept."""
        with self._unrecorded, self._loose.unless_kept(*contents):
            for key, content in contents.items():
                self._files.write(key, content)
                pulse()
            with exclusively(self._engine) as connection:
                yield connection

    def _replace_state(self, connection: Connection, key: str | None) -> None:
        if old := connection.scalar(select(jobs.c.state_key).where(self._job)):
            drop(connection, old)
        if key:
            keep(connection, key)
        _update(connection, self._job, state_key=key)

    def _add_checkpoint(
        self, connection: Connection, name: str, step: int, key: str, card: Card
    ) -> None:
        ours = select(checkpoints.c.step, checkpoints.c.key).filter_by(job_id=self.job_id)
        keys, used = dict(connection.execute(ours).all()), in_use(connection)
        if keys.get(step) in used:  # The same step again, and another job is reading it.
            drop(connection, key)
            return
        kept = sorted(earlier for earlier in keys if earlier < step)[1 - KEPT_CHECKPOINTS :]
        surplus = [old for at, old in keys.items() if at not in kept and old not in used]
        connection.execute(delete(checkpoints).where(checkpoints.c.key.in_(surplus)))
        drop(connection, *surplus)
        row = {"name": name, "step": step, "key": key, "card": card.model_dump(mode="json")}
        connection.execute(insert(checkpoints).values(job_id=self.job_id, **row))
        add_event(connection, self.job_id, "checkpoint", {"step": step, "model": f"{name}@{step}"})


def _lease(engine: Engine, lease_s: float) -> dict[str, ColumnElement[float]]:
    return {"renewed_at": now(engine), "lease_until": now(engine) + lease_s}


def _update(connection: Connection, where: ColumnElement[bool], **values: Any) -> bool:
    return connection.execute(update(jobs).where(where).values(values)).rowcount == 1
