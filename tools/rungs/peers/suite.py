"""A whole run of the peers, from the plan to the table."""

import re
import sys
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import torch

from rungs.errors import BadInputError
from rungs.locate import find_bench
from rungs.peers import results_file
from rungs.peers.baselines import measure_baselines
from rungs.peers.cases import plan
from rungs.peers.machine import Cpu, Gpu, Machine
from rungs.peers.run import refuse_if_too_large, run_group, use_full_precision
from rungs.peers.timer import Timer
from rungs.report.measurements import Measurement, measurements_of
from rungs.results.read import read_run
from rungs.tables import Table, duration, print_table, scientific, times


@dataclass(frozen=True)
class Settings:
    pattern: re.Pattern[str]
    shapes: list[str]
    results: Path | None
    overwrite: bool
    repetitions: int | None
    seed: int
    baselines: bool
    require_gpu: bool


def open_machine(require_gpu: bool) -> Machine:
    if torch.cuda.is_available():
        return Gpu()
    if require_gpu:
        raise BadInputError("--require-gpu, but PyTorch finds no GPU")
    print("PyTorch finds no GPU, so only its CPU versions run.", file=sys.stderr)
    return Cpu()


def table_of(measurements: list[Measurement]) -> Table:
    rows = [
        [
            *(one.name, duration(one.time_us), one.rate_text, times(one.speedup)),
            *(scientific(one.error), one.message if one.timed else f"{one.status}: {one.message}"),
        ]
        for one in measurements
    ]
    titles = ["benchmark", "time", "rate", "× baseline", "error", "note"]
    return Table(titles, rows).without_empty_columns()


def run_suite(settings: Settings) -> bool:
    """Whether every peer was right."""
    machine = open_machine(settings.require_gpu)
    groups = plan(settings.pattern, settings.shapes, machine.device)
    for group in groups:
        refuse_if_too_large(group, machine.memory_bytes)
    wants_bench = settings.baselines and any(group.baseline for group in groups)
    bench = find_bench() if wants_bench else None
    path = results_file.create(settings.results, settings.overwrite)

    use_full_precision()
    timer = Timer(machine)
    repetitions = settings.repetitions or (10 if timer.on_gpu else 5)
    conditions = machine.columns | {"seed": str(settings.seed), "commit": results_file.commit()}
    for family, members in groupby(groups, lambda group: group.ladder.family):
        print(f"{family} ...", file=sys.stderr)
        own = list(members)
        for group in own:
            for outcome in run_group(group, timer, settings.seed, repetitions):
                results_file.append(path, results_file.rows_of(group, outcome, conditions))
        if bench:
            torch.cuda.empty_cache()
            results_file.append(path, measure_baselines(bench, own, settings.seed, repetitions))

    measurements = list(measurements_of(read_run(path)))
    place = {group.name_of(""): number for number, group in enumerate(groups)}
    measurements.sort(key=lambda one: place[f"{one.family}/{one.type}//{one.shape}"])
    print_table(table_of(measurements))
    print(f"\nResults: {path}")
    return all(one.status in ("ok", "skipped") for one in measurements)
