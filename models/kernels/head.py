"""Last layers. Their few channels would by themselves fill no vector unit."""

import torch
from numba import njit, prange
from torch import Tensor, nn

from models.kernels.direct import DirectConv
from models.kernels.geometry import axes_of
from models.kernels.simd import LANES, Floats, Indices


class SplitHead(nn.Module):
    """For a wide, reflecting kernel. Its columns become channels, to be shifted and summed."""

    def __init__(self, head: nn.Conv2d) -> None:
        super().__init__()
        assert head.bias is not None
        self.across, self.side, self.bias = axes_of(head)[1], head.kernel_size[0], head.bias.numpy()
        tall = nn.Conv2d(
            head.in_channels, self.side * head.out_channels, (self.side, 1), 1, (self.side // 2, 0),
            bias=False, padding_mode="reflect", device="meta",
        )  # fmt: skip
        tall.weight = nn.Parameter(head.weight.permute(3, 0, 1, 2).flatten(0, 1)[..., None])
        self.columns = DirectConv(tall)

    def forward(self, x: Tensor) -> Tensor:
        count, _, height, width = x.shape
        sources = self.across.sources(width, -(self.side // 2), width + self.side // 2)
        result = torch.empty(count, height, width, len(self.bias))
        for parts, output in zip(self.columns.padded_channels(x), result, strict=True):
            _shifted_sum(parts.numpy(), sources, self.side, self.bias, output.numpy())
        return result.permute(0, 3, 1, 2)


class PhaseHead(nn.Module):
    """For a doubling kernel of up to 5x5. The four pixels under each input become channels."""

    def __init__(self, head: nn.ConvTranspose2d) -> None:
        super().__init__()
        assert head.bias is not None
        self.used, (down, _) = 4 * head.out_channels, axes_of(head)
        taps = torch.zeros(2, 3, head.kernel_size[0])
        for number, phase in enumerate(down.phases):
            for place, tap in enumerate(phase.taps, 1 + phase.first):
                taps[number, place, tap] = 1
        weight = torch.einsum("pay,ioyx,qbx->opqiab", taps, head.weight, taps).flatten(0, 2)
        plain = nn.utils.skip_init(
            nn.Conv2d, head.in_channels, -(-self.used // LANES) * LANES, 3, 1, 1
        )
        for parameter, values in zip(
            plain.parameters(), (weight, head.bias.repeat_interleave(4)), strict=True
        ):
            parameter.detach().zero_()[: self.used] = values
        self.phases = plain

    def forward(self, x: Tensor) -> Tensor:
        return torch.pixel_shuffle(self.phases(x)[:, : self.used], 2)


@njit(parallel=True, cache=True)
def _shifted_sum(parts: Floats, sources: Indices, side: int, bias: Floats, y: Floats) -> None:
    for row in prange(len(y)):
        for column in range(y.shape[1]):
            for c in range(len(bias)):
                total = bias[c]
                for shift in range(side):
                    total += parts[row, sources[column + shift], shift * len(bias) + c]
                y[row, column, c] = total
