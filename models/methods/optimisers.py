"""Optimisers, and a step that leaves the weights alone when something is not finite."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from timm.optim.muon import zeropower_via_newtonschulz
from torch import Tensor, nn
from torch.optim import Optimizer

from models.networks.painter import Block, Painter
from models.spec.options import Options, TranslationOptions

Groups = list[Tensor] | list[dict[str, Any]]
_COEFFICIENTS = [(3.4445, -4.775, 2.0315)]  # Muon's, of the polynomial that it iterates


class ConvMuon(Optimizer):
    """Muon (Jordan et al., 2024) for convolutions, each seen as a matrix with a row per output.

    PyTorch's own always works in bfloat16, which doubles a step's time on a CPU that emulates it.
    """

    MOMENTUM, WEIGHT_DECAY, ITERATIONS = 0.9, 0.03, 5

    def __init__(self, weights: Sequence[Tensor], rate: float, dtype: torch.dtype) -> None:
        super().__init__(weights, {"lr": rate})
        self._dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            mean = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            mean.lerp_(weight.grad, 1 - self.MOMENTUM)
            ahead = weight.grad.lerp(mean, self.MOMENTUM).permute(0, 2, 3, 1)  # as it is stored
            update = zeropower_via_newtonschulz(
                ahead.flatten(1), self.ITERATIONS, _COEFFICIENTS, dtype=self._dtype
            )
            rate = group["lr"] * math.sqrt(max(1, update.shape[0] / update.shape[1]))
            weight.mul_(1 - group["lr"] * self.WEIGHT_DECAY)
            weight.sub_(update.reshape(ahead.shape).permute(0, 3, 1, 2), alpha=rate)


def trainable(networks: Iterable[nn.Module]) -> list[Tensor]:
    """Each weight once, though networks may share it."""
    weights = (weight for network in networks for weight in network.parameters())
    return list(dict.fromkeys(weight for weight in weights if weight.requires_grad))


def optimiser_for(groups: Groups, options: Options, critic: bool = False) -> Optimizer:
    rate = options.discriminator_learning_rate if critic else options.learning_rate
    if isinstance(options, TranslationOptions) and options.optimiser == "rmsprop":
        return torch.optim.RMSprop(
            groups, rate, 0.9, weight_decay=options.weight_decay, foreach=True
        )
    betas = options.discriminator_betas if critic else options.betas
    return torch.optim.Adam(groups, rate, betas, weight_decay=options.weight_decay, fused=True)


def generator_optimisers(
    networks: Sequence[nn.Module], options: TranslationOptions, dtype: torch.dtype
) -> list[Optimizer]:
    encoders = trainable(g.encoder for g in networks if isinstance(g, Painter))
    blocks = trainable(m for g in networks for m in g.modules() if isinstance(m, Block))
    matrices = [weight for weight in blocks if weight.dim() == 4 and options.muon_rate]
    special = {*encoders, *matrices}
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in trainable(networks) if weight not in special]},
        {"params": encoders, "lr": options.encoder_learning_rate},
    ]
    muon = [ConvMuon(matrices, options.muon_rate, dtype)] if matrices else []
    return [optimiser_for(groups, options), *muon]


def finite_gradients(weights: Sequence[Tensor], limit: float | None = None) -> bool:
    """Also holds their norm to `limit`."""
    norm = nn.utils.get_total_norm([w.grad for w in weights if w.grad is not None], foreach=True)
    if limit:
        nn.utils.clip_grads_with_norm_(weights, limit, norm, foreach=True)
    return math.isfinite(norm)


def descend(losses: Mapping[Optimizer, Tensor]) -> bool:
    """Each optimiser follows its own loss alone. If anything is not finite, none moves."""
    for number, (optimiser, loss) in enumerate(losses.items(), 1):
        weights = [weight for group in optimiser.param_groups for weight in group["params"]]
        optimiser.zero_grad()
        loss.backward(inputs=weights, retain_graph=number < len(losses))
        if not (loss.isfinite() and finite_gradients(weights)):
            return False
    for optimiser in losses:
        optimiser.step()
    return True


def numbers(losses: Mapping[str, Tensor]) -> dict[str, float]:
    return {name: loss.item() for name, loss in losses.items()}


@torch.no_grad()
def follow(average: nn.Module, network: nn.Module, decay: float, number: int) -> None:
    """Move a running average of a network's weights on by a step."""
    # Early on, a long memory would mostly remember the first weights.
    decay = min(decay, (1 + number) / (10 + number))
    for kept, new in zip(trainable([average]), trainable([network]), strict=True):
        kept.lerp_(new, 1 - decay)
    for own, norm in zip(average.modules(), network.modules(), strict=True):
        if isinstance(norm, nn.BatchNorm1d | nn.BatchNorm2d):
            own.load_state_dict(dict(norm.named_buffers()), strict=False)
