"""A whole HTTP request to an imported ResNet-9, beside the bare forward pass in eager PyTorch.

Run it with `make benchmark`. The service runs in its own processes, and the two sides take turns,
so that a noisy machine slows both alike.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from tests import originals
from tests.samples import levels_apart, opened, saved, scene
from tests.servers import Deployment

TARGET = 2.0
CALLS_PER_TURN = 5


def photo_like(side: int) -> Image.Image:
    """With grain, so that it costs as much to decode and encode as a photo."""
    grain = np.random.default_rng(0).normal(0, 12, (side, side, 3))
    return Image.fromarray((np.asarray(scene(side, side)) + grain).clip(0, 255).astype(np.uint8))


def take_turns(work: dict[str, Callable[[], object]], turns: int) -> dict[str, float]:
    """Median milliseconds for each kind of work."""
    times: dict[str, list[float]] = {name: [] for name in work}
    for _ in range(turns):
        for name, call in work.items():
            call()  # Untimed: the other side's threads are still spinning.
            for _ in range(CALLS_PER_TURN):
                started = time.perf_counter()
                call()
                times[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(values) for name, values in times.items()}


def compare(zorse: Deployment, side: int, turns: int) -> bool:
    torch.manual_seed(0)
    network = originals.resnet(width=64, blocks=9).eval()
    zorse.add_model("resnet9", originals.pth(network.state_dict()), size=side).raise_for_status()
    picture, batch = photo_like(side), torch.rand(1, 3, side, side) * 2 - 1
    png, jpeg = saved(picture), saved(picture, "JPEG", quality=90)

    def request(content: bytes, model: str = "resnet9") -> bytes:
        return bytes(zorse.translate(content, model=model).raise_for_status().content)

    error = levels_apart(opened(request(png)), originals.run(network, picture)).max()
    with torch.inference_mode():
        times = take_turns(
            {
                "eager PyTorch, forward pass only": lambda: network(batch),
                "ResNet-9 request, JPEG": lambda: request(jpeg),
                "ResNet-9 request, PNG": lambda: request(png),
                "shipped horse2zebra request, JPEG": lambda: request(jpeg, "horse2zebra"),
            },
            turns,
        )
    eager = next(iter(times.values()))
    print(f"\n{side} px, {zorse.queue} queue, {torch.get_num_threads()} CPU threads")
    for name, milliseconds in times.items():
        print(f"{name:36}{milliseconds:7.0f} ms{eager / milliseconds:6.1f}x")
    print(f"Largest difference from the eager output: {error:.0f} of 255 levels")
    return bool(error <= 1 and eager / max(list(times.values())[1:]) >= TARGET)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queue", choices=["embedded", "celery"], default="embedded")
    parser.add_argument("--size", type=int, default=256, help="a multiple of 4")
    parser.add_argument("--turns", type=int, default=6)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        deployment = Deployment(Path(folder), arguments.queue)
        deployment.env["CUDA_VISIBLE_DEVICES"] = ""  # Both sides run on the CPU.
        with deployment as zorse:
            met = compare(zorse, arguments.size, arguments.turns)
    raise SystemExit(0 if met else f"Below the target of {TARGET}x within one level.")


if __name__ == "__main__":
    main()
