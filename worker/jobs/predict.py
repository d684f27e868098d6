"""The process of a predict job."""

import contextlib
import json
import zipfile
from pathlib import Path

import numpy as np

from models.evaluation.report import PROGRESS_EVERY
from models.evaluation.tasks import Confusion
from models.inference.predictor import Predictor
from models.spec.requests import PredictRequest
from worker.datasets.archive import Archive
from worker.datasets.labels import mask_names
from worker.jobs.process import run_attempt
from worker.records.attempts import Attempt
from worker.records.jobs import output_key
from worker.store import Store

PROGRESS_EVENTS = 100


def predict(store: Store, attempt: Attempt, scratch: Path) -> None:
    job, files = store.jobs.get(attempt.job_id), store.files
    request = PredictRequest(**job.request)
    predictor = Predictor.load(files.local_path(job.inputs["model"]))
    archive, folder = (
        Archive(files.local_path(job.inputs["dataset"])),
        f"{request.split}{request.domain}",
    )
    labelled, labels = archive.labelled(folder, predictor.classes)
    truths = dict(zip(labelled, labels.truths, strict=True))
    pictures, names = archive.pictures(folder), archive.names(folder)
    confusion, answers = Confusion(predictor.classes.names), []
    every = max(PROGRESS_EVERY, len(pictures) // PROGRESS_EVENTS)
    with contextlib.ExitStack() as stack:
        output = stack.enter_context(files.create(output_key(job.id, attempt.number)))
        masks = (
            stack.enter_context(zipfile.ZipFile(output, "w")) if predictor.classes.indices else None
        )
        for done, (picture, name, mask_name) in enumerate(
            zip(pictures, names, mask_names(names), strict=True)
        ):
            if masks:
                numbers = predictor.numbers(picture())
                masks.writestr(mask_name, predictor.mask(numbers))
            else:
                answers.append({"file": name, **predictor.scores(picture())})
                numbers = np.array(predictor.classes.names.index(answers[-1]["label"]), np.int16)
            if picture in truths:
                confusion.add(numbers, truths[picture]())
            if done % every == 0:
                attempt.report(done / len(pictures))
        if not masks:
            output.write(json.dumps(answers).encode())
    counts = {"pictures": len(pictures), "labelled": len(truths)}
    name = "masks.zip" if masks else "predictions.json"
    attempt.succeed(confusion.scores() | {"counts": counts}, file=name)


if __name__ == "__main__":
    run_attempt(predict)
