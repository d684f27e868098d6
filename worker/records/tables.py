"""The schema. Every change needs a file in migrations/versions. Times are Unix seconds."""

from sqlalchemy import JSON, Column, Double, ForeignKey, Integer, MetaData, String, Table

metadata = MetaData()

jobs = Table(
    "jobs",
    metadata,
    Column("id", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("status", String, nullable=False, index=True),
    Column("request", JSON, nullable=False),
    Column("more_budget", JSON, nullable=False),
    Column("inputs", JSON, nullable=False),  # file keys, fixed at submission
    Column("progress", Double, nullable=False),
    Column("result", JSON),
    Column("error", String),
    Column("attempt", Integer, nullable=False),
    Column("crashes", Integer, nullable=False),  # since the last checkpoint
    Column("lease_until", Double),
    Column("state_key", String),
    Column("created_at", Double, nullable=False, index=True),
    Column("started_at", Double),
    Column("finished_at", Double),
)

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("type", String, nullable=False),
    Column("data", JSON, nullable=False),
)

# A row with no key is a name that a job has reserved. One called NAME@STEP is what NAME was
# before its job trained further.
models = Table(
    "models",
    metadata,
    Column("name", String, primary_key=True),
    Column("key", String),
    Column("card", JSON),
    Column("job_id", ForeignKey("jobs.id", ondelete="SET NULL")),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("name", String, primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("key", String, nullable=False),
    Column("card", JSON, nullable=False),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("name", String, primary_key=True),
    Column("key", String, nullable=False),
    Column("report", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
)
