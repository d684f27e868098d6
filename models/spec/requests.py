"""What users can ask for, checked the same way for the API and the command line."""

from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from models.errors import Invalid
from models.spec.architecture import Architecture
from models.spec.base import Domain, Name, Recipe, Scale, ScaleOrAuto, Size, Spec, explain
from models.spec.methods import METHODS
from models.spec.options import TranslationOptions

DEFAULT_MODEL = "horse2zebra"
DEFAULT_SIZE = 256
Format = Literal["png", "jpeg", "webp", "tiff"]
SUFFIXES: dict[str, Format] = {
    ".jpg": "jpeg", ".jpeg": "jpeg", ".png": "png", ".webp": "webp", ".tif": "tiff",
    ".tiff": "tiff",
}  # fmt: skip


class TranslateRequest(Spec):
    scale: ScaleOrAuto = Field("auto", description="How the picture meets the network.")
    size: Size | None = Field(None, description="The working short side; by default the card's.")
    strength: float = Field(1, ge=0, le=1, description="0 is the input, 1 the translation.")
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


class TrainRequest(Spec):
    kind: Literal["train"] = "train"
    dataset: Name
    name: Name
    method: str = Field("auto", examples=list(METHODS))
    recipe: Recipe = "fast"
    direction: Literal["AtoB", "BtoA"] = "AtoB"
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
            options = self.resolved_options()
        except ValidationError as error:
            located = [{**e, "loc": ("options", *e["loc"])} for e in error.errors()]
            raise ValueError(f"{explain(located)} GET /methods lists the options") from None
        self._check_combination(options)
        return self

    def _check_combination(self, options: TranslationOptions) -> None:
        if not (options.adversarial or options.feature_adversarial or options.statistics
                or options.cycle):  # fmt: skip
            raise ValueError(
                "Nothing would be learned. Give adversarial, feature_adversarial, statistics or "
                "cycle a weight above 0"
            )
        if self.recipe == "paper" and options.mask:
            raise ValueError("options.mask needs the fast recipe, whose generator has a mask")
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
        family = "painter" if self.recipe == "fast" else "resnet"
        if (spec.family, spec.in_channels, spec.out_channels) != (family, 3, 3):
            raise Invalid(
                f"The {self.recipe} recipe trains a {family} generator on 3 channels, and `init` "
                f"is a {spec.family} from {spec.in_channels} to {spec.out_channels}. "
                "Choose another model or recipe."
            )

    def resolved_options(self) -> TranslationOptions:
        entry = METHODS[self.method]
        return entry.options.model_validate(entry.presets[self.recipe](self.size) | self.options)

    def outputs(self) -> dict[str, Domain]:
        """The names this job will register, each with the domain that its model reads."""
        source: Domain = "A" if self.direction == "AtoB" else "B"
        options = self.resolved_options()
        if options.cycle or options.both_directions:
            return {self.name: source, f"{self.name}-reverse": other(source)}
        return {self.name: source}


def other(domain: Domain) -> Domain:
    return "B" if domain == "A" else "A"
