"""The adversarial term on pixels."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from models.losses.gan import OBJECTIVES
from models.losses.passes import Passes, resized
from models.losses.term import CriticTerm, weighted_mean
from models.networks.discriminators import patch_discriminator
from models.spec.base import Domain
from models.spec.options import Transform, TranslationOptions


class Replay(nn.Module):
    """Shows the discriminator older fakes half of the time (Shrivastava et al., 2017)."""

    def __init__(self, capacity: int, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.stored = nn.Buffer(torch.zeros(capacity, *shape))
        self.count = nn.Buffer(torch.tensor(0))

    def forward(self, fakes: Tensor) -> Tensor:
        capacity, shown = len(self.stored), fakes.clone()
        for index, fake in enumerate(fakes):
            if not fake.isfinite().all():
                continue  # Its step will be skipped, and must leave no trace.
            if self.count < capacity:
                self.stored[self.count] = fake
                self.count.add_(1)
            elif capacity and torch.rand(()) < 0.5:
                slot = int(torch.randint(capacity, ()))
                shown[index] = self.stored[slot]
                self.stored[slot] = fake
        return shown


class Adversarial(CriticTerm):
    """With a transform, this is GcGAN's second discriminator: t(y) against G(t(x))."""

    def __init__(
        self, source: Domain, options: TranslationOptions, transform: Transform | None = None
    ) -> None:
        super().__init__(source)
        self.transform = transform
        self.objective = OBJECTIVES[options.gan_loss]
        self.critic = patch_discriminator(options.discriminator_width, options.discriminator_layers)
        # A stored fake keeps its region as a fourth channel.
        self.replay = Replay(options.replay, (4, options.crop, options.crop))

    def _judge(self, loss: Callable[[Tensor], Tensor], pictures: Tensor, region: Tensor) -> Tensor:
        logits = self.critic(pictures.contiguous(memory_format=torch.channels_last)).float()
        return weighted_mean(loss(logits), resized(region, logits))

    def generator_loss(self, passes: Passes) -> Tensor:
        view = self.source, self.transform
        return self._judge(self.objective.fool, passes.fake(*view), passes.region(*view))

    def critic_loss(self, passes: Passes) -> Tensor:
        source, target = (self.source, self.transform), (self.target, self.transform)
        fakes = self.replay(torch.cat([passes.fake(*source).detach(), passes.region(*source)], 1))
        on_real = self._judge(self.objective.real, passes.real(*target), passes.region(*target))
        on_fake = self._judge(self.objective.fake, fakes[:, :3], fakes[:, 3:])
        return (on_real + on_fake) / 2  # halved, as in CycleGAN's and GcGAN's code
