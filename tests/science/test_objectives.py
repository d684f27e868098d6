"""The adversarial objectives, against values worked out from their formulas."""

import math

import pytest
import torch
from torch import nn

from models.losses.gan import Gan, Seen
from models.spec.options import GanOptions


def sp(x):
    return math.log(1 + math.exp(x))


# With logits r = (0, 2) and f = (-1, 0), so that r - E f = (0.5, 2.5) and f - E r = (-2, -1).
EXPECTED = {
    "vanilla": ((sp(0) + sp(-2) + sp(-1) + sp(0)) / 2, (sp(1) + sp(0)) / 2),
    "lsgan": ((1 + 1 + 1 + 0) / 2, (4 + 1) / 2),
    "hinge": ((1 + 0 + 0 + 1) / 2, 0.5),
    "soft-hinge": (1, (sp(1) + sp(0)) / 2),
    "wgan": (-0.5 - 1, 0.5),
    "wgan-gp": (-1.5 + 10 * (2 - 1) ** 2, 0.5),
    "rasgan": (
        (sp(-0.5) + sp(-2.5) + sp(-2) + sp(-1)) / 4,
        (sp(2) + sp(1) + sp(0.5) + sp(2.5)) / 4,
    ),
    "ralsgan": ((0.25 + 2.25 + 1 + 0) / 4, (9 + 4 + 2.25 + 12.25) / 4),
    "rahinge": ((0.5 + 0 + 0 + 0) / 4, (3 + 2 + 1.5 + 3.5) / 4),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_values(name):
    gan = Gan(GanOptions(gan_loss=name))
    seen = Seen(torch.tensor([[0.0], [1]])), Seen(torch.tensor([[-0.5], [0]]))
    losses = (loss(lambda x: 2 * x, *seen).item() for loss in (gan.critic_loss, gan.generator_loss))
    assert tuple(losses) == pytest.approx(EXPECTED[name])


@pytest.mark.parametrize(("per_patch", "norm"), [(False, 6), (True, 3)])
def test_the_penalty_takes_each_pictures_euclidean_norm_and_trains_the_critic(per_patch, norm):
    gain, x = torch.tensor(3.0, requires_grad=True), Seen(torch.zeros(5, 1, 2, 2))
    loss = Gan(GanOptions(gan_loss="wgan-gp"), per_patch).critic_loss(lambda x: gain * x, x, x)
    assert loss.item() == pytest.approx(10 * (norm - 1) ** 2)
    assert torch.autograd.grad(loss, gain)[0].item() == pytest.approx(20 * (norm - 1) * norm / 3)


def test_only_the_region_counts():
    logits, region = torch.tensor([[[[3.0, 100]]]]), torch.tensor([[[[1.0, 0]]]])
    seen = Seen(logits, region)
    assert Gan(GanOptions()).generator_loss(torch.clone, seen, seen) == 4


@pytest.mark.parametrize(("name", "bound"), [("wgan", 0.01), ("wgan-gp", 1)])
def test_only_wgan_clips(name, bound):
    critic = nn.Linear(1, 1)
    critic.load_state_dict({"weight": torch.ones(1, 1), "bias": -torch.ones(1)})
    Gan(GanOptions(gan_loss=name)).constrain(critic)
    assert (critic.weight.item(), critic.bias.item()) == pytest.approx((bound, -bound))
