"""Run with `make benchmark-files`, on an idle machine."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.files import datasets, flicker, photo, scans

PARTS = {
    "photo": photo.main,
    "seams": scans.seams,
    "scans": scans.sizes,
    "flicker": flicker.main,
    "datasets": datasets.main,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
for part in parser.parse_args().parts or PARTS:
    print(f"\n{part}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        PARTS[part](Path(folder))
