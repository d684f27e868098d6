"""`zorse train` and `zorse resume`."""

import contextlib
import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.progress import Progress, TaskID

from app.cli.console import console, progress_bar
from app.cli.library import JobArgument, add_and_report
from app.cli.session import open_service
from models.errors import Invalid, ZorseError
from models.spec.base import Recipe, ScaleOrAuto
from models.spec.card import new_id
from models.spec.methods import METHODS
from models.spec.requests import DEFAULT_SIZE, TrainRequest
from worker.records.types import ACTIVE, Event

if TYPE_CHECKING:
    from worker.service import Service

POLL_EVERY_S = 0.5


def train(
    dataset: Annotated[str, typer.Argument(help="A data set's name, or a folder or zip to add.")],
    name: Annotated[str, typer.Option(help="The new model's name.")],
    method: Annotated[str, typer.Option(help=", ".join(METHODS))] = "auto",
    recipe: Recipe = "fast",
    direction: Literal["AtoB", "BtoA"] = "AtoB",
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
            add_and_report(service, stored_as, Path(dataset))
        else:
            request = TrainRequest(dataset=datasets.get(dataset).name, **fields)
        _follow(service, service.submit(request).id)


def resume(job: JobArgument) -> None:
    """Continue a job that was stopped, failed or lost its worker."""
    with open_service() as service:
        found = service.store.jobs.by_name_or_id(job)
        if found.status not in ACTIVE:
            service.resume(found.id)
        _follow(service, found.id)


def _parse_option(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise Invalid(f"Write --option as KEY=VALUE, not '{text}'.")
    with contextlib.suppress(json.JSONDecodeError):
        return key, json.loads(value)
    return key, value


def _follow(service: "Service", job_id: str) -> None:
    jobs = service.store.jobs
    name, last_id, ended = jobs.get(job_id).request["name"], 0, False
    console.print(f"Job {job_id}")
    try:
        with progress_bar() as bar:
            task = bar.add_task("preparing", total=1)
            while not ended:
                events, ended = jobs.news(job_id, last_id)
                for event in events:
                    last_id = event.id
                    _show(event, bar, task)
                if not events:
                    service.reconcile(only=job_id)
                    time.sleep(POLL_EVERY_S)
    except KeyboardInterrupt:
        jobs.cancel(job_id)
        console.print(f"Saving a checkpoint. Continue with: zorse resume {name}")
        raise typer.Exit(130) from None
    job = jobs.get(job_id)
    if not job.result:
        raise ZorseError(job.error or "The job was canceled.")
    print(*job.result["models"], sep="\n")
    console.print(f"Try it: zorse translate IN OUT --model {name}")


def _show(event: Event, bar: Progress, task: TaskID) -> None:
    data = event.data
    if event.type == "progress":
        bar.update(task, completed=data["progress"], description=f"step {data['step']:,}")
    elif event.type == "plan":
        request = data["request"]
        what = "an object" if request["options"]["changes"] == "object" else "the whole picture"
        console.print(
            f"Training {request['method']} ({request['recipe']}) on {data['device']}, "
            f"changing {what}."
        )
    elif event.type == "warning":
        console.print(f"Warning: {data['message']}")
    elif event.type == "checkpoint" and not console.is_terminal:
        # A log file shows no bar until the end.
        console.print(f"{bar.tasks[0].percentage:.0f}%: saved {data['model']}")
