"""Winograd convolution as a layer for serving."""

from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from numba import prange
from torch import Tensor, nn

from models.kernels.geometry import axes_of, pixels_first, taps_first
from models.kernels.product import flat, packed, panel_start, through_panel
from models.kernels.schemes import scheme
from models.kernels.simd import LANES, Floats, Indices
from models.kernels.transform import addresses, as_text, compiled, spare, transform_tile
from models.kernels.winograd import chunks, convolve
from models.networks.layers import Convolution

# Up to this many weights, each thread reads them all and keeps its tiles to itself. Beyond, the
# threads share the weights out, and pass tiles to each other.
FEW_WEIGHTS = 2**20
OWN_VALUES = 2**17  # of a thread's transformed tiles, which stay in its own cache


class WinogradConv(nn.Module):
    @staticmethod
    def can_replace(conv: Convolution) -> bool:
        down, across = axes_of(conv)
        fits = min(conv.in_channels, conv.out_channels) >= LANES
        return fits and conv.groups == 1 and down == across and conv.kernel_size in ((3, 3), (4, 4))

    def __init__(self, conv: Convolution, size: int) -> None:
        super().__init__()
        self.axis, self.size, weight = axes_of(conv)[0], size, taps_first(conv).detach()
        own = scheme(self.axis, size)
        g, self.side = torch.from_numpy(own.g).float(), len(own.g)
        self.weights = packed(torch.einsum("ay,yxio,bx->abio", g, weight, g).flatten(0, 1))
        self.bias = spare(conv.out_channels)[0] if conv.bias is None else flat(conv.bias.detach())
        self._matrices = as_text(own.b), as_text(own.a)

    def forward(self, x: Tensor) -> Tensor:
        if self.weights.values.size > FEW_WEIGHTS:
            return convolve(x, self.axis, self.size, self.weights, self.bias)
        pictures, outputs = pixels_first(x).numpy(), len(self.bias)
        count, height, width, inputs = pictures.shape
        result = torch.empty(count, self.axis.outputs(height), self.axis.outputs(width), outputs)
        (every,) = chunks(self.axis, self.size, pictures.shape[1:], outputs, 2**62)
        most = 12 * max(2, OWN_VALUES // (12 * self.side**2 * (inputs + outputs)))
        step = -(-most * max(inputs, outputs) // LANES) * LANES + LANES
        planes = torch.empty(numba.get_num_threads(), 2, self.side**2 * step).numpy()
        for picture, output in zip(pictures, result.numpy(), strict=True):
            _kernel(*self._matrices)(
                picture, *every.reads, output, *every.writes, *self.weights, self.weights.height,
                self.bias, spare(inputs)[0], *spare(outputs), planes, self.side, most,
            )  # fmt: skip
        return result.permute(0, 3, 1, 2)


@cache
def _kernel(into: str, back: str) -> Any:
    def kernel(
        x: Floats, x_rows: Indices, x_columns: Indices,
        y: Floats, y_rows: Indices, y_columns: Indices,
        b: Floats, panels: int, lanes: int, b_step: int, b_panel: int, b_group: int, height: int,
        bias: Floats, no_input: Floats, no_bias: Floats, nowhere: Floats,
        planes: Floats, side: int, most: int,
    ) -> None:  # fmt: skip
        inputs, outputs, step = len(no_input), len(bias), planes.shape[2] // side**2
        share = -(-len(x_rows) // len(planes))
        down, across = _steps(side, side * step), _steps(side, step)
        starts, targets = _steps(most, inputs), _steps(most, outputs)
        for thread in prange(len(planes)):
            tiles, products = planes[thread, 0], planes[thread, 1]
            end = min(len(x_rows), (thread + 1) * share)
            for first in range(thread * share, end, most):
                count = min(most, end - first)
                for n in range(count):
                    reads = addresses(x, x_rows[first + n], x_columns[first + n], no_input)
                    writes = addresses(tiles[n * inputs :], down, across, nowhere)
                    transform_tile(into, reads, writes, no_input)
                for position in range(side**2):
                    for panel in range(panels):
                        column = panel_start(panel, lanes, outputs)
                        through_panel(
                            tiles[position * step :], starts[:count], starts[:1], inputs, 1,
                            b[position * b_group + panel * b_panel :], b_step, b_panel,
                            products[position * step + column :], targets[:count], no_bias,
                            lanes, height,
                        )  # fmt: skip
                for n in range(count):
                    reads = addresses(products[n * outputs :], down, across, no_bias)
                    writes = addresses(y, y_rows[first + n], y_columns[first + n], nowhere)
                    transform_tile(back, reads, writes, bias)

    return compiled(kernel, into, back)


@numba.njit(cache=True)
def _steps(count: int, step: int) -> Indices:
    return np.arange(count) * step
