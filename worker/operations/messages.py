"""What crosses a pipe or Redis: JSON fields and raw bytes. Never a pickle."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from models.errors import ZorseError

Operation = Literal["serve", "import", "dataset", "export"]
# For a reply, or for the next sign of progress.
TIMEOUTS_S: dict[Operation, int] = {"serve": 300, "import": 300, "dataset": 4 * 3600, "export": 600}
Progress = Callable[[float], None]
_ERRORS = {kind.__name__: kind for kind in ZorseError.__subclasses__()}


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
            raise _ERRORS.get(self.fields["error"], ZorseError)(self.fields["detail"])
        return self
