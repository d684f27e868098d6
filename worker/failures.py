"""Word an unexpected failure for the user, without tracebacks or server paths."""

import errno
import logging
import signal

from models.errors import ZorseError

_USE_LESS = "Use a smaller size or batch, or a machine with more memory."


def as_error(error: Exception) -> ZorseError:
    if isinstance(error, ZorseError):
        return error
    logging.getLogger(__name__).error("Unexpected failure", exc_info=error)
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return ZorseError("The worker's disk is full. Free some space and try again.")
    # PyTorch reports both of these as a RuntimeError.
    exhausted = "out of memory" in str(error) or "can't allocate memory" in str(error)
    if exhausted or isinstance(error, MemoryError):
        return ZorseError(f"The worker ran out of memory. {_USE_LESS}")
    return ZorseError(f"Internal error ({type(error).__name__}). The log has the details.")


def describe_exit(code: int) -> str:
    if code == -signal.SIGKILL:
        return f"The process was killed, perhaps for lack of memory. {_USE_LESS}"
    return f"The process crashed with status {code}. The worker's log may say why."
