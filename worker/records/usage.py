"""Keep files from being deleted under a job. Each check holds within `exclusively`."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from models.errors import Conflict, NotFound
from worker.files import SHIPPED
from worker.records.tables import checkpoints, datasets, jobs, models
from worker.records.types import ACTIVE


def in_use(connection: Connection) -> dict[str, str]:
    """A job for each file that queued and running jobs read."""
    active = select(jobs.c.id, jobs.c.inputs).where(jobs.c.status.in_(ACTIVE))
    return {key: job for job, inputs in connection.execute(active) for key in inputs.values()}


def check_unused(
    connection: Connection, keys: Iterable[str], name: str, made_by: str | None = None
) -> None:
    used = in_use(connection)
    for job_id in (made_by, *map(used.get, keys)):
        active = select(jobs.c.id).filter_by(id=job_id).where(jobs.c.status.in_(ACTIVE))
        if job_id and connection.scalar(active):
            raise Conflict(f"'{name}' is in use by job {job_id}. Wait for it, or cancel it.")


def check_present(connection: Connection, inputs: dict[str, str]) -> None:
    for role, key in inputs.items():
        tables = [datasets] if role == "dataset" else [models, checkpoints]
        if role == "upload" or key.startswith(SHIPPED):
            continue
        if not any(connection.scalar(select(table.c.key).filter_by(key=key)) for table in tables):
            kind = "data set" if role == "dataset" else "model"
            raise NotFound(f"The job's {kind} has been deleted. Submit a new job.")
