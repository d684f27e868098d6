import zipfile
from collections import defaultdict

import numpy as np
import pytest
import torch
from safetensors.torch import load

from models import pretrained
from models.errors import ZorseError
from models.imaging.codec import Picture
from models.inference.translator import Translator
from models.networks.model_file import load_model
from models.spec.methods import METHODS
from models.spec.options import TranslationOptions
from models.spec.requests import TrainRequest, TranslateRequest
from models.training.loop import Run, rate_factor
from models.training.regions import RegionFinder
from tests.samples import TINY_OPTIONS, opened, public_data, scene

CPU = torch.device("cpu")


class Recorder:
    checkpoint_every_s = 1e9

    def __init__(self, stop_after=None):
        self.stop_after, self.asked, self.seen = stop_after, 0, defaultdict(list)

    def should_stop(self):
        self.asked += 1
        return self.asked - 1 == self.stop_after

    def __getattr__(self, name):
        return lambda *news: self.seen[name].append(news)


def discs(shade=1.0, seed=0):
    pictures = [np.array(scene(70, 50, seed + number)) * shade for number in range(3)]
    return [lambda picture=picture: picture.clip(0, 255).astype(np.uint8) for picture in pictures]


def start(folder, recorder=None, init=None, state=None, shade=0.3, **fields):
    request = TrainRequest(**{"dataset": "d", "name": "m", "size": 32} | fields)
    sources = {"A": discs(), "B": discs(shade, seed=10)}
    return Run(request, sources, folder, recorder or Recorder(), init, state)


def served(folder, model, pixels):
    (folder / "model").write_bytes(model.content)
    return Translator(folder / "model").translate(Picture(pixels), TranslateRequest()).pixels


EVERY_METHOD = [
    (method, recipe, transform)
    for method, entry in METHODS.items()
    for recipe in entry.presets
    for transform in (("rot", "vf") if method == "gcgan" else ("rot",))
]


@pytest.mark.parametrize(("method", "recipe", "transform"), EVERY_METHOD)
def test_trains_resumes_exactly_and_serves(tmp_path, method, recipe, transform):
    options = {"transform": transform} | (TINY_OPTIONS | {"replay": 2} if recipe == "paper" else {})
    fields = {"method": method, "recipe": recipe, "options": options, "budget": {"steps": 6}}
    run = start(tmp_path, **fields)
    trainable = {k: w.clone() for k, w in run.method.trained.named_parameters() if w.requires_grad}
    frozen = {k: w.clone() for k, w in run.method.named_parameters() if not w.requires_grad}
    unbroken = run.train()
    assert {"cyclegan": "cycle", "gcgan": "geometry", "auto": "statistics"}[method] in run.losses
    for key, before in trainable.items():
        assert before.dim() == 1 or not torch.equal(run.method.trained.get_parameter(key), before)
    assert all(torch.equal(run.method.get_parameter(key), w) for key, w in frozen.items())

    recorder = Recorder(stop_after=3)
    assert start(tmp_path, recorder, **fields).train() is None
    ((step, _, state),) = recorder.seen["checkpoint"]
    assert step == 3
    (tmp_path / "state").write_bytes(state)
    resumed = start(tmp_path, state=tmp_path / "state", **fields).train()

    assert list(resumed) == ["m", "m-reverse"][: 1 + (method == "cyclegan")]
    exact = {} if torch.cuda.is_available() else {"rtol": 0, "atol": 0}
    for name, model in resumed.items():
        torch.testing.assert_close(load(model.content), load(unbroken[name].content), **exact)
        assert served(tmp_path, model, np.array(scene(45, 37))).shape == (37, 45, 3)


def test_the_paper_recipe_learns_to_darken(tmp_path):
    fields = {"method": "gcgan", "recipe": "paper", "budget": {"steps": 200}}
    model = start(tmp_path, options=TINY_OPTIONS | {"learning_rate": 0.01}, **fields).train()["m"]
    pixels = np.array(scene(64, 64, seed=99))
    assert served(tmp_path, model, pixels).mean() < 0.65 * pixels.mean()


