"""`zorse generate`."""

import io
import zipfile
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.output import write_whole
from app.cli.session import open_service
from models.errors import Invalid
from models.spec.requests import GenerateRequest


def generate(
    target: Annotated[
        Path, typer.Argument(metavar="OUT", help="A .png sheet, a .zip or a folder.")
    ],
    model: Annotated[str, typer.Option(help="A model that draws from noise.")],
    count: int = 1,
    seed: int = 0,
    domain: Annotated[
        Literal["A", "B", "both"] | None, typer.Option(help="By default the model's target.")
    ] = None,
) -> None:
    """Draw new pictures."""
    suffix = "" if target.is_dir() else target.suffix.lower()
    if suffix not in ("", ".png", ".zip"):
        raise Invalid(f"Cannot write {suffix} files. End OUT with .png or .zip, or name a folder.")
    request = GenerateRequest(
        model=model,
        count=count,
        seed=seed,
        domain=domain,
        format="png" if suffix == ".png" else "zip",
    )
    with open_service() as service:
        content = service.generate(request).content
    if suffix:
        write_whole(target, content)
        return
    with zipfile.ZipFile(io.BytesIO(content)) as samples:
        if taken := [name for name in samples.namelist() if (target / name).exists()]:
            raise Invalid(
                f"That would overwrite {target / taken[0]}. Choose another OUT or --seed."
            )
        for name in samples.namelist():
            write_whole(target / name, samples.read(name))
