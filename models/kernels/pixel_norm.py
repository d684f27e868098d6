"""A painter's norm over each pixel's channels. PyTorch's is made for far more of them."""

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor, nn

from models.kernels.geometry import pixels_first
from models.kernels.simd import Floats


class KernelPixelNorm(nn.Module):
    def __init__(self, eps: float) -> None:
        super().__init__()
        self.eps = np.float32(eps)

    def forward(self, x: Tensor) -> Tensor:
        pixels = pixels_first(x)
        result = torch.empty(pixels.shape)
        _normalise(pixels.flatten(0, 1).numpy(), self.eps, result.flatten(0, 1).numpy())
        return result.permute(0, 3, 1, 2)


@njit(parallel=True, cache=True)
def _normalise(x: Floats, eps: np.float32, y: Floats) -> None:
    for row in prange(len(x)):
        _row(x[row], eps, y[row])


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _row(x: Floats, eps: np.float32, y: Floats) -> None:
    width, channels = x.shape
    means, scales = np.empty(width, np.float32), np.empty(width, np.float32)
    share = np.float32(1 / channels)
    # In separate loops, so that no pixel waits for its own sums.
    for pixel in range(width):
        total = np.float32(0)
        for c in range(channels):
            total += x[pixel, c]
        means[pixel] = total * share
    for pixel in range(width):
        total, mean = np.float32(0), means[pixel]
        for c in range(channels):
            total += (x[pixel, c] - mean) * (x[pixel, c] - mean)
        scales[pixel] = np.float32(1) / np.sqrt(total * share + eps)
    for pixel in range(width):
        mean, scale = means[pixel], scales[pixel]
        for c in range(channels):
            y[pixel, c] = (x[pixel, c] - mean) * scale
