"""What the commands that read pictures share."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.console import console, progress_bar
from models.errors import Invalid, TooLarge
from models.spec.base import Use

if TYPE_CHECKING:
    from worker.records.types import Model
    from worker.service import Service


@contextlib.contextmanager
def found_model(service: "Service", text: str, use: Use) -> Iterator["Model"]:
    """By its name, or from a checkpoint file."""
    if Path(text).is_file():
        with service.borrowed_model(Path(text)) as model:
            yield model.used_to(use)
    else:
        yield service.store.models.get(text).used_to(use)


def pictures_in(source: Path, target: Path | None) -> list[Path]:
    """Without those in `target`, the folder of results."""
    from PIL import Image

    from worker.datasets.sources import walk_folder

    if target and target.resolve() == source.resolve():
        raise Invalid("That would overwrite the input. Choose another folder as OUT.")
    # Wider than what can be read, so that a picture we cannot read is named and not passed over.
    suffixes = {*Image.registered_extensions(), ".heic", ".heif"}
    pictures = [path for path in walk_folder(source) if path.suffix.lower() in suffixes]
    if target and target.resolve().is_relative_to(source.resolve()):
        pictures = [
            path for path in pictures if not path.resolve().is_relative_to(target.resolve())
        ]
    if not pictures:
        raise Invalid(f"There are no pictures in {source}.")
    return pictures


def still_to_do(work: dict[Path, Path], keep: bool) -> dict[Path, Path]:
    """`work` gives each picture's result. `keep` passes over those that exist."""
    if inputs := {path.resolve() for path in work} & {path.resolve() for path in work.values()}:
        raise Invalid(f"That would overwrite the input {min(inputs)}. Choose another OUT.")
    left = {picture: result for picture, result in work.items() if not (keep and result.exists())}
    if kept := len(work) - len(left):
        console.print(f"Keeping {kept} files that are already there; --overwrite replaces them.")
    return left


def for_each(
    service: "Service", pictures: Iterable[Path], act: Callable[[Path, bytes], object]
) -> int:
    """One bad picture is named, and the rest finish. Returns how many failed."""
    pictures, failures = list(pictures), 0
    with progress_bar() as bar:
        task = bar.add_task("", total=len(pictures))
        for picture in pictures:
            bar.update(task, description=picture.name)
            try:
                with picture.open("rb") as file:
                    act(picture, file.read(service.settings.max_image_bytes + 1))
            except (Invalid, TooLarge, OSError) as error:
                failures += 1
                console.print(f"{picture}: {error}")
            bar.advance(task)
    return failures
