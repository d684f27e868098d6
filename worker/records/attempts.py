"""A worker's hold on a job. Writes check the attempt number, so a stale one changes nothing."""

import time
from typing import Any, Self

from sqlalchemy import ColumnElement, Connection, Engine, delete, func, insert, select, update

from models.spec.card import Card, new_id
from worker.files import Files
from worker.records.jobs import add_event, move
from worker.records.models import model_key, point_name
from worker.records.tables import checkpoints, jobs

MAX_CRASHES = 3
KEPT_CHECKPOINTS = 5
Made = dict[str, tuple[Card, bytes]]  # models by name


class Attempt:
    def __init__(self, engine: Engine, files: Files, job_id: str, number: int) -> None:
        self._engine, self._files = engine, files
        self.job_id, self.number = job_id, number
        self._job = jobs.c.id == job_id
        self._running = self._job & (jobs.c.attempt == number) & (jobs.c.status == "running")
        # A canceled attempt still saves its place on the way out, unless the next has started.
        next_waits = (jobs.c.attempt == number + 1) & (jobs.c.status == "queued")
        self._latest = self._job & ((jobs.c.attempt == number) | next_waits)

    @classmethod
    def claim(cls, engine: Engine, files: Files, job_id: str, lease_s: float) -> Self | None:
        now = time.time()
        with engine.begin() as connection:
            job = move(
                connection, job_id, jobs.c.status == "queued", "running",
                lease_until=now + lease_s, started_at=func.coalesce(jobs.c.started_at, now),
            )  # fmt: skip
        return cls(engine, files, job_id, job.attempt) if job else None

    @classmethod
    def abandoned(cls, engine: Engine, files: Files) -> list[Self]:
        """Attempts whose worker has stopped renewing its lease."""
        query = select(jobs.c.id, jobs.c.attempt).filter_by(status="running")
        with engine.connect() as connection:
            rows = connection.execute(query.where(jobs.c.lease_until < time.time()))
            return [cls(engine, files, job_id, number) for job_id, number in rows]

    def renew(self, lease_s: float) -> bool:
        """False once the job is canceled, or has moved on without this attempt."""
        with self._engine.begin() as connection:
            return _update(connection, self._running, lease_until=time.time() + lease_s)

    def announce(self, kind: str, data: dict[str, Any], progress: float | None = None) -> None:
        values = {"progress": jobs.c.progress if progress is None else progress}
        with self._engine.begin() as connection:
            if _update(connection, self._running, **values):
                add_event(connection, self.job_id, kind, data)

    def report(self, progress: float) -> None:
        self.announce("progress", {"progress": round(progress, 4)}, progress)

    def checkpoint(self, name: str, step: int, card: Card, weights: bytes, state: bytes) -> None:
        key = f"jobs/{self.job_id}/{card.id}.safetensors"
        state_key = f"jobs/{self.job_id}/{card.id}.state"
        self._files.write(key, weights)
        self._files.write(state_key, state)
        unused = [key, state_key]
        with self._engine.begin() as connection:
            if _update(connection, self._latest, crashes=0):
                unused = self._replace_state(connection, state_key)
                unused += self._add_checkpoint(connection, name, step, key, card)
        self._files.delete(*unused)

    def succeed(
        self,
        metrics: dict[str, Any],
        made: Made | None = None,
        state: bytes | None = None,
        file: str | None = None,
    ) -> None:
        """`state` is kept, so that the job can be given more budget. `file` names its output."""
        made = made or {}
        contents = {model_key(card.id): weights for card, weights in made.values()}
        state_key = f"jobs/{self.job_id}/{new_id()}.state" if state else None
        if state_key and state:
            contents[state_key] = state
        for key, content in contents.items():
            self._files.write(key, content)
        unused, result = list(contents), {"models": list(made), "metrics": metrics}
        result |= {"file": file} if file else {}
        with self._engine.begin() as connection:
            if move(connection, self.job_id, self._running, "succeeded", progress=1, result=result):
                for name, (card, _) in made.items():
                    point_name(connection, name, card)
                unused = self._replace_state(connection, state_key)
        self._files.delete(*unused)

    def fail(self, error: str) -> None:
        with self._engine.begin() as connection:
            move(connection, self.job_id, self._running, "failed", error=error)

    def requeue(self, crash: str | None) -> None:
        """Hand an unfinished job to the next attempt, unless it keeps crashing."""
        with self._engine.begin() as connection:
            if crash and _update(connection, self._running, crashes=jobs.c.crashes + 1):
                add_event(connection, self.job_id, "warning", {"code": "crash", "message": crash})
                error = f"{crash} This happened {MAX_CRASHES} times with no checkpoint between."
                move(connection, self.job_id, jobs.c.crashes >= MAX_CRASHES, "failed", error=error)
            move(connection, self.job_id, self._running, "queued", attempt=self.number + 1)

    def _replace_state(self, connection: Connection, key: str | None) -> list[str]:
        old = connection.scalar(select(jobs.c.state_key).where(self._job))
        _update(connection, self._job, state_key=key)
        return [old] if old else []

    def _add_checkpoint(
        self, connection: Connection, name: str, step: int, key: str, card: Card
    ) -> list[str]:
        """Returns the keys of the checkpoints that this one displaces."""
        ours = checkpoints.c.job_id == self.job_id
        earlier = select(checkpoints.c.step).where(ours, checkpoints.c.step < step)
        kept = earlier.order_by(checkpoints.c.step.desc()).limit(KEPT_CHECKPOINTS - 1)
        surplus = delete(checkpoints).where(ours, checkpoints.c.step.not_in(kept))
        displaced = list(connection.scalars(surplus.returning(checkpoints.c.key)))
        row = {"name": name, "step": step, "key": key, "card": card.model_dump(mode="json")}
        connection.execute(insert(checkpoints).values(job_id=self.job_id, **row))
        add_event(connection, self.job_id, "checkpoint", {"step": step, "model": f"{name}@{step}"})
        return displaced


def _update(connection: Connection, where: ColumnElement[bool], **values: Any) -> bool:
    return connection.execute(update(jobs).where(where).values(values)).rowcount == 1
