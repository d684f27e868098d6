"""BiGAN as a translator (Donahue et al., 2017): the other domain's picture plays the code."""

import torch
from torch import Tensor

from models.losses.gan import CriticTerm, Gan, Seen
from models.losses.passes import Passes
from models.networks.discriminators import build_discriminator
from models.spec.base import Domain
from models.spec.options import TranslationOptions


class Joint(CriticTerm):
    """One discriminator tells (x, G(x)) from (F(y), y), so one term teaches both generators."""

    def __init__(self, source: Domain, options: TranslationOptions) -> None:
        super().__init__(source, Gan(options))
        self.critic = build_discriminator(options, sum(options.channels))

    def _pairs(self, passes: Passes) -> tuple[Seen, Seen]:
        forward = torch.cat([passes.real(self.source), passes.fake(self.source)], 1)
        backward = torch.cat([passes.fake(self.target), passes.real(self.target)], 1)
        return Seen(forward), Seen(backward)

    def generator_loss(self, passes: Passes) -> Tensor:
        forward, backward = self._pairs(passes)
        return self.gan.contest(self.critic, real=backward, fake=forward)

    def critic_loss(self, passes: Passes) -> Tensor:
        return self.gan.critic_loss(self.critic, *self._pairs(passes))
