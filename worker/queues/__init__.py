"""How work reaches a worker: one interface, and two adapters that end in the same functions."""

from typing import Protocol

from worker.operations.messages import Caller, Message, Operation
from worker.records.types import Lane


class Queue(Protocol):
    def call(self, operation: Operation, request: Message, caller: Caller) -> Message:
        """Run short work and wait for its reply."""

    def wake(self, lane: Lane, only: str | None = None) -> None:
        """Ask a worker for the lane's oldest job, or only that one. It may be lost or doubled."""

    def has_backlog(self, lane: Lane) -> bool:
        """Whether a new `wake` would have to wait for a free worker."""

    def check_ready(self) -> None:
        """Raise Unavailable, with the reason, unless a translation could start."""

    def close(self) -> None: ...
