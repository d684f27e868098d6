"""Last layers. Their few channels would by themselves fill no vector unit."""

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor, nn
from torch.nn import functional as F

from models.kernels.direct import DirectConv
from models.kernels.geometry import Axis, Phase, axes_of, taps_first
from models.kernels.simd import LANES, Floats, Indices, load, number, store, zeros

PANEL, FEW = 64, 4  # lanes of the product, and of the sum


class SplitHead(nn.Module):
    """For a wide, reflecting kernel. Its columns become channels, to be shifted and summed.

    So do several rows of outputs, until they fill the widest panel.
    """

    def __init__(self, head: nn.Conv2d) -> None:
        super().__init__()
        assert head.bias is not None
        self.across, self.side, self.bias = axes_of(head)[1], head.kernel_size[0], head.bias.numpy()
        spare = -head.out_channels % FEW  # which the last sum reads past its own
        self.rows = rows = max(1, (PANEL - spare) // (self.side * head.out_channels))
        tall = taps_first(head).transpose(1, 2).flatten(2)
        weight = torch.cat([F.pad(tall, (0, 0, 0, 0, n, rows - 1 - n)) for n in range(rows)], 2)
        weight = F.pad(weight, (0, max(spare, PANEL - weight.shape[2])))
        down = Axis((Phase(-(self.side // 2), tuple(range(len(weight)))),), rows, True, rows - 1)
        self.parts = DirectConv((down, Axis((Phase(0, (0,)),), 1, False, 0)), weight[:, None], None)

    def forward(self, x: Tensor) -> Tensor:
        count, _, height, width = x.shape
        sources = self.across.sources(width, -(self.side // 2), width + self.side // 2)
        result = torch.empty(count, height, width, len(self.bias))
        for parts, output in zip(self.parts(x).permute(0, 2, 3, 1), result, strict=True):
            _shifted_sum(parts.numpy(), sources, self.side, self.rows, self.bias, output.numpy())
        return result.permute(0, 3, 1, 2)


class PhaseHead(nn.Module):
    """For a doubling kernel of up to 5x5. The four pixels under each input become channels."""

    def __init__(self, head: nn.ConvTranspose2d) -> None:
        super().__init__()
        assert head.bias is not None
        self.used, (down, _) = 4 * head.out_channels, axes_of(head)
        taps = torch.zeros(2, 3, head.kernel_size[0])
        for output, phase in enumerate(down.phases):
            for place, tap in enumerate(phase.taps, 1 + phase.first):
                taps[output, place, tap] = 1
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
def _shifted_sum(
    parts: Floats, sources: Indices, side: int, rows: int, bias: Floats, y: Floats
) -> None:
    for row in prange(len(y)):
        group, place = divmod(int(np.int64(row)), rows)
        _sum_row(parts[group], place * side * len(bias), sources, side, bias, y[row])


@njit(cache=True)
def _sum_row(
    parts: Floats, first: int, sources: Indices, side: int, bias: Floats, y: Floats
) -> None:
    width, channels = y.shape
    for c in range(0, channels, FEW):
        totals = np.empty((width, FEW), np.float32)
        for column in range(width):
            total = zeros(FEW)
            for shift in range(side):
                at = number(sources, column + shift) * parts.shape[1] + first + shift * channels
                total = load(parts, at + c, FEW) + total
            store(totals, column * FEW, total)
        for own in range(c, min(channels, c + FEW)):
            for column in range(width):
                y[column, own] = totals[column, own - c] + bias[own]
