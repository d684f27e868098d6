"""Each loss moves the networks that it should, and no others."""

import pytest
import torch

from models.methods import bigan, cogan, cycada, cycle_tbigan, deshufflegan
from models.methods.optimisers import ConvMuon, descend
from models.spec.options import TERMS
from tests.samples import TINY_OPTIONS
from tests.science.runs import start

# What each term on the generator that reads A teaches, beside that generator.
ALSO_TAUGHT = {
    "cycle": {"B"}, "two_cycle": {"B"}, "joint": {"B"}, "geometry": {"separate"},
    "contrastive": {"contrastive"}, "contrastive_identity": {"contrastive"},
}  # fmt: skip
CRITICS_TAUGHT = {
    "adversarial": {"adversarial"}, "joint": {"joint"}, "deshuffle": {"adversarial", "deshuffle"},
    "feature_adversarial": {"feature_adversarial"},
}  # fmt: skip


@pytest.fixture(scope="module")
def every_term(tmp_path_factory):
    options = dict.fromkeys(TERMS, 1) | {"changes": "look", "separate": True, "judge_stages": 1}
    options |= {"labels": "classes", "task_network": "backbone", "batch_size": 3}
    options |= {"backbones": ["timm/resnet18.tv_in1k"], "precision": "float32"}
    folder = tmp_path_factory.mktemp("terms")
    return start(folder, method="cycada", options=options, budget={"steps": 1}).method


def reached(owners):
    return {n for n, own in owners.items() if any(w.grad is not None for w in own.parameters())}


# Self-training needs a palette. Its labels come from the averaged weights, under no_grad.
@pytest.mark.parametrize("name", [name for name in TERMS if name != "self_training"])
def test_a_term(every_term, name):
    method = every_term.pixels
    terms = {t.name: t for t in method.terms if t.term.source == "A"}
    owners = {**method.generators, "separate": method.networks.separate["A"]}
    owners |= {n: t.term for n, t in terms.items() if n != "contrastive_identity"}
    owners |= {"task": every_term.baseline, "average": method.kept}
    expected = {"A", *ALSO_TAUGHT.get(name, ())}, CRITICS_TAUGHT.get(name, set())
    for side, taught in zip(("generators", "critics"), expected, strict=True):
        every_term.zero_grad()
        method._add_gradients([side], [terms[name]], method._passes(method.data.batch(0)), 1)
        assert reached(owners) == taught


def moved(method, parts, step):
    """The parts whose weights a step changes."""
    before = {key: weight.clone() for key, weight in method.named_parameters()}
    step()
    changed = [k for k, w in method.named_parameters() if not torch.equal(w, before[k])]
    return {next(part for part in parts if key.startswith(part)) for key in changed}


@pytest.mark.parametrize(
    ("options", "turns"),
    [
        ({"order": "together"}, ["GD"] * 4),
        ({"order": "alternate"}, ["D", "G", "G", "D"]),
        ({"order": "critics-first", "generator_every": 3}, ["GD", "D", "D", "GD"]),
    ],
)
def test_the_order_of_updates(tmp_path, options, turns):
    method = start(tmp_path, method="distancegan", recipe="paper", variant="self-distance",
                   options=TINY_OPTIONS | options).method  # fmt: skip
    parts = {"G": "trained.0", "D": "trained.1"}
    for number, turn in enumerate(turns):
        found = moved(method, parts.values(), lambda: method.step(number, 0))  # noqa: B023
        assert found == {parts[side] for side in turn}


def test_critics_first_scores_the_generator_against_the_updated_critic(tmp_path):
    def losses(order):
        options = TINY_OPTIONS | {"order": order, "discriminator_learning_rate": 0.1}
        return start(tmp_path, method="cyclegan", recipe="paper", options=options).method.step(0, 0)

    together, first = losses("together"), losses("critics-first")
    assert {name for name in first if first[name] != together[name]} == {"adversarial"}


