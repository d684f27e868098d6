"""The shipped model through each interface, and what the service adds to its work."""

import io
import statistics
import time
from pathlib import Path

from benchmarks.speed.client import request_to
from benchmarks.speed.doors import COMMAND, doors, memory_mb, serving
from benchmarks.speed.engines import running
from benchmarks.speed.networks import jpeg_of
from benchmarks.speed.turns import Work, apart, take_turns, timed
from models import pretrained
from models.imaging.picture import Limits
from models.inference.media import translate_file
from models.inference.translator import Translator
from models.spec.requests import DEFAULT_MODEL, TranslateRequest
from tests.servers import ENDLESS


def _without_service(jpeg: bytes) -> Work:
    translator = Translator.load(pretrained.FOLDER / f"{DEFAULT_MODEL}.safetensors")
    request = TranslateRequest(scale="native")
    return lambda: translate_file(translator, io.BytesIO(jpeg), io.BytesIO(), request, Limits())


def measure(folder: Path) -> None:
    for size, turns, calls in (((256, 256), 7, 8), ((1000, 752), 3, 2)):
        with (
            running(["eager"], "resnet9", size, folder) as peers,
            apart(_without_service, jpeg := jpeg_of(*size)) as bare,
            doors(DEFAULT_MODEL, jpeg, 4 * calls, imported=False) as (clocks, servers),
        ):
            clocks = {"eager ResNet-9": peers["eager"].seconds, "no service": bare.seconds} | clocks
            times = take_turns(clocks, turns, calls, once=[COMMAND])
            notes = {queue: f"{memory_mb(zorse):7,} MB" for queue, zorse in servers.items()}
        print(f"\n{DEFAULT_MODEL} at {size[0]}x{size[1]}: ms, speed, ms beyond no service, memory")
        for side, ms in times.items():
            speed, added = times["eager ResNet-9"] / ms, ms - times["no service"]
            print(f"{side:16}{ms:8.1f}{speed:7.2f}x{added:8.1f}{notes.get(side, '')}")


def _p95_ms(request: Work) -> float:
    """With pauses, as people send them, so that training has the cores when each arrives."""
    request()
    times = [time.sleep(0.1) or timed(request) for _ in range(60)]  # type: ignore[func-returns-value]
    return 1000 * statistics.quantiles(times, n=20)[-1]


def while_training(folder: Path) -> None:
    with serving("embedded", "resnet9") as zorse:
        zorse.add_dataset("discs")
        port = zorse.client.base_url.port
        requests = {
            model: request_to(port, jpeg_of(256, 256), model=model)
            for model in ("horse2zebra", "resnet9")
        }
        idle = {model: _p95_ms(request) for model, request in requests.items()}
        job = zorse.submit("m", ENDLESS, method="auto", recipe="fast", size=256, options={})
        zorse.wait_for(job.json()["id"], "preview")
        print("\nThe 95th percentile: idle, and while the default job trains")
        for model, request in requests.items():
            busy = _p95_ms(request)
            print(f"{model:12}{idle[model]:7.1f} ms{busy:7.1f} ms{busy / idle[model]:6.2f}x")
