"""Time Zorse beside its peers. Run it with `make benchmark`, on an idle machine."""

import argparse
import os
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.speed import crowd, engines, gpu, growth, requests, starts, steps

PARTS = {
    "engines": engines.measure,
    "tiled": engines.tiled,
    "requests": requests.measure,
    "crowd": crowd.measure,
    "busy": requests.while_training,
    "steps": steps.measure,
    "starts": starts.measure,
    "growth": growth.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"`gpu`, or by default all of: {', '.join(PARTS)}")
    parser.add_argument(
        "--folder", type=Path, default=user_cache_path("zorse-benchmark"), help="for peers' models"
    )
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    if arguments.parts == ["gpu"]:
        gpu.measure(arguments.folder)
        return
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Every side runs on the CPU.
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.folder)


if __name__ == "__main__":
    main()
