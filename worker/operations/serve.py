"""The serve operation: translate, predict or generate, with the most recent models kept warm."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from models.imaging.codec import Picture, decode, encode
from models.inference.engine import optimise
from models.inference.predictor import Predictor
from models.inference.sampling import generate
from models.inference.translator import Translator
from models.networks.base import Sampler, best_device
from models.networks.model_file import load_model
from models.spec.card import Card
from models.spec.requests import GenerateRequest, TranslateRequest
from worker.files import Files
from worker.operations.messages import Message
from worker.settings import Settings

# A model file never changes, so its path can key a cache.
_translator = lru_cache(maxsize=4)(Translator.load)
_predictor = lru_cache(maxsize=4)(Predictor.load)


@lru_cache(maxsize=2)
def _sampler(path: Path) -> tuple[Sampler, Card]:
    sampler, card = load_model(path, Sampler)
    return optimise(sampler, best_device()), card


def _translate(path: Path, picture: Picture, fields: dict[str, Any]) -> Message:
    result = _translator(path).translate(picture, TranslateRequest(**fields))
    return Message({"media_type": f"image/{result.format}"}, encode(result))


def _predict(path: Path, picture: Picture) -> Message:
    predictor = _predictor(path)
    if predictor.classes.indices:
        mask = predictor.mask(predictor.numbers(picture.pixels))
        return Message({"media_type": "image/png"}, mask)
    scores = json.dumps(predictor.scores(picture.pixels))
    return Message({"media_type": "application/json"}, scores.encode())


def _generate(path: Path, request: GenerateRequest) -> Message:
    media_type = "image/png" if request.format == "png" else "application/zip"
    return Message({"media_type": media_type}, generate(*_sampler(path), request))


def run(message: Message, settings: Settings, files: Files) -> Message:
    use, fields = message.fields["use"], message.fields["request"]
    path = files.local_path(message.fields["model"])
    if use == "generate":
        return _generate(path, GenerateRequest(**fields))
    picture = decode(message.body, settings.max_pixels)
    return _predict(path, picture) if use == "predict" else _translate(path, picture, fields)


def warm_up(path: Path, card: Card) -> None:
    """Prove that the model serves, and compile its kernels before anyone waits on them."""
    blank, uses = Picture(np.zeros((32, 32, 3), np.uint8)), card.architecture.uses
    if "translate" in uses:
        _translate(path, blank, {"scale": "native"})
    if "predict" in uses:
        _predict(path, blank)
    if "generate" in uses:
        _generate(path, GenerateRequest(model=card.id))
