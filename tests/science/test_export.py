import json

import numpy as np
import onnxruntime
import pytest
import torch

from models import pretrained
from models.errors import ZorseError
from models.inference import export
from models.inference.importing.families import recognise
from models.inference.predictor import Predictor
from models.inference.translator import Translator
from models.networks import build_network
from models.networks.model_file import dump_model
from models.spec import architecture as specs
from models.spec.card import Card
from models.spec.requests import Serving
from tests import originals
from tests.samples import levels_apart, scene

CLASSES = ["a", "b", "c"]
CODER = specs.CoderSpec(latent=8, width=4, style="conv", decoders=2, bank=6, neighbours=2)
GENERATORS = {
    "cut": lambda: originals.resnet(blocks=1, blur_down=True, blur_up=True),
    "resnet": lambda: originals.resnet(blocks=1),
    "unet": originals.unet,
}
TASKS = [
    specs.DigitTaskSpec(family="lenet", in_channels=3, classes=CLASSES),
    specs.CodeTaskSpec(classes=CLASSES, coder=CODER),
    specs.SegmenterSpec(classes=CLASSES, indices=[0, 1, 2]),
]


def stored(network, folder):
    card = Card(architecture=network.spec, scale="native", size=getattr(network, "side", 0) or 64)
    (folder / "model").write_bytes(dump_model(network, card))
    return folder / "model"


def run(content, *pictures):
    batch = np.stack(pictures).transpose(0, 3, 1, 2) / np.float32(127.5) - 1
    return onnxruntime.InferenceSession(content).run(None, {"image": batch})[0]


@pytest.mark.parametrize("name", [*GENERATORS, "map2aerial"])
def test_a_translator_runs_at_any_size_as_it_is_served(tmp_path, name):
    path = pretrained.FOLDER / f"{name}.safetensors"
    if name in GENERATORS:
        path = stored(recognise(originals.as_if_trained(GENERATORS[name]()).state_dict()), tmp_path)
    content, translator = export.export_onnx(path), Translator.load(path)
    for size in ((530, 70), (13, 9), (64, 64)):
        pictures = [np.array(scene(*size, seed)) for seed in range(3)]
        results = (run(content, *pictures).transpose(0, 2, 3, 1) + 1) * 127.5
        served = [translator.translate_pixels(p, Serving(scale="native")) for p in pictures]
        assert levels_apart(results, served).max() < 1
    card = onnxruntime.InferenceSession(content).get_modelmeta().custom_metadata_map["zorse"]
    assert json.loads(card)["id"] == translator.card.id and b"site-packages" not in content


@pytest.mark.parametrize("spec", TASKS, ids=lambda spec: spec.family)
def test_a_task_network_answers_as_it_is_served(tmp_path, spec):
    network = build_network(spec)
    if mapper := getattr(network, "mapper", None):
        mapper.bank.normal_()
        mapper.filled.fill_(True)
        network.bank_labels.copy_(torch.arange(6) % 3)
    path = stored(network, tmp_path)
    picture = np.array(scene(network.side or 75, network.side or 51))
    answer = run(export.export_onnx(path), picture)[0].argmax(0)
    assert np.mean(answer == Predictor.load(path).numbers(picture)) > 0.999


def test_a_file_that_differs_from_the_served_model_is_withheld(tmp_path, monkeypatch):
    def wrongly(network, device):
        network.classifier[-1].bias.data[0] += 1
        network.requires_grad_(False)

    monkeypatch.setattr(export, "optimise", wrongly)
    with pytest.raises(ZorseError, match="differs from the served model"):
        export.export_onnx(stored(build_network(TASKS[0]), tmp_path))
