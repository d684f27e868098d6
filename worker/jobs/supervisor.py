"""Claim a job, run its process, and keep its lease alive."""

import contextlib
import logging
import signal
import threading

from models.errors import Outage
from worker.failures import as_error, describe_exit
from worker.jobs.gpus import free_gpu
from worker.jobs.scratch import clear_abandoned, scratch_folder
from worker.logs import labelled
from worker.processes import Child
from worker.records.attempts import Attempt
from worker.records.types import Lane
from worker.store import Store

RENEW_EVERY_S = 0.5
# Time to finish a step and save a checkpoint. After it, the previous checkpoint stands.
GRACE_S = 20

log = logging.getLogger(__name__)


def run_next(store: Store, lane: Lane, shutdown: threading.Event, only: str | None = None) -> None:
    """The oldest queued job, if there is one. So a duplicate message is harmless."""
    # A job whose worker has just died comes back soon, and must not find its place taken.
    if shutdown.is_set() or (not only and store.jobs.any_silent(lane, 2 * RENEW_EVERY_S)):
        return
    with free_gpu(lane) as environment:
        if environment is None:
            return
        for job_id in [only] if only else store.jobs.queued_ids(lane):
            if attempt := Attempt.claim(store.engine, store.files, job_id, store.settings.lease_s):
                with labelled(job_id=job_id, attempt=attempt.number):
                    _run(store, attempt, shutdown, environment)
                return


def _run(
    store: Store, attempt: Attempt, shutdown: threading.Event, environment: dict[str, str]
) -> None:
    settings, kind = store.settings, store.jobs.get(attempt.job_id).kind
    log.info("Job started", extra={"kind": kind})
    clear_abandoned(settings.data_dir)
    store.hold_reserve()
    with scratch_folder(settings.data_dir, f"{attempt.job_id}-{attempt.number}") as scratch:
        arguments = [attempt.job_id, str(attempt.number), str(scratch)]
        child = Child(f"worker.jobs.{kind}", arguments, settings, environment=environment)
        try:
            crash = _watch(store, attempt, child, shutdown)
        finally:
            child.stop(GRACE_S)
    _hand_on(store, attempt, crash)
    job = store.jobs.find(attempt.job_id)
    fields = {"status": job.status if job else "deleted", "cause": crash or (job and job.error)}
    log.log(logging.WARNING if crash else logging.INFO, "Job stopped", extra=fields)


def _watch(store: Store, attempt: Attempt, child: Child, shutdown: threading.Event) -> str | None:
    """Until the process ends or has to. Returns what went wrong, if anything did."""
    settings = store.settings
    while not child.wait(RENEW_EVERY_S):
        if child.silent_s() > settings.stall_s:
            child.process.send_signal(signal.SIGUSR1)  # It logs where it is stuck.
            child.wait(RENEW_EVERY_S)
            child.stop()
            return (
                f"The job hung: it showed no sign of life for {settings.stall_s:g} s. "
                "If its steps are that slow, raise ZORSE_STALL_S."
            )
        stopping = shutdown.is_set()
        # Should the job move on meanwhile, this attempt can publish nothing.
        with contextlib.suppress(Outage, OSError):
            stopping |= not attempt.renew(settings.lease_s + GRACE_S * stopping)
        if stopping:
            return None
    return describe_exit(code) if (code := child.process.returncode) else None


def requeue_abandoned(store: Store) -> None:
    for attempt in Attempt.abandoned(store.engine, store.files):
        log.warning("Job abandoned", extra={"job_id": attempt.job_id, "attempt": attempt.number})
        _hand_on(store, attempt, "The worker running this job stopped answering.")


def _hand_on(store: Store, attempt: Attempt, crash: str | None) -> None:
    try:
        attempt.requeue(crash)
    except OSError as error:  # The database's disk is full.
        store.free_reserve()
        attempt.fail(str(as_error(error)))
