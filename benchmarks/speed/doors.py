"""One picture through each of Zorse's interfaces."""

import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.client import request_to
from benchmarks.speed.networks import original
from benchmarks.speed.turns import Clock, clock_of, peak_mb
from tests import originals
from tests.samples import written
from tests.servers import ZORSE, Deployment, environment

QUEUES = ("embedded", "celery")
COMMAND = "command line"


@contextlib.contextmanager
def serving(queue: str, *networks: str, **settings: object) -> Iterator[Deployment]:
    with tempfile.TemporaryDirectory() as home, Deployment(Path(home), queue, **settings) as zorse:
        for name in networks:
            zorse.add_model(name, originals.pth(original(name).state_dict())).raise_for_status()
        yield zorse


def memory_mb(zorse: Deployment) -> int:
    return peak_mb(*(process.pid for name in zorse.processes for process in zorse.family(name)))


def command(home: Path, *arguments: str) -> None:
    subprocess.run(
        [ZORSE, *arguments], check=True, cwd=home, env=environment(home), capture_output=True
    )


def _seconds_a_file(home: Path, model: str) -> float:
    """From the first result to the last, which leaves out starting."""
    command(home, "translate", "in", "out", f"--model={model}", "--scale=native")
    times = [path.stat().st_mtime for path in (home / "out").iterdir()]
    shutil.rmtree(home / "out")
    return (max(times) - min(times)) / (len(times) - 1)


@contextlib.contextmanager
def doors(
    model: str, jpeg: bytes, files: int, imported: bool = True
) -> Iterator[tuple[dict[str, Clock], dict[str, Deployment]]]:
    """The command line translates a folder of so many `files`."""
    with contextlib.ExitStack() as stack:
        servers = {q: stack.enter_context(serving(q, *[model] * imported)) for q in QUEUES}
        clocks: dict[str, Clock] = {}
        for queue, zorse in servers.items():
            request = request_to(zorse.client.base_url.port, jpeg, model=model, scale="native")
            request()  # which loads the model
            clocks[queue] = clock_of(request)
        home = servers["embedded"].folder
        written({f"{number}.jpg": jpeg for number in range(files)}, home / "in")
        yield clocks | {COMMAND: partial(_seconds_a_file, home, model)}, servers
