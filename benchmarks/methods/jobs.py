"""The experiments' data sets, and their jobs."""

import contextlib
import json
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.commands import is_listed, zorse
from tests.samples import opened, public_data, saved
from worker.settings import Settings
from worker.store import Store

Scores = dict[str, Any]
Row = Callable[[str, int], Scores]  # takes a name for its model, and a seed
Files = Iterator[tuple[str, bytes]]

CAMVID_VOID = 11
CAMVID_COLOURS = np.array(
    [(128, 128, 128), (128, 0, 0), (192, 192, 128), (128, 64, 128), (60, 40, 222), (128, 128, 0),
     (192, 128, 128), (64, 64, 128), (64, 0, 128), (64, 64, 0), (0, 128, 192), (0, 0, 0)],
    np.uint8,
)  # fmt: skip


def digit_files(name: str, split: str) -> Files:
    arrays = np.load(public_data(f"{name}.npz"))
    labelled = zip(arrays[f"x_{split}"], arrays[f"y_{split}"], strict=True)
    for number, (pixels, label) in enumerate(labelled):
        yield f"{label}/{number}.png", saved(Image.fromarray(pixels))


def public_files(archive: str, folder: str) -> Files:
    with zipfile.ZipFile(public_data(f"{archive}.zip")) as files:
        for name in sorted(files.namelist()):
            if f"/{folder}/" in name and not name.endswith("/"):
                yield name.rpartition("/")[2], files.read(name)


def _digits(source: str, target: str) -> Files:
    for domain, name in (("A", source), ("B", target)):
        for split in ("train", "test"):
            yield from ((f"{split}{domain}/{n}", c) for n, c in digit_files(name, split))


def _camvid_labels() -> Files:
    """Daylight photos, and their masks as pictures in SegNet's colours."""
    yield from ((f"trainA/{name}", content) for name, content in public_files("camvid", "trainA"))
    for name, content in public_files("camvid", "trainA_masks"):
        yield f"trainB/{name}", saved(Image.fromarray(CAMVID_COLOURS[np.asarray(opened(content))]))


_MADE: dict[str, Callable[[], Files]] = {
    "mnist-usps": partial(_digits, "mnist", "usps"),
    "mnist-mnistm": partial(_digits, "mnist", "mnist_m"),
    "camvid-labels": _camvid_labels,
}


@contextlib.contextmanager
def folder_of(files: Files) -> Iterator[Path]:
    """A temporary folder with the files in its subfolder `in`."""
    with tempfile.TemporaryDirectory() as root:
        for name, content in files:
            path = Path(root, "in", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        yield Path(root)


def _add(dataset: str) -> None:
    if dataset in _MADE:
        with folder_of(_MADE[dataset]()) as folder:
            zorse("dataset", "add", folder / "in", "--name", dataset)
    else:
        void = [f"--ignore-index={CAMVID_VOID}"] if dataset == "camvid" else []
        zorse("dataset", "add", public_data(f"{dataset}.zip"), "--name", dataset, *void)


def trained(name: str, dataset: str, flags: str, seed: int, **options: Any) -> Scores:
    """The job's metrics."""
    if not is_listed("dataset", dataset):
        _add(dataset)
    if not is_listed("model", name):
        given = [f"--option={key}={json.dumps(value)}" for key, value in options.items()]
        zorse("train", dataset, "--name", name, f"--seed={seed}", *flags.split(), *given)
    result = Store(Settings()).jobs.by_name_or_id(name).result
    assert result
    metrics: Scores = result["metrics"]
    return metrics
