"""The adversarial term on pretrained features, which learns far sooner than one on pixels."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from models.losses.gan import OBJECTIVES
from models.losses.passes import Level, Passes
from models.losses.term import CriticTerm, weighted_mean
from models.networks.discriminators import feature_head
from models.networks.encoder import CHANNELS
from models.spec.base import Domain


class FeatureAdversarial(CriticTerm):
    needs_encoder = True

    def __init__(self, source: Domain) -> None:
        super().__init__(source)
        self.heads = nn.ModuleList(feature_head(channels) for channels in CHANNELS)

    def _judge(self, loss: Callable[[Tensor], Tensor], levels: list[Level]) -> Tensor:
        losses = [
            weighted_mean(loss(head(features).float()), region)
            for head, (features, region) in zip(self.heads, levels, strict=True)
        ]
        return torch.stack(losses).sum()

    def _fakes(self, passes: Passes) -> list[Level]:
        return passes.levels(passes.fake(self.source), passes.region(self.source))

    def generator_loss(self, passes: Passes) -> Tensor:
        # Softplus rather than the hinge's own loss: it lets go of patches that already pass.
        return self._judge(OBJECTIVES["vanilla"].fool, self._fakes(passes))

    def critic_loss(self, passes: Passes) -> Tensor:
        hinge = OBJECTIVES["hinge"]
        reals = passes.levels(passes.real(self.target), passes.region(self.target))
        fakes = [Level(features.detach(), region) for features, region in self._fakes(passes)]
        return self._judge(hinge.real, reals) + self._judge(hinge.fake, fakes)
