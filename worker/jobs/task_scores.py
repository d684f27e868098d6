"""Score the task networks of a train job that has finished."""

from typing import Any

from models.evaluation.tasks import label_survival, score_all
from models.inference.predictor import Predictor
from models.inference.translator import Translator
from models.methods.base import Method
from models.networks.base import Generator
from models.spec.base import other
from models.spec.cycada import CycadaOptions
from models.spec.labels import Labelled
from models.spec.training import TrainRequest
from models.training.snapshots import SavedModel, frozen
from worker.datasets.archive import Archive


def task_scores(
    method: Method, archive: Archive, request: TrainRequest, models: dict[str, SavedModel]
) -> dict[str, Any]:
    """Only now, with every weight final, are the target's labels opened."""
    if not (networks := method.compared()):
        return {}
    card = models[f"{request.name}-task"].card
    predictors = {name: Predictor(frozen(n), card) for name, n in networks.items()}
    classes, scores = next(iter(predictors.values())).classes, dict[str, Any]()
    options = method.options
    if isinstance(options, CycadaOptions):
        network = method.served(request.outputs()[request.name])
        assert isinstance(network, Generator)
        translator = Translator(frozen(network), models[request.name].card)
        folders = (archive.labelled(split + request.source, classes) for split in ("test", "train"))
        labelled = next(found for found in folders if found[0])
        scores["label_survival"] = label_survival(predictors["source_only"], translator, *labelled)
    if not (isinstance(options, Labelled) and options.source_only):
        predictors.pop("source_only", None)  # It has not had the same budget.
    pictures, labels = archive.labelled(f"test{other(request.source)}", classes)
    return scores | (score_all(predictors, pictures, labels) if pictures else {})
