"""Stored files in S3, with copies on this machine of those that it reads."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

from fsspec.callbacks import Callback
from s3fs import S3FileSystem

from worker.failures import is_disk_full
from worker.files import SHIPPED, Files, missing, partial_file
from worker.outages import outage, patiently
from worker.processes import pulse

IN_USE_S = 60  # A copy is opened within this time of being asked for, and is then safe to unlink.
UNUSED_S = 24 * 3600  # So that copies of deleted files go too.
_CLIENT = {"connect_timeout": 5, "read_timeout": 30, "retries": {"total_max_attempts": 1}}


class Bucket(Files):
    def __init__(self, url: str, cache: Path, cache_bytes: int, patience_s: float) -> None:
        super().__init__(cache)
        self._url, self._cache_bytes, self._patience_s = url.rstrip("/"), cache_bytes, patience_s
        # No listings are cached, since other machines write too.
        self._s3 = S3FileSystem(use_listings_cache=False, config_kwargs=_CLIENT)
        self._s3.retries = 3

    def open(self, key: str) -> Path | IO[bytes]:
        if key.startswith(SHIPPED):
            return super().open(key)
        try:
            file: IO[bytes] = self._reach(lambda: self._s3.open(self._at(key), block_size=2**23))
        except FileNotFoundError:
            raise missing(key) from None
        return file

    def delete(self, key: str) -> None:
        super().delete(key)
        with contextlib.suppress(FileNotFoundError):
            self._reach(lambda: self._s3.rm(self._at(key), recursive=True))

    def trim(self, room: int = 0) -> None:
        """The least recently used go first."""
        copies = []
        for path in self._root.rglob("*"):
            with contextlib.suppress(FileNotFoundError):
                if path.is_file():
                    status = path.stat()
                    copies.append((time.time() - status.st_mtime, status.st_size, path))
        total = room + sum(size for _, size, _ in copies)
        for idle_s, size, path in sorted(copies, reverse=True):
            crowded = total > self._cache_bytes and path.suffix != ".part"
            if idle_s > (IN_USE_S if crowded else UNUSED_S):
                path.unlink(missing_ok=True)
                total -= size

    def _publish(self, partial: Path, key: str) -> None:
        try:
            self._reach(lambda: self._s3.put_file(str(partial), self._at(key), callback=_moving()))
        except FileNotFoundError as error:  # There is no such bucket.
            raise outage("storage", "ZORSE_STORAGE_URL", error) from error

    def _fetch(self, key: str) -> bool:
        path = self._root / key
        with contextlib.suppress(FileNotFoundError):
            os.utime(path)
            return True
        try:
            self.trim(room=self._reach(lambda: self._s3.size(self._at(key))))
            with partial_file(path) as partial:
                self._reach(lambda: self._s3.get_file(self._at(key), partial, callback=_moving()))
                super()._publish(partial, key)
        except FileNotFoundError:
            return False
        return True

    def _at(self, key: str) -> str:
        return f"{self._url}/{key}"

    def _reach[Result](self, action: Callable[[], Result]) -> Result:
        def once() -> Result:
            try:
                return action()
            except Exception as error:  # from s3fs, botocore or aiohttp
                if isinstance(error, FileNotFoundError) or is_disk_full(error):
                    raise
                raise outage("storage", "ZORSE_STORAGE_URL", error) from error

        return patiently(once, self._patience_s)


def _moving() -> Callback:
    return Callback(hooks={"pulse": lambda *_, **__: pulse()})
