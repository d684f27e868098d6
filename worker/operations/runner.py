"""Run operations in child processes, so a crash costs one request and no caller loads torch."""

import contextlib
import os
import threading
import time
from collections.abc import Sequence
from multiprocessing import Pipe

from models.errors import Unavailable
from worker.failures import describe_exit
from worker.operations.line import Line, batch_size
from worker.operations.messages import (
    GO_ON,
    LOOK_EVERY_S,
    STOP,
    TIMEOUTS_S,
    Caller,
    Message,
    Operation,
)
from worker.processes import Child
from worker.settings import Settings

CONVERSIONS = 2  # imports, exports and data set checks at once
# After a pass, OpenMP's threads would spin for milliseconds on the cores that the reply needs.
_SPIN = {"GOMP_SPINCOUNT": os.environ.get("GOMP_SPINCOUNT", "20000")}
_MODULES = {"import": "import_model"}


class _Process:
    def __init__(self, operation: Operation, settings: Settings, ahead: bool = False) -> None:
        self._timeout_s, self._warm = TIMEOUTS_S[operation], operation == "serve"
        module = f"worker.operations.{_MODULES.get(operation, operation)}"
        self._pipe, theirs = Pipe()
        with theirs:
            fd = theirs.fileno()
            self._child = Child(module, [str(fd), "ahead" * ahead], settings, (fd,), _SPIN)
        self._greeted = False

    @property
    def alive(self) -> bool:
        return self._child.process.poll() is None

    @property
    def ready(self) -> bool:
        return self.alive and (self._greeted or self._pipe.poll())

    def send(self, requests: Sequence[Message], caller: Caller) -> list[Message]:
        try:
            if not self._greeted:
                self._receive(caller)
                self._greeted = True
                caller.check_waiting()
            for request in requests:
                fields = request.fields | {"others": len(requests) - 1}
                self._pipe.send_bytes(Message(fields, request.body).pack())
            return [self._reply(caller) for _ in requests]
        except EOFError, OSError:
            self._child.stop()
            raise Unavailable(describe_exit(self._child.process.returncode)) from None

    def _reply(self, caller: Caller) -> Message:
        while "progress" in (reply := Message.unpack(self._receive(caller))).fields:
            caller.progress(reply.fields["progress"])
            self._pipe.send_bytes(STOP if caller.gone() else GO_ON)
        return reply

    def _receive(self, caller: Caller) -> bytes:
        deadline = time.monotonic() + self._timeout_s
        while not self._pipe.poll(LOOK_EVERY_S):
            if not self._warm:  # The warm one is worth keeping, and stops at its next report.
                caller.check_waiting()
            if time.monotonic() > deadline:
                self._child.stop()
                raise Unavailable(
                    f"The work took over {self._timeout_s} s. Send something smaller."
                )
        return self._pipe.recv_bytes()

    def close(self) -> None:
        self._child.stop()


class Runner:
    """One warm process serves models. Other operations get a fresh one, and never hold it up."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._server: _Process | None = None
        self._starting = threading.Lock()
        self._line = Line(lambda *call: self._warm().send(*call), batch_size(settings))
        self._others = threading.Semaphore(CONVERSIONS)

    def ready(self) -> bool:
        """Starts the serving process if it is not running."""
        return self._warm(ahead=True).ready

    def call(self, operation: Operation, request: Message, caller: Caller) -> Message:
        if operation == "serve":
            return self._line.call(request, caller).checked()
        with self._others, contextlib.closing(_Process(operation, self._settings)) as process:
            return process.send([request], caller)[0].checked()

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _warm(self, ahead: bool = False) -> _Process:
        with self._starting:
            if not (self._server and self._server.alive):
                self.close()
                self._server = _Process("serve", self._settings, ahead)
            return self._server
