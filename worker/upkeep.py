"""What every server and job worker does in the background. Any number may do it at once."""

import threading
from functools import partial

from worker.jobs.scratch import clear_abandoned
from worker.jobs.supervisor import requeue_abandoned
from worker.processes import repeat
from worker.queues import Queue
from worker.records.expiry import expire
from worker.records.types import LANES
from worker.store import Store

RECONCILE_EVERY_S, TIDY_EVERY_S = 2, 60
WAKES_AT_ONCE = 32


def reconcile(store: Store, queue: Queue, only: str | None = None) -> None:
    """Give another go to jobs whose worker died or whose message was lost."""
    requeue_abandoned(store)
    for lane in set(LANES.values()):
        waiting = [job for job in store.jobs.queued_ids(lane) if only in (None, job)]
        if waiting and not queue.has_backlog(lane):
            for _ in waiting[:WAKES_AT_ONCE]:
                queue.wake(lane, only)


def tidy(store: Store) -> None:
    clear_abandoned(store.settings.data_dir)
    store.files.trim()
    store.hold_reserve()
    expire(store.engine, store.settings.keep_days)
    store.loose.sweep()


def keep_up(store: Store, queue: Queue, until: threading.Event) -> None:
    repeat("Reconciling", partial(reconcile, store, queue), RECONCILE_EVERY_S, until)
    repeat("Tidying", partial(tidy, store), TIDY_EVERY_S, until)
