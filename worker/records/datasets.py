"""Data sets by name."""

import time

from sqlalchemy import Engine, delete, insert, select
from sqlalchemy.exc import IntegrityError

from models.errors import Conflict, NotFound
from worker.records.database import exclusively
from worker.records.loose import Loose, drop, keep
from worker.records.tables import datasets
from worker.records.types import Dataset, Page, Report
from worker.records.usage import check_unused


def dataset_key(dataset_id: str) -> str:
    return f"datasets/{dataset_id}.zip"


def samples_key(dataset_key: str) -> str:
    return f"{dataset_key.removesuffix('.zip')}-samples.zip"


def _taken(name: str) -> Conflict:
    return Conflict(f"A data set named '{name}' exists. Choose another name, or delete it.")


class Datasets:
    def __init__(self, engine: Engine, loose: Loose) -> None:
        self._engine, self._loose = engine, loose

    def find(self, name: str) -> Dataset | None:
        with self._engine.connect() as connection:
            row = connection.execute(select(datasets).filter_by(name=name)).mappings().first()
        return Dataset.model_validate(row) if row else None

    def get(self, name: str) -> Dataset:
        if dataset := self.find(name):
            return dataset
        raise NotFound(
            f"Unknown data set '{name}'. Add it with POST /datasets or `zorse dataset add`."
        )

    def page(self, after: str, limit: int) -> Page[Dataset]:
        query = select(datasets).where(datasets.c.name > after).order_by("name").limit(limit + 1)
        with self._engine.connect() as connection:
            rows = connection.execute(query).mappings()
            return Page[Dataset].of([Dataset.model_validate(row) for row in rows], limit)

    def check_free(self, name: str) -> None:
        if self.find(name):
            raise _taken(name)

    def add(self, name: str, key: str, report: Report) -> Dataset:
        row = {"name": name, "key": key, "report": report.model_dump(), "created_at": time.time()}
        try:
            with self._engine.begin() as connection:
                connection.execute(insert(datasets).values(row))
                keep(connection, key, samples_key(key))
        except IntegrityError:
            raise _taken(name) from None
        return Dataset.model_validate(row)

    def delete(self, name: str) -> None:
        key = self.get(name).key
        with exclusively(self._engine) as connection:
            check_unused(connection, [key], name)
            if connection.execute(delete(datasets).filter_by(key=key)).rowcount:
                drop(connection, key, samples_key(key))
        self._loose.sweep()
