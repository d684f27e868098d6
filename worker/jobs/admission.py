"""At submission, fill in what a job leaves to its data set, or refuse it if that cannot serve."""

from models.errors import Invalid
from models.evaluation import MIN_PICTURES
from models.spec.bands import Bands
from models.spec.base import Domain, other, source_of
from models.spec.preset import Facts, LabelKind
from models.spec.requests import EvaluateRequest, OnSplit
from models.spec.training import TrainRequest
from worker.datasets.layout import MASKS
from worker.records.types import Dataset, Model

_LABEL_FOLDERS: dict[LabelKind, str] = {"classes": "", "masks": MASKS}


def settled_training(
    request: TrainRequest, dataset: Dataset, init: Model | None = None
) -> TrainRequest:
    if request.uses_pairs():
        _check_pairs(dataset, "train")
    report, source, target = dataset.report, request.source, other(request.source)
    kinds, scored = [], False
    for kind, ending in _LABEL_FOLDERS.items():
        if len(classes := report.classes.get(f"train{source}{ending}", {})) > 1:
            kinds.append(kind)
            scored |= bool(classes.keys() & report.classes.get(f"test{target}{ending}", {}))
    side = max(report.short_side["trainA"], report.short_side["trainB"])
    a, b = report.bands["A"], report.bands["B"]
    grey, channels = a.count == b.count == 1, (a.channels, b.channels)
    if init and channels == (3, 3):  # Grey and colour serve a network for either.
        own = [getattr(init.architecture, f"{end}_channels", 3) for end in ("in", "out")]
        if set(own) <= {1, 3}:
            channels = own[source == "B"], own[source == "A"]
    request = request.settled(Facts(side, grey, tuple(kinds), scored, channels, report.scans))
    if init:
        request.check_init(init.architecture)
        request = request.model_copy(update={"credits": request.credits + init.credits})
    return request


def settled_split[Request: OnSplit](request: Request, dataset: Dataset, model: Model) -> Request:
    domain = request.domain or ("B" if model.source == "B" else "A")
    if not dataset.report.counts.get(request.split + domain):
        raise Invalid(
            f"'{dataset.name}' has no pictures in {request.split}{domain}. Choose another split "
            f"or domain: it has {', '.join(dataset.report.counts)}."
        )
    _check_bands(dataset, domain, model.reads)
    return request.model_copy(update={"domain": domain})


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
        trained_on_pairs = model.training and _uses_pairs(model.training.request)
        said = dataset.report.paired or trained_on_pairs
        paired = bool(said and dataset.report.same_named[request.split])
    direction = request.direction or ("BtoA" if model.source == "B" else "AtoB")
    _check_bands(dataset, source_of(direction), model.reads)
    _check_bands(dataset, other(source_of(direction)), model.writes)
    return request.model_copy(update={"paired": paired, "direction": direction})


def _uses_pairs(request: dict[str, object]) -> bool:
    options = request.get("options")  # An uploaded card may say anything.
    return isinstance(options, dict) and bool(options.get("paired"))


def _check_bands(dataset: Dataset, domain: Domain, bands: Bands) -> None:
    if (own := dataset.report.bands[domain]).channels != bands.channels:
        raise Invalid(
            f"Domain {domain} of '{dataset.name}' has {own.count} bands, where the model has "
            f"{bands.count}. Choose another model."
        )


def _check_pairs(dataset: Dataset, split: str) -> None:
    if not dataset.report.same_named[split]:
        raise Invalid(
            f"This job needs pairs, but no file in {split}A of '{dataset.name}' has the name of "
            f"one in {split}B. Give both pictures of a pair one name."
        )
