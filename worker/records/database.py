"""Open the database and bring its schema up to date."""

import sqlite3
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event

from models.errors import ZorseError


def open_database(folder: Path) -> Engine:
    url = URL.create("sqlite", database=str(folder / "zorse.db"))
    engine = create_engine(url, connect_args={"timeout": 30})

    @event.listens_for(engine, "connect")
    def _enforce_references(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")

    config = Config()
    config.set_main_option("script_location", "worker.records:migrations")
    with FileLock(folder / "migrate.lock"), engine.begin() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        # The driver opens no transaction for schema changes, and half a migration cannot rerun.
        connection.exec_driver_sql("BEGIN")
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise ZorseError("The data folder comes from a newer Zorse. Upgrade Zorse.") from error
    return engine
