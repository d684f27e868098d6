"""Child processes that cannot outlive their parent."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable

from worker.settings import Settings

# Unless told otherwise, glibc returns each large tensor's pages and faults them in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(2**29)}


class Child:
    """A module run by this interpreter. It must call `watch_parent`."""

    def __init__(
        self, module: str, arguments: list[str], settings: Settings, keep_fds: tuple[int, ...] = ()
    ) -> None:
        self.process = subprocess.Popen(
            # -P keeps a user's own `models` folder in the working directory off the path.
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.PIPE,
            bufsize=0,
            pass_fds=keep_fds,
            env=_KEEP_MEMORY | dict(os.environ) | settings.as_environment(),
            process_group=0,  # Ctrl-C reaches the parent alone, which stops us in order.
        )

    def wait(self, timeout_s: float) -> bool:
        """Whether it has exited within that time."""
        try:
            self.process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            return False
        return True

    def stop(self, grace_s: float = 0) -> None:
        if grace_s:
            self.process.terminate()
            self.wait(grace_s)
        self.process.kill()
        self.process.wait()
        assert self.process.stdin
        self.process.stdin.close()


def watch_parent() -> None:
    """Exit as soon as the parent dies, however it dies: that closes our standard input."""

    def watch() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")


def repeat(action: Callable[[], None], every_s: float, until: threading.Event) -> None:
    """Run `action` now and then in a thread of its own, whatever it raises."""

    def run() -> None:
        while not until.is_set():
            try:
                action()
            except Exception as error:
                logging.getLogger(__name__).warning("%s failed: %s", action.__name__, error)
            until.wait(every_s)

    threading.Thread(target=run, daemon=True).start()
