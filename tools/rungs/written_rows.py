"""A CSV that rungs_bench has just written. Files that users hand in go through rungs.results."""

import csv
from pathlib import Path


def read_rows(results: Path) -> list[dict[str, str]]:
    with results.open(newline="") as file:
        return list(csv.DictReader(file))
