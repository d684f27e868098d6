"""Whole HTTP requests: beside the peers' bare forward passes, and beside their own work."""

import io
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.speed.client import request_to
from benchmarks.speed.engines import running
from benchmarks.speed.networks import original, photo_like
from benchmarks.speed.turns import Work, apart, clocks_of, peak_mb, take_turns, timed
from models import pretrained
from models.imaging.picture import Limits
from models.inference.media import translate_file
from models.inference.translator import Translator
from models.spec.requests import TranslateRequest
from tests import originals
from tests.samples import saved
from tests.servers import ENDLESS, Deployment

JPEG = saved(photo_like(256, 256), "JPEG", quality=90)
QUEUES = ("embedded", "celery")


def add_resnet(zorse: Deployment) -> None:
    zorse.add_model("resnet9", originals.pth(original("resnet9").state_dict())).raise_for_status()


def memory_mb(zorse: Deployment) -> int:
    return peak_mb(*(process.pid for name in zorse.processes for process in zorse.family(name)))


def _without_service() -> Work:
    translator = Translator.load(pretrained.FOLDER / "horse2zebra.safetensors")
    request = TranslateRequest()
    return lambda: translate_file(translator, io.BytesIO(JPEG), io.BytesIO(), request, Limits())


def measure(folder: Path) -> None:
    peers = ("eager", "OpenVINO", "ncnn")  # The others are slower on this network.
    with running(peers, "resnet9", (256, 256), folder) as own, apart(_without_service) as bare:
        for queue in QUEUES:
            with tempfile.TemporaryDirectory() as home, Deployment(Path(home), queue) as zorse:
                add_resnet(zorse)
                ask = partial(request_to, zorse.client.base_url.port, JPEG)
                clocks = {peer: own[peer].seconds for peer in peers} | {"bare": bare.seconds}
                clocks |= clocks_of({"resnet9": ask(model="resnet9"), "shipped": ask()})
                times = take_turns(clocks, turns=5, calls=5)
                print(f"\nRequests at 256 px, {queue}: {memory_mb(zorse):,} MB")
            best = min(peers, key=times.__getitem__)
            for ours, peer in (("resnet9", best), ("shipped", "eager")):
                speed = times[peer] / times[ours]
                print(f"{ours:8}{times[ours]:7.1f} ms{speed:7.2f}x {peer}'s {times[peer]:.0f} ms")
            print(
                f"Beyond decoding, network and encoding: {times['shipped'] - times['bare']:.1f} ms"
            )


def _p95_ms(request: Work) -> float:
    """With pauses, as people send them, so that training has the cores when each arrives."""
    request()
    times = [time.sleep(0.1) or timed(request) for _ in range(60)]  # type: ignore[func-returns-value]
    return 1000 * statistics.quantiles(times, n=20)[-1]


def while_training(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as home, Deployment(Path(home)) as zorse:
        add_resnet(zorse)
        zorse.add_dataset("discs")
        port = zorse.client.base_url.port
        requests = {
            model: request_to(port, JPEG, model=model) for model in ("horse2zebra", "resnet9")
        }
        idle = {model: _p95_ms(request) for model, request in requests.items()}
        job = zorse.submit("m", ENDLESS, method="auto", recipe="fast", size=256, options={})
        zorse.wait_for(job.json()["id"], "preview")
        print("\nThe 95th percentile: idle, and while the default job trains")
        for model, request in requests.items():
            busy = _p95_ms(request)
            print(f"{model:12}{idle[model]:7.1f} ms{busy:7.1f} ms{busy / idle[model]:6.2f}x")
