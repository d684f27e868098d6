"""The Celery workers of one `zorse worker`. Any that exits is started again."""

import logging
import threading
from typing import Literal

from worker.jobs.supervisor import GRACE_S
from worker.processes import Child
from worker.queues.broker import QueueName
from worker.settings import Settings

Role = Literal["translate", "jobs"]
# A Celery worker each, so that no kind of work waits behind a slower kind.
_QUEUES: dict[Role, list[QueueName]] = {
    "translate": ["translate", "convert"],
    "jobs": ["long", "short"],
}
RESTART_WITHIN_S = 2


def queues_of(role: Role | None) -> list[QueueName]:
    return [queue for own, queues in _QUEUES.items() if role in (None, own) for queue in queues]


def run_crew(role: Role | None, settings: Settings, stop: threading.Event) -> None:
    def start(queue: QueueName) -> Child:
        return Child("worker.queues.celery_worker", [queue], settings)

    children = {queue: start(queue) for queue in queues_of(role)}
    try:
        while not stop.wait(RESTART_WITHIN_S):
            for queue, child in children.items():
                if child.wait(0):
                    fields = {"queue": queue, "status": child.process.returncode}
                    logging.getLogger(__name__).warning("A Celery worker exited", extra=fields)
                    child.stop()
                    children[queue] = start(queue)
    finally:
        for child in children.values():  # All at once, so that their times of grace do not add up.
            child.process.terminate()
        for child in children.values():
            child.wait(GRACE_S + 5)
            child.stop()
