"""How often compare, and a plain U test, are right about the runs of scripts/calibrate."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from rungs.errors import BadInputError
from rungs.options import DEFAULT_THRESHOLD, parse_threshold
from rungs.regression.compare import compare
from rungs.regression.statistics import FALSE_ALARM_RATE, Floats
from rungs.results.read import read_run, read_text
from rungs.results.sheet import read_sheet


def judged(old: Path, new: Path) -> pd.DataFrame:
    return compare(read_run(old), read_run(new), parse_threshold(DEFAULT_THRESHOLD)).rows


def alarms_of_compare(old: Path, new: Path) -> set[str]:
    rows = judged(old, new)
    return set(rows.index[rows["regression"]])


def repetitions(path: Path) -> dict[str, Floats]:
    sheet = read_sheet(str(path), read_text(path), ["time_us"])
    times = pd.Series(sheet.numbers(["time_us"])["time_us"], sheet.text("name")).dropna()
    return {str(name): np.asarray(own, np.float64) for name, own in times.groupby(level=0)}


def alarms_of_u_test(old: Path, new: Path) -> set[str]:
    """Google Benchmark's comparer marks each row that passes this test. Only slower ones count."""
    before, after = repetitions(old), repetitions(new)
    return {
        name
        for name in before.keys() & after.keys()
        if np.median(after[name]) > np.median(before[name])
        and mannwhitneyu(before[name], after[name]).pvalue < FALSE_ALARM_RATE
    }


METHODS: dict[str, Callable[[Path, Path], set[str]]] = {
    "rungs compare": alarms_of_compare,
    "U test for each row": alarms_of_u_test,
}


def summarise_calibration(folder: Path) -> pd.DataFrame:
    """Each trial is a folder with before.csv, after.csv (the same program) and slowed.csv."""
    trials = sorted(path.parent for path in folder.glob("*/slowed.csv"))
    if not trials:
        raise BadInputError(f"{folder} holds no runs of scripts/calibrate")
    slowed = read_text(folder / "slowed-benchmark.txt").strip()
    pairs = [judged(trial / "before.csv", trial / "slowed.csv") for trial in trials]
    changes = [100 * rows["change"][slowed] for rows in pairs]
    facts = {
        "benchmarks": pairs[0]["change"].count(),
        "measured_slowdown": f"{min(changes):.1f}% to {max(changes):.1f}%",
        "device": read_run(trials[0] / "before.csv").card,
    }
    rows = []
    for name, alarms in METHODS.items():
        unchanged = [alarms(trial / "before.csv", trial / "after.csv") for trial in trials]
        caught = [slowed in alarms(trial / "before.csv", trial / "slowed.csv") for trial in trials]
        rows.append(
            {
                "name": name,
                "false_alarms": f"{sum(map(bool, unchanged))} of {len(trials)}",
                "rows_wrongly_slower": sum(map(len, unchanged)),
                "slowdown_caught": f"{sum(caught)} of {len(trials)}",
                **facts,
            }
        )
    return pd.DataFrame(rows)
