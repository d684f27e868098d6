"""The adversarial term on pretrained features, which learns far sooner than one on pixels."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from models.losses.gan import CriticTerm, Gan, Seen
from models.losses.passes import Passes
from models.networks.discriminators import feature_head
from models.networks.encoder import CHANNELS
from models.spec.base import Domain
from models.spec.options import TranslationOptions

STAGE_WEIGHTS = (0.7, 1, 1.2, 1.2)  # The first stage alone would settle for hairlines.


class FeatureAdversarial(CriticTerm):
    def __init__(self, source: Domain, judge: int, options: TranslationOptions) -> None:
        super().__init__(source, Gan(options, per_patch=True), judge)
        self.heads = nn.ModuleList(map(feature_head, CHANNELS[: options.judge_stages]))

    def _stages(self, passes: Passes) -> Iterator[tuple[nn.Module, Seen, Seen]]:
        reals, fakes = self.targets(passes)[1:], self.fakes(passes)[1:]
        for head, real, fake in zip(self.heads, reals, fakes, strict=True):
            yield head, Seen(*real), Seen(*fake)

    def generator_loss(self, passes: Passes) -> Tensor:
        stages = zip(STAGE_WEIGHTS, self._stages(passes), strict=False)
        return torch.stack([w * self.gan.generator_loss(*stage) for w, stage in stages]).sum()

    def critic_loss(self, passes: Passes) -> Tensor:
        return torch.stack([self.gan.critic_loss(*stage) for stage in self._stages(passes)]).sum()
