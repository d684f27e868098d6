"""The optimisers of a translation job."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from models.networks.base import Generator
from models.networks.painter import Block, Painter
from models.spec.options import TranslationOptions


class ConvMuon(torch.optim.Muon):
    """Muon for channels-last convolutions, each seen as a matrix with a row per output."""

    def __init__(self, weights: Sequence[Tensor], rate: float) -> None:
        matrices = [weight.detach().permute(0, 2, 3, 1).view(len(weight), -1) for weight in weights]
        super().__init__(matrices, rate, weight_decay=0.03, momentum=0.9)

        def share_gradients(*_: object) -> None:
            for matrix, weight in zip(matrices, weights, strict=True):
                gradient = weight.grad
                matrix.grad = None if gradient is None else gradient.permute(0, 2, 3, 1).flatten(1)

        self.register_step_pre_hook(share_gradients)


def trainable(networks: Iterable[nn.Module]) -> list[Tensor]:
    return [
        weight for network in networks for weight in network.parameters() if weight.requires_grad
    ]


def build_optimisers(
    generators: Sequence[Generator], critics: Sequence[nn.Module], options: TranslationOptions
) -> list[Optimizer]:
    encoders = trainable(g.encoder for g in generators if isinstance(g, Painter))
    blocks = trainable(m for g in generators for m in g.modules() if isinstance(m, Block))
    matrices = [weight for weight in blocks if weight.dim() == 4 and options.muon_rate]
    special = {*encoders, *matrices}
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in trainable(generators) if weight not in special]},
        {"params": encoders, "lr": options.encoder_learning_rate},
    ]
    optimisers: list[Optimizer] = [
        torch.optim.Adam(groups, options.learning_rate, options.betas, fused=True)
    ]
    if matrices:
        optimisers.append(ConvMuon(matrices, options.muon_rate))
    if weights := trainable(critics):
        rate, betas = options.discriminator_learning_rate, options.discriminator_betas
        optimisers.append(torch.optim.Adam(weights, rate, betas, fused=True))
    return optimisers
