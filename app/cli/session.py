"""Commands work on the data folder directly, through the embedded queue."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from worker.service import Service


@contextlib.contextmanager
def open_service() -> Iterator[Service]:
    from worker.logs import start_logging
    from worker.queues.local import LocalQueue
    from worker.service import Service
    from worker.settings import Settings
    from worker.store import Store

    start_logging(settings := Settings())
    store = Store(settings)
    with contextlib.closing(LocalQueue(store)) as queue:
        yield Service(store, queue, own_jobs_only=True)
