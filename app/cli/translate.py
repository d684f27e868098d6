"""`zorse translate`."""

import contextlib
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.console import console, progress_bar
from app.cli.output import write_whole
from app.cli.session import open_service
from models.errors import Invalid, TooLarge
from models.spec.base import ScaleOrAuto
from models.spec.requests import DEFAULT_MODEL, SUFFIXES, Format, TranslateRequest

if TYPE_CHECKING:
    from worker.records.types import Model
    from worker.service import Service


def translate(
    source: Annotated[Path, typer.Argument(metavar="IN", exists=True, help="A picture or folder.")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="A picture or folder.")],
    model: Annotated[str, typer.Option(help="A name, or a checkpoint file.")] = DEFAULT_MODEL,
    scale: Annotated[ScaleOrAuto, typer.Option(help="`auto` is the model's own.")] = "auto",
    size: Annotated[int | None, typer.Option(help="The working short side, in px.")] = None,
    strength: Annotated[float, typer.Option(help="0 is the input, 1 the translation.")] = 1,
    format: Annotated[Format | None, typer.Option(help="By default OUT's or the input's.")] = None,
    overwrite: Annotated[bool, typer.Option(help="Replace files already in a folder OUT.")] = False,
) -> None:
    """Translate a picture, or every picture in a folder."""
    request = TranslateRequest(scale=scale, size=size, strength=strength, format=format)
    if source.is_dir():
        work = _plan_folder(source, target, format)
    else:
        work = _plan_file(source, target, format)
    if inputs := {path.resolve() for path in work} & {path.resolve() for path in work.values()}:
        raise Invalid(f"That would overwrite the input {min(inputs)}. Choose another OUT.")
    if source.is_dir() and not overwrite:
        found = len(work)
        work = {picture: result for picture, result in work.items() if not result.exists()}
        if kept := found - len(work):
            console.print(f"Keeping {kept} files already in {target}; --overwrite replaces them.")

    with open_service() as service, _find_model(service, model) as found_model:
        failures = _translate_all(service, found_model, request, work)
    if failures:
        raise Invalid(f"{failures} of {len(work)} pictures could not be translated.")


def _find_model(service: "Service", text: str) -> contextlib.AbstractContextManager["Model"]:
    if Path(text).is_file():
        return service.borrowed_model(Path(text))
    return contextlib.nullcontext(service.store.models.get(text))


def _translate_all(
    service: "Service", model: "Model", request: TranslateRequest, work: dict[Path, Path]
) -> int:
    failures = 0
    with progress_bar() as bar:
        task = bar.add_task("", total=len(work))
        for picture, result in work.items():
            bar.update(task, description=picture.name)
            options = request.model_copy(update={"format": SUFFIXES[result.suffix.lower()]})
            try:
                with picture.open("rb") as file:
                    image = file.read(service.settings.max_image_bytes + 1)
                write_whole(result, service.translate(image, model, options)[0])
            except (Invalid, TooLarge, OSError) as error:
                failures += 1
                console.print(f"{picture}: {error}")
            bar.advance(task)
    return failures


def _suffix_for(picture: Path, format: Format | None) -> str:
    own = SUFFIXES.get(picture.suffix.lower())
    if own and format in (None, own):
        return picture.suffix
    return next(suffix for suffix, name in SUFFIXES.items() if name == (format or "png"))


def _plan_file(source: Path, target: Path, format: Format | None) -> dict[Path, Path]:
    if target.is_dir() or not target.suffix:
        return {source: target / (source.stem + _suffix_for(source, format))}
    written = SUFFIXES.get(target.suffix.lower())
    if written is None:
        raise Invalid(f"Cannot write {target.suffix} files. Use one of {', '.join(SUFFIXES)}.")
    if format not in (None, written):
        raise Invalid(f"--format {format} does not match the name {target.name}.")
    return {source: target}


def _plan_folder(source: Path, target: Path, format: Format | None) -> dict[Path, Path]:
    from PIL import Image

    from worker.datasets.sources import walk_folder

    if target.resolve() == source.resolve():
        raise Invalid("That would overwrite the input. Choose another folder as OUT.")
    # Wider than what can be read, so that a picture we cannot read is named and not passed over.
    picture_suffixes = {*Image.registered_extensions(), ".heic", ".heif"}
    nested = target.resolve().is_relative_to(source.resolve())
    pictures = [
        path
        for path in walk_folder(source)
        if path.suffix.lower() in picture_suffixes
        and not (nested and path.resolve().is_relative_to(target.resolve()))
    ]
    if not pictures:
        raise Invalid(f"There are no pictures in {source}.")
    names = {path: path.with_suffix(_suffix_for(path, format)) for path in pictures}
    uses = Counter(names.values())
    for path, name in names.items():
        if uses[name] > 1 and name != path:  # x.bmp beside x.png becomes x.bmp.png
            names[path] = path.with_name(path.name + name.suffix)
    return {path: target / name.relative_to(source) for path, name in names.items()}
