"""The CUDA path, plain and fast, beside eager PyTorch on the same device."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks import quality
from benchmarks.speed import steps
from benchmarks.speed.crowd import CLIENTS, seconds_each
from benchmarks.speed.doors import serving
from benchmarks.speed.networks import batch_of, original, photo_like
from benchmarks.speed.turns import Clock, Work, apart, clock_of, take_turns
from models.inference.batching import Batcher
from models.inference.importing.families import recognise

EACH, MINUTES = 32, 3  # requests from each client, and training
SIDES = ("eager", "eager, TF32", "plain", "fast")
CASES = [
    ("resnet9", (256, 256), 1), ("resnet9", (256, 256), 8), ("resnet9", (1000, 752), 1),
    ("unet256", (256, 256), 8), ("cut", (256, 256), 8), ("mobile", (256, 256), 8),
]  # fmt: skip


def _pass(side: str, name: str, size: tuple[int, int], count: int, device: str) -> Work:
    """From the host's memory and back, in levels."""
    network = original(name)
    x = torch.cat([batch_of(photo_like(*size, seed)) for seed in range(count)])
    if side.startswith("eager"):
        network.to(device)

        @torch.backends.cudnn.flags(enabled=True, allow_tf32=side.endswith("TF32"))
        def eager() -> np.ndarray:
            y: torch.Tensor = (network(x.to(device)) + 1) * 127.5
            return y.cpu().permute(0, 2, 3, 1).numpy()

        return eager
    batcher = Batcher(recognise(network.state_dict()), torch.device(device), side == "fast")
    x = x.contiguous(memory_format=torch.channels_last)
    return lambda: batcher.run(x.to(device))


def passes(device: str) -> None:
    for name, size, count in CASES:
        print(f"\n{name}, {count} of {size[0]}x{size[1]}: ms, speed, error")
        works = {side: _pass(side, name, size, count, device) for side in SIDES}
        times = take_turns({side: clock_of(work) for side, work in works.items()}, 3, 20)
        for side, work in works.items():
            levels = np.abs(work() - works["eager"]()).max()
            print(f"{side:16}{times[side]:8.2f}{times['eager'] / times[side]:7.2f}x{levels:8.3f}")


def requests(device: str) -> None:
    with (
        serving("embedded", "resnet9") as plain,
        serving("embedded", "resnet9", fast_gpu=True) as fast,
        apart(_pass, "eager", *CASES[0], device) as eager,
    ):
        servers = {"plain": plain, "fast": fast}
        clocks: dict[str, Clock] = {"eager pass": eager.seconds}
        for name, zorse in servers.items():
            clocks[name] = partial(seconds_each, zorse.client.base_url.port, EACH)
            clocks[name]()  # which loads the model and records its graphs
        times = take_turns(clocks, 3, 20, once=servers)
    print(f"\nResNet-9 at 256 px, {CLIENTS} clients: requests a second")
    for name, ms in times.items():
        print(f"{name:16}{1000 / ms:8.1f}{times['eager pass'] / ms:7.2f}x")


def measure(folder: Path, device: str = "cuda") -> None:
    if device == "cuda" and not torch.cuda.is_available():
        print("\nThere is no CUDA device.")
        return
    passes(device)
    requests(device)
    steps.measure(folder, device)
    with tempfile.TemporaryDirectory() as data:
        os.environ.update(ZORSE_DATA_DIR=data, ZORSE_FAST_GPU="1")
        print(f"\nThe default job after {MINUTES} minutes:", quality.measure("zebra", MINUTES))
