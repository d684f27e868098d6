"""The process of a predict job."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from models.evaluation.report import PROGRESS_EVERY
from models.evaluation.tasks import Confusion
from models.imaging.labels import Truth
from models.imaging.picture import Reader
from models.inference.predictor import Predictor
from models.spec.requests import PredictRequest
from worker.datasets.archive import Archive
from worker.datasets.labels import mask_names
from worker.jobs.process import job_main
from worker.records.attempts import Attempt
from worker.store import Store

PROGRESS_EVENTS = 100


def _write_masks(
    predictor: Predictor, pictures: Iterable[Reader], names: list[str], output: BinaryIO
) -> Iterator[Truth]:
    with zipfile.ZipFile(output, "w") as masks:
        for picture, name in zip(pictures, mask_names(names), strict=True):
            numbers = predictor.numbers(picture())
            masks.writestr(name, predictor.mask(numbers))
            yield numbers


def _write_classes(
    predictor: Predictor, pictures: Iterable[Reader], names: list[str], output: BinaryIO
) -> Iterator[Truth]:
    answers = []
    for picture, name in zip(pictures, names, strict=True):
        answers.append({"file": name, **predictor.scores(picture())})
        yield np.array(predictor.classes.names.index(answers[-1]["label"]), np.int16)
    output.write(json.dumps(answers).encode())


def predict(store: Store, attempt: Attempt, scratch: Path) -> None:
    job, files = store.jobs.get(attempt.job_id), store.files
    request = PredictRequest(**job.request)
    predictor = Predictor.load(files.local_path(job.inputs["model"]))
    assert request.domain
    archive = Archive(
        files.local_path(job.inputs["dataset"]), {request.domain: predictor.card.reads}
    )
    folder = f"{request.split}{request.domain}"
    labelled, labels = archive.labelled(folder, predictor.classes)
    truths = dict(zip(labelled, labels.truths, strict=True))
    pictures, confusion = archive.pictures(folder), Confusion(predictor.classes.names)
    write, name = _write_classes, "predictions.json"
    if predictor.classes.indices:
        write, name = _write_masks, "masks.zip"
    every = max(PROGRESS_EVERY, len(pictures) // PROGRESS_EVENTS)
    with attempt.output() as (key, output):
        for done, numbers in enumerate(write(predictor, pictures, archive.names(folder), output)):
            if pictures[done] in truths:
                confusion.add(numbers, truths[pictures[done]]())
            if done % every == 0:
                attempt.report(done / len(pictures))
    counts = {"pictures": len(pictures), "labelled": len(truths)}
    attempt.succeed(confusion.scores() | {"counts": counts}, output=(key, name))


main = job_main(predict)
