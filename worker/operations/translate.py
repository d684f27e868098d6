"""The translate operation, which keeps its most recent models warm."""

from functools import lru_cache
from pathlib import Path

from models.imaging.codec import decode, encode
from models.inference.translator import Translator
from models.spec.requests import TranslateRequest
from worker.files import Files
from worker.operations.messages import Message
from worker.settings import Settings


@lru_cache(maxsize=4)
def _translator(path: Path) -> Translator:
    return Translator.load(path)  # A model file never changes, so its path can key the cache.


def run(message: Message, settings: Settings, files: Files) -> Message:
    picture = decode(message.body, settings.max_pixels)
    translator = _translator(files.local_path(message.fields["model"]))
    result = translator.translate(picture, TranslateRequest(**message.fields["request"]))
    return Message({"format": result.format}, encode(result))
