"""The peers' results, in the CSV that rungs_bench writes."""

import csv
import os
import subprocess
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from rungs.errors import BadInputError
from rungs.locate import checkout
from rungs.peers.cases import Group
from rungs.peers.run import Outcome
from rungs.tables import spreadsheet_text

Row = dict[str, str]

HEADER = (
    "format,name,repetition,status,message,time_us,launches,flops,bytes,baseline,error,cache,"
    "regime,inputs,seed,device,sm_mhz,throttled,driver,cuda,library,commit,timestamp,"
    "throttle_reasons,energy_j"
)


def create(path: Path | None, overwrite: bool) -> Path:
    if path is None:
        path = Path(f"results/local/{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.getpid()}-peers.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
    if not overwrite and path.is_file() and path.stat().st_size > 0:
        raise BadInputError(f"{path} exists; name another file, or pass --overwrite")
    path.write_text(HEADER + "\n")
    return path


def append(path: Path, rows: Iterable[Row]) -> None:
    with path.open("a", newline="", encoding="utf-8") as file:
        csv.DictWriter(file, HEADER.split(","), lineterminator="\n").writerows(rows)


def commit() -> str:
    if told := os.environ.get("RUNGS_COMMIT"):
        return told
    root = checkout()
    if not root or not (root / ".git").exists():
        return "unknown"
    describe = ["git", "describe", "--always", "--dirty", "--exclude=*", "--abbrev=10"]
    return subprocess.run(describe, cwd=root, capture_output=True, text=True).stdout.strip()


def rows_of(group: Group, outcome: Outcome, conditions: Row) -> Iterator[Row]:
    row = {
        "format": "1",
        "name": group.name_of(outcome.peer.name),
        "repetition": "0",
        "status": outcome.status,
        "message": outcome.message,
        "launches": "0",
        "flops": str(group.ladder.flops(*group.sizes)),
        "bytes": str(group.bytes),
        "baseline": group.name_of(group.baseline) if group.baseline else "",
        "error": "" if outcome.error is None else f"{outcome.error:.6g}",
        "cache": "cold",
        "regime": "burst",
        "inputs": "normal",
        "library": outcome.peer.library,
        "timestamp": f"{datetime.now(UTC):%FT%TZ}",
        **conditions,
    }
    row = {column: spreadsheet_text(cell) for column, cell in row.items()}
    if not outcome.samples:
        yield row
    for repetition, sample in enumerate(outcome.samples):
        timing = {"time_us": f"{sample.time_us:.3f}", "launches": str(sample.launches)}
        yield row | timing | sample.reading | {"repetition": str(repetition)}
