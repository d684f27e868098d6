"""What both ends of the Celery queue agree on."""

import socket
from typing import Literal

from celery import Celery
from redis import Redis

from worker.operations.messages import Operation
from worker.records.types import Lane

QueueName = Literal["translate", "convert"] | Lane
CALL_TASK, WAKE_TASK = "zorse.call", "zorse.wake"
ALIVE_TTL_S = 5  # of what a worker renews
REQUEST_TTL_S = 10  # of a request, which its caller renews, and of its reply
_TIMEOUTS = {"socket_timeout": 5, "socket_connect_timeout": 2}


def queue_key(queue: QueueName) -> str:
    return f"zorse.{queue}"


def queue_of(operation: Operation) -> QueueName:
    return "translate" if operation == "serve" else "convert"


def alive_key(queue: QueueName, here: bool = False) -> str:
    """A key that live workers renew, and a channel that they listen on.

    The channel empties the moment that a process dies, and the key expires if a machine vanishes.
    """
    return f"zorse:alive:{queue}:{socket.gethostname() if here else ''}"


def taken_key(call_id: str) -> str:
    return f"zorse:taken:{call_id}"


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
        # Callers and `reconcile` send a lost message again, so the broker need not keep a copy.
        broker_transport_options=_TIMEOUTS | {"ack_emulation": False},
        broker_connection_retry_on_startup=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )
    return app
