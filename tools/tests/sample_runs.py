"""Small results files, made up for the tests."""

import csv
from pathlib import Path

import numpy as np

ROW = {
    "format": 1,
    "name": "",
    "repetition": 0,
    "status": "ok",
    "message": "",
    "time_us": "",
    "launches": 20,
    "flops": 2_000_000,
    "bytes": 120_000,
    "baseline": "",
    "error": 1e-6,
    "cache": "cold",
    "regime": "burst",
    "inputs": "normal",
    "seed": 1,
    "device": "NVIDIA H100 80GB HBM3",
    "sm_mhz": 1980,
    "throttled": 0,
    "driver": "580.1",
    "cuda": "13.0",
    "library": "",
    "commit": "abc1234",
    "timestamp": "2025-03-01T10:00:00Z",
    "throttle_reasons": "",
    "energy_j": "",
}
# Ten repetitions with a spread of about 0.3%, whose median is the time itself.
WOBBLE = 1 + np.array([-1, 2, -3, 1, 4, -2, 0, 3, -4, 0]) / 1000


def name(rung, shape="100x100x100", ladder="matmul/f32"):
    return f"{ladder}/{rung}/{shape}"


def rows(benchmark, times=None, **columns):
    """A benchmark's rows, from a list of times, a typical time, or none for an untimed row."""
    if times is None:
        return [{"name": benchmark, **columns}]
    return [
        {"name": benchmark, "repetition": index, "time_us": f"{time:.4f}", **columns}
        for index, time in enumerate(times * WOBBLE if np.isscalar(times) else times)
    ]


def write_run(path: Path, *benchmarks, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ROW, lineterminator="\n")
        writer.writeheader()
        writer.writerows(ROW | columns | row for benchmark in benchmarks for row in benchmark)
    return path


def ladder(times, size=100, ladder="matmul/f32", baseline="cublas", **columns):
    """The rungs of one cube, from {rung: time}."""
    shape = f"{size}x{size}x{size}"
    cost = {"flops": 2 * size**3, "bytes": 12 * size**2, "baseline": name(baseline, shape, ladder)}
    return [
        row
        for rung, time in times.items()
        for row in rows(name(rung, shape, ladder), time, **cost | columns)
    ]
