"""Score a generator on held-out training pictures, and keep the best weights seen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import torch
from torch import Tensor

from models.evaluation.distances import kernel_distance
from models.evaluation.features import Dinov2, View
from models.evaluation.structure import structure_score
from models.imaging.picture import Pixels

REFERENCE_PICTURES = 64


class Scorer:
    """With `truths`, the inputs' partners, structure is measured against those."""

    def __init__(
        self,
        network: Dinov2,
        inputs: Sequence[Pixels],
        targets: Sequence[Pixels],
        truths: Sequence[Pixels],
    ) -> None:
        self._network = network
        views = [network(pixels) for pixels in inputs]
        self._layouts = [view.patches for view in ([network(p) for p in truths] or views)]
        self._real = _pooled([network(pixels) for pixels in targets])
        self._gap = kernel_distance(_pooled(views), self._real)

    def __call__(self, translations: Sequence[Pixels]) -> dict[str, float]:
        """`realism` is the share of the distance between the domains that has been closed."""
        views = [self._network(pixels) for pixels in translations]
        left = kernel_distance(_pooled(views), self._real) / self._gap if self._gap > 0 else 1
        layouts = [view.patches for view in views]
        structure = fmean(map(structure_score, self._layouts, layouts, strict=True))
        return {"realism": round(min(1, max(0, 1 - left)), 4), "structure": round(structure, 4)}


def _pooled(views: Sequence[View]) -> Tensor:
    return torch.stack([view.pooled for view in views])


def merit(scores: dict[str, float]) -> float:
    """A product, so that neither a copy nor an unrelated real-looking picture earns anything."""
    return scores["realism"] * max(0, scores["structure"])


@dataclass
class Best:
    peak: float = 0
    step: int = 0
    scores: dict[str, float] = field(default_factory=dict)
    weights: dict[str, Tensor] = field(default_factory=dict)

    def consider(
        self, step: int, scores: dict[str, float], weights: dict[str, Tensor], pictures: int
    ) -> bool:
        self.peak = max(self.peak, merit(scores))
        # Within the scores' noise the later weights win, since they have learned more.
        chosen = merit(scores) >= self.peak - 0.12 / math.sqrt(pictures)
        if chosen:
            self.step, self.scores, self.weights = step, scores, weights
        return chosen

    def far_above(self, scores: dict[str, float]) -> bool:
        """Whether these scores mean that a model which worked has fallen apart."""
        return self.peak > 0.3 and merit(scores) < self.peak / 2
