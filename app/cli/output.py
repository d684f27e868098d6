"""Write result files."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from worker.records.types import Job
    from worker.service import Service


@contextlib.contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Another name to write under first, so that an interruption never leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[-60:]}.part")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with whole_file(path) as partial:
        partial.write_bytes(content)


def copy_output(service: Service, job: Job, path: Path) -> None:
    with whole_file(path) as partial:
        shutil.copyfile(service.store.files.local_path(service.output_key(job)), partial)
