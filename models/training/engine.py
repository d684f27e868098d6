"""Faster layers for training generators on a CPU in float32. Their gradients stay the same."""

from torch import Tensor, nn
from torch.nn import functional as F

from models.kernels.geometry import axes_of, taps_first
from models.kernels.norm_gradients import NormFunction
from models.kernels.simd import LANES
from models.kernels.winograd_gradients import WinogradFunction
from models.kernels.winograd_layer import WinogradConv
from models.networks.layers import ConvNorm
from models.networks.resnet import ResNetGenerator

# On less, transforming the weights costs more than it saves.
MIN_CHANNELS, MIN_PIXELS = 64, 32 * 32
TILE = 4  # Larger ones gain nothing, since the weights are transformed for every pass.


class _FastConvNorm(ConvNorm):
    def forward(self, x: Tensor) -> Tensor:
        conv = self.conv
        if conv.out_channels < MIN_CHANNELS or x[0, 0].numel() < MIN_PIXELS:
            return super().forward(x)
        whole = conv.in_channels % LANES == conv.out_channels % LANES == 0
        if whole and WinogradConv.can_replace(conv) and conv.kernel_size == (3, 3):
            # The norm cancels the bias.
            y = WinogradFunction.apply(x, taps_first(conv), axes_of(conv)[0], TILE)
        else:
            y = conv(x)
        normed: Tensor = NormFunction.apply(y, self.norm.eps, self.relu)
        return normed


class _FastHead(nn.Conv2d):
    """As `SplitHead`, in operations that have gradients."""

    def forward(self, input: Tensor) -> Tensor:
        if self.in_channels < MIN_CHANNELS:
            return super().forward(input)
        assert self.bias is not None
        width, tall = input.shape[3], self.weight.permute(3, 0, 1, 2).flatten(0, 1)[..., None]
        parts = F.conv2d(F.pad(input, (0, 0, 3, 3), "reflect"), tall).contiguous()
        shifted = enumerate(F.pad(parts, (3, 3, 0, 0), "reflect").chunk(7, 1))
        return sum((part[..., n : n + width] for n, part in shifted), self.bias[:, None, None])


def speed_up(networks: nn.Module) -> None:
    """Only the layers' classes change, so their weights keep their names."""
    for layer in networks.modules():
        if isinstance(layer, ConvNorm) and not layer.norm.affine:
            layer.__class__ = _FastConvNorm
        elif isinstance(layer, ResNetGenerator):
            layer.head.__class__ = _FastHead
