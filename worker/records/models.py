"""Models by name: those that ship, those trained or imported, and checkpoints as NAME@STEP."""

import re
from functools import cache
from typing import Any

from sqlalchemy import (
    Connection,
    Engine,
    RowMapping,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from models import pretrained
from models.errors import Conflict, NotFound
from models.spec.card import Card
from worker.files import SHIPPED
from worker.records.database import exclusively
from worker.records.loose import Loose, drop, keep
from worker.records.tables import checkpoints, models
from worker.records.types import Model, Page
from worker.records.usage import check_unused

_BY_NAME = select(models).filter_by(name=bindparam("name"))  # Built once, since every request asks.


def model_key(model_id: str) -> str:
    return f"models/{model_id}.safetensors"


@cache
def _shipped() -> dict[str, Model]:
    return {
        name: Model(name=name, shipped=True, key=f"{SHIPPED}{name}.safetensors", **dict(card))
        for name, card in pretrained.shipped_cards().items()
    }


def _from_row(row: RowMapping, name: str) -> Model:
    return Model(name=name, key=row["key"], **row["card"])


def _check_free(connection: Connection, name: str) -> None:
    row = connection.execute(select(models).filter_by(name=name)).first()
    if row and not row.key:
        raise Conflict(
            f"The name '{name}' is reserved by job {row.job_id}. "
            "Choose another name, or resume or delete that job."
        )
    if row or name in _shipped():
        raise Conflict(f"A model named '{name}' exists. Choose another name.")


def take_name(connection: Connection, name: str, **values: Any) -> None:
    _check_free(connection, name)
    connection.execute(insert(models).values(name=name, **values))


def point_name(connection: Connection, name: str, card: Card) -> None:
    """Give a job's name to its new model. The one that had it stays, as NAME@STEP."""
    old = connection.execute(select(models).filter_by(name=name)).mappings().one()
    if old["key"]:
        kept = f"{name}@{old['card']['training']['steps']}"
        connection.execute(insert(models).values({**old, "name": kept}))
    values = {"key": model_key(card.id), "card": card.model_dump(mode="json")}
    connection.execute(update(models).filter_by(name=name).values(values))


class Models:
    def __init__(self, engine: Engine, loose: Loose) -> None:
        self._engine, self._loose = engine, loose

    def get(self, name: str) -> Model:
        with self._engine.connect() as connection:
            row = connection.execute(_BY_NAME, {"name": name}).mappings().first()
            if not row and (at_step := re.fullmatch(r"(.+)@([0-9]{1,10})", name)):
                query = select(checkpoints).filter_by(name=at_step[1], step=int(at_step[2]))
                row = connection.execute(query).mappings().first()
        # A user's model keeps its name even if a later release ships one called the same.
        if row and row["key"]:
            return _from_row(row, name)
        if row:
            raise NotFound(f"Model '{name}' is not ready: job {row['job_id']} has not finished.")
        if name in _shipped():
            return _shipped()[name]
        known = ", ".join(model.name for model in self.page("", 20).data)
        raise NotFound(f"Unknown model '{name}'. The models are: {known}.")

    def page(self, after: str, limit: int) -> Page[Model]:
        query = select(models).where(models.c.name > after, models.c.key.is_not(None))
        with self._engine.connect() as connection:
            rows = connection.execute(query.order_by("name").limit(limit + 1)).mappings()
            found = _shipped() | {row["name"]: _from_row(row, row["name"]) for row in rows}
        return Page[Model].of([found[name] for name in sorted(found) if name > after], limit)

    def check_free(self, name: str) -> None:
        with self._engine.connect() as connection:
            _check_free(connection, name)

    def add(self, name: str, key: str, card: Card) -> Model:
        with exclusively(self._engine) as connection:
            take_name(connection, name, key=key, card=card.model_dump(mode="json"))
            keep(connection, key)
        return Model(name=name, key=key, **dict(card))

    def delete(self, name: str) -> None:
        """Every NAME@STEP goes too, since they are known by its name."""
        if self.get(name).shipped:
            raise Conflict(f"Model '{name}' ships with Zorse and cannot be deleted.")
        # Not LIKE, which ignores case in SQLite.
        earlier = func.substr(models.c.name, 1, len(name) + 1) == f"{name}@"
        with exclusively(self._engine) as connection:
            removed = delete(models).where((models.c.name == name) | earlier)
            rows = connection.execute(removed.returning(models.c.key, models.c.job_id)).all()
            if not rows:
                raise Conflict("A checkpoint cannot be deleted alone. Delete its job or its model.")
            removed = delete(checkpoints).filter_by(name=name)
            keys = [row.key for row in rows]
            keys += connection.scalars(removed.returning(checkpoints.c.key))
            check_unused(connection, keys, name, made_by=rows[0].job_id)
            drop(connection, *keys)
        self._loose.sweep()
