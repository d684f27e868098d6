"""Export a model as ONNX, and check the file against the model as it is served."""

import logging
import warnings
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

import onnxruntime
import torch
from torch import Tensor, nn

from models.errors import ZorseError
from models.imaging.blobs import blobs
from models.imaging.picture import Pixels
from models.inference.batching import Batcher
from models.inference.engine import optimise
from models.inference.machine import Machine
from models.inference.tiling import Tiles
from models.networks.base import Generator, Network, TaskNetwork
from models.networks.batches import run_padded, to_batch
from models.networks.coder import Mapper
from models.networks.model_file import load_model
from models.spec.card import METADATA_KEY

OPSET = 18
CHECKED_SHAPES = ((256, 256), (37, 355), (301, 203))
TOLERANCE = 0.5  # in 8-bit levels, or in percentage points of a class's probability
_TRACED_SHAPE = (300, 340)
_CPU = torch.device("cpu")


class _AnySize(nn.Module):
    def __init__(self, generator: Generator) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, image: Tensor) -> Tensor:
        return run_padded(self.generator, image)


def export_onnx(path: Path) -> bytes:
    network, card = load_model(path, Network)
    assert isinstance(network, Generator | TaskNetwork)
    side = network.side if isinstance(network, TaskNetwork) else None
    served = _served(deepcopy(network))
    axes = {0: "batch"} if side else {0: "batch", 2: "height", 3: "width"}
    traced = (side, side) if side else _TRACED_SHAPE
    channels = network.spec.in_channels
    if isinstance(network, TaskNetwork) and card.reads.channels != 3:
        channels = card.reads.channels  # It mixes them itself.
    for layer in network.modules():
        if isinstance(layer, Mapper):  # The tracer cannot branch on a tensor.
            filled = bool(layer.filled)
            del layer.filled
            vars(layer)["filled"] = filled
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            (_AnySize(network) if isinstance(network, Generator) else network)
            .eval()
            .requires_grad_(False),
            (torch.zeros(2, channels, *traced),),
            input_names=["image"],
            output_names=["translation" if isinstance(network, Generator) else "logits"],
            dynamic_shapes=(axes,),
            opset_version=OPSET,
            verbose=False,
        )
    assert program
    # Each node would carry a stack trace, with this machine's paths.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.model.metadata_props[METADATA_KEY] = card.model_dump_json()
    content: bytes = program.model_proto.SerializeToString()

    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    for seed, shape in enumerate(CHECKED_SHAPES):
        pixels = blobs((side, side) if side else shape, channels, seed)
        (answer,) = session.run(None, {"image": to_batch(pixels[None], _CPU).contiguous().numpy()})
        expected, given = served(pixels), _comparable(network, torch.from_numpy(answer[0]))
        if expected.shape != given.shape or not (expected - given).abs().max() <= TOLERANCE:
            raise ZorseError(
                f"The ONNX file differs from the served model at {shape[1]}x{shape[0]}, so it is "
                "withheld. Export as safetensors."
            )
    return content


def _comparable(network: Network, output: Tensor) -> Tensor:
    return (output + 1) * 127.5 if isinstance(network, Generator) else 100 * output.softmax(0)


def _served(network: Network) -> Callable[[Pixels], Tensor]:
    if isinstance(network, Generator):
        batcher = Batcher(network, _CPU)
        return lambda p: torch.from_numpy(Tiles(batcher, p, Machine()).whole()).permute(2, 0, 1)
    optimise(network, _CPU)
    return lambda pixels: _comparable(network, network(to_batch(pixels[None], _CPU))[0])
