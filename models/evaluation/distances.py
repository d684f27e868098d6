"""Distances between two sets of feature vectors, one per row."""

import math
from collections.abc import Callable
from statistics import pstdev

import torch
from torch import Tensor

Distance = Callable[[Tensor, Tensor], float]
JACKKNIFE_GROUPS = 20


def frechet_distance(first: Tensor, second: Tensor) -> float:
    """Between Gaussians fitted to the sets (Heusel et al., 2017)."""
    first, second = first.double(), second.double()
    # With covariances X'X and Y'Y, the trace of their product's root is the nuclear norm of XY'.
    # Unlike a matrix root, that is exact with fewer pictures than features.
    x, y = (
        torch.linalg.qr((rows - rows.mean(0)) / math.sqrt(len(rows) - 1), mode="r").R
        for rows in (first, second)
    )
    spread = x.square().sum() + y.square().sum() - 2 * torch.linalg.svdvals(x @ y.T).sum()
    return float((first.mean(0) - second.mean(0)).square().sum() + spread)


def kernel_distance(first: Tensor, second: Tensor) -> float:
    """The unbiased squared MMD under a cubic kernel (Bińkowski et al., 2018)."""

    def mean_kernel(x: Tensor, y: Tensor, same: bool) -> float:
        kernel = (x.double() @ y.double().T / x.shape[1] + 1) ** 3
        if same:
            return float(kernel.sum() - kernel.trace()) / (len(x) * (len(x) - 1))
        return float(kernel.mean())

    within = mean_kernel(first, first, True) + mean_kernel(second, second, True)
    return within - 2 * mean_kernel(first, second, False)


def margin(distance: Distance, first: Tensor, second: Tensor) -> float:
    """Half the width of a 95% interval, by a jackknife over groups of both sets.

    A bootstrap repeats pictures, which biases both distances upwards.
    """
    groups = min(JACKKNIFE_GROUPS, len(first), len(second))
    without = [
        distance(*(rows[torch.arange(len(rows)) % groups != group] for rows in (first, second)))
        for group in range(groups)
    ]
    return 1.96 * math.sqrt(groups - 1) * pstdev(without)
