"""Adversarial objectives, as losses per logit."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor
from torch.nn import functional as F

from models.spec.options import GanLoss


class Objective(NamedTuple):
    real: Callable[[Tensor], Tensor]  # the discriminator's loss on a real picture
    fake: Callable[[Tensor], Tensor]  # the discriminator's loss on a fake
    fool: Callable[[Tensor], Tensor]  # the generator's loss


OBJECTIVES: dict[GanLoss, Objective] = {
    "lsgan": Objective(lambda r: (r - 1) ** 2, lambda f: f**2, lambda f: (f - 1) ** 2),
    "vanilla": Objective(lambda r: F.softplus(-r), F.softplus, lambda f: F.softplus(-f)),
    "hinge": Objective(lambda r: F.relu(1 - r), lambda f: F.relu(1 + f), lambda f: -f),
}
