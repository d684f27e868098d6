"""Turn options into the weighted terms of the translation objective."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from models.losses.adversarial import Adversarial, FeatureMatching
from models.losses.back_translation import BackTranslation, SelfTraining
from models.losses.colour import Colour
from models.losses.contrastive import Contrastive, ContrastiveIdentity
from models.losses.cycle import Cycle
from models.losses.deshuffle import Deshuffle
from models.losses.direction import Direction
from models.losses.distance import Distance, SelfDistance
from models.losses.feature_adversarial import FeatureAdversarial
from models.losses.geometry import Geometry
from models.losses.identity import Identity
from models.losses.joint import Joint
from models.losses.paired import Paired, PairedFeatures
from models.losses.region import Background, Mask
from models.losses.semantic import Semantic
from models.losses.statistics import Statistics
from models.losses.structure import Structure
from models.losses.term import Term
from models.networks.base import Generator
from models.spec.architecture import PainterSpec
from models.spec.base import Domain
from models.spec.cycada import CycadaOptions
from models.spec.options import TERMS, Transform, TranslationOptions

# A palette's colours are real already. Where pairs teach it, these would make it invent lines.
_NOT_FOR_TAUGHT_DRAWINGS = {"feature_adversarial", "statistics", "paired_features", "colour"}


class Weighted(NamedTuple):
    name: str
    weight: float
    term: Term


def build_terms(
    options: TranslationOptions, source: Domain, generator: Generator, forward: bool = True
) -> Iterator[Weighted]:
    """The terms on the generator that reads `source`. `forward` if that is the job's source."""
    views: list[Transform | None] = [None, *(options.transforms if options.has_views else [])]
    critic_views = views if options.geometry_critic else [None]
    cycled = options.cycles in ("both", "forward" if forward else "backward")
    cycle_views, squared = views if cycled else [], options.cycle_error == "squared"
    true_labels = isinstance(options, CycadaOptions) and options.semantic_labels == "true"
    spec = generator.spec
    colours = spec.palette if isinstance(spec, PainterSpec) else 0
    has_mask = isinstance(spec, PainterSpec) and not colours
    reads_drawing = options.drawing == source
    judges, stages = range(len(options.backbones)), options.judge_stages
    # Other terms work through the networks of these two.
    adversarial = cache(lambda view: Adversarial(source, options, view))
    contrastive = cache(lambda: Contrastive(source, generator, options.contrastive_mirror))
    builders: dict[str, Callable[[], list[Term]]] = {
        "adversarial": lambda: [adversarial(view) for view in critic_views],
        "feature_matching": lambda: [FeatureMatching(adversarial(None))],
        "deshuffle": lambda: [Deshuffle(adversarial(None), options.deshuffle_critic)],
        "joint": lambda: [Joint(source, options)] if forward else [],
        "cycle": lambda: [Cycle(source, view, squared) for view in cycle_views],
        "two_cycle": lambda: [Cycle(source, None, squared, laps=2)] if cycled else [],
        "geometry": lambda: [Geometry(source, transform=t) for t in options.transforms],
        "distance": lambda: [Distance(source, view) for view in views],
        "self_distance": lambda: [SelfDistance(source, view) for view in views],
        "contrastive": lambda: [contrastive()],
        "contrastive_identity": lambda: [ContrastiveIdentity(contrastive())],
        "identity": lambda: [Identity(source, transform=view) for view in views],
        "semantic": lambda: [Semantic(source, true_labels)] if forward or not true_labels else [],
        "paired": lambda: [Paired(source)],
        "paired_features": lambda: [PairedFeatures(source, judge) for judge in judges],
        "feature_adversarial": lambda: [FeatureAdversarial(source, j, options) for j in judges],
        "statistics": lambda: [Statistics(source, j, stages, spec.out_channels) for j in judges],
        "direction": lambda: [Direction(source, judge, stages) for judge in judges],
        "mask": lambda: [Mask(source)] if has_mask else [],
        "background": lambda: [Background(source)],
        "structure": lambda: [Structure(source)],
        "colour": lambda: [Colour(source)],
        "back_translation": lambda: [] if reads_drawing else [BackTranslation(source)],
        "self_training": lambda: [SelfTraining(source, colours)] if colours else [],
    }
    taught = colours and (options.paired or options.back_translation) and not reads_drawing
    for name in TERMS:
        if (weight := getattr(options, name)) and not (taught and name in _NOT_FOR_TAUGHT_DRAWINGS):
            for term in builders[name]():
                averaged = term.transform and options.transform == "mix-comb"
                yield Weighted(name, weight / 2 if averaged else weight, term)
