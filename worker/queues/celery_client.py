"""The Celery queue, from the caller's side.

Bytes travel by an expiring Redis key and replies by an expiring list: for a large picture that
is ten times as fast as Celery's messages and result backend.
"""

import contextlib
import time
from collections.abc import Iterator

from kombu.exceptions import OperationalError
from redis import RedisError

from models.errors import Unavailable
from models.spec.card import new_id
from worker.operations.messages import TIMEOUTS_S, Message, Operation, Progress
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
    def call(
        self, operation: Operation, request: Message, progress: Progress | None = None
    ) -> Message:
        self.check_ready()
        call_id, timeout_s = new_id(), TIMEOUTS_S[operation]
        key = broker.request_key(call_id)
        self._redis.set(key, request.pack(), ex=timeout_s)
        try:
            self._send(broker.CALL_TASK, "translate", operation, call_id)
            deadline = time.monotonic() + timeout_s
            while time.monotonic() < deadline:
                # In short slices, to notice when the workers or the request are gone.
                if reply := self._redis.blpop([broker.reply_key(call_id)], timeout=1):
                    assert isinstance(reply[1], bytes)
                    return Message.unpack(reply[1]).checked()
                self.check_ready()
                if not self._redis.exists(key):
                    raise Unavailable("The request was lost with its worker or Redis. Try again.")
            raise Unavailable(f"No worker answered within {timeout_s} s. Try again.")
        finally:
            self._redis.delete(key)

    @_reaching_redis()
    def wake(self, job_id: str, lane: Lane) -> None:
        self._send(broker.WAKE_TASK, lane, job_id)

    @_reaching_redis()
    def has_backlog(self, lane: Lane) -> bool:
        return bool(self._redis.llen(broker.queue_key(lane)))

    @_reaching_redis()
    def check_ready(self) -> None:
        if not self._redis.exists(broker.READY_KEY):
            raise Unavailable("No translate worker is running. Start one with `zorse worker`.")

    def close(self) -> None:
        self._celery.close()
        self._redis.close()

    def _send(self, task: str, queue: broker.QueueName, *arguments: str) -> None:
        self._redis.ping()  # Celery's own connection would keep retrying a Redis that is down.
        self._celery.send_task(task, arguments, queue=broker.queue_key(queue))
