"""64 clients send 5,000 translations, and check each result. Run it with `make benchmark-load`."""

import argparse
import statistics
import tempfile
from pathlib import Path

from tests.load import run_load
from tests.servers import Deployment


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queue", choices=["embedded", "celery", "cluster"], default="embedded")
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--requests", type=int, default=5000)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(Path(folder), arguments.queue) as zorse,
    ):
        outcome = run_load(zorse, arguments.clients, arguments.requests, side=256)
    cuts = statistics.quantiles(outcome.seconds, n=100)
    print(f"{outcome.per_second:.0f} a second; median {cuts[49]:.2f} s, p99 {cuts[98]:.2f} s")
    print("MB after each tenth:", *(size // 10**6 for size in outcome.memory))
    raise SystemExit(f"{outcome.wrong} results were wrong." if outcome.wrong else 0)


if __name__ == "__main__":
    main()
