"""The published constraints, against values worked out by hand or with NumPy."""

import itertools
import math

import numpy as np
import pytest
import torch
from torch import nn

from models.losses.adversarial import Adversarial, FeatureMatching
from models.losses.contrastive import Contrastive, ContrastiveIdentity, patch_loss
from models.losses.cycle import Cycle
from models.losses.deshuffle import Jigsaw, shuffled, tile_orders
from models.losses.distance import Distance, SelfDistance
from models.losses.joint import Joint
from models.losses.passes import Networks, Passes
from models.losses.semantic import Semantic
from models.losses.task import Alignment, class_weights, pseudo_labels, task_loss
from models.networks.base import Generator
from models.networks.discriminators import Critic
from models.spec.architecture import DigitSpec
from models.spec.options import TranslationOptions
from models.training.augment import pasted


def passes(a, b, forward, backward=None, labels=None, **networks):
    regions = {"A": torch.ones_like(a[:, :1]), "B": torch.ones_like(b[:, :1])}
    networks = Networks({"A": forward, "B": backward}, **networks)
    return Passes({"A": a, "B": b}, regions, networks, labels=labels)


def flat(*values, channels=1):
    """A 2x2 picture of each value."""
    return torch.tensor(values, dtype=torch.float).view(-1, 1, 1, 1).repeat(1, channels, 2, 2)


def test_cycles_squared_and_twice_round():
    step = passes(flat(1, 3), flat(0, 0), lambda x: 2 * x, lambda x: x + 1)
    assert Cycle("A", squared=True).generator_loss(step) == (2**2 + 4**2) / 2
    assert Cycle("A", laps=2).generator_loss(step) == (6 + 12) / 2


def test_two_cycles_alone_accept_an_inversion():
    step = passes(flat(1), flat(0), torch.neg, torch.clone)
    assert (Cycle("A", laps=2).generator_loss(step), Cycle("A").generator_loss(step)) == (0, 2)


def test_a_separate_generator_takes_the_transformed_pictures():
    step = passes(flat(1), flat(0), torch.clone, separate={"A": torch.neg})
    assert (step.fake("A").mean(), step.fake("A", "vf").mean()) == (1, -1)


def test_distance_compares_standardised_distances():
    term, a, b = Distance("A"), flat(0, 1, 3), flat(0, 4, 12)
    term.prepare([passes(a, b, None)])
    assert term.generator_loss(passes(a, b, lambda x: 5 - 4 * x)) < 1e-6
    # Distances of 1, 3 and 2 have mean 2 and spread 1. The target's have 8 and 4.
    expected = np.abs(np.array([-1, 1, 0]) - (np.array([1, 3, 2]) - 8) / 4).mean()
    assert term.generator_loss(passes(a, b, torch.clone)).item() == pytest.approx(expected)
    assert term.generator_loss(passes(a[:1], b[:1], torch.clone)) == 0


def test_self_distance_compares_top_and_bottom():
    term, halves = SelfDistance("A"), torch.tensor([[0.0], [1]])
    a, b = flat(1, 2, 3) * halves, flat(2, 4, 6) * halves
    term.prepare([passes(a, b, None)])
    assert term.generator_loss(passes(a[:1], b[:1], lambda x: 2 * x)) == 0
    assert term.generator_loss(passes(a[2:], b[:1], torch.clone)) == abs(1 - (3 - 4) / 2)


def test_patch_nce():
    queries, keys = (torch.randn(2, 5, 3, requires_grad=True) for _ in range(2))
    q, k = (
        x.detach().numpy() / x.detach().norm(dim=2, keepdim=True).numpy() for x in (queries, keys)
    )
    expected = [
        -math.log(math.exp(q[n, i] @ k[n, i] / 0.07) / np.exp(k[n] @ q[n, i] / 0.07).sum())
        for n, i in itertools.product(range(2), range(5))
    ]
    loss = patch_loss(queries, keys)
    assert loss.item() == pytest.approx(np.mean(expected), rel=1e-4)
    assert torch.autograd.grad(loss, [queries, keys], allow_unused=True)[1] is None


class Plain(Generator):
    """Its features are its input's pixels."""

    def __init__(self, change):
        super().__init__(DigitSpec(width=1), 1)
        self.forward, self.taps = change, lambda x: [x]


@pytest.mark.parametrize("mirror", [False, True])
def test_the_contrastive_term_compares_the_same_places(mirror):
    a, b = torch.eye(3).view(1, 3, 1, 3), torch.ones(1, 3, 1, 3)
    term = Contrastive("A", Plain(torch.clone), mirror)
    term.projections = nn.ModuleList([nn.Identity()])
    for _ in range(6):  # FastCUT mirrors on some of these.
        assert term.generator_loss(passes(a, b, Plain(torch.clone))) < 1e-5
    moved = passes(a, b, Plain(lambda x: x.roll(1, 3)))
    assert term.generator_loss(moved).item() == pytest.approx(1 / 0.07, rel=1e-4)
    assert ContrastiveIdentity(term).generator_loss(moved).item() == pytest.approx(math.log(3))


def test_feature_matching_compares_batch_means_after_the_first_layer():
    adversarial = Adversarial("A", TranslationOptions(replay=0))
    adversarial.critic = Critic(*(nn.LeakyReLU(0.5) for _ in range(3)), nn.Identity())
    step = passes(flat(8, -8), flat(1, 1), torch.clone)
    # The fakes' means are (8 - 2) / 2 and then (8 - 1) / 2.
    assert FeatureMatching(adversarial).generator_loss(step) == 2**2 + 2.5**2


