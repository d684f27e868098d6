"""The constraints side by side: the same generator and the same minutes for each."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.commands import zorse
from benchmarks.methods.jobs import (
    CAMVID_COLOURS,
    CAMVID_VOID,
    Row,
    Scores,
    digit_files,
    folder_of,
    public_files,
    trained,
)
from models.evaluation.tasks import Confusion
from models.imaging.labels import IGNORED
from tests.samples import opened

# The flags, and the weights that GcGAN's and DistanceGAN's authors use on digits.
CONSTRAINTS: dict[str, tuple[str, dict[str, Any]]] = {
    "gan": ("--method=cyclegan --variant=gan-alone", {}),
    "cycle": ("--method=cyclegan", {"cycle": 1, "cycle_error": "squared"}),
    "distance": ("--method=distancegan", {"distance": 0.1}),
    "geometry": ("--method=gcgan", {"geometry": 2}),
    "geometry-cycle": (
        "--method=gcgan --variant=plus-cycle",
        {"geometry": 2, "cycle": 1, "cycle_error": "squared"},
    ),
    "discogan": ("--method=discogan", {}),
    "dualgan": ("--method=dualgan", {}),
    "cut": ("--method=cut", {}),
}
SHARED = {
    "identity": 0, "dropout": False, "micro_batch": None, "init_weights": "default",
    "decay_share": 0.5, "precision": "auto", "discriminator_width": 24,
}  # fmt: skip
DIGITS = {"generator": "digit", "width": 24, "discriminator": "digit", "batch_size": 16}
DIGITS |= {"zoom": 1, "flip": False}
STREETS = {"generator": "resnet", "width": 16, "blocks": 3, "discriminator_layers": 2}
STREETS |= {"batch_size": 4, "zoom": 1.125, "flip": True}
# Times the published rates, for runs this short. Flat labels are easy to judge, and a faster
# critic drives the generator to one saturated colour.
RATES = {
    "mnist-mnistm": {"learning_rate": 5, "discriminator_learning_rate": 5},
    "camvid-labels": {"learning_rate": 2, "discriminator_learning_rate": 1},
}


def _train(constraint: str, name: str, dataset: str, flags: str, seed: int, **options: Any) -> int:
    """Returns its steps."""
    published = 5e-5 if constraint == "dualgan" else 2e-4
    options |= SHARED | {key: factor * published for key, factor in RATES[dataset].items()}
    flags = f"{CONSTRAINTS[constraint][0]} --recipe=paper --scale=resize {flags}"
    return int(trained(name, dataset, flags, seed, **options)["steps"])


def _recognised(folder: Path) -> float:
    """The share of the digits that a classifier trained only on MNIST reads correctly."""
    stages = {"source": 1000, "pixel": 1}
    flags = "--method=cycada --steps=3000"
    trained("mnist-reader", "mnist-usps", flags, 0, stages=stages, source_only=False)
    answers = json.loads(zorse("predict", folder, "--model=mnist-reader-task"))
    return round(float(np.mean([a["file"].startswith(a["label"] + "/") for a in answers])), 4)


def on_digits(constraint: str, name: str, seed: int) -> Scores:
    """MNIST-M to MNIST."""
    options = DIGITS | CONSTRAINTS[constraint][1]
    flags = "--direction=BtoA --size=32 --minutes=1"
    steps = _train(constraint, name, "mnist-mnistm", flags, seed, **options)
    with folder_of(digit_files("mnist_m", "test")) as folder:
        zorse("translate", folder / "in", folder / "out", "--model", name)
        return {"survival": _recognised(folder / "out"), "steps": steps}


def untranslated(name: str, seed: int) -> Scores:
    with folder_of(digit_files("mnist_m", "test")) as folder:
        return {"survival": _recognised(folder / "in")}


def on_streets(constraint: str, name: str, seed: int) -> Scores:
    """CamVid, from photo to labels. Each pixel counts as the class with the nearest colour."""
    steps = _train(constraint, name, "camvid-labels", "--size=64 --minutes=2", seed, **STREETS)
    confusion = Confusion([str(number) for number in range(CAMVID_VOID)])
    with folder_of(public_files("camvid", "testA")) as folder:
        zorse("translate", folder / "in", folder / "out", "--model", name, "--format=png")
        for file, content in public_files("camvid", "testA_masks"):
            drawn = np.asarray(Image.open(folder / "out" / file), np.int16)
            answers = np.abs(drawn[:, :, None] - CAMVID_COLOURS).sum(3).argmin(2).astype(np.int16)
            truth = np.asarray(opened(content), np.int16)
            confusion.add(answers, np.where(truth == CAMVID_VOID, IGNORED, truth))
    scores = confusion.scores()
    return {key: scores[key] for key in ("accuracy", "class_accuracy", "mean_iou")} | {
        "steps": steps
    }


ROWS: dict[str, Row] = {
    "digits-untranslated": untranslated,
    **{f"digits-{constraint}": partial(on_digits, constraint) for constraint in CONSTRAINTS},
    **{f"streets-{constraint}": partial(on_streets, constraint) for constraint in CONSTRAINTS},
}
