"""The embedded queue: this machine's own child processes, with no broker."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from models.errors import Unavailable
from worker.jobs.gpus import slots
from worker.jobs.supervisor import run_next
from worker.operations.messages import Caller, Message, Operation
from worker.operations.runner import Runner
from worker.records.types import LANES, Lane
from worker.store import Store


class LocalQueue:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._runner = Runner(store.settings)
        self._pools = {lane: ThreadPoolExecutor(slots(lane)) for lane in LANES.values()}
        self._woken = {lane: set[Future[None]]() for lane in LANES.values()}
        self._shutdown = threading.Event()

    def call(self, operation: Operation, request: Message, caller: Caller) -> Message:
        return self._runner.call(operation, request, caller)

    def wake(self, lane: Lane, only: str | None = None) -> None:
        self._woken[lane].add(future := self._pools[lane].submit(self._run, lane, only))
        future.add_done_callback(self._woken[lane].discard)

    def has_backlog(self, lane: Lane) -> bool:
        return len(self._woken[lane]) >= slots(lane)

    def check_ready(self) -> None:
        if not self._runner.ready():
            raise Unavailable("The translation worker is starting. Try again in a moment.")

    def close(self) -> None:
        """A running job saves a checkpoint and goes back to the queue."""
        self._shutdown.set()
        self._runner.close()
        for pool in self._pools.values():
            pool.shutdown()

    def _run(self, lane: Lane, only: str | None) -> None:
        try:
            run_next(self._store, lane, self._shutdown, only)
        except Exception:  # Its lease runs out, and the job is tried again.
            logging.getLogger(__name__).exception("Lost track of a job")
