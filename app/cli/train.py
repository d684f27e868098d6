"""`zorse train` and `zorse resume`."""

import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.console import console
from app.cli.follow import follow
from app.cli.library import JobArgument, add_and_report
from app.cli.session import open_service
from models.errors import Invalid
from models.spec.base import Direction, Recipe, ScaleOrAuto
from models.spec.card import new_id
from models.spec.methods import METHODS
from models.spec.requests import DEFAULT_SIZE, Budget, TrainRequest
from worker.records.types import ACTIVE

if TYPE_CHECKING:
    from worker.service import Service


def train(
    dataset: Annotated[str, typer.Argument(help="A data set's name, or a folder or zip to add.")],
    name: Annotated[str, typer.Option(help="The new model's name.")],
    method: Annotated[str, typer.Option(help=", ".join(METHODS))] = "auto",
    recipe: Recipe = "fast",
    direction: Direction = "AtoB",
    minutes: Annotated[float | None, typer.Option(help="The budget; 30 by default.")] = None,
    steps: Annotated[int | None, typer.Option(help="The budget, instead of minutes.")] = None,
    seed: int = 0,
    init: Annotated[str | None, typer.Option(help="A model to start from.")] = None,
    scale: ScaleOrAuto = "auto",
    size: Annotated[int, typer.Option(help="The working short side, in px.")] = DEFAULT_SIZE,
    option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Such as transform=vf.")
    ] = None,
    credit: Annotated[list[str] | None, typer.Option(help="A line for the model's card.")] = None,
) -> None:
    """Train a model. Ctrl-C stops it, and `zorse resume` continues."""
    fields: dict[str, Any] = {
        "name": name, "method": method, "recipe": recipe, "direction": direction, "seed": seed,
        "init": init, "scale": scale, "size": size, "credits": credit or [],
        "options": dict(map(_parse_option, option or [])),
    }  # fmt: skip
    if (minutes, steps) != (None, None):
        fields["budget"] = {"minutes": minutes, "steps": steps}
    with open_service() as service:
        datasets = service.store.datasets
        if not datasets.find(dataset) and Path(dataset).exists():
            # Everything else is checked first, since adding a data set takes a while.
            stored_as = f"{name[:90]}-{new_id()[:6]}" if datasets.find(name) else name
            request = TrainRequest(dataset=stored_as, **fields)
            for output in request.outputs():
                service.store.models.check_free(output)
            add_and_report(service, stored_as, Path(dataset), request.uses_pairs())
        else:
            request = TrainRequest(dataset=datasets.get(dataset).name, **fields)
        _finish(service, service.submit(request).id)


def resume(
    job: JobArgument,
    minutes: Annotated[float | None, typer.Option(help="More budget.")] = None,
    steps: Annotated[int | None, typer.Option(help="More budget, instead of minutes.")] = None,
) -> None:
    """Continue a job that was stopped, failed or lost its worker, or train one further."""
    more = None if (minutes, steps) == (None, None) else Budget(minutes=minutes, steps=steps)
    with open_service() as service:
        found = service.store.jobs.by_name_or_id(job)
        if more or found.status not in ACTIVE:
            service.resume(found.id, more)
        _finish(service, found.id)


def _parse_option(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise Invalid(f"Write --option as KEY=VALUE, not '{text}'.")
    with contextlib.suppress(json.JSONDecodeError):
        return key, json.loads(value)
    return key, value


def _finish(service: "Service", job_id: str) -> None:
    job = follow(service, job_id)
    assert job.result
    if job.kind == "evaluate":
        print(json.dumps(job.result["metrics"], indent=2))
    else:
        print(*job.result["models"], sep="\n")
        console.print(f"Try it: zorse translate IN OUT --model {job.request['name']}")
