"""What users can ask for, checked the same way for the API and the command line."""

from typing import Any, Literal, Self, get_args

from pydantic import Field, ValidationError, model_validator

from models.errors import Invalid
from models.spec.architecture import Architecture
from models.spec.base import (
    Direction,
    Domain,
    Name,
    Recipe,
    Scale,
    ScaleOrAuto,
    Size,
    Spec,
    explain,
)
from models.spec.fast import Task
from models.spec.methods import METHODS
from models.spec.options import Kind, TranslationOptions

DEFAULT_MODEL = "horse2zebra"
DEFAULT_SIZE = 256
Format = Literal["png", "jpeg", "webp", "tiff"]
SUFFIXES: dict[str, Format] = {
    ".jpg": "jpeg", ".jpeg": "jpeg", ".png": "png", ".webp": "webp", ".tif": "tiff",
    ".tiff": "tiff",
}  # fmt: skip
_TEACHING_TERMS = (
    "adversarial", "feature_adversarial", "statistics", "cycle", "paired", "paired_features",
)  # fmt: skip
_PAINTER_OPTIONS = ("mask", "self_training", "muon_rate", "encoder_learning_rate", "detail")


class Serving(Spec):
    """How a model is applied."""

    scale: ScaleOrAuto = Field("auto", description="How the picture meets the network.")
    size: Size | None = Field(None, description="The working short side; by default the card's.")
    strength: float = Field(1, ge=0, le=1, description="0 is the input, 1 the translation.")


class TranslateRequest(Serving):
    format: Format | None = Field(None, description="By default the input's.")


class ImportRequest(Spec):
    scale: Scale | None = Field(None, description="For a .pth, `resize` by default.")
    size: Size | None = Field(None, description="For a .pth, 256 by default.")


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


class ResumeRequest(Spec):
    budget: Budget | None = Field(None, description="More training, after what the job had.")


class EvaluateRequest(Serving):
    kind: Literal["evaluate"]
    model: str
    dataset: Name
    split: Literal["train", "test"] = "test"
    direction: Direction | None = Field(None, description="By default the model's own.")
    paired: bool | None = Field(
        None,
        description="Score against same-named files. By default, if the data set was added as "
        "paired or the model was trained on pairs.",
    )

    def outputs(self) -> dict[str, Domain]:
        return {}


class TrainRequest(Spec):
    kind: Literal["train"] = "train"
    dataset: Name
    name: Name
    method: str = Field("auto", examples=list(METHODS))
    recipe: Recipe = "fast"
    direction: Direction = "AtoB"
    budget: Budget = Budget(minutes=30)
    seed: int = Field(0, ge=0, lt=2**32)
    init: str | None = Field(None, description="A model whose generator training starts from.")
    scale: ScaleOrAuto = "auto"
    size: Size = DEFAULT_SIZE
    options: dict[str, Any] = Field({}, description="Overrides of the preset; see GET /methods.")
    credits: list[str] = Field([], description="Sources and terms, for the model's card.")

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.method not in METHODS:
            raise ValueError(f"Unknown method '{self.method}'. Choose {', '.join(METHODS)}")
        if self.recipe not in METHODS[self.method].presets:
            able = [name for name, entry in METHODS.items() if self.recipe in entry.presets]
            raise ValueError(
                f"Method '{self.method}' has no '{self.recipe}' recipe. Choose {' or '.join(able)}"
            )
        try:
            for kind in (None, *get_args(Kind)):  # whatever the data turns out to be
                self._check_combination(self.resolved_options(kind))
        except ValidationError as error:
            located = [{**e, "loc": ("options", *e["loc"])} for e in error.errors()]
            raise ValueError(f"{explain(located)} GET /methods lists the options") from None
        return self

    def _check_combination(self, options: TranslationOptions) -> None:
        if not any(getattr(options, name) for name in _TEACHING_TERMS):
            raise ValueError(
                f"Nothing would be learned. Give one of {', '.join(_TEACHING_TERMS)} a weight "
                "above 0"
            )
        if self.recipe == "paper" and (
            needy := [n for n in _PAINTER_OPTIONS if getattr(options, n)]
        ):
            raise ValueError(f"options.{needy[0]} needs the fast recipe's generator")
        if self.recipe == "fast" and (unused := {"width", "blocks"} & self.options.keys()):
            raise ValueError(f"options.{min(unused)} shapes only the paper recipe's generator")
        multiple = 16 if self.recipe == "fast" else 4
        smallest = max(32, 4 * 2**options.discriminator_layers)
        if options.crop % multiple or options.crop < smallest:
            raise ValueError(
                f"options.crop must be a multiple of {multiple}, and at least {smallest} "
                f"with {options.discriminator_layers} discriminator_layers"
            )
        if self.scale != "native" and options.crop > self.size * options.zoom:
            raise ValueError(
                f"The {options.crop} px crop does not fit into size {self.size}. "
                "Raise size or lower options.crop"
            )

    def check_init(self, spec: Architecture) -> None:
        if (spec.in_channels, spec.out_channels) != (3, 3):
            raise Invalid(
                f"Training works on 3 channels, and `init` goes from {spec.in_channels} to "
                f"{spec.out_channels}. Choose another model."
            )
        if spec.family == "painter" and self.recipe == "paper":
            raise Invalid("`init` is a painter, which only the fast recipe trains. Choose that.")

    def resolved_options(
        self, kind: Kind | None = None, drawing: Domain | None = None, imported: bool = False
    ) -> TranslationOptions:
        """The preset for what is known of the data, under the request's own options."""
        entry, given = METHODS[self.method], self.options
        task = Task(
            size=self.size,
            kind=kind,
            paired=bool(given.get("paired") or given.get("paired_features")),
            only_draws=drawing == other(source_of(self.direction)) and len(self.outputs()) == 1,
            imported=imported,
        )
        return entry.options.model_validate(entry.presets[self.recipe](task) | given)

    def uses_pairs(self) -> bool:
        options = self.resolved_options()
        return bool(options.paired or options.paired_features)

    def outputs(self) -> dict[str, Domain]:
        """The names this job will register, each with the domain that its model reads."""
        source, options = source_of(self.direction), self.resolved_options()
        if options.cycle or options.both_directions:
            return {self.name: source, f"{self.name}-reverse": other(source)}
        return {self.name: source}


JobRequest = TrainRequest | EvaluateRequest
_KINDS: dict[str, type[JobRequest]] = {"train": TrainRequest, "evaluate": EvaluateRequest}


def parse_job(fields: Any) -> JobRequest:
    kind = fields.get("kind", "train") if isinstance(fields, dict) else "train"
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ValueError(f"Unknown kind '{kind}'. Choose {' or '.join(_KINDS)}")
    return _KINDS[kind].model_validate(fields)


def source_of(direction: Direction) -> Domain:
    return "A" if direction == "AtoB" else "B"


def other(domain: Domain) -> Domain:
    return "B" if domain == "A" else "A"
