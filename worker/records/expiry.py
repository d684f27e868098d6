"""Free what ended jobs no longer need. Models, and all that resuming a training takes, stay."""

from sqlalchemy import Engine, delete, func, select, update

from worker.records.database import exclusively, now
from worker.records.jobs import job_key
from worker.records.loose import drop
from worker.records.tables import checkpoints, jobs
from worker.records.usage import in_use


def expire(engine: Engine, keep_days: float) -> None:
    old = jobs.c.finished_at < now(engine) - keep_days * 24 * 3600
    with_files = jobs.c.kind.in_(("translate", "predict")) & ~jobs.c.expired
    others = checkpoints.alias()
    last_step = select(func.max(others.c.step)).where(others.c.job_id == jobs.c.id)
    superseded = checkpoints.c.step < last_step.correlate(jobs).scalar_subquery()
    surplus = select(checkpoints.c.key).join(jobs).where(old)
    surplus = surplus.where((jobs.c.status == "succeeded") | superseded)
    with exclusively(engine) as connection:
        expired = update(jobs).where(old, with_files).values(expired=True, state_key=None)
        drop(connection, *map(job_key, connection.scalars(expired.returning(jobs.c.id)).all()))
        for key in set(connection.scalars(surplus)) - in_use(connection).keys():
            connection.execute(delete(checkpoints).filter_by(key=key))
            drop(connection, key)
