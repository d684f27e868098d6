"""`zorse predict`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli.follow import follow
from app.cli.output import copy_output, write_whole
from app.cli.pictures import for_each, found_model, pictures_in, still_to_do
from app.cli.session import open_service
from models.errors import Invalid
from models.spec.base import Domain
from models.spec.requests import PredictRequest

if TYPE_CHECKING:
    from worker.records.types import Model
    from worker.service import Service


def predict(
    source: Annotated[
        str, typer.Argument(metavar="IN", help="A picture, folder or data set's name.")
    ],
    model: Annotated[str, typer.Option(help="A task network's name, or a checkpoint file.")],
    target: Annotated[
        Path | None, typer.Argument(metavar="[OUT]", help="For the masks, or for the JSON.")
    ] = None,
    split: Annotated[Literal["train", "test"], typer.Option(help="Of a data set.")] = "test",
    domain: Annotated[Domain | None, typer.Option(help="By default the model's own.")] = None,
    overwrite: Annotated[bool, typer.Option(help="Replace masks already in a folder OUT.")] = False,
) -> None:
    """Print pictures' classes as JSON, or write their masks. On a data set, print the scores."""
    with open_service() as service:
        if service.store.datasets.find(source):
            request = PredictRequest(
                kind="predict", model=model, dataset=source, split=split, domain=domain
            )
            return _run_job(service, request, target)
        if not (path := Path(source)).exists():
            raise Invalid(f"There is no file, folder or data set '{source}'.")
        with found_model(service, model, "predict") as found:
            if found.architecture.family == "segmenter":
                failures = _write_masks(service, found, path, target, overwrite)
            else:
                failures = _write_classes(service, found, path, target)
    if failures:
        raise Invalid(f"{failures} of the pictures could not be read.")
    return None


def _check_suffix(target: Path | None, suffix: str) -> None:
    if target and target.suffix.lower() != suffix:
        raise Invalid(f"This gives a {suffix} file. End OUT with {suffix}.")


def _run_job(service: Service, request: PredictRequest, target: Path | None) -> None:
    masks = service.store.models.get(request.model).architecture.family == "segmenter"
    _check_suffix(target, ".zip" if masks else ".json")
    job = follow(service, service.submit(request).id)
    assert job.result
    if target:
        copy_output(service, job, target)
    print(json.dumps(job.result["metrics"], indent=2))


def _write_classes(service: Service, model: Model, source: Path, target: Path | None) -> int:
    _check_suffix(target, ".json")
    answers: list[dict[str, Any]] = []

    def classify(picture: Path, _: object) -> None:
        name = picture.relative_to(source).as_posix() if source.is_dir() else picture.name
        answers.append({"file": name, **json.loads(_answer(service, model, picture))})

    failures = for_each(pictures_in(source, None) if source.is_dir() else [source], classify)
    if answers:
        text = json.dumps(answers if source.is_dir() else answers[0], indent=2)
        write_whole(target, text.encode()) if target else print(text)
    return failures


def _write_masks(
    service: Service, model: Model, source: Path, target: Path | None, overwrite: bool
) -> int:
    from worker.datasets.labels import mask_names

    if target is None:
        raise Invalid(f"Model '{model.name}' draws masks. Give OUT, a .png or a folder for them.")
    if source.is_dir():
        pictures = pictures_in(source, target)
        names = mask_names([path.relative_to(source).as_posix() for path in pictures])
        work = {picture: target / name for picture, name in zip(pictures, names, strict=True)}
    else:
        in_folder = target.is_dir() or not target.suffix
        work = {source: target / f"{source.stem}.png" if in_folder else target}
        _check_suffix(work[source], ".png")
    work = still_to_do(work, keep=source.is_dir() and not overwrite)
    return for_each(work, lambda path, _: write_whole(work[path], _answer(service, model, path)))


def _answer(service: Service, model: Model, picture: Path) -> bytes:
    with picture.open("rb") as file:
        return service.predict(file, model).content
