"""`zorse train` and `zorse resume`."""

import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.console import console
from app.cli.datasets import ClassesOption, IgnoreOption, add_and_report
from app.cli.follow import follow
from app.cli.jobs import JobArgument
from app.cli.session import open_service
from models.errors import Invalid
from models.spec.base import Direction, Recipe, ScaleOrAuto
from models.spec.card import new_id
from models.spec.methods import METHODS
from models.spec.requests import DatasetRequest
from models.spec.training import Budget, TrainRequest
from worker.records.types import ACTIVE

if TYPE_CHECKING:
    from worker.service import Service

_ARGUMENTS = {"translate": "IN OUT", "predict": "IN OUT", "generate": "OUT.png"}


def train(
    dataset: Annotated[
        str, typer.Argument(help="A data set's name, or a folder or archive to add.")
    ],
    name: Annotated[str, typer.Option(help="The new model's name.")],
    method: Annotated[str, typer.Option(help=", ".join(METHODS))] = "auto",
    variant: Annotated[str | None, typer.Option(help="See `zorse methods`.")] = None,
    recipe: Recipe = "fast",
    direction: Direction = "AtoB",
    minutes: Annotated[float | None, typer.Option(help="The budget; 30 by default.")] = None,
    steps: Annotated[int | None, typer.Option(help="The budget, instead of minutes.")] = None,
    seed: int = 0,
    init: Annotated[str | None, typer.Option(help="A model to start from.")] = None,
    scale: ScaleOrAuto = "auto",
    size: Annotated[
        int | None, typer.Option(help="The working short side; usually 256 px.")
    ] = None,
    option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Such as transform=vf.")
    ] = None,
    credit: Annotated[list[str] | None, typer.Option(help="A line for the model's card.")] = None,
    classes: ClassesOption = None,
    ignore_index: IgnoreOption = None,
) -> None:
    """Train a model. Ctrl-C stops it, and `zorse resume` continues."""
    fields: dict[str, Any] = {
        "name": name, "method": method, "recipe": recipe, "direction": direction, "seed": seed,
        "init": init, "scale": scale, "variant": variant, "credits": credit or [],
        "options": dict(map(_parse_option, option or [])),
    }  # fmt: skip
    if size is not None:
        fields["size"] = size
    if (minutes, steps) != (None, None):
        fields["budget"] = {"minutes": minutes, "steps": steps}
    with open_service() as service:
        datasets = service.store.datasets
        if not datasets.find(dataset) and Path(dataset).exists():
            # Everything else is checked first, since adding a data set takes a while.
            stored_as = f"{name[:90]}-{new_id()[:6]}" if datasets.find(name) else name
            request = TrainRequest(dataset=stored_as, **fields)
            known = not METHODS[method].settle  # Otherwise its options depend on the data.
            for output in request.outputs() if known else [name]:
                service.store.models.check_free(output)
            paired = known and request.uses_pairs()
            packing = DatasetRequest(paired=paired, classes=classes, ignore_index=ignore_index)
            add_and_report(service, stored_as, Path(dataset), packing)
        elif (classes, ignore_index) != (None, None):
            raise Invalid(
                "--classes and --ignore-index apply when a data set is added. Give its path."
            )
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


def _finish(service: Service, job_id: str) -> None:
    job = follow(service, job_id)
    assert job.result
    if job.kind != "train":
        print(json.dumps(job.result["metrics"], indent=2))
        return
    for name, scores in job.result["metrics"].items():
        if name == "label_survival":
            console.print(f"Labels that survive translation: {scores:.1%}")
        elif isinstance(scores, dict) and "mean_iou" in scores:
            console.print(
                f"{name}: accuracy {scores['accuracy']:.1%}, mean IoU {scores['mean_iou']:.1%}"
            )
    print(*job.result["models"], sep="\n")
    for name in job.result["models"]:
        use = service.store.models.get(name).uses[0]
        if not name.endswith("-reverse"):
            console.print(f"Try it: zorse {use} {_ARGUMENTS[use]} --model {name}")
