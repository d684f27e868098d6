"""The schema. Every change needs a file in migrations/versions. Times are Unix seconds."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Integer,
    MetaData,
    String,
    Table,
    TypeDecorator,
)


class Text(TypeDecorator[str]):
    """Sorts as Python does, and takes any text that a user may ask for, in either database."""

    impl = String().with_variant(String(collation="C"), "postgresql")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.encode(errors="replace").decode().replace("\0", "?")


metadata = MetaData()

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("request", JSON, nullable=False),
    Column("more_budget", JSON, nullable=False),
    Column("inputs", JSON, nullable=False),  # file keys, fixed at submission
    Column("progress", Double, nullable=False),
    Column("result", JSON),
    Column("error", Text),
    Column("attempt", Integer, nullable=False),
    Column("crashes", Integer, nullable=False),  # since the last checkpoint
    Column("renewed_at", Double),
    Column("lease_until", Double),
    Column("state_key", Text),
    Column("output_key", Text),
    Column("expired", Boolean, nullable=False),
    Column("idempotency_key", Text, unique=True),
    Column("fingerprint", Text),  # of the request that came with that key
    Column("created_at", Double, nullable=False, index=True),
    Column("started_at", Double),
    Column("finished_at", Double),
)

events = Table(
    "events",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("type", Text, nullable=False),
    Column("data", JSON, nullable=False),
)

# A row with no key is a name that a job has reserved. One called NAME@STEP is what NAME was
# before its job trained further.
models = Table(
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("key", Text),
    Column("card", JSON),
    Column("job_id", ForeignKey("jobs.id", ondelete="SET NULL")),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("name", Text, primary_key=True),
    Column("step", BigInteger, primary_key=True),
    Column("key", Text, nullable=False),
    Column("card", JSON, nullable=False),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("key", Text, nullable=False),
    Column("report", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
)

loose = Table(
    "loose",
    metadata,
    Column("key", Text, primary_key=True),
    Column("due_at", Double, nullable=False),  # when the file may be deleted
)

api_keys = Table("api_keys", metadata, Column("digest", Text, primary_key=True))
