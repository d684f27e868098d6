"""How far an output is from the picture that it should have been."""

import torch
from torch import Tensor
from torch.nn import functional as F

from models.losses.passes import Output

_SOFTNESS = 3 / 127.5  # Palette colours this close to a pixel share it.
CHOICE_WEIGHT = 0.3


def reconstruction_loss(output: Output, truth: Tensor) -> Tensor:
    """L1. A choice among palette colours is also scored as a choice, which learns much faster."""
    distance = F.l1_loss(output.picture, truth)
    if output.palette is None:
        return distance
    with torch.autocast(truth.device.type, enabled=False):
        nearness = 2 * truth.permute(0, 2, 3, 1) @ output.palette.T - output.palette.square().sum(1)
        odds = (nearness / (2 * _SOFTNESS**2)).softmax(3)
    return 2 * distance + CHOICE_WEIGHT * choice_loss(output, odds)


def choice_loss(output: Output, odds: Tensor) -> Tensor:
    """Cross-entropy against N x H x W x colours odds."""
    assert output.logits is not None
    return -(odds * output.logits.permute(0, 2, 3, 1).log_softmax(3)).sum(3).mean()
