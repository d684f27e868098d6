"""Sit out a restart of the database or the storage, rather than lose work to it."""

import logging
import time
from collections.abc import Callable

from models.errors import Outage
from worker.processes import pulse


def patiently[Result](action: Callable[[], Result], patience_s: float) -> Result:
    deadline = time.monotonic() + patience_s
    while True:
        try:
            return action()
        except Outage:
            if time.monotonic() >= deadline:
                raise
        pulse()
        time.sleep(1)


def outage(what: str, setting: str, cause: BaseException) -> Outage:
    """The cause names hosts and paths, so it goes only to the log."""
    logging.getLogger(__name__).warning(f"The {what} failed", extra={"cause": str(cause)})
    return Outage(f"The {what} cannot be reached. Check it and {setting}; the log has the cause.")
