"""The embedded queue: this machine's own child processes, with no broker."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from models.errors import Unavailable
from worker.jobs.supervisor import run_job
from worker.operations.messages import Message, Operation, Progress
from worker.operations.runner import Runner
from worker.records.types import LANES, Lane
from worker.store import Store


class LocalQueue:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._runner = Runner(store.settings)
        self._slots = {lane: ThreadPoolExecutor(max_workers=1) for lane in LANES.values()}
        self._latest: dict[Lane, Future[None]] = {}
        self._shutdown = threading.Event()

    def call(
        self, operation: Operation, request: Message, progress: Progress | None = None
    ) -> Message:
        return self._runner.call(operation, request, progress)

    def wake(self, job_id: str, lane: Lane) -> None:
        self._latest[lane] = self._slots[lane].submit(self._run, job_id)

    def has_backlog(self, lane: Lane) -> bool:
        return lane in self._latest and not self._latest[lane].done()

    def check_ready(self) -> None:
        if not self._runner.ready():
            raise Unavailable("The translation worker is starting. Try again in a moment.")

    def close(self) -> None:
        """A running job saves a checkpoint and goes back to the queue."""
        self._shutdown.set()
        self._runner.close()
        for slot in self._slots.values():
            slot.shutdown()

    def _run(self, job_id: str) -> None:
        try:
            run_job(self._store, job_id, self._shutdown)
        except Exception:  # Its lease runs out, and the job is tried again.
            logging.getLogger(__name__).exception("Lost track of job %s", job_id)
