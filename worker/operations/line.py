"""The line of calls for the serving process. Those of one batch are sent together."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from models.errors import Unavailable
from worker.operations.messages import Caller, Message
from worker.settings import Settings

Send = Callable[[Sequence[Message], Caller], list[Message]]


def batch_size(settings: Settings) -> int:
    return 8 if settings.fast_gpu else 1


@dataclass(eq=False)
class _Call:
    request: Message
    caller: Caller
    batch: str | None  # the same for requests that are small and alike
    reply: Message | None = None
    woken: threading.Event = field(default_factory=threading.Event)


class Line:
    """Nobody waits for a batch to fill. Whoever is first takes along those who are there."""

    def __init__(self, send: Send, most: int) -> None:
        self._send, self._most = send, most
        self._calls, self._lock = list[_Call](), threading.Lock()

    def call(self, request: Message, caller: Caller) -> Message:
        own = _Call(request, caller, request.fields.get("batch"))
        with self._lock:
            self._calls.append(own)
            behind = len(self._calls) > 1
        if behind:
            own.woken.wait()
        if own.reply:
            return own.reply
        try:
            if behind:
                caller.check_waiting()
            return self._with_others(own) or self._send([request], caller)[0]
        finally:
            with self._lock:
                answered = [call for call in self._calls if call.reply]
                self._calls = [call for call in self._calls[1:] if not call.reply]
                for call in (*answered, *self._calls[:1]):
                    call.woken.set()

    def _with_others(self, own: _Call) -> Message | None:
        alike = [call for call in self._calls[1:] if own.batch and call.batch == own.batch]
        others = [call for call in alike[: self._most - 1] if not call.caller.gone()]
        if not others:
            return None
        # If one of them ends the process, each goes again alone, so that only it fails.
        for call in others:
            call.batch = None
        with contextlib.suppress(Unavailable):
            reply, *replies = self._send([call.request for call in (own, *others)], own.caller)
            for call, theirs in zip(others, replies, strict=True):
                call.reply = theirs
            return reply
        return None
