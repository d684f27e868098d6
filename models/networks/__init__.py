"""Networks, one file per family. Each is the single module used to train, serve and export."""

from collections.abc import Callable
from typing import Any

from models.networks.base import Generator, Network, TaskNetwork
from models.networks.coder import CodeClassifier, Coder
from models.networks.cogan import CoganClassifier, CoganPair
from models.networks.dcgan import Dcgan
from models.networks.digit import DigitGenerator
from models.networks.digit_tasks import Dtn, LeNet
from models.networks.disco import DiscoGenerator
from models.networks.painter import Painter
from models.networks.photo_tasks import Classifier, Segmenter
from models.networks.resnet import ResNetGenerator
from models.networks.unet import UNetGenerator
from models.spec.architecture import Architecture, GeneratorSpec, TaskSpec

_FAMILIES: dict[str, Callable[[Any], Network]] = {
    "resnet": ResNetGenerator,
    "unet": UNetGenerator,
    "digit": DigitGenerator,
    "disco": DiscoGenerator,
    "painter": Painter,
    "dcgan": Dcgan,
    "cogan": CoganPair,
    "coder": Coder,
    "lenet": LeNet,
    "dtn": Dtn,
    "cogan-classifier": CoganClassifier,
    "code-classifier": CodeClassifier,
    "classifier": Classifier,
    "segmenter": Segmenter,
}


def build_network(spec: Architecture) -> Network:
    return _FAMILIES[spec.family](spec)


def build_generator(spec: GeneratorSpec) -> Generator:
    network = build_network(spec)
    assert isinstance(network, Generator)
    return network


def build_task_network(spec: TaskSpec) -> TaskNetwork:
    network = build_network(spec)
    assert isinstance(network, TaskNetwork)
    return network
