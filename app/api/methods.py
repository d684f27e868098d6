"""GET /methods."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from models.spec.base import DEFAULT_SIZE, Recipe
from models.spec.methods import METHODS
from models.spec.preset import Task
from worker.records.types import Page

router = APIRouter(tags=["methods"])


class Method(BaseModel):
    name: str
    summary: str
    recipes: list[Recipe]
    variants: list[str]
    options: dict[str, Any] = Field(description="The JSON Schema of a job's `options`.")
    presets: dict[Recipe, dict[str, Any]] = Field(
        description="Each recipe's values at size 256, before it has adapted to the data."
    )


@router.get("/methods")
def list_methods() -> Page[Method]:
    methods = [
        Method(
            name=name,
            summary=entry.summary,
            recipes=list(entry.presets),
            variants=list(entry.variants),
            options=entry.options.model_json_schema(),
            presets={
                recipe: entry.options(**preset(Task(DEFAULT_SIZE))).model_dump()
                for recipe, preset in entry.presets.items()
            },
        )
        for name, entry in METHODS.items()
    ]
    return Page(data=methods, has_more=False)
