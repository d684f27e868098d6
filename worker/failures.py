"""Word an unexpected failure for the user, without tracebacks or server paths."""

import errno
import logging
import signal

from models.errors import DiskFull, TooLarge, ZorseError

_USE_LESS = "Use a smaller size or batch, or a machine with more memory."
_NO_MEMORY = f"The worker ran out of memory. {_USE_LESS}"


def is_disk_full(error: BaseException | None) -> bool:
    """Also when a library has raised an error of its own over it."""
    while error and getattr(error, "errno", None) not in (errno.ENOSPC, errno.EDQUOT):
        error = error.__cause__ or error.__context__
    return error is not None


def as_error(error: Exception) -> ZorseError:
    if isinstance(error, ZorseError):
        return error
    logging.getLogger(__name__).error("Unexpected failure", exc_info=error)
    if is_disk_full(error):
        return DiskFull("The server's disk is full. Free some space and try again.")
    # PyTorch reports both of these as a RuntimeError.
    exhausted = "out of memory" in str(error) or "can't allocate memory" in str(error)
    if exhausted or isinstance(error, MemoryError):
        return TooLarge(_NO_MEMORY)
    return ZorseError(f"Internal error ({type(error).__name__}). The log has the details.")


def describe_exit(code: int) -> str:
    if code == errno.ENOMEM:
        return _NO_MEMORY
    if code == -signal.SIGKILL:
        return f"The process was killed, perhaps for lack of memory. {_USE_LESS}"
    return f"The process crashed with status {code}. The worker's log may say why."
