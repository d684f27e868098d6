"""Look at what a job's models make of pictures: previews, held-out scores and faults."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch

from models.evaluation.features import Dinov2
from models.evaluation.report import spread
from models.imaging.encoding import encode
from models.imaging.levels import as_rgb
from models.imaging.picture import Picture, Pixels
from models.imaging.resize import resize
from models.inference.sampling import draw, sheet
from models.networks.backbones import Backbones
from models.networks.base import Generator, Network, Sampler
from models.networks.precision import fast_dtype
from models.spec.base import Domain, other
from models.spec.preset import Output
from models.training import health
from models.training.pictures import Pictures
from models.training.selection import REFERENCE_PICTURES, Scorer
from models.training.snapshots import frozen, translate_all

PREVIEW_PICTURES, PREVIEW_SAMPLES = 4, 16
UNSCORED_PICTURES = 8  # looked at for faults when none are held out


class Reviewer:
    def __init__(self, pictures: Pictures, backbones: Backbones, device: torch.device) -> None:
        self._pictures = pictures
        self._backbones, self._device = backbones, device
        self._scorers: dict[Domain, Scorer] = {}

    def examples(self, generator: Network, source: Domain) -> tuple[list[Pixels], list[Pixels]]:
        """The same few pictures each time, before and after."""
        assert isinstance(generator, Generator)
        before = self._squares(source, spread(self._shown(source), PREVIEW_PICTURES))
        return before, translate_all(generator, before)

    def preview(self, network: Network, output: Output) -> bytes:
        """A JPEG with inputs above their translations, or with the same few samples each time."""
        if output.use == "generate" and isinstance(network, Sampler):
            pixels = sheet(list(draw(frozen(network), 0, PREVIEW_SAMPLES)[-1]))
        else:
            before, after = self.examples(network, output.domain)
            side = max(len(picture) for picture in before)
            rows = [
                np.hstack([resize(as_rgb(p), (side, side)) for p in row]) for row in (before, after)
            ]
            pixels = np.vstack(rows)
        return encode(Picture(pixels, format="jpeg"))

    def review(self, generator: Generator, source: Domain) -> tuple[dict[str, float], list[str]]:
        """Its scores, if pictures are held out, and its faults."""
        before = self._squares(source, self._shown(source))
        after = translate_all(generator, before)
        scores = self._scorer(source)(after) if self._pictures.held_out[source] else {}
        return scores, list(self._faults(before, after, other(source)))

    def _faults(self, before: list[Pixels], after: list[Pixels], target: Domain) -> Iterator[str]:
        for fault in health.faults(before, after, self._real(target, len(before))):
            # Pairs say what is wanted, and that may well be an inversion.
            if not (fault == "invert" and self._pictures.paired):
                yield fault

    def _scorer(self, source: Domain) -> Scorer:
        if source not in self._scorers:
            held, target = self._pictures.held_out[source], other(source)
            self._scorers[source] = Scorer(
                self._network,
                inputs=self._squares(source, held),
                targets=self._real(target, REFERENCE_PICTURES),
                truths=self._squares(target, held if self._pictures.paired else []),
            )
        return self._scorers[source]

    @cached_property
    def _network(self) -> Dinov2:
        return Dinov2(self._backbones, self._device, fast_dtype(self._device))

    def _shown(self, source: Domain) -> list[int]:
        pictures = self._pictures
        return pictures.held_out[source] or spread(pictures.training[source], UNSCORED_PICTURES)

    def _real(self, domain: Domain, count: int) -> list[Pixels]:
        return self._squares(domain, spread(self._pictures.training[domain], count))

    def _squares(self, domain: Domain, indices: list[int]) -> list[Pixels]:
        return [self._pictures.square(domain, index) for index in indices]
