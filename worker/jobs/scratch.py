"""Each attempt's working folder. Its lock tells it from one that a killed worker left."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout


@contextlib.contextmanager
def scratch_folder(data_dir: Path, name: str, wait_s: float = -1) -> Iterator[Path]:
    """Not made, since that may be what finds the disk full."""
    folder = data_dir / "scratch" / name
    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=wait_s):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            lock.unlink(missing_ok=True)


def clear_abandoned(data_dir: Path) -> None:
    for name in {path.stem for path in data_dir.glob("scratch/*")}:
        with contextlib.suppress(Timeout), scratch_folder(data_dir, name, wait_s=0):
            pass
