"""Turn options into the weighted terms of the translation objective."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from models.losses.adversarial import Adversarial
from models.losses.cycle import Cycle
from models.losses.feature_adversarial import FeatureAdversarial
from models.losses.geometry import Geometry
from models.losses.identity import Identity
from models.losses.region import Background, Mask
from models.losses.statistics import Statistics
from models.losses.term import Term
from models.spec.base import Domain
from models.spec.options import Transform, TranslationOptions


class Weighted(NamedTuple):
    name: str
    weight: float
    term: Term


def build_terms(options: TranslationOptions, source: Domain) -> Iterator[Weighted]:
    """The terms on the generator that reads `source`."""
    views: list[Transform | None] = [None]
    if options.geometry and options.geometry_views:
        views.append(options.transform)
    builders: dict[str, Callable[[], list[Term]]] = {
        "adversarial": lambda: [Adversarial(source, options, view) for view in views],
        "identity": lambda: [Identity(source, view) for view in views],
        "cycle": lambda: [Cycle(source)],
        "geometry": lambda: [Geometry(source, options.transform)],
        "feature_adversarial": lambda: [FeatureAdversarial(source)],
        "statistics": lambda: [Statistics(source)],
        "mask": lambda: [Mask(source)],
        "background": lambda: [Background(source)],
    }
    for name, build in builders.items():
        if weight := getattr(options, name):
            yield from (Weighted(name, weight, term) for term in build())
