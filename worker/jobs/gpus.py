"""One training job per GPU, however many workers and commands a user runs on the machine."""

import contextlib
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from worker.records.types import Lane


@cache
def visible_gpus() -> list[str]:
    """Names for CUDA_VISIBLE_DEVICES. Asking torch would take seconds and hold its memory."""
    installed: dict[str, str] = {}
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader"]
        lines = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
        installed = dict(line.split(", ") for line in lines if ", GPU-" in line)
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(installed)).replace(" ", "")
    # By UUID, since a cluster's scheduler calls every user's first GPU 0.
    return [installed.get(name, name) for name in wanted.split(",") if name not in ("", "-1")]


def _for(lane: Lane) -> list[str]:
    return visible_gpus() if lane == "long" else []  # Other jobs are short, and share.


def slots(lane: Lane) -> int:
    """How many of a lane's jobs a worker runs at once."""
    return max(1, len(_for(lane)))


@contextlib.contextmanager
def free_gpu(lane: Lane) -> Iterator[dict[str, str] | None]:
    """The environment that confines a job to it. None if there are GPUs, and all are taken."""
    for gpu in _for(lane):
        name = f"zorse-{os.getuid()}-gpu-{hashlib.sha256(gpu.encode()).hexdigest()[:16]}.lock"
        try:
            held = FileLock(Path(tempfile.gettempdir()) / name).acquire(blocking=False)
        except Timeout:
            continue
        with held:
            yield {"CUDA_VISIBLE_DEVICES": gpu}
        return
    yield None if _for(lane) else {}
