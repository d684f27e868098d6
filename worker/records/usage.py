"""Keep files from being deleted under a job."""

from sqlalchemy import Connection, select

from models.errors import Conflict
from worker.records.tables import jobs
from worker.records.types import ACTIVE


def check_unused(
    connection: Connection, keys: list[str], name: str, made_by: str | None = None
) -> None:
    active = select(jobs.c.id, jobs.c.inputs).where(jobs.c.status.in_(ACTIVE))
    for job_id, inputs in connection.execute(active).all():
        if job_id == made_by or set(keys) & set(inputs.values()):
            raise Conflict(f"'{name}' is in use by job {job_id}. Wait for it, or cancel it.")
