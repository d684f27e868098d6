"""Run operations in child processes, so a crash costs one request and no caller loads torch."""

import contextlib
import threading
from multiprocessing import Pipe

from models.errors import Unavailable
from worker.failures import describe_exit
from worker.operations.messages import TIMEOUTS_S, Message, Operation, Progress
from worker.processes import Child
from worker.settings import Settings


class _Process:
    def __init__(self, operation: Operation, settings: Settings) -> None:
        self._timeout_s = TIMEOUTS_S[operation]
        self._pipe, theirs = Pipe()
        with theirs:
            fd = theirs.fileno()
            self._child = Child("worker.operations.child", [operation, str(fd)], settings, (fd,))
        self._greeted = False

    @property
    def alive(self) -> bool:
        return self._child.process.poll() is None

    @property
    def ready(self) -> bool:
        return self.alive and (self._greeted or self._pipe.poll())

    def call(self, request: Message, progress: Progress | None) -> Message:
        try:
            if not self._greeted:
                self._receive()
                self._greeted = True
            self._pipe.send_bytes(request.pack())
            while "progress" in (reply := Message.unpack(self._receive())).fields:
                if progress:
                    progress(reply.fields["progress"])
            return reply
        except (EOFError, OSError):
            self._child.stop()
            raise Unavailable(describe_exit(self._child.process.returncode)) from None

    def _receive(self) -> bytes:
        if not self._pipe.poll(self._timeout_s):
            self._child.stop()
            raise Unavailable(f"The work took over {self._timeout_s} s. Send something smaller.")
        return self._pipe.recv_bytes()

    def close(self) -> None:
        self._child.stop()


class Runner:
    """One warm process serves models. Other operations get a fresh one, and never hold it up."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._server: _Process | None = None
        self._starting, self._serving = threading.Lock(), threading.Lock()
        self._others = threading.Semaphore(2)

    def ready(self) -> bool:
        """Starts the serving process if it is not running."""
        return self._warm().ready

    def call(
        self, operation: Operation, request: Message, progress: Progress | None = None
    ) -> Message:
        if operation == "serve":
            with self._serving:
                return self._warm().call(request, progress).checked()
        with self._others, contextlib.closing(_Process(operation, self._settings)) as process:
            return process.call(request, progress).checked()

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _warm(self) -> _Process:
        with self._starting:
            if not (self._server and self._server.alive):
                self.close()
                self._server = _Process("serve", self._settings)
            return self._server
