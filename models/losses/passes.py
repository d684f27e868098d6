"""The forward passes of one step. Each runs once, however many terms ask for it."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from models.networks.base import Generator
from models.networks.encoder import Encoder
from models.networks.painter import Painter
from models.spec.base import Domain
from models.spec.options import Transform

JITTER_PX = 16  # the encoder's coarsest stride


def transformed(x: Tensor, transform: Transform | None, inverse: bool = False) -> Tensor:
    if transform == "rot":
        return x.rot90(1 if inverse else -1, (2, 3))  # clockwise, unless inverted
    return x.flip(2) if transform == "vf" else x


def resized(region: Tensor, like: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(region, (like.shape[2], like.shape[3]))


class Output(NamedTuple):
    picture: Tensor
    mask_logits: Tensor | None = None


class Level(NamedTuple):
    features: Tensor
    region: Tensor


class Passes:
    """Generators are keyed by the domain that they read."""

    def __init__(
        self,
        pictures: Mapping[Domain, Tensor],
        regions: Mapping[Domain, Tensor],
        generators: Mapping[Domain, Generator],
        encoder: Encoder | None = None,
    ) -> None:
        self._pictures, self._regions = pictures, regions
        self._generators, self._encoder = generators, encoder
        self._reals: dict[tuple[Domain, Transform | None], Tensor] = {}
        # Tensors hash by identity, and every tensor used as a key comes from these caches.
        self._outputs: dict[tuple[Domain, Tensor], Output] = {}
        self._levels: dict[Tensor, list[Level]] = {}

    def real(self, domain: Domain, transform: Transform | None = None) -> Tensor:
        if (domain, transform) not in self._reals:
            self._reals[domain, transform] = transformed(self._pictures[domain], transform)
        return self._reals[domain, transform]

    def region(self, domain: Domain, transform: Transform | None = None) -> Tensor:
        return transformed(self._regions[domain], transform)

    def translate(self, source: Domain, x: Tensor) -> Output:
        if (source, x) not in self._outputs:
            generator = self._generators[source]
            if isinstance(generator, Painter):
                self._outputs[source, x] = Output(*generator.paint(x, generator.encoder(x)))
            else:
                self._outputs[source, x] = Output(generator(x).float())
        return self._outputs[source, x]

    def fake(self, source: Domain, transform: Transform | None = None) -> Tensor:
        return self.translate(source, self.real(source, transform)).picture

    def levels(self, x: Tensor, region: Tensor) -> list[Level]:
        """Pretrained features of a random window of `x`.

        The shifting window stops a generator from fitting patterns to the encoder's grid.
        """
        if x not in self._levels:
            assert self._encoder is not None
            top, left = torch.randint(JITTER_PX + 1, (2,)).tolist()
            rows = slice(top, top + x.shape[2] - JITTER_PX)
            columns = slice(left, left + x.shape[3] - JITTER_PX)
            self._levels[x] = [
                Level(features, resized(region[..., rows, columns], features))
                for features in self._encoder(x[..., rows, columns])
            ]
        return self._levels[x]
