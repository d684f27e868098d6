import math

import pytest
import torch

from models.losses.adversarial import Replay
from models.losses.back_translation import BackTranslation
from models.losses.colour import Colour
from models.losses.cycle import Cycle
from models.losses.geometry import Geometry
from models.losses.identity import Identity
from models.losses.paired import Paired
from models.losses.passes import Level, Networks, Output, Passes, transformed
from models.losses.reconstruction import reconstruction_loss
from models.losses.region import Background
from models.losses.statistics import moment_sums
from models.losses.structure import Structure
from models.networks.discriminators import patch_discriminator

X = torch.tensor([[[[1.0, 2], [3, 4]]]])


def passes(forward, backward=None, region=None):
    region = torch.ones_like(X) if region is None else region
    return Passes(
        {"A": X, "B": 10 * X}, {"A": region, "B": region}, Networks({"A": forward, "B": backward})
    )


def test_rot_is_clockwise_and_vf_reverses_rows():
    assert transformed(X, "rot")[0, 0].tolist() == [[3, 1], [4, 2]]
    assert transformed(X, "vf")[0, 0].tolist() == [[3, 4], [1, 2]]
    assert torch.equal(transformed(transformed(X, "rot"), "rot", inverse=True), X)


def test_cycle_paired_identity_and_background():
    step = passes(lambda x: 2 * x, lambda x: x - 1, region=(X > 2).float())
    assert Cycle("A").generator_loss(step) == (0 + 1 + 2 + 3) / 4
    assert Cycle("B").generator_loss(step) == (8 + 18 + 28 + 38) / 4
    assert Paired("A").generator_loss(step) == (8 + 16 + 24 + 32) / 4
    assert Identity("A").generator_loss(step) == 25
    assert Background("A").generator_loss(step) == (1 + 2) / 4


@pytest.mark.parametrize(("transform", "moved"), [("rot", 2), ("vf", 4)])
def test_geometry_counts_both_sides_and_detaches_each_target(transform, moved):
    assert Geometry("A", transform=transform).generator_loss(passes(torch.tanh)) == 0
    gain = torch.tensor(1.0, requires_grad=True)
    top_row = torch.tensor([[1.0, 1], [0, 0]])
    loss = Geometry("A", transform=transform).generator_loss(passes(lambda x: x + gain * top_row))
    assert loss == 2 * moved / 4
    assert torch.autograd.grad(loss, gain)[0] == moved / 4


def on_pictures(a, b, forward, backward=None):
    regions = {"A": torch.ones_like(a[:, :1]), "B": torch.ones_like(a[:, :1])}
    return Passes({"A": a, "B": b}, regions, Networks({"A": forward, "B": backward}))


def test_a_palette_is_scored_as_a_choice_too():
    palette = torch.tensor([[-1.0] * 3, [1.0] * 3])
    undecided = Output(torch.zeros(1, 3, 1, 1), torch.zeros(1, 2, 1, 1), palette)
    loss = reconstruction_loss(undecided, torch.ones(1, 3, 1, 1))
    assert loss.item() == pytest.approx(2 * 1 + 0.3 * math.log(2))


def test_structure_forgives_dimming_but_not_moved_or_inverted_edges():
    x = torch.rand(1, 1, 64, 64).expand(1, 3, 64, 64) - 0.5

    def loss(change):
        return Structure("A").generator_loss(on_pictures(x, x, change)).item()

    assert loss(lambda x: (x + 1.1) / 3 - 1.1) == pytest.approx(0, abs=1e-5)
    assert loss(lambda x: x.roll(20, 3)) == pytest.approx(1, abs=0.1)
    assert loss(torch.neg) > 1.9


def test_colour_compares_each_domain_on_its_own_scale_and_fades():
    x, term = torch.rand(4, 3, 4, 4).repeat_interleave(16, 2).repeat_interleave(16, 3), Colour("A")
    term.prepare([on_pictures(x, x / 2 + 0.3, None)])
    assert term.generator_loss(on_pictures(x, x, lambda x: x / 2 + 0.3)) < 1e-4
    assert term.generator_loss(on_pictures(x, x, lambda x: 0.8 - x / 2)) > 1
    assert [term.strength(spent) for spent in (0, 0.2, 0.9)] == [1, 0.5, 0]


def test_back_translation_teaches_the_reader_and_never_the_maker_of_its_pairs():
    x, (reader, maker) = torch.rand(2, 3, 8, 8), torch.ones(2, 1, requires_grad=True)
    step = on_pictures(x, x, lambda x: reader * x, lambda x: maker * x)
    loss = BackTranslation("A").generator_loss(step)
    taught, untouched = torch.autograd.grad(loss, [reader, maker], allow_unused=True)
    assert taught != 0 and untouched is None


def test_moments_count_only_the_region():
    sums = moment_sums(Level(X, (X > 2).float()))
    assert (sums * 4).tolist() == [[9 + 16, 3 + 4], [3 + 4, 2]]


def test_a_pass_that_several_terms_need_runs_once():
    calls = []
    step = passes(lambda x: calls.append(x) or x + 1, lambda x: x)
    for term in (Cycle("A"), Geometry("A", transform="rot"), Background("A")):
        term.generator_loss(step)
    assert len(calls) == 2


def test_replay_fills_then_returns_an_older_fake_half_of_the_time():
    replay, fakes = Replay(50, (1,)), torch.arange(1050.0)[:, None]
    shown = replay(fakes)
    assert torch.equal(shown[:50], fakes[:50])
    assert (shown <= fakes).all()
    assert 450 < (shown < fakes).sum() < 550


def test_the_patchgan_is_the_published_one():
    critic = patch_discriminator(3, 64, 3)
    assert sum(weight.numel() for weight in critic.parameters()) == 2_764_737
    assert critic(torch.zeros(1, 3, 256, 256)).shape == (1, 1, 30, 30)
