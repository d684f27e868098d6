"""What the process of any job does."""

import os
import traceback
from collections.abc import Callable
from pathlib import Path

from models.errors import DiskFull, Outage
from worker.failures import as_error
from worker.logs import labelled
from worker.processes import pulse
from worker.records.attempts import Attempt
from worker.settings import Settings
from worker.store import Store

PATIENCE_S = 600  # with a database or storage that is down


def job_main(work: Callable[[Store, Attempt, Path], None]) -> Callable[..., None]:
    """The `main` of a module that does one kind of job."""

    def main(settings: Settings, job_id: str, number: str, scratch: str) -> None:
        pulse()
        os.nice(10)  # Translations have someone waiting.
        store = Store(settings, PATIENCE_S)
        attempt = Attempt(store.engine, store.files, job_id, int(number))
        with labelled(job_id=job_id, attempt=attempt.number):
            try:
                Path(scratch).mkdir(parents=True)
                work(store, attempt, Path(scratch))
            except Outage as error:
                attempt.requeue(str(error))
            except Exception as raised:
                traceback.clear_frames(raised.__traceback__)  # They may hold all the memory.
                if isinstance(cause := as_error(raised), DiskFull):
                    store.free_reserve()
                attempt.fail(str(cause))

    return main
