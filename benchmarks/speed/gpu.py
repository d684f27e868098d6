"""The CUDA path, plain and fast, beside eager float32 on the same device."""

import os
import tempfile
from functools import partial
from pathlib import Path

import torch

from benchmarks import quality
from benchmarks.speed import steps
from benchmarks.speed.crowd import seconds_each
from benchmarks.speed.doors import serving
from benchmarks.speed.networks import batch_of, original, photo_like
from benchmarks.speed.turns import Clock, Work, apart, take_turns

EACH, MINUTES = 16, 3  # requests from each client, and training


def _eager(device: str) -> Work:
    torch.backends.cudnn.allow_tf32 = False
    network, x = original("resnet9").to(device), batch_of(photo_like(256, 256))
    return lambda: network(x.to(device)).cpu().numpy()


def measure(folder: Path, device: str = "cuda") -> None:
    if device == "cuda" and not torch.cuda.is_available():
        print("\nThere is no CUDA device.")
        return
    with (
        serving("embedded", "resnet9") as plain,
        serving("embedded", "resnet9", fast_gpu=True) as fast,
        apart(_eager, device) as eager,
    ):
        clocks: dict[str, Clock] = {"eager": eager.seconds}
        for name, zorse in (("plain", plain), ("fast", fast)):
            clocks[name] = partial(seconds_each, zorse.client.base_url.port, EACH)
        times = take_turns(clocks, 3, 3)
    print(f"\nResNet-9 at 256 px on {device}: bare forward passes, and whole requests, a second")
    for name, ms in times.items():
        print(f"{name:6}{1000 / ms:8.1f}{times['eager'] / ms:7.2f}x")
    steps.measure(folder, device)
    with tempfile.TemporaryDirectory() as data:
        os.environ.update(ZORSE_DATA_DIR=data, ZORSE_FAST_GPU="1")
        print(f"\nThe default job after {MINUTES} minutes:", quality.measure("zebra", MINUTES))
