"""The serve operation: translate, predict or generate, with the most recent models kept warm."""

import io
import json
from functools import lru_cache
from pathlib import Path

import numpy as np

from models.imaging.decoding import decode
from models.imaging.kinds import SUFFIXES
from models.imaging.levels import levels_of
from models.imaging.picture import Picture
from models.imaging.raster import whole
from models.inference.engine import optimise
from models.inference.media import translate_file
from models.inference.predictor import Predictor
from models.inference.sampling import generate
from models.inference.tiling import Tiling
from models.inference.translator import Translator
from models.networks.base import Sampler, best_device
from models.networks.model_file import load_model
from models.spec.card import Card
from models.spec.requests import GenerateRequest, TranslateRequest
from worker.files import Files
from worker.operations.messages import Message, Progress
from worker.settings import Settings
from worker.translating import seldom, translate_path

# A model file never changes, so its path can key a cache.
_translator = lru_cache(maxsize=4)(Translator.load)
_predictor = lru_cache(maxsize=4)(Predictor.load)


@lru_cache(maxsize=2)
def _sampler(path: Path) -> tuple[Sampler, Card]:
    sampler, card = load_model(path, Sampler)
    return optimise(sampler, best_device()), card


def _translate(path: Path, message: Message, settings: Settings, progress: Progress) -> Message:
    translator = _translator(path, Tiling(settings.tile_px, settings.data_dir))
    fields = message.fields
    request = TranslateRequest(**fields["request"])
    if "path" not in fields:
        source, result = io.BytesIO(message.body), io.BytesIO()
        suffix = translate_file(translator, source, result, request, settings.limits)
        return Message({"media_type": f"image/{SUFFIXES[suffix]}"}, result.getvalue())
    with Path(fields["target"]).open("wb") as target:
        outcome = translate_path(
            translator, Path(fields["path"]), target, request, settings, seldom(progress),
            fields["suffix"],
        )  # fmt: skip
    return Message(outcome.metrics)


def _predict(path: Path, picture: Picture) -> Message:
    predictor = _predictor(path)
    levels = levels_of(picture, predictor.card.reads)
    if predictor.classes.indices:
        return Message({"media_type": "image/png"}, predictor.mask(predictor.numbers(levels)))
    scores = json.dumps(predictor.scores(levels))
    return Message({"media_type": "application/json"}, scores.encode())


def _generate(path: Path, request: GenerateRequest) -> Message:
    media_type = "image/png" if request.format == "png" else "application/zip"
    return Message({"media_type": media_type}, generate(*_sampler(path), request))


def run(message: Message, settings: Settings, files: Files, progress: Progress) -> Message:
    use, fields = message.fields["use"], message.fields["request"]
    path = files.local_path(message.fields["model"])
    if use == "generate":
        return _generate(path, GenerateRequest(**fields))
    if use == "predict":
        return _predict(path, decode(message.body, settings.limits))
    return _translate(path, message, settings, progress)


def warm_up(path: Path, card: Card) -> None:
    """Prove that the model serves, and compile its kernels before anyone waits on them."""
    blank, uses = Picture(np.zeros((32, 32, card.reads.count), np.uint8)), card.architecture.uses
    if "translate" in uses:
        whole(_translator(path).translate(blank, TranslateRequest(scale="native")).pixels)
    if "predict" in uses:
        _predict(path, blank)
    if "generate" in uses:
        _generate(path, GenerateRequest(model=card.id))
