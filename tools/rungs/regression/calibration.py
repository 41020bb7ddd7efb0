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
    """Trial N judges plain-N against the plain run before it, and slowed-N against plain-N."""
    trials = range(1, len(list(folder.glob("slowed-*.csv"))) + 1)
    if not trials:
        raise BadInputError(f"{folder} holds no runs of scripts/calibrate")
    unchanged = [(folder / f"plain-{n - 1}.csv", folder / f"plain-{n}.csv") for n in trials]
    changed = [(folder / f"plain-{n}.csv", folder / f"slowed-{n}.csv") for n in trials]
    slowed = read_text(folder / "slowed-benchmark.txt").strip()
    changes = [judged(*pair)["change"] for pair in changed]
    sizes = [100 * change[slowed] for change in changes]
    facts = {
        "measured_slowdown": f"{min(sizes):.1f}% to {max(sizes):.1f}%",
        "benchmarks": changes[0].count(),
        "device": read_run(folder / "plain-0.csv").card,
    }
    rows = []
    for name, alarms in METHODS.items():
        false_alarms = [alarms(*pair) for pair in unchanged]
        caught = [slowed in alarms(*pair) for pair in changed]
        rows.append(
            {
                "name": name,
                "false_alarms": f"{sum(map(bool, false_alarms))} of {len(trials)}",
                "rows_wrongly_slower": sum(map(len, false_alarms)),
                "slowdown_caught": f"{sum(caught)} of {len(trials)}",
                **facts,
            }
        )
    return pd.DataFrame(rows)
