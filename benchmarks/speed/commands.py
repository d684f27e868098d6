"""How soon things start, and how their cost grows with the work."""

import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.doors import command
from benchmarks.speed.networks import jpeg_of, photo_like
from benchmarks.speed.turns import timed
from models.spec.requests import TranslateSplitRequest
from tests.samples import saved, written, zipped
from tests.servers import Deployment
from tests.videos import video
from worker.settings import Settings
from worker.store import Store


def _command(home: Path, *arguments: str) -> float:
    return timed(lambda: command(home, *arguments))


def starts(folder: Path) -> None:
    jpeg = jpeg_of(256, 256)

    def served(home: Path) -> float:
        zorse = Deployment(home)
        try:
            return timed(lambda: zorse.__enter__().translate(jpeg).raise_for_status())
        finally:
            zorse.__exit__()

    with tempfile.TemporaryDirectory() as name:
        home = written({"a.jpg": jpeg}, Path(name))
        clocks = {
            "zorse --help": partial(_command, home, "--help"),
            "zorse translate, one picture": partial(_command, home, "translate", "a.jpg", "b.jpg"),
            "zorse serve, to the first result": partial(served, home),
        }
        print("\nStarting, with warm caches: the median of five")
        for work, clock in clocks.items():
            print(f"{work:34}{statistics.median(clock() for _ in range(5)):6.2f} s")


def _costs(home: Path, count: int) -> dict[str, float]:
    pictures = [photo_like(256, 256, seed) for seed in range(count)]
    jpegs = {f"{n}.jpg": saved(picture, "JPEG") for n, picture in enumerate(pictures)}
    written(jpegs, home / "in")
    (home / "in.mp4").write_bytes(video([np.asarray(p) for p in pictures]))
    archive = zipped({f"train{d}/{name}": jpegs[name] for d in "AB" for name in jpegs})
    store = Store(Settings(data_dir=home / "data"))
    for _ in range(25 * count):
        request = TranslateSplitRequest(kind="translate", dataset="d")
        store.jobs.cancel(store.jobs.submit(request, {}).id)
    with Deployment(home) as zorse:
        post, get = zorse.client.post, zorse.client.get

        def every_job() -> None:
            page: Any = {"data": [{"id": ""}], "has_more": True}
            while page["has_more"]:
                page = get("/jobs", params={"after": page["data"][-1]["id"]}).json()

        upload = {
            "Upload, of twice as many": lambda: post(
                "/datasets", files={"file": archive}, data={"name": "d"}
            ).raise_for_status(),
        }
        lists: dict[str, Callable[[], object]] = {
            "A page of jobs, of 25 times as many": lambda: get("/jobs").raise_for_status(),
            "Every page of them": every_job,
        }
        costs = {name: timed(own) for name, own in upload.items()}
        costs |= {name: statistics.median(map(timed, [own] * 5)) for name, own in lists.items()}
    return costs | {
        "Folder": _command(home, "translate", "in", "out"),
        "Video": _command(home, "translate", "in.mp4", "out.mp4"),
        "Evaluation": _command(home, "evaluate", "d", "--split", "train"),
    }


def growth(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        small, large = _costs(Path(first), 40), _costs(Path(second), 400)
    print("\nSeconds for 40 and for 400 pictures, start-up included")
    for name in small:
        print(f"{name:38}{small[name]:7.2f}{large[name]:7.2f}{large[name] / small[name]:6.1f}x")
