"""Steps and creeps in each benchmark's time over many runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rungs.regression.statistics import MEDIAN_VARIANCE, Floats
from rungs.results.run import DEVIATION_PER_MAD, FAILURES, Run, labelled

NOISE_MULTIPLE = 4
# How many runs on each side must agree on a level, so that one odd run makes no finding.
CONFIRMING_RUNS = 2
# Fewer differences than this say nothing about the noise between runs.
FEWEST_DIFFERENCES = 4


@dataclass(frozen=True)
class Finding:
    kind: Literal["step", "creep", "failing"]
    began: int  # positions in the series
    ended: int
    change: float | None = None


@dataclass(frozen=True)
class Series:
    device: str
    name: str
    runs: list[str]
    times_us: list[float]  # NaN where it failed
    findings: list[Finding]

    @property
    def measured(self) -> list[float]:
        return [time for time in self.times_us if not np.isnan(time)]

    @property
    def change(self) -> float:
        return self.measured[-1] / self.measured[0] - 1


def histories(runs: list[Run], threshold: float) -> list[Series]:
    """A series for each benchmark under each set of conditions, card by card."""
    rows = pd.concat([run.benchmarks.assign(run=run.source) for run in runs], ignore_index=True)
    rows = rows[rows["status"].isin(["ok", *FAILURES])]
    rows["variance"] = (MEDIAN_VARIANCE * rows["spread"] ** 2 / rows["samples"]).fillna(0)
    series = []
    for device, on_device in rows.groupby("device", sort=False):
        (on_device,) = labelled([on_device])
        sources, times, variances = (
            on_device[c].to_numpy() for c in ["run", "time_us", "variance"]
        )
        for name, at in on_device.groupby(level=0, sort=False).indices.items():
            if not np.isnan(times[at]).all():
                found = findings(times[at], variances[at], threshold)
                series.append(
                    Series(str(device), str(name), sources[at].tolist(), times[at].tolist(), found)
                )
    return series


def findings(times: Floats, variances: Floats, threshold: float) -> list[Finding]:
    timed = np.flatnonzero(~np.isnan(times))
    levels = np.log(times[timed])
    noise = noise_of_a_difference(levels, variances[timed])
    found = []
    without_steps = levels.copy()
    for at in steps(levels, threshold, noise):
        jump = levels[at] - levels[at - 1]
        without_steps[at:] -= jump
        found.append(Finding("step", int(timed[at]), int(timed[at]), float(np.expm1(jump))))
    if drift := creep(without_steps, threshold, noise):
        began, size = drift
        found.append(Finding("creep", int(timed[began]), int(timed[-1]), float(np.expm1(size))))
    if timed[-1] < len(times) - 1:
        found.append(Finding("failing", int(timed[-1]) + 1, len(times) - 1))
    return found


def noise_of_a_difference(levels: Floats, variances: Floats) -> float:
    """From the repetitions, or from the scatter between neighbouring runs if that is larger."""
    within = np.sqrt(2 * np.median(variances))
    differences = np.diff(levels)
    if len(differences) < FEWEST_DIFFERENCES:
        return float(within)
    between = DEVIATION_PER_MAD * np.median(np.abs(differences - np.median(differences)))
    return float(max(within, between))


def stands_apart(
    before: Floats, after: Floats, size: float, threshold: float, noise: float
) -> bool:
    """The change is large, and every run after it is clear of every run before."""
    gap = after.min() - before.max() if size > 0 else before.min() - after.max()
    large = abs(np.expm1(size)) > threshold and abs(size) > NOISE_MULTIPLE * noise
    return bool(large and gap > abs(size) / 3)


def steps(levels: Floats, threshold: float, noise: float) -> Iterator[int]:
    for at in range(1, len(levels)):
        before, after = levels[max(at - CONFIRMING_RUNS, 0) : at], levels[at : at + CONFIRMING_RUNS]
        if stands_apart(before, after, levels[at] - levels[at - 1], threshold, noise):
            yield at


def creep(levels: Floats, threshold: float, noise: float) -> tuple[int, float] | None:
    """Where the drift from the first runs to the last began, and its size."""
    if len(levels) <= CONFIRMING_RUNS:
        return None
    edge = min(CONFIRMING_RUNS, len(levels) // 3)
    size = float(levels[-1] - levels[0])
    if not stands_apart(levels[:edge], levels[-edge:], size, threshold, noise):
        return None
    still_level = (levels - levels[0]) * np.sign(size) <= min(noise, abs(size) / 2) + 1e-9
    return int(np.flatnonzero(still_level)[-1]) + 1, size
