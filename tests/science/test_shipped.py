import shlex

import numpy as np
import pytest

from models import pretrained
from models.inference.translator import Translator
from models.spec.requests import Serving
from tests.samples import levels_apart, scene

NAMES = ["aerial2map", "horse2zebra", "map2aerial", "zebra2horse"]


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_model_is_small_says_how_it_was_made_and_repeats_itself(name):
    path = pretrained.FOLDER / f"{name}.safetensors"
    assert path.stat().st_size <= 12_000_000
    translator, picture = Translator.load(path), np.array(scene(600, 90))
    training, credits = translator.card.training, " ".join(translator.card.credits)
    words = shlex.split(training.command)
    assert words[:2] == ["zorse", "train"]
    assert words[words.index("--name") + 1] not in NAMES  # or running it would be refused
    assert "research use" in credits
    assert ("pairs" in credits) == bool(training.request["options"]["paired"])
    first, second = (translator.translate_pixels(picture, Serving(scale="native")) for _ in "12")
    assert np.array_equal(first, second)


@pytest.mark.parametrize("name", ["horse2zebra", "zebra2horse"])
def test_a_picture_without_the_animal_is_left_alone(name):
    sky = np.linspace((90, 140, 220), (220, 230, 240), 128)
    grass = np.random.default_rng(0).normal((80, 130, 50), 12, (128, 256, 3))
    picture = np.vstack([np.repeat(sky[:, None], 256, axis=1), grass]).astype(np.uint8)
    translator = Translator.load(pretrained.FOLDER / f"{name}.safetensors")
    assert levels_apart(translator.translate_pixels(picture, Serving()), picture).max() == 0
