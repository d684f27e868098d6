"""`zorse translate`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from app.cli.output import write_whole
from app.cli.pictures import for_each, found_model, pictures_in, still_to_do
from app.cli.session import open_service
from models.errors import Invalid
from models.spec.base import ScaleOrAuto
from models.spec.requests import DEFAULT_MODEL, SUFFIXES, Format, TranslateRequest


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
    work = still_to_do(work, keep=source.is_dir() and not overwrite)
    with open_service() as service, found_model(service, model, "translate") as found:

        def write(picture: Path, image: bytes) -> None:
            result = work[picture]
            options = request.model_copy(update={"format": SUFFIXES[result.suffix.lower()]})
            write_whole(result, service.translate(image, found, options).content)

        failures = for_each(service, work, write)
    if failures:
        raise Invalid(f"{failures} of {len(work)} pictures could not be translated.")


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
    pictures = pictures_in(source, target)
    names = {path: path.with_suffix(_suffix_for(path, format)) for path in pictures}
    uses = Counter(names.values())
    for path, name in names.items():
        if uses[name] > 1 and name != path:  # x.bmp beside x.png becomes x.bmp.png
            names[path] = path.with_name(path.name + name.suffix)
    return {path: target / name.relative_to(source) for path, name in names.items()}
