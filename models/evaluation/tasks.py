"""Score task networks against labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from models.evaluation.report import spread
from models.imaging.labels import IGNORED, Labels, Truth, resize_labels
from models.imaging.picture import Reader
from models.inference.predictor import Predictor
from models.inference.translator import Translator
from models.spec.requests import Serving

SURVIVAL_PICTURES, SURVIVAL_MASKS = 2000, 100


class Confusion:
    """Pooled over pictures, and over their pixels if the labels are masks."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = [*names, "unknown"]  # a class that the network was never taught
        self._true, self._given, self._right = (Counter[int]() for _ in range(3))

    def add(self, answers: Truth, truth: Truth) -> None:
        counted = truth != IGNORED
        answers, truth = resize_labels(answers, truth.shape[:2])[counted], truth[counted]
        for tally, numbers in (
            (self._true, truth),
            (self._given, answers),
            (self._right, truth[answers == truth]),
        ):
            counts = np.bincount(numbers)
            tally.update({int(n): int(counts[n]) for n in counts.nonzero()[0]})

    def scores(self) -> dict[str, Any]:
        """Means are over the classes that the labels hold, so every network has the same ones."""
        true, right = self._true, self._right
        if not true:
            return {}
        overlaps = {n: right[n] / (true[n] + self._given[n] - right[n]) for n in sorted(true)}
        return {
            "accuracy": round(right.total() / true.total(), 4),
            "class_accuracy": round(fmean(right[n] / true[n] for n in true), 4),
            "mean_iou": round(fmean(overlaps.values()), 4),
            "iou": {self._names[n]: round(overlap, 4) for n, overlap in overlaps.items()},
        }


def score_all(
    predictors: Mapping[str, Predictor], pictures: Sequence[Reader], labels: Labels
) -> dict[str, dict[str, Any]]:
    confusions = {name: Confusion(labels.classes.names) for name in predictors}
    for picture, read_truth in zip(pictures, labels.truths, strict=True):
        pixels, truth = picture(), read_truth()
        for name, predictor in predictors.items():
            confusions[name].add(predictor.numbers(pixels), truth)
    return {name: confusion.scores() for name, confusion in confusions.items()}


def label_survival(
    predictor: Predictor, translator: Translator, pictures: Sequence[Reader], labels: Labels
) -> float:
    """Of the labels that `predictor` gets right, the share that it still does after translation."""
    known = kept = 0
    count = SURVIVAL_MASKS if labels.classes.indices else SURVIVAL_PICTURES
    for picture, read_truth in spread(list(zip(pictures, labels.truths, strict=True)), count):
        pixels = picture()
        truth = resize_labels(read_truth(), pixels.shape[:2])
        before = predictor.numbers(pixels) == truth
        after = predictor.numbers(translator.translate_pixels(pixels, Serving())) == truth
        known, kept = known + int(before.sum()), kept + int((before & after).sum())
    return round(kept / max(1, known), 4)
