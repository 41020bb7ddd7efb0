"""A run: one row for each benchmark, summarised from its repetitions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

# Worst first: a benchmark has the worst status of its repetitions. No file says "checked": it is
# ours for a row that passed the gate and was not timed.
STATUSES = ["error", "wrong", "expected_wrong", "ok", "checked", "skipped"]
FAILURES = ["error", "wrong"]
# One name measured under two of these is two benchmarks.
CONDITIONS = ["device", "cache", "regime", "inputs"]
DETAILS = ["message", "baseline", "seed", "driver", "cuda", "library", "commit", "timestamp"]
QUANTITIES = ["time_us", "flops", "bytes", "error", "sm_mhz", "energy_j"]

STRAY_DEVIATIONS = 6
SAMPLES_PER_STRAY = 5
DEVIATION_PER_MAD = 1.4826


@dataclass(frozen=True)
class Run:
    """`benchmarks` has name, status, throttled, the columns listed above, and these two:

    samples  how many repetitions were timed, less the strays
    spread   their standard deviation in log(time), or NaN when there is only one
    """

    source: str
    benchmarks: pd.DataFrame
    from_aggregates: bool = False

    @property
    def started(self) -> pd.Timestamp | None:
        stamps = self.benchmarks["timestamp"].iloc[:1]
        moment = pd.to_datetime(stamps, utc=True, errors="coerce", format="ISO8601").iloc[0]
        return None if pd.isna(moment) else moment

    @property
    def card(self) -> str:
        """The GPU, or the CPU if nothing ran on a GPU."""
        ran = self.benchmarks[self.benchmarks["status"] != "skipped"]
        devices = ran["device"][~on_cpu(ran)]
        return str(next(iter([*devices[:1], *ran["device"][:1]]), ""))

    @property
    def profiled(self) -> bool:
        return bool((self.benchmarks["regime"] == "profiled").any())


def on_cpu(benchmarks: pd.DataFrame) -> "pd.Series[bool]":
    return benchmarks["name"].str.match(r"\w+/\w+/cpu_")


def timed(benchmarks: pd.DataFrame) -> pd.DataFrame:
    return benchmarks[benchmarks["time_us"].notna()]


def summarise(repetitions: pd.DataFrame) -> pd.DataFrame:
    """One row a benchmark, in order of first appearance. Absent columns count as empty."""
    blanks = dict.fromkeys(CONDITIONS + DETAILS, "") | dict.fromkeys(QUANTITIES, np.nan)
    blanks["throttled"] = False
    rows = repetitions.assign(**{k: v for k, v in blanks.items() if k not in repetitions})
    rows.index = pd.Index(rows.groupby(["name", *CONDITIONS], sort=False).ngroup().to_numpy())

    severity = rows["status"].map({status: rank for rank, status in enumerate(STATUSES)})
    worst = rows.iloc[np.lexsort((severity, rows.index))]
    summary = worst[~worst.index.duplicated()].copy()
    summary[QUANTITIES] = rows[QUANTITIES].groupby(level=0).median()
    summary["throttled"] = rows["throttled"].groupby(level=0).any()
    summary[["samples", "spread"]] = spread_without_strays(rows["time_us"].dropna())
    summary.loc[summary["status"] != "ok", ["time_us", "samples", "spread"]] = np.nan
    return summary


def spread_without_strays(times: "pd.Series[float]") -> pd.DataFrame:
    """The count and the log spread about the median of each index value's times.

    A stray is among the slowest fifth and far above the rest. "Far" is judged by the file's usual
    deviation too, because a handful of samples can lie close together by luck.
    """
    logs = times.transform(np.log)
    groups = logs.groupby(level=0)
    offset = logs - groups.transform("median")
    count = groups.transform("size")
    deviation = DEVIATION_PER_MAD * offset.abs().groupby(level=0).transform("median")
    far = offset > STRAY_DEVIATIONS * deviation.clip(lower=deviation.median())
    slowest = groups.rank(method="first", ascending=False) <= (count // SAMPLES_PER_STRAY).clip(1)
    squares = (offset[~(far & slowest & (count > 2))] ** 2).groupby(level=0)
    samples = squares.size()
    spread = (squares.sum() / (samples - 1).where(samples > 1)) ** 0.5
    return pd.DataFrame({"samples": samples, "spread": spread})


def labelled(tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Indexes each table by name, plus any condition that some table holds two of for that name."""
    labels = [table["name"] for table in tables]
    repeated = [table[table["name"].duplicated(keep=False)] for table in tables]
    for condition in CONDITIONS:
        counts = pd.concat([rows.groupby("name")[condition].nunique() for rows in repeated])
        if len(names := counts.index[counts > 1]):
            labels = [
                label.mask(table["name"].isin(names), label + " [" + table[condition] + "]")
                for label, table in zip(labels, tables, strict=True)
            ]
    return [
        table.set_axis(pd.Index(label.to_numpy()))
        for label, table in zip(labels, tables, strict=True)
    ]


def baselines_of(benchmarks: pd.DataFrame) -> pd.DataFrame:
    """Row for row, the benchmark's baseline in the same run under the same conditions, or NaN."""
    wanted = benchmarks[["baseline", *CONDITIONS]].rename(columns={"baseline": "name"})
    found = wanted.merge(benchmarks, how="left", on=["name", *CONDITIONS])
    return found.set_axis(benchmarks.index)
