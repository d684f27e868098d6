"""Every method in the registry, in every recipe and variant."""

import json
from typing import get_args

import numpy as np
import pytest
import torch
from safetensors.torch import load

from models.spec.methods import METHODS
from models.spec.options import TERMS, GanLoss
from tests.samples import opened, saved, scene
from tests.science.runs import Recorder, start
from worker.operations import serve
from worker.operations.messages import Message

SMALL = {
    "width": 4, "blocks": 1, "discriminator_width": 4, "batch_size": 2, "replay": 2, "latent": 8,
    "task_batch_size": 2,
}  # fmt: skip
QUICK = {"changes": "look", "backbones": ["timm/resnet18.tv_in1k"], "judge_stages": 1}
KINDS = [{"changes": "object"}, {"changes": "redrawn", "drawing": "B"}]
# The loss that names each method.
NAMING = {
    "auto": "statistics", "cyclegan": "cycle", "gcgan": "geometry", "discogan": "feature_matching",
    "dualgan": "cycle", "distancegan": "distance", "cut": "contrastive", "pix2pix": "paired",
    "cycada": "alignment_critic", "deshufflegan": "deshuffle", "cogan": "coupling",
    "bigan": "adversarial", "tbigan": "reconstruction", "cycle-tbigan": "nearness",
}  # fmt: skip
EVERY_TERM = dict.fromkeys(set(TERMS) - {"semantic"}, 0.1) | {"conditional": True}
CASES = [
    (method, recipe, variant, {})
    for method, entry in METHODS.items()
    for recipe in entry.presets
    for variant in (None, *(entry.variants if recipe == "paper" else ()))
]
CASES += [(method, "fast", None, kind) for method in ("auto", "pix2pix") for kind in KINDS]
CASES += [("gcgan", "paper", None, {"gan_loss": name}) for name in get_args(GanLoss)]
CASES += [
    ("auto", "fast", None, {"changes": "redrawn", "drawing": "neither", "both_directions": True}),
    ("cyclegan", "fast", None, KINDS[1] | {"geometry": 1, "paired": 1, "adversarial": 1}),
    ("gcgan", "fast", "separate", EVERY_TERM | {"gan_loss": "rahinge", "transform": "mix-comb"}),
    ("cyclegan", "paper", None, {"channels": [3, 1], "crop": [32, 48], "joint": 1}),
    ("discogan", "paper", None, {"contrastive": 1, "gan_loss": "wgan-gp", "average": 0.9}),
    ("pix2pix", "paper", None, {"contrastive": 1, "deshuffle": 1, "micro_batch": 1}),
    ("cycada", "fast", None, {"labels": "masks"}),
    ("cycada", "paper", None, {"labels": "masks"}),
    ("cycada", "paper", None, {"task_network": "lenet", "geometry": 1}),
    ("cycada", "fast", None, {"labels": "classes", "task_network": "backbone"}),
    ("cogan", "fast", None, {"labels": "none", "channels": [1, 1]}),
    # Codes this small differ so little that the mapper's usual rate would not move a float32.
    (
        "cycle-tbigan", "fast", None,
        {"networks": "dense", "channels": [1, 1], "width": 64, "mapper_learning_rate": 1},
    ),
]  # fmt: skip


def job(method, recipe, variant, options):
    known = METHODS[method].options.model_fields
    if method == "cycada":
        options = {"labels": "classes"} | options
    photos = options.get("labels") == "masks" or options.get("task_network") == "backbone"
    painter = recipe == "fast" and "changes" in known and (method != "cycada" or photos)
    small = QUICK | {"task_batch_size": 2} if painter else SMALL
    options = {name: value for name, value in small.items() if name in known} | options
    budget = {"steps": 8 if "stages" in known else 4}
    return {
        "method": method, "recipe": recipe, "variant": variant, "options": options, "budget": budget
    }  # fmt: skip


def check_serves(store, model):
    store.files.write(model.card.id, model.content)
    picture = saved(scene(45, 37))
    for use in model.card.architecture.uses:
        request = {"model": "m", "count": 2} if use == "generate" else {}
        message = Message({"use": use, "model": model.card.id, "request": request}, picture)
        answer, again = (serve.run(message, store.settings, store.files, print) for _ in range(2))
        assert answer == again
        if answer.fields["media_type"] == "application/json":
            assert sum(json.loads(answer.body)["scores"].values()) == pytest.approx(1, abs=1e-4)
        elif use == "generate":
            assert opened(answer.body).width == 2 * opened(answer.body).height
        else:
            assert opened(answer.body).size == (45, 37)
            assert use == "translate" or set(np.unique(opened(answer.body))) <= {0, 7}


@pytest.mark.parametrize(("method", "recipe", "variant", "options"), CASES)
def test_trains_resumes_exactly_and_serves(tmp_path, store, method, recipe, variant, options):
    fields, watcher = job(method, recipe, variant, options), Recorder()
    steps = fields["budget"]["steps"]
    run = start(tmp_path, watcher, **fields)
    before = {key: weight.clone() for key, weight in run.method.named_parameters()}
    unbroken = run.train()
    reported = {name for _, _, losses in watcher.seen["progress"] for name in losses}
    assert variant or options or NAMING[method] in reported
    assert not {"skipped", "rollback"} & set(watcher.warnings())
    for key, weight in run.method.named_parameters():
        if not weight.requires_grad:
            assert torch.equal(weight, before[key]), key
        elif weight.dim() > 1 and variant != "pixel-only":
            assert not torch.equal(weight, before[key]), key

    stopper = Recorder(stop_after=steps - 2)
    assert start(tmp_path, stopper, **fields).train() is None
    ((step, checkpoint, state),) = stopper.seen["checkpoint"]
    assert step == steps - 2
    resumed = start(tmp_path, state=state, **fields).train()

    assert list(resumed) == list(unbroken)
    exact = {} if torch.cuda.is_available() else {"rtol": 0, "atol": 0}
    for name, model in resumed.items():
        torch.testing.assert_close(load(model.content), load(unbroken[name].content), **exact)
        check_serves(store, model)
    assert checkpoint.card.architecture == resumed["m"].card.architecture
