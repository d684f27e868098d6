"""CUDA graphs. On small pictures, launching kernels one by one takes longer than running them."""

import gc
from collections.abc import Callable
from functools import cache
from typing import Any

import torch

_stream = cache(torch.cuda.Stream)


def rehearse(run: Callable[[], object]) -> None:
    """Libraries set themselves up and compile on first use, which a graph cannot hold."""
    _stream().wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(_stream()):
        run()
    torch.cuda.current_stream().wait_stream(_stream())


def record[Made](run: Callable[[], Made], pool: Any = None) -> tuple[torch.cuda.CUDAGraph, Made]:
    """The graph, and the tensors that each replay fills."""
    gc.disable()  # Freeing another graph meanwhile would spoil this one.
    try:
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), pool, _stream()):
            return graph, run()
    finally:
        gc.enable()
