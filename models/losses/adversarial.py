"""The terms that a discriminator of pixels gives."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.losses.gan import CriticTerm, Gan, Seen
from models.losses.passes import Passes
from models.losses.term import Term
from models.networks.discriminators import build_discriminator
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
        super().__init__(source, Gan(options), transform=transform)
        self.conditional, self.weight = options.conditional, options.discriminator_weight
        channels = options.channels_of(self.target) + self.conditional * options.channels_of(source)
        self.critic = build_discriminator(options, channels)
        # A stored fake keeps its region as one more channel.
        self.replay = Replay(options.replay, (channels + 1, *options.window))

    def seen(self, passes: Passes) -> tuple[Seen, Seen]:
        """The real pictures, and the fakes."""
        source, target = (self.source, self.transform), (self.target, self.transform)
        real, fake = passes.real(*target), passes.fake(*source)
        if self.conditional:
            real, fake = (torch.cat([passes.real(*source), x], 1) for x in (real, fake))
        return _seen(real, passes.region(*target)), _seen(fake, passes.region(*source))

    def generator_loss(self, passes: Passes) -> Tensor:
        return self.gan.generator_loss(self.critic, *self.seen(passes))

    def critic_loss(self, passes: Passes) -> Tensor:
        real, (fakes, region) = self.seen(passes)
        assert region is not None
        shown = self.replay(torch.cat([fakes.detach(), region], 1))
        return self.weight * self.gan.critic_loss(
            self.critic, real, _seen(shown[:, :-1], shown[:, -1:])
        )


def _seen(pictures: Tensor, region: Tensor) -> Seen:
    return Seen(pictures.contiguous(memory_format=torch.channels_last), region)


class FeatureMatching(Term):
    """DiscoGAN's: a discriminator's mean activations agree on real pictures and fakes."""

    def __init__(self, adversarial: Adversarial) -> None:
        super().__init__(adversarial.source)
        # Not submodules, or that term's weights would count as this one's too.
        self._seen, self._activations = adversarial.seen, adversarial.critic.activations

    def generator_loss(self, passes: Passes) -> Tensor:
        reals, fakes = (self._activations(seen.inputs)[1:] for seen in self._seen(passes))
        gaps = [
            F.mse_loss(fake.float().mean(0), real.detach().float().mean(0))
            for real, fake in zip(reals, fakes, strict=True)
        ]
        return torch.stack(gaps).sum()
