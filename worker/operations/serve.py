"""The serve operation: translate, predict or generate, with the most recent models kept warm."""

import io
import json
import logging
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from models.imaging.decoding import decode
from models.imaging.encoding import encode
from models.imaging.kinds import SUFFIXES, is_archive
from models.imaging.levels import levels_of
from models.imaging.picture import Picture
from models.imaging.raster import whole
from models.inference.allocator import release_free_memory
from models.inference.engine import optimise
from models.inference.predictor import Predictor
from models.inference.sampling import generate
from models.inference.translator import Translator
from models.networks.base import Sampler, best_device
from models.networks.model_file import load_model
from models.spec.base import Use
from models.spec.card import Card
from models.spec.requests import DEFAULT_MODEL, GenerateRequest, TranslateRequest
from worker.datasets.sources import open_source
from worker.files import SHIPPED, Files
from worker.operations.child import Reply, operation_main
from worker.operations.messages import Message, Progress
from worker.operations.warm import Warm
from worker.settings import Settings
from worker.translating import Tally, Translation, machine_of, seldom

_warm = cache(Warm)


def _load(use: Use, path: Path, settings: Settings) -> Any:
    if use == "translate":
        return Translator.load(path, machine_of(settings))
    if use == "predict":
        return Predictor.load(path)
    sampler, card = load_model(path, Sampler)
    return optimise(sampler, best_device()), card


def _translate(translation: Translation, message: Message) -> Reply:
    fields, tally = message.fields, Tally()
    if fields.get("batch"):  # The network runs when the first of the batch is encoded.
        picture = decode(message.body, translation.settings.limits)
        made = translation.translator.translate(picture, translation.request)
        return lambda: Message({"media_type": f"image/{made.format}"}, encode(made))
    if "path" not in fields:
        suffix = translation.of_file(io.BytesIO(message.body), result := io.BytesIO())
        return Message({"media_type": f"image/{SUFFIXES[suffix]}"}, result.getvalue())
    path = Path(fields["path"])
    with path.open("rb") as file, Path(fields["target"]).open("wb") as target:
        if is_archive(file):
            with open_source(path, translation.settings) as members:
                translation.of_members(members, target, tally)
        else:
            translation.of_file(file, target, fields["suffix"])
    return Message({"failed": tally.failed})


def _predict(predictor: Predictor, picture: Picture) -> Message:
    levels = levels_of(picture, predictor.card.reads)
    if predictor.classes.indices:
        return Message({"media_type": "image/png"}, predictor.mask(predictor.numbers(levels)))
    scores = json.dumps(predictor.scores(levels))
    return Message({"media_type": "application/json"}, scores.encode())


def _generate(sampler: Sampler, card: Card, request: GenerateRequest) -> Message:
    media_type = "image/png" if request.format == "png" else "application/zip"
    return Message({"media_type": media_type}, generate(sampler, card, request))


def _model(use: Use, key: str, settings: Settings, files: Files) -> Any:
    def load() -> Any:
        logging.getLogger(__name__).info("Loading a model", extra={"key": key})
        model = _load(use, files.local_path(key), settings)
        release_free_memory()  # Transforming the weights took as much again.
        return model

    return _warm(settings.warm_bytes).get(use, key, load)


def run(message: Message, settings: Settings, files: Files, progress: Progress) -> Reply:
    use, fields = message.fields["use"], message.fields["request"]
    model = _model(use, message.fields["model"], settings, files)
    if use == "generate":
        return _generate(model[0], model[1], GenerateRequest(**fields))
    if use == "predict":
        return _predict(model, decode(message.body, settings.limits))
    request = TranslateRequest(**fields)
    return _translate(Translation(model, request, settings, seldom(progress)), message)


def _try_out(use: Use, model: Any, card: Card) -> None:
    blank = Picture(np.zeros((32, 32, card.reads.count), np.uint8))
    if use == "translate":
        whole(model.translate(blank, TranslateRequest(scale="native")).pixels)
    elif use == "predict":
        _predict(model, blank)
    else:
        _generate(model[0], model[1], GenerateRequest(model=card.id))


def warm_up(path: Path, card: Card, settings: Settings) -> None:
    """Prove that the model serves, and compile its kernels before anyone waits on them."""
    for use in card.architecture.uses:
        _try_out(use, _load(use, path, settings), card)


def _prepare(settings: Settings, files: Files) -> None:
    translator = _model("translate", f"{SHIPPED}{DEFAULT_MODEL}.safetensors", settings, files)
    _try_out("translate", translator, translator.card)


main = operation_main(run, _prepare)
