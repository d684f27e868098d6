"""The adversarial term on pretrained features, which learns far sooner than one on pixels."""

import torch
from torch import Tensor, nn

from models.losses.gan import OBJECTIVES
from models.losses.passes import Passes
from models.losses.term import CriticTerm, weighted_mean
from models.networks.discriminators import feature_head
from models.networks.encoder import CHANNELS
from models.spec.base import Domain

STAGE_WEIGHTS = (0.7, 1, 1.2, 1.2)  # The first stage alone would settle for hairlines.


class FeatureAdversarial(CriticTerm):
    def __init__(self, source: Domain, judge: int, stages: int) -> None:
        super().__init__(source, judge)
        self.heads = nn.ModuleList(feature_head(channels) for channels in CHANNELS[:stages])
        self.weights = STAGE_WEIGHTS[:stages]

    def generator_loss(self, passes: Passes) -> Tensor:
        # Softplus rather than the hinge's own loss: it lets go of patches that already pass.
        fool = OBJECTIVES["vanilla"].fool
        losses = [
            weight * weighted_mean(fool(head(fake.features).float()), fake.region)
            for weight, head, fake in zip(
                self.weights, self.heads, self.fakes(passes)[1:], strict=True
            )
        ]
        return torch.stack(losses).sum()

    def critic_loss(self, passes: Passes) -> Tensor:
        hinge, losses = OBJECTIVES["hinge"], []
        fakes, reals = self.fakes(passes)[1:], self.targets(passes)[1:]
        for head, fake, real in zip(self.heads, fakes, reals, strict=True):
            logits = head(torch.cat([fake.features.detach(), real.features])).float().chunk(2)
            losses.append(weighted_mean(hinge.fake(logits[0]), fake.region))
            losses.append(weighted_mean(hinge.real(logits[1]), real.region))
        return torch.stack(losses).sum()
