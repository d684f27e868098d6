"""A Celery worker for one queue."""

import logging
import os
import threading
from collections.abc import Callable
from typing import cast

from celery import Celery, signals
from redis import Redis, RedisError

from worker.failures import as_error
from worker.jobs.gpus import slots
from worker.jobs.supervisor import run_next
from worker.logs import labelled
from worker.operations.line import batch_size
from worker.operations.messages import Caller, Message, Operation
from worker.operations.runner import CONVERSIONS, Runner
from worker.processes import repeat
from worker.queues import broker
from worker.records.types import Lane
from worker.settings import Settings
from worker.store import Store


def _take_calls(app: Celery, redis: Redis, settings: Settings, serves: bool) -> Callable[[], None]:
    """Returns what the heartbeat has to do for them."""
    runner, taken = Runner(settings), set[str]()

    def call(operation: Operation, call_id: str) -> None:
        key = broker.request_key(call_id)
        with redis.pipeline() as both:
            both.set(broker.taken_key(call_id), 1, nx=True, ex=broker.ALIVE_TTL_S)
            both.get(key)
            ours, packed = both.execute()
        if not (ours and packed):
            return  # Another worker has it, or the caller has gone.

        def gone() -> bool:
            try:
                return not redis.exists(key)
            except RedisError:
                return True

        request = Message.unpack(packed)
        taken.add(call_id)
        with labelled(**request.fields["labels"]):
            try:
                reply = runner.call(operation, request, Caller(gone))
            except Exception as error:
                reply = Message.of_error(as_error(error))
        taken.remove(call_id)
        with redis.pipeline() as both:
            both.delete(key)
            both.rpush(broker.reply_key(call_id), reply.pack())
            both.expire(broker.reply_key(call_id), broker.REQUEST_TTL_S)
            both.execute()

    def beat() -> None:
        for call_id in taken.copy():
            redis.expire(broker.taken_key(call_id), broker.ALIVE_TTL_S)
        if serves:
            runner.ready()  # Calls may wait for it to start, or to start again.

    app.task(call, name=broker.CALL_TASK)
    # While one batch is worked on, other threads fetch the next.
    app.conf.worker_concurrency = 2 * batch_size(settings) if serves else CONVERSIONS
    app.conf.worker_disable_prefetch = not serves
    return beat


def _take_jobs(app: Celery, settings: Settings, lane: Lane, shutdown: threading.Event) -> None:
    store = Store(settings)

    def wake(only: str | None) -> None:
        run_next(store, lane, shutdown, only)

    app.task(wake, name=broker.WAKE_TASK)
    # A busy worker must leave waiting jobs to the others.
    app.conf.update(worker_concurrency=slots(lane), worker_disable_prefetch=True)


def main(settings: Settings, name: str) -> None:
    assert settings.redis_url
    queue, shutdown = cast(broker.QueueName, name), threading.Event()
    app, redis = broker.celery_app(settings.redis_url), broker.connect(settings.redis_url, 32)
    if queue == "long" or queue == "short":
        _take_jobs(app, settings, queue, shutdown)
        renew_calls = None
    else:
        renew_calls = _take_calls(app, redis, settings, queue == "translate")
    presence = redis.pubsub()

    def heartbeat() -> None:
        if renew_calls:
            renew_calls()
        presence.subscribe(broker.alive_key(queue))  # Again, in case Redis has restarted.
        while presence.get_message():
            pass
        for here in (False, True):
            redis.set(broker.alive_key(queue, here), 1, ex=broker.ALIVE_TTL_S)

    # Until the process ends, since calls in hand are finished on the way out.
    repeat("The heartbeat", heartbeat, 1, until=threading.Event())
    signals.worker_shutting_down.connect(lambda **_: shutdown.set(), weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Ours stays.
    logging.getLogger(__name__).info("Taking work", extra={"queue": queue})
    # Threads, because the work itself runs in child processes, which prefork workers cannot manage.
    app.worker_main(
        ["--quiet", "worker", "--pool=threads", f"--queues={broker.queue_key(queue)}",
         f"--hostname={queue}-{os.getpid()}@%h", "--without-mingle", "--without-gossip",
         "--without-heartbeat"]
    )  # fmt: skip
