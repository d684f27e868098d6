"""Child processes that cannot outlive their parent, and show it that they are at work."""

import contextlib
import logging
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping

from worker.settings import Settings

# Unless told otherwise, glibc returns each large tensor's pages and faults them in again.
KEEP_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "THP_MEM_ALLOC_ENABLE": "1",
}
STARTS_WITHIN_S = 120
_parent: socket.socket | None = None


class Child:
    """A module's `main(settings, *arguments)`, run by this interpreter."""

    def __init__(
        self,
        module: str,
        arguments: list[str],
        settings: Settings,
        keep_fds: tuple[int, ...] = (),
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._line, theirs = socket.socketpair()
        self._heard = time.monotonic() + STARTS_WITHIN_S
        with theirs:
            self.process = subprocess.Popen(
                # -P keeps a user's own `models` folder in the working directory off the path.
                [sys.executable, "-P", "-m", "worker.launch", module, *arguments],
                stdin=theirs.fileno(),
                pass_fds=keep_fds,
                env={
                    **KEEP_MEMORY,
                    **os.environ,
                    **settings.as_environment(),
                    **(environment or {}),
                },
                process_group=0,  # Ctrl-C reaches the parent alone, which stops us in order.
            )

    def wait(self, timeout_s: float) -> bool:
        """Whether it has exited within that time."""
        try:
            self.process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            return False
        return True

    def silent_s(self) -> float:
        """Since its last `pulse`."""
        with contextlib.suppress(OSError):
            if self._line.recv(2**16, socket.MSG_DONTWAIT):
                self._heard = time.monotonic()
        return time.monotonic() - self._heard

    def stop(self, grace_s: float = 0) -> None:
        if grace_s:
            self.process.terminate()
            self.wait(grace_s)
        self.process.kill()
        self.process.wait()
        self._line.close()


def watch_parent() -> None:
    """Exit as soon as the parent dies, however it dies: that closes our standard input."""
    global _parent
    _parent = parent = socket.socket(fileno=0)

    def watch() -> None:
        with contextlib.suppress(ConnectionError):
            parent.recv(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def pulse() -> None:
    """Tell the parent that the work is moving. Called by the work itself, never by a timer."""
    if _parent:
        with contextlib.suppress(OSError):
            _parent.send(b".", socket.MSG_DONTWAIT)


def repeat(name: str, action: Callable[[], None], every_s: float, until: threading.Event) -> None:
    """Run `action` now and then in a thread of its own, whatever it raises."""

    def run() -> None:
        while not until.is_set():
            try:
                action()
            except Exception as error:
                logging.getLogger(__name__).warning(f"{name} failed", extra={"cause": str(error)})
            until.wait(every_s)

    threading.Thread(target=run, daemon=True).start()
