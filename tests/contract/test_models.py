import os

import numpy as np
import onnxruntime
import torch

from tests import originals
from tests.contract.conftest import cluster_only, embedded_only
from tests.samples import levels_apart, opened, saved, scene
from tests.servers import assert_problem


def test_import_serve_export_and_delete(zorse):
    network, picture = originals.as_if_trained(originals.resnet()), scene(256, 256)
    response = zorse.add_model("mine", originals.pth(network.state_dict()))
    assert response.status_code == 201
    card = response.json()
    assert (card["architecture"]["family"], card["scale"], card["size"]) == (
        "resnet",
        "resize",
        256,
    )
    assert zorse.client.get("/models/mine").json() == card
    result = zorse.translate(saved(picture), model="mine").content
    assert levels_apart(opened(result), originals.run(network, picture)).max() <= 1

    exported = zorse.client.get("/models/mine/export?format=safetensors").content
    assert zorse.client.delete("/models/mine").status_code == 204
    assert_problem(zorse.translate(saved(picture), model="mine"), 404, "mine")
    copy = zorse.add_model("copy", exported, scale="native").json()
    assert copy["scale"] == "native"
    assert copy["id"] != card["id"]
    assert zorse.translate(saved(picture), model="copy").content == result


@cluster_only
def test_export_as_onnx(zorse):
    network, picture = originals.as_if_trained(originals.resnet(blocks=1)), scene(52, 36)
    zorse.add_model("portable", originals.pth(network.state_dict()))
    content = zorse.client.get("/models/portable/export?format=onnx").content
    batch = np.asarray(picture, np.float32).transpose(2, 0, 1)[None] / 127.5 - 1
    ((result,),) = onnxruntime.InferenceSession(content).run(None, {"image": batch})
    assert (
        levels_apart((result.transpose(1, 2, 0) + 1) * 127.5, originals.run(network, picture)).max()
        < 1.1
    )


def test_a_discriminator_is_refused(zorse):
    checkpoint = originals.pth(originals.patchgan().state_dict())
    assert_problem(zorse.add_model("critic", checkpoint), 422, "discriminator")
    assert_problem(zorse.client.get("/models/critic"), 404, "critic")


def test_the_shipped_model_is_listed_and_protected(zorse):
    cards = {card["name"]: card for card in zorse.client.get("/models").json()["data"]}
    assert cards["horse2zebra"]["shipped"]
    assert cards["horse2zebra"]["training"]["request"]["recipe"] == "fast"
    assert_problem(zorse.add_model("horse2zebra", b"x"), 409, "exists")
    assert_problem(zorse.client.delete("/models/horse2zebra"), 409, "ships")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@embedded_only
def test_a_checkpoint_runs_no_code(zorse, tmp_path):
    response = zorse.add_model("trap", originals.pth({"net": Trap(tmp_path / "sprung")}))
    assert_problem(response, 422, "could run code")
    assert not (tmp_path / "sprung").exists()


@embedded_only
def test_a_small_checkpoint_cannot_declare_a_huge_network(zorse):
    with torch.device("meta"):
        shapes = originals.resnet(width=1024, blocks=40).state_dict()
    hollow = {name: torch.ones(()).expand(tensor.shape) for name, tensor in shapes.items()}
    content = originals.pth(hollow)
    assert len(content) < 100_000
    assert_problem(zorse.add_model("hollow", content), 413, "declares far more")
