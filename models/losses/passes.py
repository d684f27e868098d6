"""The forward passes of one step. Each runs once, however many terms ask for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from models.networks.base import Generator, TaskNetwork
from models.networks.batches import run_padded, with_channels
from models.networks.encoder import Encoder
from models.networks.painter import Painter
from models.spec.base import Domain, other
from models.spec.options import Transform

JITTER_PX = 16
TYPICAL_AREA = 0.35  # of a window, for an object that needs no extra weight


def transformed(x: Tensor, transform: Transform | None, inverse: bool = False) -> Tensor:
    if transform == "rot":
        return x.rot90(1 if inverse else -1, (2, 3))  # clockwise, unless inverted
    return x.flip(2) if transform == "vf" else x


def resized(region: Tensor, like: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(region, (like.shape[2], like.shape[3]))


def smallness(region: Tensor) -> Tensor:
    """A weight per picture. By area alone, a distant object would teach almost nothing."""
    return (TYPICAL_AREA / region.mean((1, 2, 3), keepdim=True).clamp(min=0.02)) ** 0.5


class Output(NamedTuple):
    picture: Tensor
    logits: Tensor | None = None  # of a painter's mask, or of its palette's colours
    palette: Tensor | None = None


class Level(NamedTuple):
    features: Tensor
    region: Tensor


@dataclass(frozen=True)
class Networks:
    """Each is keyed by the domain that its generator reads."""

    generators: Mapping[Domain, Generator]
    averages: Mapping[Domain, Generator] = field(default_factory=dict)
    judges: Mapping[Domain, Sequence[Encoder]] = field(default_factory=dict)
    separate: Mapping[Domain, Generator] = field(default_factory=dict)  # for transformed pictures
    task: TaskNetwork | None = None


class Passes:
    def __init__(
        self,
        pictures: Mapping[Domain, Tensor],
        regions: Mapping[Domain, Tensor],
        networks: Networks,
        detail: float = 0,
        labels: Tensor | None = None,
    ) -> None:
        """`labels` are those of the job's source domain."""
        self.labels, self.task_network = labels, networks.task
        self._pictures, self._regions = pictures, regions
        self._networks, self._detail = networks, detail
        self._reals: dict[tuple[Domain, Transform | None], Tensor] = {}
        self._grains: dict[Domain, Tensor] = {}
        # Tensors hash by identity, and the cache keeps its keys alive.
        self._outputs: dict[tuple[Domain, Tensor], Output] = {}
        self._levels: dict[tuple[Domain, int, bool], list[Level]] = {}

    def real(self, domain: Domain, transform: Transform | None = None) -> Tensor:
        if (domain, transform) not in self._reals:
            self._reals[domain, transform] = transformed(self._pictures[domain], transform)
        return self._reals[domain, transform]

    def region(self, domain: Domain, transform: Transform | None = None) -> Tensor:
        return transformed(self._regions[domain], transform)

    def generator(self, source: Domain, transform: Transform | None = None) -> Generator:
        networks = self._networks
        return (networks.separate if transform and networks.separate else networks.generators)[
            source
        ]

    def translate(self, source: Domain, x: Tensor, transform: Transform | None = None) -> Output:
        """`transform` is the one that `x` has been through."""
        if (source, x) not in self._outputs:
            generator = self.generator(source, transform)
            self._outputs[source, x] = self._run(generator, source, x, transform)
        return self._outputs[source, x]

    def output(self, source: Domain, transform: Transform | None = None) -> Output:
        return self.translate(source, self.real(source, transform), transform)

    def fake(self, source: Domain, transform: Transform | None = None) -> Tensor:
        return self.output(source, transform).picture

    def unchanged(self, source: Domain) -> Tensor:
        """The real pictures, with their translations' channels."""
        return with_channels(self.real(source), self.fake(source).shape[1])

    @torch.no_grad()
    def averaged(self, source: Domain) -> Output:
        """What the generator's averaged weights make of the real pictures."""
        return self._run(self._networks.averages[source], source, self.real(source), None)

    def fake_levels(self, source: Domain, judge: int) -> list[Level]:
        if (key := (source, judge, True)) not in self._levels:
            region = self.region(source)
            # The judge sees only what was painted on the object, so spilling over earns nothing.
            seen = torch.lerp(self.unchanged(source), self.fake(source), region)
            self._levels[key] = self._judged(source, judge, seen, region * smallness(region))
        return self._levels[key]

    def target_levels(self, source: Domain, judge: int) -> list[Level]:
        if (key := (source, judge, False)) not in self._levels:
            target = other(source)
            self._levels[key] = self._judged(source, judge, self.real(target), self.region(target))
        return self._levels[key]

    def _run(
        self, generator: Generator, source: Domain, x: Tensor, transform: Transform | None
    ) -> Output:
        if not isinstance(generator, Generator):  # Terms work on any function of pictures.
            return Output(generator(x))
        if not isinstance(generator, Painter):
            return Output(run_padded(generator, x).float())
        if source not in self._grains:
            shape = len(x), x.shape[2] // 2, x.shape[3] // 2, generator.grain.shape[1]
            self._grains[source] = torch.randn(shape, device=x.device).permute(0, 3, 1, 2)
        outputs = generator.decode(x, transformed(self._grains[source], transform))
        if self._detail and outputs.requires_grad:
            detail = self._detail
            outputs.register_hook(lambda gradient: gradient - detail * _coarse(gradient))
        palette = generator.palette if len(generator.palette) else None
        return Output(*generator.render(x, outputs), palette)

    @cached_property
    def _window(self) -> tuple[slice, slice]:
        """Random, which stops a generator from fitting patterns to the judge's grid."""
        # Often against an edge, or the outermost pixels would go unjudged.
        top, left = torch.randint(-5, JITTER_PX + 6, (2,)).clamp(0, JITTER_PX).tolist()
        return slice(top, top - JITTER_PX or None), slice(left, left - JITTER_PX or None)

    def _judged(self, source: Domain, number: int, x: Tensor, weights: Tensor) -> list[Level]:
        """Colours first, then each stage of pretrained features."""
        judge = self._networks.judges[source][number]
        x, weights = x[..., *self._window], weights[..., *self._window]
        # The judge sees other bands mixed into three, so only this level tells them apart.
        colours = judge.colours(with_channels(x, 3))
        levels = colours if x.shape[1] == 3 else 2 * x, *judge.features(colours)
        return [Level(seen, resized(weights, seen)) for seen in levels]


def _coarse(gradient: Tensor) -> Tensor:
    """Errors about whole areas add up over their pixels, and would drown those about lines."""
    return F.interpolate(F.avg_pool2d(gradient, 8), scale_factor=8, mode="bilinear")
