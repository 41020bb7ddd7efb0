"""Shows counters rung by rung, in a terminal and as CSV."""

import csv
import math
from pathlib import Path

from rungs.profiling.counters import Counters
from rungs.tables import Table, figure, print_table, printable, spreadsheet_text

MILLION = 1e6


def whole(value: float) -> str:
    return f"{value:.0f}" if math.isfinite(value) else ""


def millions(value: float) -> str:
    return figure(round(value / MILLION, 3))


def cells(counters: Counters) -> dict[str, str]:
    values = counters.values
    return {
        "DRAM MB": millions(values["dram_bytes"]),
        "L2 MB": millions(values["l2_bytes"]),
        "sectors per request": figure(counters.sectors_per_request),
        "bank conflicts (M)": millions(values["bank_conflicts"]),
        "instructions (M)": millions(values["instructions"]),
        "occupancy %": whole(values["occupancy"]),
        "FMA %": whole(values["fma"]),
        "tensor %": whole(values["tensor"]),
        "L1 %": whole(values["l1"]),
        "L2 %": whole(values["l2"]),
        "DRAM %": whole(values["dram"]),
        "top stall": counters.top_stall,
        "limiter": counters.limiter,
    }


def print_ladders(benchmarks: list[Counters]) -> None:
    """One table for each family, type and shape, with a row for each rung."""
    ladders: dict[str, list[list[str]]] = {}
    for counters in benchmarks:
        family, number_type, rung, shape = counters.name.split("/", 3)
        title = f"{family}/{number_type} at {shape} on {counters.device}"
        ladders.setdefault(title, []).append([rung, *cells(counters).values()])
    titles = [title.replace(" ", "\n") for title in cells(benchmarks[0])]
    for title, rows in ladders.items():
        print(f"\n{title}", flush=True)
        print_table(Table(["rung", *titles], rows))


def print_kernels(benchmarks: list[Counters]) -> None:
    print("Kernels captured:")
    for counters in benchmarks:
        print(f"  {counters.name}: {printable(', '.join(counters.kernels))}")


def write_csv(benchmarks: list[Counters], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["name", "device", *cells(benchmarks[0])])
        for counters in benchmarks:
            labels = map(spreadsheet_text, [counters.name, counters.device])
            writer.writerow([*labels, *cells(counters).values()])
