"""Convolutions and norms for the CPU, in Numba. They take any picture size without compiling."""

import numba
import torch


def _start_threads() -> None:
    """Now: a cached kernel can forget that one it calls needs them, and then crashes."""
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.get_num_threads()))
    torch.set_num_threads(threads)  # Numba has just set OpenMP to one for each CPU.


_start_threads()
