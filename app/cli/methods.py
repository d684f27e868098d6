"""`zorse methods`."""

import json
from typing import Annotated, Literal

import typer

from models.errors import Invalid
from models.spec.base import DEFAULT_SIZE
from models.spec.methods import METHODS
from models.spec.preset import Task


def methods(
    name: Annotated[str | None, typer.Argument(help="Print this method's options.")] = None,
    recipe: Literal["fast", "paper"] = "fast",
) -> None:
    """List the methods with their variants, or one method's options with their values."""
    if name is None:
        for name, entry in METHODS.items():
            variants = f" Variants: {', '.join(entry.variants)}." if entry.variants else ""
            print(name, entry.summary + variants, sep="\t")
        return
    if name not in METHODS or recipe not in METHODS[name].presets:
        raise Invalid(f"There is no method '{name}' with a {recipe} recipe. See `zorse methods`.")
    entry = METHODS[name]
    values = entry.options(**entry.presets[recipe](Task(DEFAULT_SIZE))).model_dump()
    for option, field in entry.options.model_fields.items():
        print(option, json.dumps(values[option]), field.description or "", sep="\t")
