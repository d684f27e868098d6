"""PatchNCE (Park et al., 2020): each patch of the output is nearest to the input's in its place."""

import torch
from torch import Tensor, nn

from models.losses.passes import Passes
from models.losses.term import Term
from models.networks.base import Generator, evaluating
from models.spec.base import Domain

POSITIONS = 256
FEATURES = 256
TEMPERATURE = 0.07


def patch_loss(queries: Tensor, keys: Tensor) -> Tensor:
    """Both are pictures x positions x features. A query's rivals are its picture's other keys."""
    queries, keys = (x / (x.norm(dim=2, keepdim=True) + 1e-7) for x in (queries, keys.detach()))
    odds = ((queries @ keys.mT).float() / TEMPERATURE).log_softmax(2)
    return -odds.diagonal(dim1=1, dim2=2).mean()


class Contrastive(Term):
    def __init__(self, source: Domain, generator: Generator, mirror: bool) -> None:
        """`mirror` is FastCUT's demand that the features flip with the picture."""
        super().__init__(source)
        self.mirror = mirror
        with torch.no_grad(), evaluating(generator):
            taps = generator.taps(torch.zeros(1, generator.spec.in_channels, 32, 32))
        self.projections = nn.ModuleList(
            nn.Sequential(
                nn.Linear(tap.shape[1], FEATURES), nn.ReLU(), nn.Linear(FEATURES, FEATURES)
            )
            for tap in taps
        )

    def generator_loss(self, passes: Passes) -> Tensor:
        return self.loss_on(passes, self.source)

    def loss_on(self, passes: Passes, domain: Domain) -> Tensor:
        taps, x = passes.generator(self.source).taps, passes.real(domain)
        queries = taps(passes.translate(self.source, x).picture)
        if self.mirror and torch.rand(()) < 0.5:
            # The batch is as likely as its mirror image, so it stands for the mirrored input.
            x, queries = x.flip(3), [features.flip(3) for features in queries]
        with torch.no_grad():
            keys = taps(x)
        losses = []
        for project, *maps in zip(self.projections, queries, keys, strict=True):
            chosen = torch.randperm(maps[0][0, 0].numel(), device=x.device)[:POSITIONS]
            losses.append(patch_loss(*(project(m.flatten(2).mT[:, chosen]).float() for m in maps)))
        return torch.stack(losses).mean()


class ContrastiveIdentity(Term):
    """The same on pictures of the target domain, through that term's projections."""

    def __init__(self, contrastive: Contrastive) -> None:
        super().__init__(contrastive.source)
        self.contrastive = contrastive

    def generator_loss(self, passes: Passes) -> Tensor:
        return self.contrastive.loss_on(passes, self.target)
