import argparse
import itertools
import pickle
import re
import struct
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from models.errors import Invalid
from models.imaging.picture import Picture
from models.imaging.raster import whole
from models.inference.importing import import_model
from models.inference.importing.checkpoint import read_state_dicts
from models.inference.predictor import Predictor
from models.inference.translator import Translator
from models.networks.model_file import dump_model
from models.spec.requests import ImportRequest, TranslateRequest
from tests import originals
from tests.originals import as_if_trained, pth
from tests.samples import levels_apart, public_data, saved, scene, zipped


@pytest.fixture
def imported(tmp_path):
    def load(content):
        (tmp_path / "upload").write_bytes(content)
        model = dump_model(*import_model(tmp_path / "upload", ImportRequest()))
        (tmp_path / "model").write_bytes(model)
        return Translator.load(tmp_path / "model")

    return load


def assert_same_output(translator, network, picture=None):
    picture = picture or scene(128, 64)
    result = translator.translate(Picture(np.array(picture)), TranslateRequest(scale="native"))
    expected = originals.run(network, picture)
    assert expected.std() > 5
    assert levels_apart(whole(result.pixels), expected).max() <= 1


FAMILIES = {
    "resnet": originals.resnet,
    "unet": originals.unet,
    "cut": lambda **options: originals.resnet(blur_down=True, blur_up=True, **options),
    "gan compression": lambda **options: originals.resnet(mobile=True, **options),
}


@pytest.mark.parametrize(
    ("family", "norm", "dropout"), list(itertools.product(FAMILIES, originals.NORMS, (False, True)))
)
def test_every_family_with_every_norm(imported, family, norm, dropout):
    network = as_if_trained(FAMILIES[family](norm=norm, dropout=dropout))
    assert_same_output(imported(pth(network.state_dict())), network)


@pytest.mark.parametrize(
    "make",
    [
        lambda: originals.resnet(blur_down=True),
        lambda: originals.resnet(blur_up=True),
        lambda: originals.resnet(width=6, blocks=12),
        lambda: originals.resnet(channels=(1, 3)),
        lambda: originals.resnet(channels=(3, 1)),
        lambda: originals.unet(channels=(1, 1)),
        originals.digits,
        lambda: originals.digits(channels=(1, 3)),
    ],
)
def test_variations(imported, make):
    network = as_if_trained(make())
    assert_same_output(imported(pth(network.state_dict())), network)


def test_the_published_sizes(imported):
    for network, count in (
        (originals.resnet(64, 9), 11_378_179),
        (originals.unet(64, 8), 54_413_955),
    ):
        assert sum(weight.numel() for weight in network.parameters()) == count
        translator = imported(pth(as_if_trained(network).state_dict()))
        assert_same_output(translator, network, scene(256, 256))


def renamed(tensors):
    modules = list(dict.fromkeys(key.rpartition(".")[0] for key in tensors))
    parts = ((*key.rpartition("."), tensor) for key, tensor in tensors.items())
    return {f"z{999 - modules.index(module)}.{leaf}": t for module, _, leaf, t in parts}


def prefixed(prefix, tensors):
    return {prefix + key: tensor for key, tensor in tensors.items()}


