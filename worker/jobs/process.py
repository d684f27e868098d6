"""What the process of any job does: `python -m worker.jobs.KIND JOB ATTEMPT SCRATCH`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from worker.failures import as_error
from worker.processes import watch_parent
from worker.records.attempts import Attempt
from worker.settings import Settings
from worker.store import Store


def run_attempt(work: Callable[[Store, Attempt, Path], None]) -> None:
    job_id, number, scratch = sys.argv[1:]
    watch_parent()
    os.nice(10)  # Translations have someone waiting.
    store = Store(Settings())
    attempt = Attempt(store.engine, store.files, job_id, int(number))
    try:
        work(store, attempt, Path(scratch))
    except Exception as error:
        attempt.fail(str(as_error(error)))
