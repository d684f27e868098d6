"""Claim a job, run its process, and keep its lease alive."""

import contextlib
import shutil
import threading

from worker.failures import describe_exit
from worker.processes import Child
from worker.records.attempts import Attempt
from worker.store import Store

RENEW_EVERY_S = 0.5
# Time to finish a step and save a checkpoint. After it, the previous checkpoint stands.
GRACE_S = 20


def run_job(store: Store, job_id: str, shutdown: threading.Event) -> None:
    """Does nothing unless the job is queued, so a duplicate message is harmless."""
    settings = store.settings
    if shutdown.is_set():
        return
    attempt = Attempt.claim(store.engine, store.files, job_id, settings.lease_s)
    if attempt is None:
        return
    scratch = settings.data_dir / "scratch" / job_id
    shutil.rmtree(scratch, ignore_errors=True)  # A killed worker leaves its own behind.
    arguments = [job_id, str(attempt.number), str(scratch / str(attempt.number))]
    child = Child(f"worker.jobs.{store.jobs.get(job_id).kind}", arguments, settings)
    try:
        while not child.wait(RENEW_EVERY_S):
            if shutdown.is_set():
                attempt.renew(GRACE_S + settings.lease_s)
                break
            if not attempt.renew(settings.lease_s):
                break
        code = child.process.returncode
    finally:
        child.stop(GRACE_S)
        shutil.rmtree(arguments[-1], ignore_errors=True)
        with contextlib.suppress(OSError):
            scratch.rmdir()
    attempt.requeue(describe_exit(code) if code else None)


def requeue_abandoned(store: Store) -> None:
    for attempt in Attempt.abandoned(store.engine, store.files):
        attempt.requeue("The worker running this job stopped answering.")
