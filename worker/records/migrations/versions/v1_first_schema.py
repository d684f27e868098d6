"""The first schema."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, ForeignKey, Integer, String

revision = "1"
down_revision = None

Text = String().with_variant(String(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "jobs",
        Column("id", Text, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("status", Text, nullable=False, index=True),
        Column("request", JSON, nullable=False),
        Column("more_budget", JSON, nullable=False),
        Column("inputs", JSON, nullable=False),
        Column("progress", Double, nullable=False),
        Column("result", JSON),
        Column("error", Text),
        Column("attempt", Integer, nullable=False),
        Column("crashes", Integer, nullable=False),
        Column("renewed_at", Double),
        Column("lease_until", Double),
        Column("state_key", Text),
        Column("output_key", Text),
        Column("expired", Boolean, nullable=False),
        Column("idempotency_key", Text, unique=True),
        Column("fingerprint", Text),
        Column("created_at", Double, nullable=False, index=True),
        Column("started_at", Double),
        Column("finished_at", Double),
    )
    op.create_table(
        "events",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column(
            "job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        Column("type", Text, nullable=False),
        Column("data", JSON, nullable=False),
    )
    op.create_table(
        "models",
        Column("name", Text, primary_key=True),
        Column("key", Text),
        Column("card", JSON),
        Column("job_id", Text, ForeignKey("jobs.id", ondelete="SET NULL")),
    )
    op.create_table(
        "checkpoints",
        Column("name", Text, primary_key=True),
        Column("step", BigInteger, primary_key=True),
        Column("key", Text, nullable=False),
        Column("card", JSON, nullable=False),
        Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    )
    op.create_table(
        "datasets",
        Column("name", Text, primary_key=True),
        Column("key", Text, nullable=False),
        Column("report", JSON, nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_table(
        "loose",
        Column("key", Text, primary_key=True),
        Column("due_at", Double, nullable=False),
    )
    op.create_table("api_keys", Column("digest", Text, primary_key=True))
