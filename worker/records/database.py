"""Open SQLite or PostgreSQL, and bring its schema up to date."""

import contextlib
import errno
import json
import sqlite3
from collections.abc import Iterator
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    create_engine,
    event,
    literal_column,
    make_url,
)
from sqlalchemy.engine import ExceptionContext

from models.errors import ZorseError
from worker.outages import outage, patiently
from worker.settings import Settings

_NOW = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400)",
    "postgresql": "extract(epoch from clock_timestamp())::float8",
}
_LOCK = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "SELECT pg_advisory_xact_lock(2058515315)"}
_POSTGRES_DISK_FULL = "53100"


def now(engine: Engine) -> ColumnElement[float]:
    """Unix seconds by the database's clock, since those of several machines may disagree."""
    return literal_column(_NOW[engine.name], Double)


@contextlib.contextmanager
def exclusively(engine: Engine) -> Iterator[Connection]:
    """A transaction that takes turns with the others of its kind, so what it reads stays true."""
    with engine.begin() as connection:
        connection.exec_driver_sql(_LOCK[engine.name])
        yield connection


def open_database(settings: Settings, patience_s: float = 0) -> Engine:
    """A connection is waited for, up to `patience_s`."""
    engine = _postgres(settings.database_url, patience_s) or _sqlite(settings)
    event.listen(engine, "handle_error", _explain)
    config = Config()
    config.set_main_option("script_location", "worker.records:migrations")
    # The file lock covers SQLite's change of journal mode, which fails rather than wait.
    with FileLock(settings.data_dir / "migrate.lock"), exclusively(engine) as connection:
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise ZorseError("The database comes from a newer Zorse. Upgrade Zorse.") from error
    return engine


def _engine(url: URL, **options: Any) -> Engine:
    return create_engine(url, json_serializer=_as_json, pool_timeout=120, **options)


def _as_json(value: Any) -> str:
    """With null for a score that is not finite, which neither PostgreSQL nor a browser reads."""
    return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))


def _sqlite(settings: Settings) -> Engine:
    url = URL.create("sqlite", database=str(settings.data_dir / "zorse.db"))
    engine = _engine(url, connect_args={"timeout": 30})

    @event.listens_for(engine, "connect")
    def set_up(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA journal_mode = WAL")

    return engine


def _postgres(address: str | None, patience_s: float) -> Engine | None:
    if not address:
        return None
    import psycopg

    url = make_url(address).set(drivername="postgresql+psycopg")
    timeouts = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 10}
    engine = _engine(url, connect_args=timeouts, pool_pre_ping=True)

    @event.listens_for(engine, "do_connect")
    def connect(_: object, __: object, arguments: list[Any], options: dict[str, Any]) -> Any:
        def once() -> Any:
            try:
                connection = psycopg.connect(*arguments, **options)
            except psycopg.OperationalError as error:
                raise outage("database", "ZORSE_DATABASE_URL", error) from error
            # A machine that vanishes within a transaction must not keep its locks.
            connection.execute("SET idle_in_transaction_session_timeout = '10s'")
            connection.commit()
            return connection

        return patiently(once, patience_s)

    return engine


def _explain(context: ExceptionContext) -> Exception | None:
    error = context.original_exception
    if context.is_pre_ping:
        return None
    full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
    if full or getattr(error, "sqlstate", None) == _POSTGRES_DISK_FULL:
        return OSError(errno.ENOSPC, "The database's disk is full")
    if isinstance(error, context.dialect.loaded_dbapi.OperationalError):
        return outage("database", "ZORSE_DATABASE_URL", error)
    return None
