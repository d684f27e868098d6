"""Winograd convolution for training. Its gradients go back through the transposed transforms."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from models.kernels.geometry import Axis, pixels_first
from models.kernels.product import ORIGIN, Left, flat, multiply
from models.kernels.schemes import scheme
from models.kernels.transform import Tiles, transform_by
from models.kernels.winograd import Planes, chunks, convolve

CHUNK = 512  # tiles. Each chunk has its own weight gradient to transform back.


def _taps(weight: Tensor) -> Tiles:
    """Of 3 x 3 x rows x channels, a tile for each row."""
    rows = np.add.outer(
        np.arange(weight.shape[2]) * weight.stride(2), np.arange(3) * weight.stride(0)
    )
    return Tiles(flat(weight), rows, np.tile(np.arange(3) * weight.stride(1), (len(rows), 1)))


def _transformed(weight: Tensor, axis: Axis, size: int) -> Planes:
    own = scheme(axis, size)
    planes = Planes(len(own.g), *weight.shape[2:])
    transform_by(own.g)(_taps(weight.contiguous()), planes.tiles, planes.zeros)
    return planes


class WinogradFunction(torch.autograd.Function):
    """Takes the weights as 3 x 3 x inputs x outputs, and no bias."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, axis: Axis, size: int) -> Tensor:
        context.save_for_backward(x, weight)
        context.scheme = axis, size
        planes = _transformed(weight.detach(), axis, size)
        return convolve(x.detach(), axis, size, planes.right(), planes.zeros)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        (x, weight), (axis, size) = (t.detach() for t in context.saved_tensors), context.scheme
        own, (inputs, outputs) = scheme(axis, size), weight.shape[2:]
        side, turned = len(own.b), _transformed(weight.transpose(2, 3), axis, size).right()
        pictures, gradients = (pixels_first(t) for t in (x, gradient))
        by_input, by_weight = torch.zeros_like(pictures), torch.zeros(weight.shape)
        for picture, given, found in zip(pictures, gradients, by_input, strict=True):
            for chunk in chunks(axis, size, picture.shape, outputs, CHUNK):
                count = len(chunk.reads[0])
                tiles, products = Planes(side, count, inputs), Planes(side, count, outputs)
                sums = Planes(side, inputs, outputs)
                transform_by(own.b)(Tiles(flat(picture), *chunk.reads), tiles.tiles, tiles.zeros)
                transform_by(own.a.T)(
                    Tiles(flat(given), *chunk.writes), products.tiles, products.zeros
                )
                across = Left(
                    tiles.values, ORIGIN, np.arange(inputs), ORIGIN, count, inputs, tiles.step
                )
                multiply(across, products.right(), sums.result(), side * side)
                transform_by(own.g.T, add=True)(sums.tiles, _taps(by_weight), sums.zeros)
                multiply(products.left(), turned, tiles.result(), side * side)
                for apart in (chunk.colours == colour for colour in range(4)):
                    source = Tiles(tiles.values, *(side[apart] for side in tiles.tiles[1:]))
                    target = Tiles(flat(found), *(side[apart] for side in chunk.needed))
                    transform_by(own.b.T, add=True)(source, target, tiles.zeros)
        return by_input.permute(0, 3, 1, 2), by_weight, None, None
