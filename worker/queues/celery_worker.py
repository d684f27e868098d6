"""A Celery worker for one queue: `python -m worker.queues.celery_worker translate|long|short`."""

import os
import sys
import threading
from typing import cast

from celery import Celery, signals

from worker.failures import as_error
from worker.jobs.supervisor import run_job
from worker.operations.messages import Message, Operation
from worker.operations.runner import Runner
from worker.processes import repeat, watch_parent
from worker.queues import broker
from worker.settings import Settings
from worker.store import Store

# More than one, so that checking a data set never holds up a translation.
CALL_THREADS = 4


def _serve_calls(app: Celery, settings: Settings, shutdown: threading.Event) -> None:
    redis, runner = broker.connect(app.conf.broker_url, 2 * CALL_THREADS), Runner(settings)

    taken: set[str] = set()

    def call(operation: Operation, call_id: str) -> None:
        # From here the request's key lives only while we renew it, so its caller soon notices if
        # this worker dies.
        request = redis.getex(broker.request_key(call_id), ex=broker.READY_TTL_S)
        if not isinstance(request, bytes):
            return  # The caller has given up.
        taken.add(call_id)
        try:
            reply = runner.call(operation, Message.unpack(request))
        except Exception as error:
            reply = Message.of_error(as_error(error))
        taken.remove(call_id)
        key = broker.reply_key(call_id)
        with redis.pipeline() as pipeline:
            pipeline.rpush(key, reply.pack())
            pipeline.expire(key, broker.REPLY_TTL_S)
            pipeline.execute()

    def heartbeat() -> None:
        runner.ready()
        redis.set(broker.READY_KEY, 1, ex=broker.READY_TTL_S)
        for call_id in taken.copy():
            redis.expire(broker.request_key(call_id), broker.READY_TTL_S)

    app.task(call, name=broker.CALL_TASK)
    app.conf.worker_concurrency = CALL_THREADS
    repeat(heartbeat, 1, until=shutdown)


def _serve_jobs(app: Celery, settings: Settings, shutdown: threading.Event) -> None:
    store = Store(settings)

    def wake(job_id: str) -> None:
        run_job(store, job_id, shutdown)

    app.task(wake, name=broker.WAKE_TASK)
    # A busy worker must leave waiting jobs to the others.
    app.conf.update(worker_concurrency=1, worker_disable_prefetch=True)


def main(queue: str) -> None:
    watch_parent()
    settings, shutdown = Settings(), threading.Event()
    assert settings.redis_url
    app = broker.celery_app(settings.redis_url)
    signals.worker_shutting_down.connect(lambda **_: shutdown.set(), weak=False)
    name = cast(broker.QueueName, queue)
    (_serve_calls if name == "translate" else _serve_jobs)(app, settings, shutdown)
    # Threads, because the work itself runs in child processes, which prefork workers cannot manage.
    app.worker_main(
        ["--quiet", "worker", "--pool=threads", f"--queues={broker.queue_key(name)}",
         f"--hostname={name}-{os.getpid()}@%h", "--without-mingle", "--without-gossip",
         "--without-heartbeat"]
    )  # fmt: skip


if __name__ == "__main__":
    main(sys.argv[1])