CRITIC = originals.patchgan().state_dict()
WRAPPINGS = {
    "module prefix": lambda t: prefixed("module.", t),
    "renamed": renamed,
    "sorted keys": lambda t: dict(sorted(t.items())),
    "wrapped": lambda t: {"epoch": 3, "state_dict": prefixed("module.", t)},
    "training state": lambda t: {
        "nets": {"D": CRITIC, "G": t},
        "optimiser": {"state": {0: {"exp_avg": torch.zeros(8, 3, 7, 7)}}},
        "args": argparse.Namespace(lr=0.1),
        "fid": np.float64(77.2),
    },
    "lightning": lambda t: {"state_dict": prefixed("disc.", CRITIC) | prefixed("gen.", t)},
    "double": lambda t: {key: tensor.double() for key, tensor in t.items()},
    "no counters": lambda t: {key: tensor for key, tensor in t.items() if tensor.dim()},
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("norm", ["stale", "batch"])
def test_however_it_was_saved(imported, wrapping, norm):
    network = as_if_trained(originals.resnet(norm=norm, blocks=6))
    assert_same_output(imported(pth(WRAPPINGS[wrapping](network.state_dict()))), network)


old_pth = partial(pth, _use_new_zipfile_serialization=False)


@pytest.mark.parametrize("wrapping", ["wrapped", "training state", "double"])
def test_the_old_file_format(imported, wrapping):
    network = as_if_trained(originals.resnet(norm="batch"))
    assert_same_output(imported(old_pth(WRAPPINGS[wrapping](network.state_dict()))), network)


def test_the_old_format_keeps_views_parameters_and_types(tmp_path):
    base = torch.randn(4, 6)
    tensors = {"all": base, "part": base.T[1:, ::2], "weight": nn.Parameter(base + 1)}
    tensors |= {"half": base.bfloat16(), "count": torch.tensor(3), "none": torch.zeros(0)}
    (tmp_path / "old").write_bytes(old_pth(tensors))
    torch.testing.assert_close(read_state_dicts(tmp_path / "old")[""], tensors, rtol=0, atol=0)


def as_python_2_saved(size=2, stored=2, keys=("7",)):
    """A vector on a GPU, with byte strings, in the layout of PyTorch 0.3."""
    head = b"".join(pickle.dumps(part, 2) for part in (torch.serialization.MAGIC_NUMBER, 1001, {}))
    storage = b"(U\x07storagectorch.cuda\nFloatStorage\nU\x017U\x06cuda:0\x8a\x01%cNtQ" % stored
    tensor = b"ctorch._utils\n_rebuild_tensor\n(%bK\x00K%c\x85K\x01\x85tR" % (storage, size)
    content = b"\x80\x02ccollections\nOrderedDict\n]](U\x04bias%bea\x85R." % tensor
    return head + content + pickle.dumps(keys, 2) + struct.pack("<q2f", 2, 0.5, -3)


def test_a_file_from_python_2(tmp_path):
    (tmp_path / "old").write_bytes(as_python_2_saved())
    assert read_state_dicts(tmp_path / "old")[""]["bias"].tolist() == [0.5, -3]


@pytest.mark.parametrize("fault", [{"size": 3}, {"stored": 3}, {"stored": 127}, {"keys": ()}])
def test_an_old_file_gives_no_numbers_that_it_does_not_hold(imported, fault):
    with pytest.raises(Invalid, match="damaged"):
        imported(as_python_2_saved(**fault))


def test_a_real_gan_compression_checkpoint(imported):
    path = public_data("gan_compression_horse2zebra.pth")
    network = originals.resnet(blocks=9, mobile=True)
    for key, tensor in read_state_dicts(path)[""].items():  # Its widths differ by layer.
        network.get_parameter(key).data = tensor
    for module in network.modules():
        if isinstance(module, nn.Conv2d) and module.groups > 1:
            module.groups = len(module.weight)
        if isinstance(module, nn.InstanceNorm2d):
            module.forward = nn.functional.instance_norm
    assert_same_output(imported(path.read_bytes()), network.eval(), scene(256, 256))


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the checkpoint ran code",)


RESNET = originals.resnet(width=4).state_dict()
REFUSED = {
    "discriminator": pth(CRITIC),
    "classifier with 10": pth(nn.Sequential(nn.Conv2d(1, 4, 5), nn.Linear(4, 10)).state_dict()),
    "net_F": pth(nn.Linear(3, 256).state_dict()),
    "several generators: G_A, G_B": pth({"G_A": RESNET, "G_B": RESNET}),
    "layers missing": pth({k: t for k, t in RESNET.items() if "11.conv_block.5" not in k}),
    "zero-padded": pth({k.replace("block.1.", "block.0."): t for k, t in RESNET.items()}),
    "interpolation": pth(
        {k: t for k, t in originals.resnet(blur_up=True).state_dict().items() if "filt" not in k}
    ),
    "NaN": pth({key: tensor * torch.nan for key, tensor in RESNET.items()}),
    "Python objects": pth(nn.Conv2d(3, 3, 3)),
    "could run code": pth({"model": Trap()}),
    "which could run": old_pth({"model": Trap()}),
    "Conv2d": old_pth(nn.Conv2d(3, 3, 3)),
    "damaged": old_pth(RESNET)[:-1],
    "another kind of pickle": pickle.dumps({"epoch": 3}),
    "sparse": pth({key: tensor.to_sparse() for key, tensor in RESNET.items()}),
    "no weights": pth({"epoch": 3}),
    "cut short": pth(RESNET)[:5000],
    "PNG": saved(scene()),
    "zip archive": zipped({"latest_net_G.pth": b"x"}),
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "empty": b"",
    "unknown kind": b"some notes",
}


@pytest.mark.parametrize("appearance", REFUSED)
def test_refusals_say_what_the_file_appears_to_be(imported, appearance):
    with pytest.raises(Invalid, match=re.escape(appearance)):
        imported(REFUSED[appearance])


@pytest.mark.parametrize("kind", ["LeNet", "DTN"])
@pytest.mark.parametrize("adapted", [False, True])
def test_cycadas_classifiers(tmp_path, kind, adapted):
    source, target = (as_if_trained(originals.DigitClassifier(kind)) for _ in range(2))
    whole = nn.ModuleDict({"src_net": source, "tgt_net": target, "discriminator": nn.Linear(10, 2)})
    tensors = (whole if adapted else target).state_dict()
    # Files from before PyTorch 0.4.1 do not count their batches.
    tensors = {
        key: tensor for key, tensor in tensors.items() if "tracked" not in key or not adapted
    }
    (tmp_path / "upload").write_bytes(pth(tensors))
    (tmp_path / "model").write_bytes(
        dump_model(*import_model(tmp_path / "upload", ImportRequest()))
    )
    picture = scene(50, 50)
    answer = Predictor.load(tmp_path / "model").scores(np.array(picture))
    assert list(answer["scores"].values()) == pytest.approx(target.odds(picture), abs=1e-3)
    assert answer["label"] == str(np.argmax(target.odds(picture)))
