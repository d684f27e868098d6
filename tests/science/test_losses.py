import math

import pytest
import torch

from models.losses.adversarial import Adversarial, Replay
from models.losses.cycle import Cycle
from models.losses.geometry import Geometry
from models.losses.identity import Identity
from models.losses.passes import Level, Passes, transformed
from models.losses.region import Background
from models.losses.statistics import moment_sums
from models.methods.objective import build_terms
from models.networks.discriminators import patch_discriminator
from models.spec.options import TranslationOptions
from models.spec.requests import TrainRequest

X = torch.tensor([[[[1.0, 2], [3, 4]]]])


def passes(forward, backward=None, region=None):
    region = torch.ones_like(X) if region is None else region
    return Passes({"A": X, "B": 10 * X}, {"A": region, "B": region}, {"A": forward, "B": backward})


def test_rot_is_clockwise_and_vf_reverses_rows():
    assert transformed(X, "rot")[0, 0].tolist() == [[3, 1], [4, 2]]
    assert transformed(X, "vf")[0, 0].tolist() == [[3, 4], [1, 2]]
    assert torch.equal(transformed(transformed(X, "rot"), "rot", inverse=True), X)


def test_cycle_identity_and_background():
    step = passes(lambda x: 2 * x, lambda x: x - 1, region=(X > 2).float())
    assert Cycle("A").generator_loss(step) == (0 + 1 + 2 + 3) / 4
    assert Cycle("B").generator_loss(step) == (8 + 18 + 28 + 38) / 4
    assert Identity("A").generator_loss(step) == 25
    assert Background("A").generator_loss(step) == (1 + 2) / 4


@pytest.mark.parametrize(("transform", "moved"), [("rot", 2), ("vf", 4)])
def test_geometry_counts_both_sides_and_detaches_each_target(transform, moved):
    assert Geometry("A", transform).generator_loss(passes(torch.tanh)) == 0
    gain = torch.tensor(1.0, requires_grad=True)
    top_row = torch.tensor([[1.0, 1], [0, 0]])
    loss = Geometry("A", transform).generator_loss(passes(lambda x: x + gain * top_row))
    assert loss == 2 * moved / 4
    assert torch.autograd.grad(loss, gain)[0] == moved / 4


@pytest.mark.parametrize(
    ("name", "generator", "critic"),
    [
        ("lsgan", 0.25, (0.25 + 0.25) / 2),
        ("hinge", -0.5, (0.5 + 1.5) / 2),
        ("vanilla", math.log(1 + math.exp(-0.5)), math.log(2 + 2 * math.cosh(0.5)) / 2),
    ],
)
def test_adversarial_objectives(name, generator, critic):
    term = Adversarial("A", TranslationOptions(gan_loss=name, replay=0))
    term.critic.forward = lambda x: torch.full((1, 1, 2, 2), 0.5)
    step = passes(lambda x: x.expand(1, 3, 2, 2))
    assert term.generator_loss(step).item() == pytest.approx(generator)
    assert term.critic_loss(step).item() == pytest.approx(critic)


def test_moments_count_only_the_region():
    sums = moment_sums(Level(X, (X > 2).float()))
    assert (sums * 4).tolist() == [[9 + 16, 3 + 4], [3 + 4, 2]]


def test_a_pass_that_several_terms_need_runs_once():
    calls = []
    step = passes(lambda x: calls.append(x) or x + 1, lambda x: x)
    for term in (Cycle("A"), Geometry("A", "rot"), Background("A")):
        term.generator_loss(step)
    assert len(calls) == 2


def test_replay_fills_then_returns_an_older_fake_half_of_the_time():
    replay, fakes = Replay(50, (1,)), torch.arange(1050.0)[:, None]
    shown = replay(fakes)
    assert torch.equal(shown[:50], fakes[:50])
    assert (shown <= fakes).all()
    assert 450 < (shown < fakes).sum() < 550


def test_the_patchgan_is_the_published_one():
    critic = patch_discriminator(64, 3)
    assert sum(weight.numel() for weight in critic.parameters()) == 2_764_737
    assert critic(torch.zeros(1, 3, 256, 256)).shape == (1, 1, 30, 30)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("cyclegan", [("adversarial", 1), ("identity", 5), ("cycle", 10)]),
        ("gcgan", [("adversarial", 1)] * 2 + [("identity", 5)] * 2 + [("geometry", 20)]),
    ],
)
def test_paper_presets_have_the_published_terms(method, expected):
    options = TrainRequest(dataset="d", name="n", method=method, recipe="paper").resolved_options()
    assert [(name, weight) for name, weight, _ in build_terms(options, "A")] == expected
