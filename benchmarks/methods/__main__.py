"""Train and score the models of docs/comparison.md, and print a line of JSON for each.

Models and data sets stay in ZORSE_DATA_DIR, and a model that is already there is only scored.
"""

import argparse
import json
from fnmatch import filter as matching

from benchmarks.methods import adaptation, constraints, jigsaw, mixtures

ROWS = adaptation.ROWS | constraints.ROWS | mixtures.ROWS | jigsaw.ROWS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"names or patterns of: {', '.join(ROWS)}")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    chosen = {pattern: matching(ROWS, pattern) for pattern in arguments.rows or ["*"]}
    if unknown := [pattern for pattern, rows in chosen.items() if not rows]:
        parser.error(f"no row matches {unknown[0]}")
    for row in (row for rows in chosen.values() for row in rows):
        scores = ROWS[row](f"{row}-{arguments.seed}", arguments.seed)
        print(json.dumps({"row": row, "seed": arguments.seed, **scores}), flush=True)


if __name__ == "__main__":
    main()
