"""Every score of one model on one split of a data set."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Any

import numpy as np
import torch
from torch import Tensor

from models.evaluation import MAX_PICTURES
from models.evaluation.distances import Distance, frechet_distance, kernel_distance, margin
from models.evaluation.features import Dinov2, Inception
from models.evaluation.pixels import median_colour, pair_scores, pixel_change
from models.evaluation.structure import boundary_score, structure_score
from models.imaging.picture import Pixels, Reader
from models.imaging.resize import resize
from models.inference.translator import Translator
from models.networks.backbones import DINOV2, INCEPTION, Backbones
from models.networks.base import best_device
from models.spec.requests import Serving

PROGRESS_EVERY = 10  # pictures
DISTANCES: dict[str, tuple[str, Distance]] = {
    "fid": ("inception", frechet_distance),
    "kid": ("inception", kernel_distance),
    "dinov2_distance": ("dinov2", frechet_distance),
}


@dataclass(frozen=True)
class Split:
    sources: Sequence[Reader]
    targets: Sequence[Reader]
    # Both by source picture, for those that have one.
    truths: Mapping[Reader, Reader] = field(default_factory=dict)
    masks: Mapping[Reader, Reader] = field(default_factory=dict)


def spread[Item](items: Sequence[Item], count: int) -> list[Item]:
    """Up to `count` items, evenly spaced."""
    positions = np.linspace(0, len(items) - 1, min(count, len(items)))
    return [items[round(position)] for position in positions]


class _Tally:
    """The features and per-picture scores of one set of pictures, which are not kept."""

    def __init__(self, inception: Inception, dinov2: Dinov2) -> None:
        self._inception, self._dinov2 = inception, dinov2
        self.features: dict[str, list[Tensor]] = defaultdict(list)
        self.scores: dict[str, list[float]] = defaultdict(list)

    def add(self, pixels: Pixels, mask: Pixels | None = None) -> Tensor:
        """Returns the picture's patch features."""
        view = self._dinov2(pixels)
        self.features["dinov2"].append(view.pooled)
        self.features["inception"].append(self._inception(pixels))
        if mask is not None and (score := boundary_score(pixels, mask)) is not None:
            self.scores["boundary"].append(score)
        return view.patches

    def against(self, real: _Tally) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, (network, distance) in DISTANCES.items():
            sets = torch.stack(self.features[network]), torch.stack(real.features[network])
            value, half = distance(*sets), margin(distance, *sets)
            found[name] = _rounded(value)
            found[f"{name}_interval"] = [_rounded(value - half), _rounded(value + half)]
        return found | _means(self.scores)


def evaluate_model(
    translator: Translator,
    serving: Serving,
    split: Split,
    backbones: Backbones,
    progress: Callable[[float], None] = lambda share: None,
) -> dict[str, Any]:
    for name in (INCEPTION, DINOV2):
        backbones.locate(name)
    networks = Inception(backbones, best_device()), Dinov2(backbones, best_device())
    real, untranslated, translated = (_Tally(*networks) for _ in range(3))
    sources, targets = spread(split.sources, MAX_PICTURES), spread(split.targets, MAX_PICTURES)
    truths = [split.truths[source] for source in sources if source in split.truths]
    colour = median_colour(read() for read in truths)
    constant: dict[str, list[float]] = defaultdict(list)

    def add_source(source: Reader) -> None:
        before = source()
        after = translator.translate_pixels(before, serving)
        mask = split.masks[source]() if source in split.masks else None
        layouts = untranslated.add(before, mask), translated.add(after, mask)
        translated.scores["structure"].append(structure_score(*layouts))
        translated.scores["pixel_change"].append(pixel_change(before, after))
        if source in split.truths:
            truth = split.truths[source]()
            for scores, result in (
                (translated.scores, resize(after, truth.shape[:2])),
                (constant, colour),
            ):
                for name, value in pair_scores(result, truth).items():
                    scores[name].append(value)

    for done, read in enumerate([*sources, *targets]):
        if done < len(sources):
            add_source(read)
        else:
            real.add(read())
        if done % PROGRESS_EVERY == 0:
            progress(done / (len(sources) + len(targets)))

    metrics = translated.against(real)
    metrics["median_pixel_change"] = _rounded(median(translated.scores["pixel_change"]))
    metrics["untranslated"] = untranslated.against(real)
    if truths:
        metrics["constant_colour"] = {"colour": colour.tolist(), **_means(constant)}
    metrics["counts"] = {"sources": len(sources), "targets": len(targets), "pairs": len(truths)}
    return metrics


def _means(scores: Mapping[str, list[float]]) -> dict[str, float]:
    return {name: _rounded(fmean(values)) for name, values in scores.items()}


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")
