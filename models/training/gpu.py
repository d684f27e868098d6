"""The fast path for training the published networks on a GPU."""

from torch import Tensor, nn

from models.kernels.cuda.mirror import swap_in_mirrors
from models.kernels.cuda.norm import NormFunction
from models.networks.discriminators import Critic
from models.networks.layers import ConvNorm, InstanceNorm
from models.networks.resnet import ResNetGenerator
from models.networks.unet import UNetGenerator
from models.training.replaying import Replayed


class _FastNorm(InstanceNorm):
    def forward(self, input: Tensor) -> Tensor:
        normed: Tensor = NormFunction.apply(input, self.eps, False)
        return normed


class _FastConvNorm(ConvNorm):
    def forward(self, x: Tensor) -> Tensor:
        conv = self.conv
        # The norm cancels the bias.
        y = conv._conv_forward(x, conv.weight, None) if isinstance(conv, nn.Conv2d) else conv(x)
        normed: Tensor = NormFunction.apply(y, self.norm.eps, self.relu)
        return normed


def swap_in_kernels(network: nn.Module) -> None:
    """Only the layers' classes change, so their weights keep their names."""
    swap_in_mirrors(network)
    for layer in network.modules():
        if isinstance(layer, ConvNorm) and not layer.norm.affine:
            layer.__class__ = _FastConvNorm
        elif isinstance(layer, InstanceNorm) and not layer.affine:
            layer.__class__ = _FastNorm


def speed_up(networks: nn.Module, critics: bool) -> None:
    for network in list(networks.modules()):
        if isinstance(network, ResNetGenerator | UNetGenerator) or (
            critics and isinstance(network, Critic)
        ):
            swap_in_kernels(network)
            # Recording would disturb what a batch norm or a spectral norm keeps between passes.
            if network.state_dict().keys() == dict(network.named_parameters()).keys():
                network.forward = Replayed(network)  # type: ignore[method-assign]
