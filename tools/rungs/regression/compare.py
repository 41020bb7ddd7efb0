"""A verdict for each benchmark of two runs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rungs.errors import BadInputError
from rungs.regression import conditions
from rungs.regression.statistics import FALSE_ALARM_RATE, Estimate, holm, log_time
from rungs.results.run import FAILURES, Run, baselines_of, labelled
from rungs.tables import counted

# Most urgent first.
VERDICTS = [
    "newly failing",
    "slower",
    "less accurate",
    "removed",
    "too noisy",
    "faster",
    "added",
    "same",
]
ERROR_GROWTH = 2
# An error below one rounding of FP32 can double by chance.
ERROR_FLOOR = 2.0**-24


@dataclass(frozen=True)
class Comparison:
    """`rows` is indexed by benchmark. `old` and `new` are microseconds, or ratios if `relative`."""

    rows: pd.DataFrame
    notes: list[str]
    threshold: float
    relative: bool

    @property
    def regressed(self) -> bool:
        return bool(self.rows["regression"].any())


def compare(
    old_run: Run,
    new_run: Run,
    threshold: float,
    *,
    relative: bool = False,
    allow_missing: bool = False,
) -> Comparison:
    old, new = aligned(old_run, new_run)
    notes = []
    if relative:
        before, after = relative_times(old, new)
    else:
        elsewhere = conditions.on_another_host(old, new)
        if elsewhere.any():
            change = conditions.changes(old[elsewhere], new[elsewhere], "device")
            notes.append(f"The CPU rungs are left out: the host changed {change}.")
            old, new = old[~elsewhere], new[~elsewhere]
        conditions.refuse_mismatch(old, new)
        before, after = log_time(old, new), log_time(new, old)

    rows = judge_times(before, after, threshold).set_axis(old.index)
    rows = judge_outcomes(rows, old, new)
    vanished = (rows["verdict"] == "removed") & (old["status"] != "skipped")
    worse = rows["verdict"].isin(["newly failing", "slower", "less accurate"])
    rows["regression"] = worse if allow_missing else worse | vanished
    if relative:
        unrated = rows["change"].isna() & (rows["verdict"] == "same") & new["time_us"].notna()
        if unrated.any():
            count = counted(int(unrated.sum()), "benchmark")
            notes.append(f"Left out, as baselines or for lack of one: {count}.")
        rows = rows[~unrated]
    notes += conditions.remarks(old, new) + sample_remarks(rows, [old_run, new_run])
    return Comparison(rows, notes, threshold, relative)


def aligned(old_run: Run, new_run: Run) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both runs over the same index, with NaN where one lacks a benchmark."""
    for run in (old_run, new_run):
        if run.profiled:
            raise BadInputError(f"{run.source} was timed under a profiler: run it again without")
    old, new = labelled([old_run.benchmarks, new_run.benchmarks])
    if not old.index.isin(new.index).any():
        raise BadInputError(
            f"{old_run.source} and {new_run.source} have no benchmark in common "
            f"(the first has {old.index[0]}, the second {new.index[0]})"
        )
    names = old.index.union(new.index, sort=False)
    # With the very same index, pandas does not compare all the names at each later step.
    return old.reindex(names).set_axis(names), new.reindex(names).set_axis(names)


def relative_times(old: pd.DataFrame, new: pd.DataFrame) -> tuple[Estimate, Estimate]:
    """Each time over its baseline's, where both runs name the same one."""
    rated = (old["baseline"] == new["baseline"]) & (old["baseline"] != old["name"])
    old_base, new_base = (
        baselines_of(side.dropna(subset="name")).reindex(side.index).where(rated)
        for side in (old, new)
    )
    before = log_time(old, new) - log_time(old_base, new_base)
    after = log_time(new, old) - log_time(new_base, old_base)
    if np.isnan(before.value + after.value).all():
        raise BadInputError("--relative needs a rung and its baseline timed in both runs")
    return before, after


def judge_times(before: Estimate, after: Estimate, threshold: float) -> pd.DataFrame:
    difference = after - before
    margin, p_value = difference.margin, holm(difference.p_value)
    change = np.expm1(difference.value)
    # Without a spread there is no test, and the threshold decides alone.
    real = np.isnan(p_value) | (p_value < FALSE_ALARM_RATE)
    beyond = np.abs(change).round(12) > threshold
    verdict = np.select(
        [beyond & real & (change > 0), beyond & real, beyond | (margin > np.log1p(threshold))],
        ["slower", "faster", "too noisy"],
        "same",
    )
    with np.errstate(over="ignore"):
        low, high = np.expm1(difference.value - margin), np.expm1(difference.value + margin)
    return pd.DataFrame(
        {
            "verdict": verdict,
            "old": np.exp(before.value),
            "new": np.exp(after.value),
            "change": change,
            "low": low,
            "high": high,
            "p_value": p_value,
        }
    )


def judge_outcomes(rows: pd.DataFrame, old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Overrules the times where a benchmark came, went, failed or lost accuracy."""
    was_ok, is_ok = old["status"] == "ok", new["status"] == "ok"
    failed, fails = old["status"].isin(FAILURES), new["status"].isin(FAILURES)
    lost_its_time = was_ok & (new["status"] == "checked")
    newly_skipped = (new["status"] == "skipped") & (old["status"] != "skipped")
    is_absent = new["status"].isna() | newly_skipped | lost_its_time
    right = old["status"].isin(["ok", "checked"]) & new["status"].isin(["ok", "checked"])
    less_accurate = (
        (right & ~conditions.differs(old, new, "inputs"))
        & (new["error"] >= ERROR_GROWTH * old["error"])
        & (new["error"] > ERROR_FLOOR)
    )
    newly_failing = (fails & ~failed) | (was_ok & (new["status"] == "expected_wrong"))
    verdict = rows["verdict"].mask(less_accurate & (rows["verdict"] != "slower"), "less accurate")
    verdict = verdict.mask(old["status"].isna() | (is_ok & ~was_ok), "added")
    verdict = verdict.mask(is_absent & old["status"].notna(), "removed")
    verdict = verdict.mask(newly_failing, "newly failing")

    note = pd.Series("", index=rows.index, dtype=object)
    untimed = new[new["status"].notna() & ~is_ok]
    note[untimed.index] = (untimed["status"] + ": " + untimed["message"]).str.removesuffix(": ")
    note[is_ok & failed] = "it failed before"
    note[is_ok & was_ok & new["throttled"].eq(True) & old["throttled"].eq(False)] = "now throttled"
    errors = zip(old["error"][less_accurate], new["error"][less_accurate], strict=True)
    note[less_accurate] = np.array([f"error grew from {a:.1e} to {b:.1e}" for a, b in errors])
    return rows.assign(verdict=verdict, old_error=old["error"], new_error=new["error"], note=note)


def sample_remarks(rows: pd.DataFrame, runs: list[Run]) -> list[str]:
    notes = [
        f"{run.source} has aggregates only for some or all benchmarks: their median and "
        "standard deviation are used."
        for run in runs
        if run.from_aggregates
    ]
    if single := int((rows["change"].notna() & rows["p_value"].isna()).sum()):
        notes.append(
            f"With one sample a side, the threshold alone decides {counted(single, 'benchmark')}: "
            "use --benchmark_repetitions to get intervals."
        )
    return list(dict.fromkeys(notes))
