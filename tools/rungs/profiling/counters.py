"""The few hardware counters that tell rungs apart, and the limiter they point to."""

import math
from dataclasses import dataclass

from rungs.profiling.ncu import Launch

DURATION = "gpu__time_duration.sum"
OF_PEAK = "avg.pct_of_peak_sustained_elapsed"

# Added up over a benchmark's kernels.
TOTALS = {
    "dram_bytes": "dram__bytes.sum",
    "l2_bytes": "lts__t_bytes.sum",
    "load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "bank_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
    "shared_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
    "l1_wavefronts": "l1tex__data_pipe_lsu_wavefronts.sum",
    "instructions": "smsp__inst_executed.sum",
}

# Percentages, averaged over a benchmark's kernels by their durations.
SHARES = {
    "occupancy": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "sms_busy": f"sm__cycles_active.{OF_PEAK}",
    "issue": f"smsp__issue_active.{OF_PEAK}",
    "fma": f"sm__pipe_fma_cycles_active.{OF_PEAK}",
    "tensor": f"sm__pipe_tensor_cycles_active.{OF_PEAK}",
    "l1": f"l1tex__throughput.{OF_PEAK}",
    "l2": f"lts__throughput.{OF_PEAK}",
    "dram": f"dram__throughput.{OF_PEAK}",
}

# Why a warp could not issue -> what it waited for. Waiting for its turn is no stall.
STALLS = {
    "long_scoreboard": "global memory",
    "lg_throttle": "the global load queue",
    "short_scoreboard": "shared memory",
    "mio_throttle": "the shared memory queue",
    "barrier": "barriers",
    "membar": "fences",
    "gmma": "wgmma",
    "math_pipe_throttle": "a busy pipe",
    "dispatch_stall": "dispatch",
    "wait": "dependent instructions",
    "branch_resolving": "branches",
    "no_instruction": "instruction fetch",
    "sleeping": "sleep",
}

BUSY = 60  # a unit above this percentage of its peak is the limiter; below it, latency is
COALESCED_SECTORS = 16  # the most that a warp's 16-byte loads touch when they lie side by side
MANY_CONFLICTS = 0.15  # of shared memory's wavefronts
MOSTLY_FMA = 0.8  # of the instructions issued


def stall_metric(reason: str) -> str:
    return f"smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio"


METRICS = [DURATION, *TOTALS.values(), *SHARES.values(), *map(stall_metric, STALLS)]


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


@dataclass(frozen=True)
class Counters:
    """One benchmark, with all its kernels. What the card does not count is NaN."""

    name: str
    device: str
    kernels: list[str]
    values: dict[str, float]  # by the keys of TOTALS and SHARES
    top_stall: str

    @property
    def sectors_per_request(self) -> float:
        return ratio(self.values["load_sectors"], self.values["load_requests"])

    @property
    def limiter(self) -> str:
        values = self.values
        units = {
            "tensor": "tensor cores",
            "issue": "FMA pipe"
            if values["fma"] >= MOSTLY_FMA * values["issue"]
            else "instructions",
            "l1": self._l1_limiter(),
            "l2": "L2 bandwidth",
            "dram": "DRAM bandwidth",
        }
        if busy := [unit for unit in units if values[unit] >= BUSY]:
            return units[max(busy, key=values.__getitem__)]
        if values["sms_busy"] < BUSY:
            return "idle SMs"
        return f"latency: {STALLS[self.top_stall]}" if self.top_stall else ""

    def _l1_limiter(self) -> str:
        """L1 and shared memory are one unit, so its traffic says which of them is meant."""
        shared = self.values["shared_wavefronts"]
        if 2 * shared > self.values["l1_wavefronts"]:
            conflicts = ratio(self.values["bank_conflicts"], shared)
            return "bank conflicts" if conflicts > MANY_CONFLICTS else "shared memory"
        return "uncoalesced loads" if self.sectors_per_request > COALESCED_SECTORS else "L1 loads"


def combine(launches: list[Launch]) -> Counters:
    def total(metric: str) -> float:
        return sum(launch.metrics.get(metric, math.nan) for launch in launches)

    def mean(metric: str) -> float:
        weighted = (x.metrics.get(metric, math.nan) * x.metrics[DURATION] for x in launches)
        return ratio(sum(weighted), total(DURATION))

    values = {key: total(metric) for key, metric in TOTALS.items()}
    values |= {key: mean(metric) for key, metric in SHARES.items()}
    stalls = {reason: warps for reason in STALLS if (warps := mean(stall_metric(reason))) > 0}
    top_stall = max(stalls, key=stalls.__getitem__, default="")
    kernels = list(dict.fromkeys(launch.kernel for launch in launches))
    return Counters(launches[0].benchmark, launches[0].device, kernels, values, top_stall)


def by_benchmark(launches: list[Launch]) -> list[Counters]:
    """In the order of the run, which is the ladder's."""
    groups: dict[str, list[Launch]] = {}
    for launch in launches:
        groups.setdefault(launch.benchmark, []).append(launch)
    return [combine(group) for group in groups.values()]
