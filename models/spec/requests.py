"""What users can ask for, checked the same way for the API and the command line."""

import re
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from models.spec.architecture import Index
from models.spec.base import Direction, Domain, Name, Scale, ScaleOrAuto, Size, Spec
from models.spec.training import Budget, TrainRequest

DEFAULT_MODEL = "horse2zebra"
Format = Literal["png", "jpeg", "webp", "tiff", "avif", "bmp", "gif"]
ExportFormat = Literal["safetensors", "onnx"]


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


class DatasetRequest(Spec):
    paired: bool = Field(False, description="Same-named files in A and B show the same scene.")
    classes: str | None = Field(
        None,
        description="Names for the values 0, 1, ... of masks or numbered subfolders, separated by "
        "commas. Or just how many there are.",
    )
    ignore_index: Index | None = Field(
        None, description="The masks' value for pixels without a class; by default 255."
    )

    def class_names(self) -> list[str]:
        text = (self.classes or "").strip()
        if re.fullmatch(r"[0-9]{1,4}", text):
            return [str(number) for number in range(int(text))]
        # A JSON list reads the same.
        return [name.strip(' \t\r\n"') for name in text.strip("[]").split(",")] if text else []

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        names = self.class_names()
        if "" in names or len(set(names)) < len(names):
            raise ValueError("classes: give each class a name of its own")
        return self


class GenerateRequest(Spec):
    model: str
    count: int = Field(1, ge=1, le=1024)
    seed: int = Field(0, ge=0, lt=2**32, description="A sample depends on this and its number.")
    domain: Domain | Literal["both"] | None = Field(
        None, description="By default the model's target. `both` puts a pair side by side."
    )
    format: Literal["png", "zip"] = Field("png", description="One sheet, or a PNG per sample.")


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


class OnSplit(Spec):
    """A job that runs a model over one folder of a data set."""

    dataset: Name
    split: Literal["train", "test"] = "test"
    domain: Domain | None = Field(None, description="By default the one that the model reads.")


class PredictRequest(OnSplit):
    kind: Literal["predict"]
    model: str


class TranslateSplitRequest(OnSplit, TranslateRequest):
    kind: Literal["translate"]
    model: str = DEFAULT_MODEL


class TranslateUploadRequest(TranslateRequest):
    """Made by POST /translate."""

    kind: Literal["translate"] = "translate"
    model: str
    file: str


JobRequest = TrainRequest | EvaluateRequest | PredictRequest | TranslateSplitRequest
_KINDS: dict[str, type[JobRequest]] = {
    "train": TrainRequest,
    "evaluate": EvaluateRequest,
    "predict": PredictRequest,
    "translate": TranslateSplitRequest,
}


def parse_job(fields: Any) -> JobRequest:
    kind = fields.get("kind", "train") if isinstance(fields, dict) else "train"
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ValueError(f"Unknown kind '{kind}'. Choose {' or '.join(_KINDS)}")
    return _KINDS[kind].model_validate(fields)
