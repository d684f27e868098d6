"""What presets are made from, and what the registry holds about a method."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from models.spec.base import Domain, Recipe, Use, other
from models.spec.options import Kind, Options

Preset = dict[str, Any]
LabelKind = Literal["classes", "masks", "none"]


@dataclass(frozen=True)
class Task:
    """What a preset may depend on."""

    size: int
    given: Mapping[str, Any] = field(default_factory=dict)  # the request's own options
    kind: Kind | None = None  # None until the data has been looked at
    only_draws: bool = False  # The job's one model makes drawings.
    imported: bool = False  # It starts from a generator of another family.


class Facts(NamedTuple):
    """What is known of a data set at submission."""

    side: int  # the median short side of the larger domain
    grey: bool  # in both domains
    labels: tuple[LabelKind, ...]  # those that the source domain has for training
    target_is_scored: bool  # The target domain has test labels.
    channels: tuple[int, int] = (3, 3)  # of networks for A's bands and B's
    scans: bool = False  # The pictures are too large to be shrunk.


class Output(NamedTuple):
    """A model that a job registers."""

    use: Use
    domain: Domain  # the one that it reads, or generates
    draws: str = ""  # what it generates, if that is more

    @property
    def source(self) -> str:
        return "noise" if self.use == "generate" else self.domain

    @property
    def target(self) -> str:
        made = {"translate": other(self.domain), "predict": "labels"}
        return made.get(self.use, self.draws or self.domain)


class Change(NamedTuple):
    """Options that cannot work together, and the new values that would mend them."""

    problem: str
    values: Preset


def _nothing(*_: object) -> Iterator[Change]:
    return iter(())


@dataclass(frozen=True)
class MethodEntry:
    summary: str
    presets: dict[Recipe, Callable[[Task], Preset]]
    options: type[Options]
    trainer: str  # An import string, so that the registry loads without torch.
    # Each takes an instance of `options`. The first gives models by their names' suffixes.
    outputs: Callable[[Any, Domain], dict[str, Output]]
    conflicts: Callable[[Any], Iterator[Change]] = _nothing
    # Each is given its recipe's preset, and returns what it changes.
    variants: dict[str, Callable[[Preset], Preset]] = field(default_factory=dict)
    # The default size of a variant or recipe that was published at another one.
    sizes: dict[str, int] = field(default_factory=dict)
    # The size and options that follow from the data, given the request's recipe and options.
    settle: Callable[[Facts, Recipe, Preset], tuple[int, Preset]] | None = None


def fixed(**changes: Any) -> Callable[[Preset], Preset]:
    """A variant that is the same in every recipe."""
    return lambda _: changes
