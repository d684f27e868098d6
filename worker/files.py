"""Stored files. Each is written once under a new key, and counts only once a record names it."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO

from models import pretrained
from models.errors import NotFound
from models.spec.card import new_id
from worker.settings import Settings

SHIPPED = "pretrained/"  # Keys that start so name the models inside the package.


def missing(key: str) -> NotFound:
    kind = key.partition("/")[0].removesuffix("s")
    return NotFound(
        f"The {kind} file is missing. It was deleted, or this process does not share "
        "ZORSE_DATA_DIR or ZORSE_STORAGE_URL with the one that wrote it."
    )


@contextlib.contextmanager
def partial_file(path: Path) -> Iterator[Path]:
    """A name beside `path` to write under, so that nobody finds half a file there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{new_id()}.part")
    try:
        yield partial
    finally:
        partial.unlink(missing_ok=True)


class Files:
    """In a folder."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @contextlib.contextmanager
    def create(self, key: str) -> Iterator[BinaryIO]:
        """The file can seek, and has a `name` on this machine."""
        with partial_file(self._root / key) as partial:
            with partial.open("wb") as file:
                yield file
            self._publish(partial, key)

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
        if not self._fetch(key):
            raise missing(key)
        return self._root / key

    def open(self, key: str) -> Path | IO[bytes]:
        """To pass the file on, without waiting for all of it."""
        return self.local_path(key)

    def delete(self, key: str) -> None:
        """Remove a file, or a whole folder. A missing one is fine."""
        path = self._root / key
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for partial in path.parent.glob(f"{path.name}.*.part"):
            partial.unlink(missing_ok=True)

    def trim(self) -> None:
        """Remove the copies that this machine no longer needs."""

    def _publish(self, partial: Path, key: str) -> None:
        # The record must never reach the disk before its file, or the file's name.
        _sync(partial)
        path = partial.replace(self._root / key)
        for folder in path.parents[: key.count("/") + 1]:
            _sync(folder)

    def _fetch(self, key: str) -> bool:
        return (self._root / key).exists()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def open_files(settings: Settings, patience_s: float = 0) -> Files:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    url = settings.storage_url or ""
    if url.startswith("s3://"):
        from worker.bucket import Bucket

        return Bucket(url, settings.data_dir / "cache", settings.cache_bytes, patience_s)
    return Files(Path(url.removeprefix("file://")) if url else settings.data_dir / "files")
