"""`zorse model`, `zorse import` and `zorse export`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from app.cli.console import console
from app.cli.library import checked_name, everything
from app.cli.output import whole_file
from app.cli.session import open_service
from models.errors import Invalid
from models.spec.base import Scale
from models.spec.requests import ExportFormat, ImportRequest

group = typer.Typer(help="List, show and delete models.", no_args_is_help=True)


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
        model = service.add_model(checked_name(name), source, request)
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


@group.command("list")
def list_models() -> None:
    """Print each model's name, family, scale and size."""
    with open_service() as service:
        for model in everything(service.store.models.page, lambda m: m.name):
            print(model.name, model.architecture.family, model.scale, model.size, sep="\t")


@group.command("show")
def show_model(name: str) -> None:
    """Print a model's card as JSON."""
    with open_service() as service:
        print(service.store.models.get(name).model_dump_json(indent=2))


@group.command("delete")
def delete_model(name: str) -> None:
    """Delete a model and its checkpoints."""
    with open_service() as service:
        service.store.models.delete(name)
