"""Stored files. Each is written once under a new key, and counts only once a record names it."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO

from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem

from models import pretrained
from models.errors import NotFound
from models.spec.card import new_id
from worker.settings import Settings

SHIPPED = "pretrained/"  # Keys that start so name the models inside the package.


class Files:
    def __init__(self, settings: Settings) -> None:
        self._root = settings.data_dir / "files"
        self._system = DirFileSystem(str(self._root), LocalFileSystem(auto_mkdir=True))

    @contextlib.contextmanager
    def undone_on_error(self, key: str) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.delete(key)
            raise

    @contextlib.contextmanager
    def temporary_key(self) -> Iterator[str]:
        key = f"uploads/{new_id()}"
        try:
            yield key
        finally:
            self.delete(key)

    @contextlib.contextmanager
    def create(self, key: str) -> Iterator[BinaryIO]:
        with self.undone_on_error(key), self._system.open(key, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # The record must never reach the disk before its file.

    def write(self, key: str, content: bytes) -> None:
        with self.create(key) as file:
            file.write(content)

    def copy(self, key: str, source: IO[bytes]) -> None:
        with self.create(key) as file:
            shutil.copyfileobj(source, file)

    def local_path(self, key: str) -> Path:
        """A path at which this machine can read the file."""
        if key.startswith(SHIPPED):
            return pretrained.FOLDER / key.removeprefix(SHIPPED)
        if not self._system.exists(key):
            kind = key.partition("/")[0].removesuffix("s")
            raise NotFound(
                f"The {kind} file is missing. It was deleted, or this process does not share "
                "ZORSE_DATA_DIR with the one that wrote it."
            )
        return self._root / key

    def delete(self, *keys: str) -> None:
        """Remove files, or whole folders. Missing ones are fine."""
        for key in keys:
            with contextlib.suppress(FileNotFoundError):
                self._system.rm(key, recursive=True)
