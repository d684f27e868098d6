"""The card that makes a model file describe itself."""

import json
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from pydantic import Field, ValidationError
from safetensors import SafetensorError, safe_open

from models.errors import Invalid
from models.spec.architecture import Architecture
from models.spec.bands import Bands
from models.spec.base import Scale, ScaleOrAuto, Size, Spec, explain

METADATA_KEY = "zorse"


def new_id() -> str:
    return uuid4().hex


class Training(Spec):
    """How a model was made: enough to make it again."""

    request: dict[str, Any] = Field(description="The job, with every option resolved.")
    command: str = Field("", description="The command line that asks for the same job.")
    steps: int
    best_step: int | None = Field(None, description="The step whose weights these are.")
    seconds: float
    device: str


class Card(Spec):
    format_version: Literal[1] = 1
    id: str = Field(default_factory=new_id, description="Never reused for other weights.")
    architecture: Architecture
    source: str = "A"
    target: str = "B"
    source_bands: Bands | None = Field(None, description="By default 8 bits for each channel.")
    target_bands: Bands | None = None
    scale: Scale
    size: Size
    training: Training | None = None
    scores: dict[str, float] = Field(default_factory=dict, description="On held-out pictures.")
    credits: list[str] = Field(default_factory=list)

    @property
    def reads(self) -> Bands:
        return self.source_bands or Bands.plain(getattr(self.architecture, "in_channels", 3))

    @property
    def writes(self) -> Bands:
        return self.target_bands or Bands.plain(getattr(self.architecture, "out_channels", 3))

    @property
    def needed_format(self) -> Literal["tiff"] | None:
        """The only one that can hold its results, if there is just one."""
        return None if self.writes.count in (1, 3) else "tiff"

    def serving(self, scale: ScaleOrAuto, size: int | None) -> tuple[Scale, int]:
        """A request's, with the card's for those that it leaves open."""
        return self.scale if scale == "auto" else scale, size or self.size


def read_card(path: Path) -> Card:
    """Read a model file's card without touching its weights."""
    try:
        with safe_open(path, framework="numpy") as file:
            fields = json.loads((file.metadata() or {})[METADATA_KEY])
        return Card.model_validate(fields)
    except (SafetensorError, json.JSONDecodeError) as error:
        raise Invalid("The safetensors file is damaged or cut short. Copy it again.") from error
    except KeyError as error:
        raise Invalid(
            "This is a safetensors file without a Zorse card. Such files do not keep the order "
            "of their layers, so import the generator's .pth instead."
        ) from error
    except ValidationError as error:
        raise Invalid(
            f"The model's card is damaged or comes from a newer Zorse. {explain(error.errors())}"
        ) from error
