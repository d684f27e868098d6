"""The CUDA path, beside eager float32 on the same device."""

import tempfile
from pathlib import Path

import torch

from benchmarks.speed import steps
from benchmarks.speed.crowd import seconds_each
from benchmarks.speed.networks import batch_of, original, photo_like
from benchmarks.speed.requests import add_resnet
from benchmarks.speed.turns import Work, apart, take_turns
from tests.servers import Deployment


def _eager(device: str) -> Work:
    torch.backends.cudnn.allow_tf32 = False
    network, x = original("resnet9").to(device), batch_of(photo_like(256, 256))
    return lambda: network(x.to(device)).cpu().numpy()


def measure(folder: Path, device: str = "cuda") -> None:
    if device == "cuda" and not torch.cuda.is_available():
        print("\nThere is no CUDA device.")
        return
    with (
        tempfile.TemporaryDirectory() as home,
        Deployment(Path(home)) as zorse,
        apart(_eager, device) as eager,
    ):
        add_resnet(zorse)
        port = zorse.client.base_url.port
        times = take_turns({"eager": eager.seconds, "Zorse": lambda: seconds_each(port)}, 3, 3)
    print(f"\nResNet-9 at 256 px on {device}: bare forward passes, and whole requests, a second")
    for name, ms in times.items():
        print(f"{name:6}{1000 / ms:8.1f}{times['eager'] / ms:7.2f}x")
    steps.measure(folder, device)
