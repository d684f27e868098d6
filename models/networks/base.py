"""What the network families share."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import Literal, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.imaging.levels import mixing
from models.imaging.picture import Pixels
from models.spec.architecture import CODER_PX, Architecture, GeneratorSpec, TaskSpec

Convolution = nn.Conv2d | nn.ConvTranspose2d
_SMALLEST_SIDE = 16  # Instance norms and reflection need a few positions at the coarsest level.


class Network(nn.Module):
    """Whatever a model file can hold."""

    def __init__(self, spec: Architecture) -> None:
        super().__init__()
        self.spec = spec


AnyNetwork = TypeVar("AnyNetwork", bound=Network)


class Generator(Network):
    """Maps a batch of pictures in [-1, 1] to one of the same height and width."""

    spec: GeneratorSpec
    reach_px = 32  # Farther than this, the input hardly affects an output pixel.
    tile_px = 768  # without those margins

    def __init__(self, spec: GeneratorSpec, multiple: int) -> None:
        super().__init__(spec)
        self.multiple = multiple  # Height and width must be multiples of this.
        self.period_px = multiple  # A tile must start at a multiple of this.

    def stages(self) -> list[nn.Module]:
        """Its instance norms' layers in order, cut where activations are small and of one shape."""
        return [self]

    def taps(self, x: Tensor) -> list[Tensor]:
        """Features from along the way in, which the contrastive term compares."""
        raise NotImplementedError


class Sampler(Network):
    """Draws pictures from noise."""

    def noise(self, count: int, random: torch.Generator | None = None) -> Tensor:
        """On the CPU, so that a seed gives the same samples on any device."""
        raise NotImplementedError

    def sample(self, noise: Tensor) -> list[Tensor]:
        """A batch for each domain that it draws. One that also translates puts its target last."""
        raise NotImplementedError


class TaskNetwork(Network):
    """Gives a logit per class: for each picture, or for each of its pixels."""

    spec: TaskSpec
    side: int | None = None  # if it stretches every picture to a square


class InstanceNorm(nn.InstanceNorm2d):
    def forward(self, input: Tensor) -> Tensor:
        y = super().forward(input)
        if y.requires_grad and y.is_cpu:
            # On the CPU, PyTorch 2.14 misreads the channels-last gradient of a batch of one.
            y.register_hook(
                lambda gradient: gradient if gradient is None else gradient.contiguous()
            )
        return y


class ConvNorm(nn.Module):
    """A convolution, an instance norm and perhaps a ReLU: the unit that engines replace."""

    def __init__(
        self, conv: Convolution, affine: bool, relu: bool = True, eps: float = 1e-5
    ) -> None:
        super().__init__()
        self.conv = conv
        self.norm = InstanceNorm(conv.out_channels, eps, affine=affine)
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.norm(self.conv(x))
        return y.relu() if self.relu else y


def tanh(x: Tensor) -> Tensor:
    """In float32. PyTorch's own goes through MKL, and takes four times as long on AMD's CPUs."""
    return (2 * x.float()).sigmoid_().mul(2).sub_(1)


def half_dropped(x: Tensor) -> Tensor:
    """Dropout at 0.5. Each random number serves eight values, since drawing them is slow."""
    count, channels, height, width = x.shape
    bits = torch.randint(2**62, (-(-x.numel() // 8),), device=x.device)
    factors = bits.view(torch.uint8)[: x.numel()].bitwise_and_(2)
    return x * factors.view(count, height, width, channels).permute(0, 3, 1, 2).to(x.dtype)


def outputs_of(kind: type[nn.Module], layers: nn.Sequential, x: Tensor) -> list[Tensor]:
    """Those of the layers of one kind. Nothing after the last of them is run."""
    count, found = sum(isinstance(layer, kind) for layer in layers), []
    for layer in layers:
        x = layer(x)
        if isinstance(layer, kind):
            found.append(x)
        if len(found) == count:
            break
    return found


def initialise(networks: nn.Module, scheme: Literal["normal", "xavier", "default"]) -> None:
    for layer in networks.modules() if scheme != "default" else ():
        if isinstance(layer, Convolution):
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
            if scheme == "normal":
                nn.init.normal_(layer.weight, std=0.02)
            else:
                nn.init.xavier_normal_(layer.weight, gain=0.02)
        elif isinstance(layer, nn.BatchNorm2d | nn.InstanceNorm2d) and layer.affine:
            nn.init.normal_(layer.weight, 1, 0.02)


def all_finite(tensors: Iterable[Tensor]) -> bool:
    """By their extremes, which a NaN becomes too. `isfinite` takes ten times as long."""
    return all(math.isfinite(end) for x in tensors if x.numel() for end in (x.min(), x.max()))


@contextlib.contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Without dropout, and on stored statistics."""
    was_training = network.training
    network.eval()
    try:
        yield
    finally:
        network.train(was_training)


def with_channels(x: Tensor, channels: int) -> Tensor:
    if x.shape[1] in (1, channels):
        return x.expand(-1, channels, -1, -1)
    # By plain numbers, since a CUDA graph cannot hold a copy to the device.
    rows = mixing(x.shape[1], channels).T.tolist()
    parts = ([share * x[:, band] for band, share in enumerate(row) if share] for row in rows)
    return torch.stack([sum(rest, first) for first, *rest in parts], 1)


def padded_side(side: int, multiple: int) -> int:
    # While a model is exported its sides are symbols, which `max` would fix at one value.
    return (cast(int, torch.sym_max(side, _SMALLEST_SIDE)) + multiple - 1) // multiple * multiple


def mirrored_out(x: Tensor, multiple: int) -> Tensor:
    """To sides that a generator takes. F.pad would mirror only once."""
    for axis in (2, 3):
        side = x.shape[axis]
        if torch.compiler.is_exporting() or padded_side(side, multiple) != side:
            steps = torch.arange(padded_side(side, multiple), device=x.device)
            last = torch.arange(side, device=x.device)[-1]
            x = x.index_select(axis, last - (last - steps % (2 * last).clamp(min=1)).abs())
    return x.contiguous(memory_format=torch.channels_last)


def run_padded(generator: Generator, x: Tensor) -> Tensor:
    output: Tensor = generator(mirrored_out(x, generator.multiple))
    return output[..., : x.shape[2], : x.shape[3]]


def stretched(x: Tensor, height: int, width: int) -> Tensor:
    if x.shape[2:] == (height, width):
        return x
    # Anti-aliasing is slow, and changes little until a picture is shrunk by a quarter or more.
    shrinking = x.shape[2] > 1.25 * height or x.shape[3] > 1.25 * width
    return F.interpolate(x.float(), (height, width), mode="bilinear", antialias=shrinking)


def unit_square(x: Tensor, channels: int) -> Tensor:
    """As CoGAN and the BiGANs see a picture: small, and in [0, 1]."""
    return (stretched(with_channels(x, channels), CODER_PX, CODER_PX) + 1) / 2


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def to_batch(pixels: Pixels, device: torch.device) -> Tensor:
    """Turn N x H x W x C levels into a channels-last batch in [-1, 1]."""
    batch = torch.from_numpy(pixels.copy()).to(device).float()
    return batch.div_(127.5).sub_(1).permute(0, 3, 1, 2)