def test_a_conditional_discriminator_sees_the_input_with_each_answer_and_is_halved():
    term = Adversarial("A", TranslationOptions(conditional=True, replay=0, channels=(1, 1)))
    term.critic.forward = lambda x: x[:, 1:] - x[:, :1]
    step = passes(flat(1), flat(5), lambda x: 3 * x)
    assert (term.generator_loss(step), term.critic_loss(step)) == ((2 - 1) ** 2, (3**2 + 2**2) / 2)


def test_the_joint_term_flips_both_labels_for_the_generators():
    term = Joint("A", TranslationOptions(channels=(1, 1)))
    term.critic.forward = lambda x: x[:, 1:] - x[:, :1]
    step = passes(flat(1), flat(5), lambda x: 4 * x, lambda x: x - 2)
    assert term.critic_loss(step) == (3 - 1) ** 2 + 2**2
    assert term.generator_loss(step) == 3**2 + (2 - 1) ** 2


def test_the_tile_orders_are_far_apart():
    orders = tile_orders()
    apart = torch.pdist(orders.float(), 0)
    assert orders[0].tolist() == list(range(9)) and (orders.sort().values == orders[0]).all()
    assert (len(orders), round(apart.mean().item(), 3), apart.min()) == (30, 8.255, 5)


@pytest.mark.parametrize(("side", "margins"), [(3, (0, 0)), (4, (1, 0)), (5, (1, 1))])
def test_slot_j_gets_the_tile_that_the_order_names(side, margins):
    x, order = torch.zeros(1, 1, side, side), [4, 0, 8, 1, 2, 3, 7, 6, 5]
    x[..., :3, :3] = torch.arange(9).view(3, 3)
    result = shuffled(x.requires_grad_(), torch.tensor([order]))
    assert result[0, 0].tolist() == np.pad(np.reshape(order, (3, 3)), margins, "edge").tolist()
    assert torch.autograd.grad(result.sum(), x)[0][..., :3, :3].all()


def test_the_jigsaw_loss_is_the_cross_entropy_of_the_order_drawn():
    jigsaw = Jigsaw(Critic(nn.LeakyReLU(), nn.Conv2d(1, 1, 1)))
    nn.init.zeros_(jigsaw.head.weight)
    tiles = torch.arange(1.0, 10).view(1, 1, 3, 3).repeat(8, 1, 1, 1)
    assert jigsaw(tiles).item() == pytest.approx(math.log(30))
    # A head that knows how each order looks. All are as bright, so the best match is the right one.
    looks = shuffled(tiles[:1].expand(30, 1, 3, 3), tile_orders())
    looks = nn.functional.adaptive_avg_pool2d(looks, 4)
    jigsaw.head.forward = lambda x: -torch.cdist(x.flatten(1), looks.flatten(1)) * 100
    assert jigsaw(tiles) < 1e-3


@pytest.mark.parametrize(("true_labels", "gap"), [(False, 4), (True, -4)])
def test_semantic_keeps_the_answer_or_the_label(true_labels, gap):
    def task(x):
        return torch.stack([x.mean((1, 2, 3)), -x.mean((1, 2, 3))], 1)

    step = passes(flat(1), flat(0), lambda x: -2 * x, labels=torch.tensor([1]), task=task)
    loss = Semantic("A", true_labels).generator_loss(step)
    assert loss.item() == pytest.approx(math.log(1 + math.exp(gap)), rel=1e-4)


def test_unsure_answers_are_ignored_and_count_as_nothing():
    logits = torch.tensor([[0.95, 0.05], [0.4, 0.6]]).log()
    assert pseudo_labels(logits, 0.9).tolist() == [0, -1]
    assert task_loss(logits, torch.tensor([0, -1])).item() == pytest.approx(-math.log(0.95) / 2)
    assert task_loss(logits, torch.tensor([-1, -1])) == 0


def test_rare_classes_weigh_more():
    weights = class_weights(torch.tensor([0, 0, 0, 0, 1, -1]), 2, 0.5)
    assert weights.tolist() == pytest.approx([5 / 6, 10 / 6])


def test_alignment_opens_only_while_its_critic_is_right():
    alignment = Alignment(nn.Identity(), gate=0.6, gate_steps=2)
    source, target = torch.tensor([[0.2, 0.8]]).log(), torch.tensor([[0.9, 0.1]]).log()
    loss = alignment.critic_loss(source, target)
    assert loss.item() == pytest.approx(-(math.log(0.8) + math.log(0.9)) / 2)
    assert alignment.network_loss(target).item() == pytest.approx(-math.log(0.1))
    opened = [alignment.is_open]
    for _ in range(2):
        alignment.critic_loss(source, source)
        opened.append(alignment.is_open)
    assert opened == [True, True, False]


def test_pasting_moves_whole_classes_with_their_labels():
    masks = torch.randint(-1, 6, (4, 8, 8))
    pictures, labels = pasted(
        masks[:, None].float(), masks, torch.full((4, 1, 8, 8), 9.0), 0 * masks + 9
    )
    assert torch.equal(pictures[:, 0], labels.float()) and (labels[masks == -1] == 9).all()
    for mask, own in zip(masks, labels, strict=True):
        assert all(len(own[mask == number].unique()) == 1 for number in mask.unique())
    assert 0.2 < (labels == 9).float().mean() < 0.9