def test_the_fast_recipe_learns_a_texture(tmp_path):
    stripes = np.where(np.arange(70) // 3 % 2, 1.25, 0.5)[:, None]
    options = {"changes": "everything", "crop": 48}
    run = start(tmp_path, shade=stripes, size=50, options=options, budget={"steps": 500})
    pixels = np.array(scene(70, 50, seed=99))
    result = served(tmp_path, run.train()["m"], pixels).astype(float)
    down, across = (np.abs(np.diff(result, axis=axis)).mean() for axis in (0, 1))
    assert across > 2 * down > 0


def test_the_painter_starts_near_the_targets_colour(tmp_path):
    run = start(tmp_path, budget={"steps": 1}, options={"changes": "everything"})
    result = served(tmp_path, run.train()["m"], discs()[0]())
    source, target = discs()[0]().mean(), discs(0.3, seed=10)[0]().mean()
    assert abs(result.mean() - target) < (source - target) / 3


def test_micro_batches_add_up_to_the_whole_batchs_gradient(tmp_path):
    def gradients(micro_batch):
        options = TINY_OPTIONS | {"batch_size": 3, "micro_batch": micro_batch}
        run = start(tmp_path, method="gcgan", recipe="paper", options=options, budget={"steps": 1})
        run.train()
        return torch.cat([weight.grad.flatten() for weight in run.method.parameters()])

    whole = gradients(None)
    assert (gradients(2) - whole).norm() < 1e-3 * whole.norm()


def test_a_time_budget_ends_and_reports_everything_spent(tmp_path):
    recorder = Recorder()
    fields = {"method": "gcgan", "recipe": "paper", "options": TINY_OPTIONS}
    run = start(tmp_path, recorder, budget={"minutes": 0.01}, **fields)
    run.train()
    assert run.seconds >= 0.6
    assert recorder.seen["progress"][-1][:2] == (run.step, 1)


def test_init_starts_from_the_models_weights(tmp_path):
    path = pretrained.FOLDER / "horse2zebra.safetensors"
    run = start(tmp_path, init=load_model(path)[0], budget={"steps": 1})
    expected = load_model(path)[0].state_dict()
    torch.testing.assert_close(run.method.served("A").cpu().state_dict(), expected)


def test_divergence_fails_with_its_cause_and_saves_nothing(tmp_path):
    recorder = Recorder()
    run = start(tmp_path, recorder, method="gcgan", recipe="paper", options=TINY_OPTIONS)
    run.method.served("A").head.bias.data[:] = torch.nan
    with pytest.raises(ZorseError, match="diverged at step 1"):
        run.train()
    assert not recorder.seen["checkpoint"]


def test_the_rate_warms_up_holds_and_decays():
    options = TranslationOptions(warmup_steps=9, decay_share=0.4)
    factors = [rate_factor(options, step, step / 100) for step in (0, 9, 60, 80, 100)]
    assert factors == pytest.approx([0.1, 1, 1, 0.5, 0])


@pytest.mark.parametrize(
    ("name", "has_object"), [("horse2zebra", True), ("maps", False), ("camvid", False)]
)
def test_an_object_is_found_only_where_one_differs(name, has_object):
    samples = {}
    with zipfile.ZipFile(public_data(f"{name}.zip")) as archive:
        for domain in "AB":
            names = [n for n in archive.namelist() if f"train{domain}/" in n and "." in n]
            chosen = names[:: len(names) // 24][:24]
            samples[domain] = [np.array(opened(archive.read(n)).convert("RGB")) for n in chosen]
    finder = RegionFinder(samples, CPU)
    assert finder.found_object == has_object
    if has_object:
        regions = np.mean([finder.find("A", horse) for horse in samples["A"]], axis=0) / 255
        assert regions[96:160, 96:160].mean() > 0.3 > 3 * regions[:16].mean()
