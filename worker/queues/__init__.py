"""How work reaches a worker: one interface, and two adapters that end in the same functions."""

from typing import Protocol

from worker.operations.messages import Message, Operation, Progress
from worker.records.types import Lane


class Queue(Protocol):
    def call(
        self, operation: Operation, request: Message, progress: Progress | None = None
    ) -> Message:
        """Run short work and wait for its reply. Only the embedded queue reports progress."""

    def wake(self, job_id: str, lane: Lane) -> None:
        """Ask a worker to look at a job. The message may be lost or doubled."""

    def has_backlog(self, lane: Lane) -> bool:
        """Whether earlier `wake` messages are still waiting for a free worker."""

    def check_ready(self) -> None:
        """Raise Unavailable, with the reason, unless a translation could start."""

    def close(self) -> None: ...
