"""A `paper` training step, beside the authors' way of writing it in eager PyTorch."""

import tempfile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.speed.networks import batch_of, photo_like
from benchmarks.speed.turns import Work, each_apart, peak_mb, take_turns
from tests import originals
from tests.science.runs import start


def _eager(method: str, device: str, tf32: bool = False) -> Work:
    torch.backends.cudnn.allow_tf32 = tf32
    dropout = method == "gcgan"
    generators = [originals.resnet(64, 9, dropout=dropout) for _ in range(1 if dropout else 2)]
    critics = [originals.patchgan(64) for _ in range(2)]
    sides = [nn.ModuleList(networks).to(device) for networks in (generators, critics)]
    optimisers = [torch.optim.Adam(side.parameters(), 2e-4, (0.5, 0.999)) for side in sides]
    a, b = (batch_of(photo_like(256, 256, seed)).to(device) for seed in range(2))

    def judged(critic: nn.Module, x: Tensor, label: float) -> Tensor:
        loss: Tensor = (critic(x) - label).square().mean()
        return loss

    def turned(x: Tensor, turns: int = -1) -> Tensor:
        return x.rot90(turns, (2, 3))

    def step() -> None:
        forth, back = generators[0], generators[-1]
        sides[1].requires_grad_(False)
        if method == "cyclegan":
            reals, fakes = (b, a), (forth(a), back(b))
            loss = 10 * (F.l1_loss(back(fakes[0]), a) + F.l1_loss(forth(fakes[1]), b))
        else:
            reals, fakes = (b, turned(b)), (forth(a), forth(turned(a)))
            loss = 20 * F.l1_loss(fakes[0], turned(fakes[1].detach(), 1))
            loss = loss + 20 * F.l1_loss(fakes[1], turned(fakes[0].detach()))
        loss = loss + 5 * (
            F.l1_loss(forth(reals[0]), reals[0]) + F.l1_loss(back(reals[1]), reals[1])
        )
        (loss + judged(critics[0], fakes[0], 1) + judged(critics[1], fakes[1], 1)).backward()
        sides[1].requires_grad_(True)
        for critic, real, fake in zip(critics, reals, fakes, strict=True):
            ((judged(critic, real, 1) + judged(critic, fake.detach(), 0)) / 2).backward()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        loss.item()  # which waits for a GPU

    return step


def _ours(method: str, fast_gpu: bool = False, precision: str = "float32") -> Work:
    scratch = tempfile.TemporaryDirectory()
    run = start(
        Path(scratch.name), fast_gpu=fast_gpu,
        method=method, recipe="paper", size=256, options={"batch_size": 1, "precision": precision},
    )  # fmt: skip
    return lambda: scratch and run.method.step(0, 0)


def measure(folder: Path, device: str = "cpu") -> None:
    print("\nA paper step on one picture a side: ms, speed")
    for method in ("cyclegan", "gcgan"):
        sides: dict[str, tuple[Any, ...]] = {
            "eager": (_eager, method, device),
            "Zorse": (_ours, method),
        }
        if device != "cpu":
            sides["eager, TF32"] = _eager, method, device, True
            sides["fast"] = _ours, method, True
            sides["fast, bfloat16"] = _ours, method, True, "auto"
        with each_apart(sides) as contestants:
            clocks = {name: own.seconds for name, own in contestants.items()}
            times = take_turns(clocks, 3, 1 if device == "cpu" else 20)
            for name, own in contestants.items():
                speed = times["eager"] / times[name]
                memory = peak_mb(own.pid)
                print(f"{method:10}{name:16}{times[name]:8.1f}{speed:7.2f}x{memory:7,} MB")
