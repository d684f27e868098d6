"""What the commands that read pictures share."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.console import console, inert, progress_bar
from models.errors import Invalid, ZorseError
from models.imaging.kinds import is_picture_name
from models.spec.base import Use

if TYPE_CHECKING:
    from worker.records.types import Model
    from worker.service import Service


@contextlib.contextmanager
def found_model(service: Service, text: str, use: Use) -> Iterator[Model]:
    """By its name, or from a checkpoint file."""
    if Path(text).is_file():
        with service.borrowed_model(Path(text)) as model:
            yield model.used_to(use)
    else:
        yield service.store.models.get(text).used_to(use)


def files_in(source: Path, target: Path | None) -> list[Path]:
    """Without those in `target`, the folder of results."""
    from worker.datasets.sources import walk_folder

    if target and target.resolve() == source.resolve():
        raise Invalid("That would overwrite the input. Choose another folder as OUT.")
    files = list(walk_folder(source))
    if target and target.resolve().is_relative_to(source.resolve()):
        files = [path for path in files if not path.resolve().is_relative_to(target.resolve())]
    return files


def pictures_in(source: Path, target: Path | None) -> list[Path]:
    if not (pictures := [path for path in files_in(source, target) if is_picture_name(path.name)]):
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


def for_each(files: Iterable[Path], act: Callable[[Path, Callable[[float], None]], object]) -> int:
    """One bad file is named, and the rest finish. Returns how many failed."""
    files, failures = list(files), 0
    with progress_bar() as bar:
        task = bar.add_task("", total=len(files))

        def progress(done: int, share: float) -> None:
            bar.update(task, completed=done + share)

        for done, file in enumerate(files):
            bar.update(task, description=inert(file.name))
            try:
                act(file, partial(progress, done))
            except (ZorseError, OSError) as error:
                failures += 1
                console.print(f"{file}: {error}")
            progress(done, 1)
    return failures
