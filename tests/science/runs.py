"""Training runs on a few small pictures."""

from collections import defaultdict

import numpy as np

from models.imaging.labels import Classes, Labels
from models.inference.translator import Translator
from models.networks.backbones import Backbones
from models.spec.preset import Facts
from models.spec.requests import Serving
from models.spec.training import TrainRequest
from models.training.loop import Run
from tests.samples import TINY_OPTIONS, scene

TINY = {"method": "gcgan", "recipe": "paper", "options": TINY_OPTIONS}


class Recorder:
    checkpoint_every_s = 1e9

    def __init__(self, stop_after=None, before_step=lambda step: None):
        self.stop_after, self.before_step = stop_after, before_step
        self.asked, self.seen = 0, defaultdict(list)

    def should_stop(self):
        self.before_step(self.asked)
        self.asked += 1
        return self.asked - 1 == self.stop_after

    def warnings(self):
        return [code for _, code, _ in self.seen["warning"]]

    def __getattr__(self, name):
        return lambda *news: self.seen[name].append(news)


def readers(pictures):
    return [lambda p=picture: np.clip(p, 0, 255).astype(np.uint8) for picture in pictures]


def discs(shade=1.0, seed=0, count=3):
    return readers(np.array(scene(70, 50, seed + number)) * shade for number in range(count))


def drawing(pixels):
    """A scene's disc, in two flat colours."""
    disc = (pixels == (165, 42, 42)).all(2, keepdims=True)
    return np.where(disc, (250, 200, 0), (20, 90, 200))


def disc_labels(kind, pictures):
    """Alternating classes, or masks of the discs."""
    if kind == "classes":
        truths = [np.array(number % 2, np.int16) for number in range(len(pictures))]
        return Labels(Classes(["even", "odd"], []), [truth.copy for truth in truths])
    masks = [(read()[..., :3] == (165, 42, 42)).all(2).astype(np.int16) for read in pictures]
    return Labels(Classes(["ground", "disc"], [0, 7]), [mask.copy for mask in masks])


def start(
    folder,
    recorder=None,
    init=None,
    state=None,
    more=(),
    sources=None,
    bands=None,
    fast_gpu=False,
    **fields,
):
    request = TrainRequest(**{"dataset": "d", "name": "m", "size": 32} | fields)
    channels = (bands["A"].channels, bands["B"].channels) if bands else (3, 3)
    request = request.settled(Facts(32, False, ("classes", "masks"), True, channels))
    sources = sources or {"A": discs(), "B": discs(0.3, seed=10)}
    labels = None if request.labels() == "none" else disc_labels(request.labels(), sources["A"])
    if state:
        (folder / "state").write_bytes(state)
    state = state and folder / "state"
    recorder = recorder or Recorder()
    return Run(
        request, sources, folder, recorder, Backbones(), init, state, more, labels, bands, fast_gpu
    )


def served(folder, model, pixels):
    (folder / "model").write_bytes(model.content)
    return Translator.load(folder / "model").translate_pixels(pixels, Serving())
