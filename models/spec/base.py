"""Field types that requests and cards share."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints
from pydantic_core import PydanticCustomError


def _check_name(name: str) -> str:
    plain = all(c.isascii() and (c.isalnum() or c in "-_.") for c in name)
    if not (plain and name[:1].isalnum()):
        raise PydanticCustomError(
            "name", "use letters, digits, '-', '_' and '.', starting with a letter or digit"
        )
    return name


Name = Annotated[str, StringConstraints(max_length=100), AfterValidator(_check_name)]
Size = Annotated[int, Field(ge=16, le=2048)]
Scale = Literal["fit", "resize", "native"]
ScaleOrAuto = Literal["auto", "fit", "resize", "native"]
Recipe = Literal["fast", "paper"]
Domain = Literal["A", "B"]
Direction = Literal["AtoB", "BtoA"]
MAX_BANDS = 64
Channels = Annotated[int, Field(ge=1, le=MAX_BANDS)]
Use = Literal["translate", "predict", "generate"]  # what a model does, and the route for it
DEFAULT_SIZE = 256


def source_of(direction: Direction) -> Domain:
    return "A" if direction == "AtoB" else "B"


def other(domain: Domain) -> Domain:
    return "B" if domain == "A" else "A"


class Spec(BaseModel):
    """A record that refuses unknown fields, so that a misspelt option never passes silently."""

    # A length limit also makes pydantic refuse text that is not valid Unicode.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_max_length=10_000)


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Word pydantic's errors as one sentence per field."""
    sentences = []
    for error in errors:
        field = ".".join(str(part) for part in error["loc"])
        if error["type"] == "extra_forbidden":
            sentences.append(f"Unknown field '{field}': remove it or check its spelling.")
        elif error["type"] == "missing":
            sentences.append(f"The field '{field}' is required.")
        elif "Expected UploadFile" in error["msg"]:
            sentences.append(
                f"'{field}' must be a file, not text. With curl, put @ before its name."
            )
        else:
            message = error["msg"].removeprefix("Value error, ").rstrip(".")
            sentences.append(f"{field}: {message}." if field else f"{message}.")
    return " ".join(sentences)
