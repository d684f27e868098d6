"""Files that no record names, or none yet.

Only what is listed here is ever deleted. So a crash leaves nothing behind for good, and a process
that opens the wrong database cannot take another's models for rubbish.
"""

import contextlib
from collections.abc import Iterator

from sqlalchemy import Connection, Engine, delete, insert, select, update

from models.errors import Outage, Unavailable
from models.spec.card import new_id
from worker.files import Files
from worker.records.database import now
from worker.records.tables import loose

WRITTEN_WITHIN_S = 7 * 24 * 3600


def keep(connection: Connection, *keys: str) -> None:
    """In the transaction that records them."""
    waiting = loose.c.key.in_(keys) & (loose.c.due_at > now(connection.engine))
    if connection.execute(delete(loose).where(waiting)).rowcount < len(keys):
        raise Unavailable("The work took so long that its files were cleared away. Try again.")


def drop(connection: Connection, *keys: str) -> None:
    """In the transaction that forgets them. The next sweep deletes them."""
    for key in keys:
        connection.execute(insert(loose).values(key=key, due_at=0))


class Loose:
    def __init__(self, engine: Engine, files: Files) -> None:
        self._engine, self._files = engine, files

    @contextlib.contextmanager
    def unless_kept(self, *keys: str) -> Iterator[None]:
        """Around the writing of these files and the transaction that may `keep` them."""
        due_at = now(self._engine) + WRITTEN_WITHIN_S
        with self._engine.begin() as connection:
            for key in keys:
                connection.execute(insert(loose).values(key=key, due_at=due_at))
        try:
            yield
        finally:
            with contextlib.suppress(Outage, OSError):  # They fall due by themselves.
                with self._engine.begin() as connection:
                    connection.execute(update(loose).where(loose.c.key.in_(keys)).values(due_at=0))
                self.sweep()

    @contextlib.contextmanager
    def temporary_key(self) -> Iterator[str]:
        key = f"uploads/{new_id()}"
        with self.unless_kept(key):
            yield key

    def sweep(self) -> None:
        with contextlib.suppress(Outage):  # They stay listed for the next.
            with self._engine.connect() as connection:
                due = select(loose.c.key).where(loose.c.due_at < now(self._engine))
                keys = connection.scalars(due).all()
            for key in keys:
                self._files.delete(key)
                with self._engine.begin() as connection:
                    connection.execute(delete(loose).filter_by(key=key))