def test_mix_trains_one_transforms_discriminator_a_step(tmp_path):
    method = start(
        tmp_path, method="gcgan", variant="mix", recipe="paper", options=TINY_OPTIONS
    ).method
    parts = [f"trained.{number}" for number in range(4)]  # G, and the plain, rot and vf critics
    found = {frozenset(moved(method, parts, lambda: method.step(0, 0))) for _ in range(12)}
    assert found == {frozenset([*parts[:2], own]) for own in parts[2:]}


SMALL = {"width": 4, "batch_size": 2}
CYCADA = SMALL | {"labels": "classes", "task_batch_size": 2, "feature_gate": 0}
# For each stage, the parts that each call to an optimiser moves.
UPDATES = {
    "cycada": (cycada, CYCADA, {
        "source": [{"baseline"}], "pixel": [], "task": [{"baseline", "adapted"}],
        "feature": [{"baseline", "adapted", "alignment"}],
    }),
    "deshufflegan": (deshufflegan, SMALL, {None: [{"critic", "jigsaw"}, {"generator"}]}),
    "cogan": (cogan, SMALL, {None: [{"own", "shared", "realness", "task.head"}, {"pair"}]}),
    "tbigan": (bigan, SMALL, {
        "source": [{"coder.encoder", "coder.decoders.0", "critic", "task.head"}],
        "target": [{"coder.encoder", "coder.decoders.1", "critic"}],
    }),
    "cycle-tbigan": (cycle_tbigan, SMALL, {
        "source": [], "target": [], "cycle": [{"coder.mapper", "made.1.mapper"}],
    }),
}  # fmt: skip


@pytest.mark.parametrize("name", UPDATES)
def test_a_method_with_its_own_step(tmp_path, monkeypatch, name):
    module, options, stages = UPDATES[name]
    method = start(tmp_path, method=name, options=options).method
    parts = {part for updates in stages.values() for update in updates for part in update}

    def watched(losses):
        found.append(moved(method, [*parts, ""], lambda: descend(losses)))
        return True

    monkeypatch.setattr(module, "descend", watched)
    for stage, expected in stages.items():
        if stage:
            method.stages.advance(0, 1)
            method.enter(stage)
        found = []
        method.step(0, 0)
        assert found == expected


def test_the_task_network_stays_fixed_while_it_judges_the_pixel_stage(tmp_path):
    method = start(tmp_path, method="cycada", options=CYCADA).method
    before = {key: tensor.clone() for key, tensor in method.baseline.state_dict().items()}
    for _ in range(2):
        method.stages.advance(0, 1)
    assert "semantic" in method.step(0, 0)
    torch.testing.assert_close(method.baseline.state_dict(), before, rtol=0, atol=0)


def test_optimisers_that_share_a_pass_each_follow_their_own_loss_or_none_moves():
    a, b = (torch.ones((), requires_grad=True) for _ in range(2))
    first, second = (torch.optim.SGD([weight], 1) for weight in (a, b))
    assert not descend({first: a * b, second: torch.nan * a * b})
    assert descend({first: 2 * a * b, second: -3 * a * b})
    assert (a.item(), b.item()) == (1 - 2, 1 + 3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(8, 4, 3, 3), (24, 2, 2, 2)])
def test_muon_moves_a_convolution_as_pytorchs_moves_its_matrix(shape, dtype):
    first = torch.randn(shape).contiguous(memory_format=torch.channels_last)
    weight, matrix = first.clone(), first.flatten(1).clone()
    ours = ConvMuon([weight], 0.1, dtype)
    theirs = torch.optim.Muon([matrix], 0.1, weight_decay=0.03, momentum=0.9)
    for _ in range(4):
        weight.grad = torch.randn_like(first)
        matrix.grad = weight.grad.flatten(1).clone()
        ours.step(), theirs.step()
    assert (weight.flatten(1) - matrix).norm() < 0.03 * (matrix - first.flatten(1)).norm()
