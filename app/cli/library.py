"""Commands that add, list and delete data sets, models and jobs."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from pydantic import TypeAdapter

from app.cli.console import console
from app.cli.output import whole_file
from app.cli.session import open_service
from models.errors import Invalid
from models.spec.base import Name, Scale
from models.spec.requests import DatasetRequest, ExportFormat, ImportRequest

if TYPE_CHECKING:
    from worker.records.types import Page, Repeat
    from worker.service import Service

Item = TypeVar("Item")
SHOWN = 10  # files of each kind; `zorse dataset show` has more

datasets = typer.Typer(help="Add, list, show and delete data sets.", no_args_is_help=True)
models = typer.Typer(help="List, show and delete models.", no_args_is_help=True)
jobs = typer.Typer(help="List, cancel and delete jobs.", no_args_is_help=True)
JobArgument = Annotated[str, typer.Argument(help="The job's id, or the name of its model.")]
ClassesOption = Annotated[
    str | None, typer.Option(help="Names for the labels 0, 1, ..., separated by commas.")
]
IgnoreOption = Annotated[
    int | None, typer.Option(help="The masks' value for no class; 255 by default.")
]


def _checked(name: str) -> str:
    return TypeAdapter(dict[str, Name]).validate_python({"name": name})["name"]


def _everything(
    page: Callable[[str, int], "Page[Item]"], cursor: Callable[[Item], str]
) -> Iterator[Item]:
    after = ""
    while items := page(after, 1000).data:
        yield from items
        after = cursor(items[-1])


def import_model(
    file: Annotated[str, typer.Argument(help="A .pth, a Zorse model file, or NAME@STEP.")],
    name: Annotated[str, typer.Option()],
    scale: Annotated[Scale | None, typer.Option(help="For a .pth, resize by default.")] = None,
    size: Annotated[int | None, typer.Option(help="For a .pth, 256 by default.")] = None,
) -> None:
    """Import a model. Its architecture is recognised from its tensors."""
    request, path = ImportRequest(scale=scale, size=size), Path(file)
    if not path.is_file() and "@" not in path.name:
        raise Invalid(f"There is no file {file}.")
    with open_service() as service, console.status("Importing"):
        source = path if path.is_file() else service.store.models.get(file)
        model = service.add_model(_checked(name), source, request)
    kind = "task network" if "predict" in model.uses else "generator"
    console.print(f"Imported '{name}', a {model.architecture.family} {kind}.")


def export_model(name: str, out: Annotated[Path, typer.Argument(dir_okay=False)]) -> None:
    """Write a model as safetensors, which any Zorse can import, or as ONNX: OUT's ending says."""
    formats: dict[str, ExportFormat] = {".safetensors": "safetensors", ".onnx": "onnx"}
    if not (format := formats.get(out.suffix.lower())):
        raise Invalid("End OUT with .safetensors or .onnx.")
    with open_service() as service, console.status("Exporting"):
        file = service.export(service.store.models.get(name), format)
    with file, whole_file(out) as partial, partial.open("wb") as target:
        shutil.copyfileobj(file, target)


def add_and_report(service: "Service", name: str, path: Path, request: DatasetRequest) -> None:
    with console.status("Checking the pictures"):
        report = service.add_dataset(name, path, request).report
    for skipped in report.skipped:
        console.print(f"Left out {skipped.file}: {skipped.reason}")
    for title, count, files in (
        ("Blank", report.blank_count, report.blank),
        ("Duplicates", report.duplicate_count, _repeats(report.duplicates)),
        ("Test pictures also in train", report.test_in_train_count, _repeats(report.test_in_train)),
    ):
        if count:
            more = f" and {count - SHOWN:,} more" if count > SHOWN else ""
            console.print(f"{title}: {', '.join(files[:SHOWN])}{more}.")
    counts = ", ".join(f"{count:,} in {folder}" for folder, count in report.counts.items())
    console.print(f"Added data set '{name}': {counts}; {report.skipped_count:,} left out.")
    for domain, bands in report.bands.items():
        sizes = report.sizes[f"train{domain}"]
        span = " to ".join(f"{w}x{h}" for w, h in dict.fromkeys((sizes.smallest, sizes.largest)))
        kind = f"{bands.count} band{'s' * (bands.count > 1)} of {bands.bits} bits"
        console.print(f"{domain} is {report.domains[domain]}: {span} px, {kind}.")
    for folder, found in report.classes.items():
        if len(found) > 1:
            console.print(f"{folder} has {len(found):,} classes.")


def _repeats(repeats: list["Repeat"]) -> list[str]:
    return [f"{repeat.file} (as {repeat.same_as})" for repeat in repeats]


@datasets.command("add")
def add_dataset(
    path: Annotated[Path, typer.Argument(exists=True, help="A folder, zip or tar.")],
    name: Annotated[str, typer.Option()],
    paired: Annotated[bool, typer.Option(help="Same-named files in A and B are pairs.")] = False,
    classes: ClassesOption = None,
    ignore_index: IgnoreOption = None,
) -> None:
    """Check a data set and copy it in."""
    request = DatasetRequest(paired=paired, classes=classes, ignore_index=ignore_index)
    with open_service() as service:
        add_and_report(service, _checked(name), path, request)


@datasets.command("list")
def list_datasets() -> None:
    """Print each data set's name and counts."""
    with open_service() as service:
        for dataset in _everything(service.store.datasets.page, lambda d: d.name):
            print(dataset.name, *(f"{k}={n}" for k, n in dataset.report.counts.items()), sep="\t")


@datasets.command("show")
def show_dataset(name: str) -> None:
    """Print a data set's report as JSON."""
    with open_service() as service:
        print(service.store.datasets.get(name).report.model_dump_json(indent=2))


@datasets.command("delete")
def delete_dataset(name: str) -> None:
    """Delete Zorse's copy of a data set."""
    with open_service() as service:
        service.store.datasets.delete(name)


@models.command("list")
def list_models() -> None:
    """Print each model's name, family, scale and size."""
    with open_service() as service:
        for model in _everything(service.store.models.page, lambda m: m.name):
            print(model.name, model.architecture.family, model.scale, model.size, sep="\t")


@models.command("show")
def show_model(name: str) -> None:
    """Print a model's card as JSON."""
    with open_service() as service:
        print(service.store.models.get(name).model_dump_json(indent=2))


@models.command("delete")
def delete_model(name: str) -> None:
    """Delete a model and its checkpoints."""
    with open_service() as service:
        service.store.models.delete(name)


@jobs.command("list")
def list_jobs() -> None:
    """Print each job's id, kind, model, status and progress, newest first."""
    with open_service() as service:
        for job in _everything(service.store.jobs.page, lambda j: j.id):
            model = job.request["name" if job.kind == "train" else "model"]
            print(job.id, job.kind, model, job.status, f"{job.progress:.0%}", sep="\t")


@jobs.command("cancel")
def cancel_job(job: JobArgument) -> None:
    """Stop a job. `zorse resume` continues it."""
    with open_service() as service:
        service.store.jobs.cancel(service.store.jobs.by_name_or_id(job).id)


@jobs.command("delete")
def delete_job(job: JobArgument) -> None:
    """Delete an ended job with its checkpoints, and free the names it reserved."""
    with open_service() as service:
        service.store.jobs.delete(service.store.jobs.by_name_or_id(job).id)
