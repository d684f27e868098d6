"""What crosses a pipe or Redis: JSON fields and raw bytes. Never a pickle."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from models import errors
from models.errors import Dropped, ZorseError

Operation = Literal["serve", "import", "dataset", "export"]
# For a reply, or for the next sign of progress.
TIMEOUTS_S: dict[Operation, int] = {"serve": 300, "import": 300, "dataset": 4 * 3600, "export": 600}
LOOK_EVERY_S = 0.25  # at whether the caller is still there
GO_ON, STOP = b"go on", b"stop"  # the answers to a report of progress
Progress = Callable[[float], None]


class Caller(NamedTuple):
    """Whoever waits for a reply."""

    gone: Callable[[], bool] = lambda: False
    progress: Progress = lambda share: None  # Only the embedded queue reports it.

    def check_waiting(self) -> None:
        if self.gone():
            raise Dropped


@dataclass(frozen=True)
class Message:
    fields: dict[str, Any] = field(default_factory=dict)
    body: bytes = b""

    def pack(self) -> bytes:
        return json.dumps(self.fields).encode() + b"\n" + self.body

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        header, _, body = packed.partition(b"\n")
        return cls(json.loads(header), body)

    @classmethod
    def of_error(cls, error: ZorseError) -> Self:
        return cls({"error": type(error).__name__, "detail": str(error)})

    def checked(self) -> Self:
        """Raise the error that this reply carries, if any."""
        if "error" in self.fields:
            raise getattr(errors, self.fields["error"], ZorseError)(self.fields["detail"])
        return self
