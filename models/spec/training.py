"""A request to train, and the options that follow from it."""

import json
from typing import Any, Literal, Self, get_args

from pydantic import Field, ValidationError, model_validator

from models.errors import Invalid
from models.spec.architecture import (
    Architecture,
    DigitSpec,
    DiscoSpec,
    PainterSpec,
    ResNetSpec,
    UNetSpec,
)
from models.spec.base import (
    DEFAULT_SIZE,
    Direction,
    Domain,
    Name,
    Recipe,
    ScaleOrAuto,
    Size,
    Spec,
    explain,
    other,
    source_of,
)
from models.spec.labels import Labelled
from models.spec.methods import METHODS
from models.spec.options import Kind, Options, TranslationOptions
from models.spec.preset import Facts, LabelKind, Output, Task


class Budget(Spec):
    minutes: float | None = Field(None, gt=0, le=1e6, description="Preparation included.")
    steps: int | None = Field(None, ge=1, le=10**9)

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if (self.minutes is None) == (self.steps is None):
            raise ValueError("give either minutes or steps")
        return self

    def spent(self, steps: int, seconds: float) -> float:
        """The share of the budget used, from 0 to 1."""
        share = seconds / 60 / self.minutes if self.minutes else steps / (self.steps or 1)
        return min(share, 1.0)


class TrainRequest(Spec):
    kind: Literal["train"] = "train"
    dataset: Name
    name: Name
    method: str = Field("auto", examples=list(METHODS))
    variant: str | None = Field(None, description="One of the method's; see GET /methods.")
    recipe: Recipe = "fast"
    direction: Direction = "AtoB"
    budget: Budget = Budget(minutes=30)
    seed: int = Field(0, ge=0, lt=2**32)
    init: str | None = Field(None, description="A model whose generator training starts from.")
    scale: ScaleOrAuto = "auto"
    size: Size = Field(
        DEFAULT_SIZE, description="Some methods have another default, or choose it from the data."
    )
    options: dict[str, Any] = Field({}, description="Overrides of the preset; see GET /methods.")
    credits: list[str] = Field([], description="Sources and terms, for the model's card.")

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.method not in METHODS:
            raise ValueError(f"Unknown method '{self.method}'. Choose {', '.join(METHODS)}")
        entry = METHODS[self.method]
        if self.recipe not in entry.presets:
            able = [name for name, entry in METHODS.items() if self.recipe in entry.presets]
            raise ValueError(
                f"Method '{self.method}' has no '{self.recipe}' recipe. Choose {', '.join(able)}"
            )
        if self.variant not in (None, *entry.variants):
            raise ValueError(
                f"Method '{self.method}' has no variant '{self.variant}'. "
                f"It has {', '.join(entry.variants) or 'none'}"
            )
        if self.variant == "digits" and self.recipe == "fast":
            raise ValueError("The variant 'digits' is a published set-up. Choose recipe paper")
        size = entry.sizes.get(self.variant or self.recipe)
        if size and "size" not in self.model_fields_set:
            self.size = size
        try:
            if entry.settle:  # The rest depends on the data.
                entry.options.model_validate(self.options)
            else:
                self._check_options()
        except ValidationError as error:
            located = [{**e, "loc": ("options", *e["loc"][:1])} for e in error.errors()]
            raise ValueError(f"{explain(located)} GET /methods lists the options") from None
        return self

    def _check_options(self) -> None:
        for kind in (None, *get_args(Kind)):  # whatever the pictures turn out to show
            self._check_fit(self.resolved_options(kind))

    def _check_fit(self, options: Options) -> None:
        if self.scale != "native" and min(options.window) > self.size * options.zoom:
            raise ValueError(
                f"The {min(options.window)} px crop does not fit into size {self.size}. "
                "Raise size or lower options.crop"
            )
        if not isinstance(options, TranslationOptions):
            if self.init:
                raise ValueError(f"{self.method} cannot start from a model. Leave `init` out")
        elif options.generator == "painter" and (unused := {"width", "blocks"} & {*self.options}):
            raise ValueError(f"options.{min(unused)} does not shape the fast recipe's generator")

    def check_init(self, spec: Architecture) -> None:
        options = self.resolved_options()
        assert isinstance(options, TranslationOptions)
        if not isinstance(spec, ResNetSpec | UNetSpec | DigitSpec | DiscoSpec | PainterSpec):
            raise Invalid(f"`init` is a {spec.family}, which {self.method} does not train.")
        wanted = options.channels_of(self.source), options.channels_of(other(self.source))
        if (spec.in_channels, spec.out_channels) != wanted:
            raise Invalid(
                f"The job goes from {wanted[0]} channels to {wanted[1]}, and `init` from "
                f"{spec.in_channels} to {spec.out_channels}. Choose another model, or set "
                "options.channels."
            )
        if spec.family == "painter" and options.generator != "painter":
            raise Invalid("`init` is a painter, which only the fast recipe trains. Choose that.")

    def settled(self, facts: Facts) -> TrainRequest:
        """With the scale, size and options that follow from the data."""
        size, found = self.size, dict[str, Any]()
        if settle := METHODS[self.method].settle:
            size, found = settle(facts, self.recipe, self.options)
        elif facts.grey and self.recipe == "paper" and not self.init:
            found["channels"] = 1, 1
        if facts.channels != (3, 3):
            found["channels"] = facts.channels
        if "channels" in self.options:
            found.pop("channels", None)
        settled = self.model_copy(
            update={
                "size": self.size if "size" in self.model_fields_set else size,
                "scale": "native" if facts.scans and self.scale == "auto" else self.scale,
                "options": self.options | found,
            }
        )
        try:
            settled._check_options()
        except ValueError as error:
            raise Invalid(f"{error}.") from None
        return settled

    def resolved_options(
        self, kind: Kind | None = None, drawing: Domain | None = None, imported: bool = False
    ) -> Options:
        """The preset for what is known of the data, under the request's own options."""
        only_draws = drawing == other(self.source) and len(self.outputs()) == 1
        return self._resolve(Task(self.size, self.options, kind, only_draws, imported))[0]

    def notices(self) -> list[str]:
        """The defaults that had to give way to the request's options."""
        return self._resolve(Task(self.size, self.options))[1]

    def _resolve(self, task: Task) -> tuple[Options, list[str]]:
        entry = METHODS[self.method]
        preset = entry.presets[self.recipe](task)
        asked = self.options
        if self.variant:
            asked = entry.variants[self.variant](entry.options(**preset).model_dump()) | asked
        options, notices = entry.options.model_validate(preset | asked), []
        while change := next(entry.conflicts(options), None):
            if not change.values or change.values.keys() & asked.keys():
                raise ValueError(change.problem)
            options = options.model_copy(update=change.values)
            news = ", ".join(f"{key} is {json.dumps(new)}" for key, new in change.values.items())
            notices.append(f"{change.problem}, so {news}.")
        return options, notices

    @property
    def source(self) -> Domain:
        return source_of(self.direction)

    def uses_pairs(self) -> bool:
        options = self.resolved_options()
        return isinstance(options, TranslationOptions) and options.uses_pairs

    def labels(self) -> LabelKind:
        """Those of the source domain that a settled request trains on."""
        options = self.resolved_options()
        return (
            options.labels if isinstance(options, Labelled) and options.labels != "auto" else "none"
        )

    def outputs(self) -> dict[str, Output]:
        """The models that this job will register, by name."""
        made = METHODS[self.method].outputs(self.resolved_options(), self.source)
        return {self.name + suffix: output for suffix, output in made.items()}
