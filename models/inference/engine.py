"""Make a network fast for serving by swapping its layers. Its results stay the same."""

import contextlib
from collections.abc import Iterator

import torch
from torch import nn

from models.inference.norms import KernelNorm, ServedNorm, swap_norms
from models.kernels.depthwise import DepthwiseConv
from models.kernels.direct import DirectConv
from models.kernels.head import PhaseHead, SplitHead
from models.kernels.pixel_norm import KernelPixelNorm
from models.kernels.winograd_layer import WinogradConv
from models.networks.base import Network
from models.networks.layers import Convolution
from models.networks.painter import Painter, PixelNorm
from models.networks.resnet import ResNetGenerator
from models.networks.unet import UNetGenerator

# The other families are small, and gain nothing.
FULL_SIZE = ResNetGenerator | UNetGenerator | Painter


def _kernel_for(layer: nn.Module, tile: int) -> nn.Module:
    """A larger `tile` multiplies less and holds more, so it needs layers with many pixels."""
    if isinstance(layer, PixelNorm):
        return KernelPixelNorm(layer.eps)
    if isinstance(layer, nn.Conv2d) and DepthwiseConv.can_replace(layer):
        return DepthwiseConv(layer)
    if not isinstance(layer, Convolution) or layer.groups > 1:
        return layer
    strided, narrowest = layer.stride[0] > 1, min(layer.in_channels, layer.out_channels)
    # With a stride it saves less. A U-Net's widest layers see too few pixels for it.
    pays = not strided or (64 <= narrowest <= 256 and (tile > 4 or layer.kernel_size[0] > 3))
    if pays and WinogradConv.can_replace(layer):
        return WinogradConv(layer, 4 if strided else tile)
    return DirectConv.of(layer)


def _swap_in_kernels(module: nn.Module, tile: int) -> None:
    for name, layer in list(module.named_children()):
        _swap_in_kernels(layer, tile)
        setattr(module, name, _kernel_for(layer, tile))


def optimise[Kind: Network](network: Kind, device: torch.device) -> Kind:
    """Change `network` in place, for inference only."""
    network.eval().requires_grad_(False)
    swap_norms(network, KernelNorm if device.type == "cpu" else ServedNorm)
    network.to(device)
    if device.type == "cpu" and isinstance(network, FULL_SIZE):
        if isinstance(network, ResNetGenerator) and isinstance(network.head, nn.Conv2d):
            network.head = SplitHead(network.head)
        if isinstance(network, UNetGenerator) and isinstance(network.head, nn.ConvTranspose2d):
            network.head = PhaseHead(network.head)
        _swap_in_kernels(network, 8 if isinstance(network, ResNetGenerator) else 4)
    nn.utils.convert_conv2d_weight_memory_format(network, torch.channels_last)
    return network


@contextlib.contextmanager
def inferring() -> Iterator[None]:
    """Without TF32, whose ten bits are too few to promise the original's output within a level."""
    with torch.inference_mode(), contextlib.ExitStack() as stack:
        if torch.cuda.is_initialized():
            stack.enter_context(torch.backends.cudnn.flags(enabled=True, allow_tf32=False))
        yield
