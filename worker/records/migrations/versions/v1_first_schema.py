"""The first schema."""

from alembic import op
from sqlalchemy import JSON, Column, Double, ForeignKey, Integer, String

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "jobs",
        Column("id", String, primary_key=True),
        Column("kind", String, nullable=False),
        Column("status", String, nullable=False, index=True),
        Column("request", JSON, nullable=False),
        Column("more_budget", JSON, nullable=False),
        Column("inputs", JSON, nullable=False),
        Column("progress", Double, nullable=False),
        Column("result", JSON),
        Column("error", String),
        Column("attempt", Integer, nullable=False),
        Column("crashes", Integer, nullable=False),
        Column("lease_until", Double),
        Column("state_key", String),
        Column("created_at", Double, nullable=False, index=True),
        Column("started_at", Double),
        Column("finished_at", Double),
    )
    op.create_table(
        "events",
        Column("id", Integer, primary_key=True),
        Column(
            "job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        Column("type", String, nullable=False),
        Column("data", JSON, nullable=False),
    )
    op.create_table(
        "models",
        Column("name", String, primary_key=True),
        Column("key", String),
        Column("card", JSON),
        Column("job_id", String, ForeignKey("jobs.id", ondelete="SET NULL")),
    )
    op.create_table(
        "checkpoints",
        Column("name", String, primary_key=True),
        Column("step", Integer, primary_key=True),
        Column("key", String, nullable=False),
        Column("card", JSON, nullable=False),
        Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    )
    op.create_table(
        "datasets",
        Column("name", String, primary_key=True),
        Column("key", String, nullable=False),
        Column("report", JSON, nullable=False),
        Column("created_at", Double, nullable=False),
    )
