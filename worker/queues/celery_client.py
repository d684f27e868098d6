"""The Celery queue, from the caller's side.

Bytes travel by an expiring Redis key and replies by an expiring list: for a large picture that
is ten times as fast as Celery's messages and result backend.
"""

import contextlib
import time
from collections.abc import Iterator

from kombu.exceptions import OperationalError
from redis import RedisError
from redis.client import Pipeline

from models.errors import Unavailable
from models.spec.card import new_id
from worker.operations.messages import LOOK_EVERY_S, TIMEOUTS_S, Caller, Message, Operation
from worker.queues import broker
from worker.records.types import Lane


@contextlib.contextmanager
def _reaching_redis() -> Iterator[None]:
    try:
        yield
    except (RedisError, OperationalError) as error:
        raise Unavailable("Redis cannot be reached. Check it and ZORSE_REDIS_URL.") from error


class CeleryQueue:
    def __init__(self, url: str, max_waiting: int) -> None:
        self._redis = broker.connect(url, connections=2 * max_waiting + 100)
        self._celery = broker.celery_app(url)

    @_reaching_redis()
    def call(self, operation: Operation, request: Message, caller: Caller) -> Message:
        queue, call_id = broker.queue_of(operation), new_id()
        storing = self._redis.pipeline(transaction=False)
        storing.set(broker.request_key(call_id), request.pack(), ex=broker.REQUEST_TTL_S)
        try:
            self._check_alive(queue, storing)
            self._send(broker.CALL_TASK, queue, operation, call_id)
            reply = self._reply(operation, call_id, caller)
        except BaseException:
            self._redis.delete(broker.request_key(call_id))  # which tells its worker to stop
            raise
        return reply.checked()

    def _reply(self, operation: Operation, call_id: str, caller: Caller) -> Message:
        queue, timeout_s = broker.queue_of(operation), TIMEOUTS_S[operation]
        started = sent = time.monotonic()
        while time.monotonic() < started + timeout_s:
            if reply := self._redis.blpop([broker.reply_key(call_id)], timeout=LOOK_EVERY_S):
                assert isinstance(reply[1], bytes)
                return Message.unpack(reply[1])
            caller.check_waiting()
            self._check_alive(queue)
            # The request lives only while we renew it, so it goes with this process too.
            renewed = self._redis.expire(broker.request_key(call_id), broker.REQUEST_TTL_S)
            if not (renewed or self._redis.exists(broker.reply_key(call_id))):
                raise Unavailable("The request was lost when Redis restarted. Try again.")
            if time.monotonic() > sent + broker.ALIVE_TTL_S:
                sent = time.monotonic()
                if not self._redis.exists(broker.taken_key(call_id), broker.queue_key(queue)):
                    self._send(broker.CALL_TASK, queue, operation, call_id)  # Its worker died.
        raise Unavailable(f"No worker answered within {timeout_s} s. Try again.")

    @_reaching_redis()
    def wake(self, lane: Lane, only: str | None = None) -> None:
        self._redis.ping()  # Celery's own connection would keep retrying a Redis that is down.
        self._send(broker.WAKE_TASK, lane, only)

    @_reaching_redis()
    def has_backlog(self, lane: Lane) -> bool:
        return bool(self._redis.llen(broker.queue_key(lane)))

    @_reaching_redis()
    def check_ready(self) -> None:
        self._check_alive("translate")
        self._check_alive("convert")

    @_reaching_redis()
    def runs_here(self, queue: broker.QueueName) -> bool:
        """Whether this machine has a live worker for that queue."""
        return bool(self._redis.exists(broker.alive_key(queue, here=True)))

    def close(self) -> None:
        self._celery.close()
        self._redis.close()

    def _check_alive(self, queue: broker.QueueName, along: Pipeline | None = None) -> None:
        """In one round trip with the commands that go `along`."""
        key = broker.alive_key(queue)
        with along or self._redis.pipeline(transaction=False) as commands:
            commands.exists(key)
            commands.pubsub_numsub(key)
            *_, renewed, ((_, listening),) = commands.execute()
        if not (renewed and listening):
            raise Unavailable("No translate worker is running. Start one with `zorse worker`.")

    def _send(self, task: str, queue: broker.QueueName, *arguments: str | None) -> None:
        self._celery.send_task(task, arguments, queue=broker.queue_key(queue), ignore_result=True)
