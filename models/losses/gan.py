"""The adversarial objectives."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.losses.passes import Passes, resized
from models.losses.term import Term, weighted_mean
from models.spec.base import Domain
from models.spec.options import GanLoss, GanOptions, Transform

Judge = Callable[[Tensor], Tensor]


class Seen(NamedTuple):
    """What a discriminator is shown."""

    inputs: Tensor
    region: Tensor | None = None  # where its logits count, if not everywhere


class _Losses(NamedTuple):
    """Per logit."""

    real: Judge  # the discriminator's, on a real picture
    fake: Judge  # the discriminator's, on a fake
    fool: Judge | None  # the generator's; None where the objective is relativistic


_VANILLA = _Losses(lambda r: F.softplus(-r), F.softplus, lambda f: F.softplus(-f))
_HINGE = _Losses(lambda r: F.relu(1 - r), lambda f: F.relu(1 + f), torch.neg)
_WASSERSTEIN = _Losses(torch.neg, lambda f: f, torch.neg)
_OBJECTIVES: dict[GanLoss, _Losses] = {
    "vanilla": _VANILLA,
    "lsgan": _Losses(lambda r: (r - 1) ** 2, lambda f: f**2, lambda f: (f - 1) ** 2),
    "hinge": _HINGE,
    "wgan": _WASSERSTEIN,
    "wgan-gp": _WASSERSTEIN,
    "rasgan": _VANILLA._replace(fool=None),
    "ralsgan": _Losses(lambda r: (r - 1) ** 2, lambda f: (f + 1) ** 2, None),
    "rahinge": _HINGE._replace(fool=None),
    # The fast recipe's own. Its generator lets go of patches that already pass.
    "soft-hinge": _HINGE._replace(fool=_VANILLA.fool),
}


class _Verdict:
    def __init__(self, critic: Judge, seen: Seen) -> None:
        self.logits = critic(seen.inputs).float()
        self._weights = None if seen.region is None else resized(seen.region, self.logits)

    def mean(self, values: Tensor) -> Tensor:
        return values.mean() if self._weights is None else weighted_mean(values, self._weights)


class Gan:
    def __init__(self, options: GanOptions, per_patch: bool = False) -> None:
        """`per_patch` makes the gradient penalty independent of the number of patches."""
        self._options, self._losses = options, _OBJECTIVES[options.gan_loss]
        self._per_patch = per_patch

    def contest(self, critic: Judge, real: Seen, fake: Seen) -> Tensor:
        """The discriminator's loss without its penalty."""
        losses, on_real, on_fake = self._losses, _Verdict(critic, real), _Verdict(critic, fake)
        r, f, factor = on_real.logits, on_fake.logits, 1.0
        if losses.fool is None:
            r, f, factor = r - on_fake.mean(f), f - on_real.mean(r), 0.5
        return factor * (on_real.mean(losses.real(r)) + on_fake.mean(losses.fake(f)))

    def generator_loss(self, critic: Judge, real: Seen, fake: Seen) -> Tensor:
        if self._losses.fool is None:
            return self.contest(critic, real=fake, fake=real)
        verdict = _Verdict(critic, fake)
        return verdict.mean(self._losses.fool(verdict.logits))

    def critic_loss(self, critic: Judge, real: Seen, fake: Seen) -> Tensor:
        real, fake = (Seen(seen.inputs.detach(), seen.region) for seen in (real, fake))
        loss = self.contest(critic, real, fake)
        if self._options.gan_loss == "wgan-gp":
            loss = loss + self._options.gradient_penalty * self._penalty(critic, real, fake)
        return loss

    def _penalty(self, critic: Judge, real: Seen, fake: Seen) -> Tensor:
        x = real.inputs
        share = torch.rand(len(x), *[1] * (x.dim() - 1), device=x.device)
        between = torch.lerp(fake.inputs.float(), x.float(), share).requires_grad_()
        logits = critic(between).float()
        total = logits.sum() / (logits[0].numel() ** 0.5 if self._per_patch else 1)
        (slope,) = torch.autograd.grad(total, between, create_graph=True)
        norms: Tensor = slope.flatten(1).norm(dim=1)
        return (norms - 1).square().mean()

    @torch.no_grad()
    def constrain(self, critic: nn.Module) -> None:
        """To follow each of the critic's updates."""
        for weight in critic.parameters() if self._options.gan_loss == "wgan" else ():
            weight.clamp_(-self._options.weight_clip, self._options.weight_clip)


class CriticTerm(Term):
    """A term whose own parameters are trained against the generator."""

    def __init__(
        self, source: Domain, gan: Gan, judge: int | None = None, transform: Transform | None = None
    ) -> None:
        super().__init__(source, judge, transform)
        self.gan = gan

    def critic_loss(self, passes: Passes) -> Tensor:
        raise NotImplementedError
