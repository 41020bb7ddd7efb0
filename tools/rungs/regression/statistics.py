"""The change between two times, and whether chance explains it. All arithmetic is on log(time)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

Floats = NDArray[np.float64]

FALSE_ALARM_RATE = 0.05
CONFIDENCE = 0.95
# The variance of a median, in units of the variance of a mean of the same samples.
MEDIAN_VARIANCE = np.pi / 2


@dataclass(frozen=True)
class Estimate:
    """Values with their variances, which are NaN where there was only one sample."""

    value: Floats
    variance: Floats
    freedom: Floats

    def __sub__(self, other: "Estimate") -> "Estimate":
        variance = self.variance + other.variance
        with np.errstate(invalid="ignore", divide="ignore"):
            welch = variance**2 / (
                self.variance**2 / self.freedom + other.variance**2 / other.freedom
            )
        freedom = np.where(variance > 0, welch, self.freedom + other.freedom)
        return Estimate(self.value - other.value, variance, freedom)

    @property
    def margin(self) -> Floats:
        return np.asarray(stdtrit(self.freedom, (1 + CONFIDENCE) / 2) * np.sqrt(self.variance))

    @property
    def p_value(self) -> Floats:
        """Two-sided, against a true value of zero."""
        deviation = np.sqrt(np.maximum(self.variance, np.finfo(float).tiny))
        return np.asarray(2 * stdtr(self.freedom, -np.abs(self.value) / deviation))


def log_time(benchmarks: pd.DataFrame, partner: pd.DataFrame) -> Estimate:
    """The median times. One with a single sample borrows the spread of its row in `partner`."""
    alone = benchmarks["spread"].isna()
    spread = benchmarks["spread"].mask(alone, partner["spread"]).to_numpy(float)
    freedom = benchmarks["samples"].mask(alone, partner["samples"]).to_numpy(float) - 1
    variance = MEDIAN_VARIANCE * spread**2 / benchmarks["samples"].to_numpy(float)
    return Estimate(np.log(benchmarks["time_us"].to_numpy(float)), variance, freedom)


def holm(p_values: Floats) -> Floats:
    """Adjusts p-values so that one cut-off bounds the chance of any false alarm. NaN stays NaN."""
    order = np.argsort(p_values)
    remaining = np.count_nonzero(~np.isnan(p_values)) - np.arange(len(p_values))
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * remaining), 1)
    return adjusted
