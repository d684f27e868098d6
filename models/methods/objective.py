"""Turn options into the weighted terms of the translation objective."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from models.losses.adversarial import Adversarial
from models.losses.back_translation import BackTranslation, SelfTraining
from models.losses.colour import Colour
from models.losses.cycle import Cycle
from models.losses.direction import Direction
from models.losses.feature_adversarial import FeatureAdversarial
from models.losses.geometry import Geometry
from models.losses.identity import Identity
from models.losses.paired import Paired, PairedFeatures
from models.losses.region import Background, Mask
from models.losses.statistics import Statistics
from models.losses.structure import Structure
from models.losses.term import Term
from models.spec.architecture import Architecture, PainterSpec
from models.spec.base import Domain
from models.spec.options import Transform, TranslationOptions

# A palette's colours are real already. Where pairs teach it, these would make it invent lines.
_NOT_FOR_TAUGHT_DRAWINGS = {"feature_adversarial", "statistics", "paired_features", "colour"}


class Weighted(NamedTuple):
    name: str
    weight: float
    term: Term


def build_terms(
    options: TranslationOptions, source: Domain, generator: Architecture
) -> Iterator[Weighted]:
    """The terms on the generator that reads `source`."""
    views: list[Transform | None] = [None]
    if options.geometry and options.geometry_views:
        views.append(options.transform)
    colours = generator.palette if isinstance(generator, PainterSpec) else 0
    has_mask = isinstance(generator, PainterSpec) and not colours
    reads_drawing = options.drawing == source
    judges, stages = range(len(options.backbones)), options.judge_stages
    builders: dict[str, Callable[[], list[Term]]] = {
        "adversarial": lambda: [Adversarial(source, options, view) for view in views],
        "identity": lambda: [Identity(source, view) for view in views],
        "cycle": lambda: [Cycle(source)],
        "geometry": lambda: [Geometry(source, options.transform)],
        "paired": lambda: [Paired(source)],
        "paired_features": lambda: [PairedFeatures(source, judge) for judge in judges],
        "feature_adversarial": lambda: [FeatureAdversarial(source, j, stages) for j in judges],
        "statistics": lambda: [Statistics(source, judge, stages) for judge in judges],
        "direction": lambda: [Direction(source, judge, stages) for judge in judges],
        "mask": lambda: [Mask(source)] if has_mask else [],
        "background": lambda: [Background(source)],
        "structure": lambda: [Structure(source)],
        "colour": lambda: [Colour(source)],
        "back_translation": lambda: [] if reads_drawing else [BackTranslation(source)],
        "self_training": lambda: [SelfTraining(source, colours)] if colours else [],
    }
    taught = colours and (options.paired or options.back_translation) and not reads_drawing
    for name, build in builders.items():
        if (weight := getattr(options, name)) and not (taught and name in _NOT_FOR_TAUGHT_DRAWINGS):
            yield from (Weighted(name, weight, term) for term in build())
