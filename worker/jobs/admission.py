"""Refuse, at submission, a job that its data set cannot serve."""

from models.errors import Invalid
from models.evaluation import MIN_PICTURES
from models.spec.requests import EvaluateRequest, TrainRequest
from worker.records.types import Dataset, Model


def check_training(request: TrainRequest, dataset: Dataset) -> None:
    if request.uses_pairs():
        _check_pairs(dataset, "train")


def settled_evaluation(request: EvaluateRequest, dataset: Dataset, model: Model) -> EvaluateRequest:
    """The request with its defaults filled in from the model and the data set."""
    for folder in (f"{request.split}A", f"{request.split}B"):
        if (count := dataset.report.counts.get(folder, 0)) < MIN_PICTURES:
            remedy = "Add more, or choose split 'train'" if request.split == "test" else "Add more"
            raise Invalid(
                f"Scores need at least {MIN_PICTURES} pictures in {folder}, and '{dataset.name}' "
                f"has {count}. {remedy}."
            )
    paired = request.paired
    if paired:
        _check_pairs(dataset, request.split)
    elif paired is None:
        trained_on_pairs = model.training and model.training.request["options"].get("paired")
        said = dataset.report.paired or trained_on_pairs
        paired = bool(said and dataset.report.same_named[request.split])
    direction = request.direction or ("BtoA" if model.source == "B" else "AtoB")
    return request.model_copy(update={"paired": paired, "direction": direction})


def _check_pairs(dataset: Dataset, split: str) -> None:
    if not dataset.report.same_named[split]:
        raise Invalid(
            f"This job needs pairs, but no file in {split}A of '{dataset.name}' has the name of "
            f"one in {split}B. Give both pictures of a pair one name."
        )
