"""`zorse translate`."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.console import console
from app.cli.follow import follow
from app.cli.output import copy_output, whole_file
from app.cli.pictures import files_in, for_each, found_model, still_to_do
from app.cli.session import open_service
from models.errors import Invalid
from models.imaging import kinds
from models.spec.base import Domain, ScaleOrAuto
from models.spec.requests import DEFAULT_MODEL, Format, TranslateRequest, TranslateSplitRequest

if TYPE_CHECKING:
    from worker.records.types import Model
    from worker.service import Service

# For each file, where its result goes and how it is translated. Without a request, it is copied.
Work = dict[Path, tuple[Path, TranslateRequest | None]]


def translate(
    source: Annotated[
        Path, typer.Argument(metavar="IN", help="A picture, video, archive, folder or data set.")
    ],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="A file or folder.")],
    model: Annotated[str, typer.Option(help="A name, or a checkpoint file.")] = DEFAULT_MODEL,
    scale: Annotated[ScaleOrAuto, typer.Option(help="`auto` is the model's own.")] = "auto",
    size: Annotated[int | None, typer.Option(help="The working short side, in px.")] = None,
    strength: Annotated[float, typer.Option(help="0 is the input, 1 the translation.")] = 1,
    format: Annotated[Format | None, typer.Option(help="By default OUT's or the input's.")] = None,
    split: Annotated[Literal["train", "test"] | None, typer.Option(help="Of a data set.")] = None,
    domain: Annotated[Domain | None, typer.Option(help="By default the model's own.")] = None,
    overwrite: Annotated[bool, typer.Option(help="Replace files already in a folder OUT.")] = False,
) -> None:
    """Translate a picture, a video, an archive, a folder or a data set's split."""
    request = TranslateRequest(scale=scale, size=size, strength=strength, format=format)
    with open_service() as service:
        if split or domain or (not source.exists() and service.store.datasets.find(str(source))):
            job = TranslateSplitRequest(
                kind="translate", model=model, dataset=str(source), split=split or "test",
                domain=domain, **dict(request),
            )  # fmt: skip
            return _run_job(service, job, target)
        if not source.exists():
            raise Invalid(f"There is no file, folder or data set '{source}'.")
        with found_model(service, model, "translate") as found:
            work = (_plan_folder if source.is_dir() else _plan_file)(source, target, request, found)
            results = {path: result for path, (result, _) in work.items()}
            left = still_to_do(results, keep=source.is_dir() and not overwrite)
            failures = _write(service, found, {path: work[path] for path in left})
    return _check_none(failures)


def _check_none(failures: int) -> None:
    if failures:
        raise Invalid(f"{failures} of the files could not be translated.")


def _write(service: Service, model: Model, work: Work) -> int:
    """Returns how many files failed."""
    inside = []

    def write(path: Path, progress: Callable[[float], None]) -> None:
        result, request = work[path]
        with whole_file(result) as partial:
            if request is None:
                shutil.copyfile(path, partial)
                return
            failed = service.translate_path(path, partial, result.suffix, model, request, progress)
        for failure in failed:
            console.print(f"{path}, {failure['file']}: {failure['reason']}")
            inside.append(failure)

    return for_each(work, write) + len(inside)


def _run_job(service: Service, request: TranslateSplitRequest, target: Path) -> None:
    if target.suffix.lower() != ".zip":
        raise Invalid("A data set's split comes back as a zip. End OUT with .zip.")
    job = follow(service, service.submit(request).id)
    assert job.result
    copy_output(service, job, target)
    _check_none(len(job.result["metrics"]["failed"]))


def _plan_file(source: Path, target: Path, request: TranslateRequest, model: Model) -> Work:
    with source.open("rb") as file:
        archive, video = kinds.is_archive(file), kinds.video_suffix(file)
    allowed = [".zip"] if archive else list(kinds.VIDEO_CONTAINERS if video else kinds.SUFFIXES)
    if target.is_dir() or not target.suffix:
        suffix = kinds.result_suffix(source.name, request.format or model.needed_format)
        if archive or video:
            suffix = source.suffix if source.suffix.lower() in allowed else video or ".zip"
        target /= source.stem.removesuffix(".tar") + suffix
    if target.suffix.lower() not in allowed:
        raise Invalid(f"Cannot write {target.suffix} files from this. Use {', '.join(allowed)}.")
    if written := kinds.SUFFIXES.get(target.suffix.lower()):
        if request.format not in (None, written):
            raise Invalid(f"--format {request.format} does not match the name {target.name}.")
        request = request.model_copy(update={"format": written})
    return {source: (target, request)}


def _plan_folder(source: Path, target: Path, request: TranslateRequest, model: Model) -> Work:
    from worker.datasets.results import plan

    files = files_in(source, target)
    steps = plan([path.relative_to(source).as_posix() for path in files], request, model)
    if not any(step.request for step in steps):
        raise Invalid(f"There are no pictures or videos in {source}.")
    return {path: (target / s.result, s.request) for path, s in zip(files, steps, strict=True)}
