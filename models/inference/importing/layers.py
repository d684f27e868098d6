"""Read a state_dict as a list of convolutions with their norms, whatever its modules are called."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from models.networks.layers import Convolution
from models.networks.resnet import binomial_filter

StateDict = dict[str, Tensor]


class Mismatch(Exception):
    """The tensors do not have the layout that was tried."""


@dataclass
class Layer:
    key: str
    weight: Tensor
    vectors: list[Tensor] = field(default_factory=list)  # the bias and the norm's parameters
    statistics: list[Tensor] = field(default_factory=list)  # a running mean and variance
    blurs: list[int] = field(default_factory=list)  # sides of the anti-aliasing filters after it

    @property
    def kernel(self) -> int:
        return self.weight.shape[2]

    @property
    def bias(self) -> Tensor | None:
        # A norm's parameters come in a pair, so an odd one out is the convolution's.
        return self.vectors[0] if len(self.vectors) % 2 else None

    @property
    def affine(self) -> list[Tensor]:
        return self.vectors[len(self.vectors) % 2 :]


def read_layers(tensors: StateDict) -> list[Layer]:
    layers: list[Layer] = []
    for key, tensor in tensors.items():
        leaf = key.rpartition(".")[2]
        if leaf == "num_batches_tracked" or (tensor.dim() == 0 and not tensor.is_floating_point()):
            continue
        tensor = tensor.detach().float()
        if layers and is_blur(tensor):
            layers[-1].blurs.append(tensor.shape[2])
        elif tensor.dim() == 4:
            layers.append(Layer(key, tensor))
        elif tensor.dim() == 1 and layers:
            stored = leaf.endswith(("mean", "var", "variance"))
            (layers[-1].statistics if stored else layers[-1].vectors).append(tensor)
        else:
            raise Mismatch
    return layers


def is_blur(tensor: Tensor) -> bool:
    if tensor.shape[1:] not in ((1, 3, 3), (1, 4, 4)):
        return False
    side = tensor.shape[2]
    # The filter for upsampling is scaled by the four pixels that each input becomes.
    return torch.allclose(tensor.float(), binomial_filter(side) * (4 if side == 4 else 1))


def fill(network: nn.Module, layers: list[Layer]) -> None:
    """Copy the layers into the network's convolutions and norms, in order, checking each shape."""
    slots: list[tuple[Convolution, nn.Module | None]] = []
    for module in network.modules():
        if isinstance(module, Convolution):
            slots.append((module, None))
        elif isinstance(module, nn.InstanceNorm2d | nn.BatchNorm2d):
            slots[-1] = slots[-1][0], module
    if len(slots) != len(layers):
        raise Mismatch
    for (conv, norm), layer in zip(slots, layers, strict=True):
        _copy([conv.weight], [layer.weight])
        _copy([conv.bias], [torch.zeros(conv.out_channels) if layer.bias is None else layer.bias])
        if norm is None and (layer.affine or layer.statistics):
            raise Mismatch
        if norm and layer.affine:
            _copy([norm.weight, norm.bias], layer.affine)
        # Instance norms ignore stored statistics, as upstream does.
        if isinstance(norm, nn.BatchNorm2d):
            _copy([norm.running_mean, norm.running_var], layer.statistics)


@torch.no_grad()
def _copy(targets: list[Tensor | nn.Module | None], sources: list[Tensor]) -> None:
    if len(targets) != len(sources):
        raise Mismatch
    for target, source in zip(targets, sources, strict=True):
        if not isinstance(target, Tensor) or target.shape != source.shape:
            raise Mismatch
        target.copy_(source)
