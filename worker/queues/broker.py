"""What both ends of the Celery queue agree on."""

from typing import Literal

from celery import Celery
from redis import Redis

from worker.records.types import Lane

QueueName = Literal["translate"] | Lane
CALL_TASK, WAKE_TASK = "zorse.call", "zorse.wake"
# Live translate workers keep renewing this key, so callers can fail at once when there are none.
READY_KEY, READY_TTL_S = "zorse:ready", 5
REPLY_TTL_S = 60
_TIMEOUTS = {"socket_timeout": 10, "socket_connect_timeout": 2}


def queue_key(queue: QueueName) -> str:
    return f"zorse.{queue}"


def request_key(call_id: str) -> str:
    return f"zorse:request:{call_id}"


def reply_key(call_id: str) -> str:
    return f"zorse:reply:{call_id}"


def connect(url: str, connections: int) -> Redis:
    return Redis.from_url(url, max_connections=connections, **_TIMEOUTS)


def celery_app(url: str) -> Celery:
    app = Celery("zorse", broker=url, set_as_current=False)
    app.conf.update(
        # The database, not the broker, recovers jobs. A late acknowledgement would run a long job
        # twice once the visibility timeout passed.
        task_acks_late=False,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_transport_options=_TIMEOUTS,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )
    return app
