"""Bound how many calls wait for a worker, how much they hold and how long they would wait."""

import contextlib
import threading
import time
from collections.abc import Iterator
from statistics import median_low

from models.errors import Unavailable
from worker.settings import Settings

LARGEST_PICTURES = 8  # The room holds as many bytes as this many would.


class WaitingRoom:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._waiting: dict[object, tuple[float | None, int]] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def check_space(self, size: int = 0) -> None:
        settings, waiting = self._settings, list(self._waiting.values())
        held = size + sum(size for _, size in waiting)
        waits = [time.monotonic() - since for since, _ in waiting if since]
        # Not the longest, so that one stuck worker among many shuts nobody out.
        slow = len(waits) > 2 and median_low(waits) > settings.max_wait_s
        full = held > LARGEST_PICTURES * settings.max_image_bytes
        if slow or full or len(waiting) >= settings.max_waiting:
            raise Unavailable("Too many requests are waiting. Try again shortly.")

    @contextlib.contextmanager
    def seat(self, size: int = 0, quick: bool = True) -> Iterator[None]:
        """Only `quick` work says how long the queue has become."""
        token = object()
        with self._lock:
            self.check_space(size)
            self._waiting[token] = time.monotonic() if quick else None, size
        try:
            yield
        finally:
            del self._waiting[token]
