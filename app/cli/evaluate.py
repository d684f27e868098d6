"""`zorse evaluate`."""

import contextlib
import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.console import console
from app.cli.datasets import add_and_report
from app.cli.follow import follow
from app.cli.session import open_service
from models.spec.base import Direction, ScaleOrAuto
from models.spec.card import new_id
from models.spec.requests import DEFAULT_MODEL, DatasetRequest, EvaluateRequest, ImportRequest


def evaluate(
    dataset: Annotated[str, typer.Argument(help="A data set's name, or a folder or archive.")],
    model: Annotated[str, typer.Option(help="A name, or a checkpoint file.")] = DEFAULT_MODEL,
    split: Literal["train", "test"] = "test",
    direction: Annotated[Direction | None, typer.Option(help="By default the model's.")] = None,
    paired: Annotated[bool | None, typer.Option(help="Score against same-named files.")] = None,
    scale: Annotated[ScaleOrAuto, typer.Option(help="`auto` is the model's own.")] = "auto",
    size: Annotated[int | None, typer.Option(help="The working short side, in px.")] = None,
    strength: Annotated[float, typer.Option(help="0 is the input, 1 the translation.")] = 1,
) -> None:
    """Score a model on a data set, and print the metrics as JSON."""
    borrowed = f"evaluate-{new_id()[:8]}"
    request = EvaluateRequest(
        kind="evaluate", model=model, dataset=borrowed, split=split, direction=direction,
        paired=paired, scale=scale, size=size, strength=strength,
    )  # fmt: skip
    with open_service() as service, contextlib.ExitStack() as afterwards:
        store = service.store
        # A job reads only what is stored, so files are stored for as long as it runs.
        if Path(model).is_file():
            with console.status("Importing"):
                service.add_model(borrowed, Path(model), ImportRequest())
            afterwards.callback(store.models.delete, borrowed)
            request.model = borrowed
        # Known before the data set is copied, which takes a while.
        store.models.get(request.model).used_to("translate")
        if not store.datasets.find(dataset) and Path(dataset).exists():
            add_and_report(service, borrowed, Path(dataset), DatasetRequest())
            afterwards.callback(store.datasets.delete, borrowed)
        else:
            request.dataset = store.datasets.get(dataset).name
        job = follow(service, service.submit(request).id)
    assert job.result
    print(json.dumps(job.result["metrics"], indent=2))
