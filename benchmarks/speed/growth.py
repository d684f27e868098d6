"""How the cost of work grows with its size, through each interface."""

import contextlib
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.doors import COMMAND, QUEUES, command, serving
from benchmarks.speed.networks import photo_like
from benchmarks.speed.turns import Work, clock_of, take_turns
from models.spec.requests import DEFAULT_MODEL, TranslateSplitRequest
from tests.samples import saved, written, zipped
from tests.servers import Deployment
from tests.videos import video
from worker.settings import Settings
from worker.store import Store

COUNTS, JOBS_EACH = (40, 400), 25
# With their turns. Quick work takes several, since the machine's drift would outweigh it.
KINDS = {"List": 7, "Upload": 1, "Folder": 1, "Video": 1, "Evaluation": 1}


def _files(count: int) -> dict[str, bytes]:
    pictures = [photo_like(256, 256, seed) for seed in range(count)]
    jpegs = {f"{n}.jpg": saved(picture, "JPEG") for n, picture in enumerate(pictures)}
    return {f"in/{name}": jpeg for name, jpeg in jpegs.items()} | {
        "in.zip": zipped(jpegs),
        "in.mp4": video([np.asarray(picture) for picture in pictures]),
        "set.zip": zipped({f"train{d}/{name}": jpegs[name] for d in "AB" for name in jpegs}),
    }


def _add_jobs(home: Path, count: int) -> None:
    jobs = Store(Settings(data_dir=home / "data")).jobs
    for _ in range(count):
        jobs.cancel(jobs.submit(TranslateSplitRequest(kind="translate", dataset="d"), {}).id)


def _over_http(zorse: Deployment, files: dict[str, bytes]) -> dict[str, Work]:
    get, post = zorse.client.get, zorse.client.post

    def every_job() -> None:
        page: Any = {"data": [{"id": ""}], "has_more": True}
        while page["has_more"]:
            page = get("/jobs", params={"after": page["data"][-1]["id"]}).json()

    def to_result(submit: Work) -> None:
        job = zorse.finished(submit().raise_for_status().json()["id"])
        get(f"/jobs/{job['id']}/result").raise_for_status()

    upload = partial(post, "/datasets", files={"file": files["set.zip"]}, data={"name": "d"})
    evaluation = {"kind": "evaluate", "model": DEFAULT_MODEL, "dataset": "d", "split": "train"}
    return {
        "List": every_job,
        "Upload": lambda: upload().raise_for_status(),
        "Folder": partial(to_result, partial(zorse.translate_later, files["in.zip"], "in.zip")),
        "Video": partial(to_result, partial(zorse.translate_later, files["in.mp4"], "in.mp4")),
        "Evaluation": partial(to_result, partial(post, "/jobs", json=evaluation)),
    }


def _by_command(home: Path) -> dict[str, Work]:
    return {
        "List": partial(command, home, "job", "list"),
        "Upload": partial(command, home, "dataset", "add", "set.zip", "--name", "d"),
        "Folder": partial(command, home, "translate", "in", "out"),
        "Video": partial(command, home, "translate", "in.mp4", "out.mp4"),
        "Evaluation": partial(command, home, "evaluate", "d", "--split", "train"),
    }


@contextlib.contextmanager
def _prepared(door: str, count: int) -> Iterator[dict[str, Work]]:
    if door == COMMAND:
        with tempfile.TemporaryDirectory() as name:
            _add_jobs(home := written(_files(count), Path(name)), JOBS_EACH * count)
            yield _by_command(home)
    else:
        with serving(door) as zorse:
            _add_jobs(zorse.folder, JOBS_EACH * count)
            yield _over_http(zorse, _files(count))


def measure(folder: Path) -> None:
    for door in (*QUEUES, COMMAND):
        print(f"\n{door}: seconds for {COUNTS} pictures, or {JOBS_EACH} times as many jobs")
        with _prepared(door, COUNTS[0]) as small, _prepared(door, COUNTS[1]) as large:
            for kind, turns in KINDS.items():
                clocks = {"small": clock_of(small[kind]), "large": clock_of(large[kind])}
                tenth, whole = take_turns(clocks, turns, calls=1).values()
                print(f"{kind:12}{tenth / 1000:8.2f}{whole / 1000:8.2f}{whole / tenth:6.1f}x")
