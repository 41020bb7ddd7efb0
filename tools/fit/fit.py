"""Fits the constants of kernels/core/costs.hpp to timings of many plans. See docs/core.md."""

import argparse
import ctypes
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import least_squares

Floats = NDArray[np.float64]

HEADER = Path(__file__).parents[2] / "kernels/core/costs.hpp"
CONSTANT = re.compile(r"(double (\w+) = )([^;]+)(;)")
NAME = r"^(?P<rung>[^:]+):(?P<plan>\w+)/(?P<shape>.+)$"
METHODS = {
    "tensor_core": r"matmul/(?:bf16|f16|tf32|e4m3)/auto",
    "split": "matmul/f32/split",
    "widened": "matmul/f32/auto",
    "tuned": "matmul/f32/tuned",
    "native": "matmul/f64/mma",
    "int8": "matmul/f64/auto",
    "convolution": "conv2d/f32/split",
}
# What a launch costs whatever the plan. It keeps the smallest shapes from weighing too much.
FLOOR_US = 4.0
# A constant that moves by a factor of e costs as much as this error in every shape's ranking.
PULL = 0.5


def numbers_in(shape: str) -> list[int] | None:
    """Those of a plain matmul or convolution. Other shapes are not fitted."""
    if plain := re.fullmatch(r"(\d+)x(\d+)x(\d+)(?:_([nt])([nt]))?", shape):
        return [int(size) for size in plain.groups()[:3]] + [
            int(t == "t") for t in plain.groups()[3:]
        ]
    found = [int(number) for number in re.findall(r"\d+", shape)]
    return found if re.search(r"_g\d+$", shape) else None


@dataclass
class Method:
    """One method's timed plans, which the library lists from `first` on."""

    library: ctypes.CDLL
    first: int
    shapes: NDArray[np.intp]
    times: Floats

    def estimates(self, constants: Floats) -> Floats:
        times = np.empty(len(self.times))
        self.library.estimate(constants.ctypes, self.first, len(times), times.ctypes)
        return times

    def behind(self) -> Floats:
        best = pd.Series(self.times).groupby(self.shapes).transform("min").to_numpy()
        return np.asarray(self.times / best, dtype=np.float64)

    def regret(self, constants: Floats) -> float:
        """How much longer the chosen plans take than the best ones, as a geometric mean."""
        chosen = pd.Series(self.estimates(constants)).groupby(self.shapes).idxmin().to_numpy()
        return float(np.exp(np.log(self.behind()[chosen]).mean()) - 1)

    def fit(self, start: Floats, own: NDArray[np.bool_], pull: float) -> Floats:
        # Only the order of a shape's plans matters, and that of its quick ones most.
        weights = self.behind() ** -8
        weights /= np.bincount(self.shapes, weights)[self.shapes]
        share = np.sqrt(weights / (self.shapes.max() + 1))

        def moved(logs: Floats) -> Floats:
            constants = start.copy()
            constants[own] *= np.exp(logs)
            return constants

        def errors(logs: Floats) -> Floats:
            error = np.log((self.estimates(moved(logs)) + FLOOR_US) / self.times)
            error -= np.bincount(self.shapes, weights * error)[self.shapes]
            return np.concatenate([share * error, pull * logs])

        return moved(least_squares(errors, np.zeros(own.sum())).x)


def read_timings(paths: list[Path]) -> pd.DataFrame:
    rows = pd.concat(
        pd.read_csv(path, usecols=["name", "status", "time_us", "device"]) for path in paths
    )
    rows = rows[rows["status"] == "ok"]
    if rows["device"].nunique() != 1:
        raise ValueError("the timings must all be from one card")
    times = rows.groupby("name", as_index=False).agg(time_us=("time_us", "median"))
    return times.join(times["name"].str.extract(NAME)).dropna()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="estimates.cpp, compiled")
    parser.add_argument("timings", type=Path, nargs="+", help="results of rungs_bench --tune")
    parser.add_argument("--multiprocessors", type=int, required=True, help="of the card")
    parser.add_argument("--pull", type=float, default=PULL, help="toward the starting values")
    parser.add_argument("--header", type=Path, default=HEADER)
    options = parser.parse_args()
    try:
        timings = read_timings(options.timings)
    except (OSError, ValueError) as error:
        sys.exit(f"fit: {error}")

    library = ctypes.CDLL(str(options.library.resolve()))
    library.add_estimate.restype = ctypes.c_bool
    text = options.header.read_text()
    starts = pd.read_csv(Path(__file__).with_name("start.csv"))
    if list(starts["constant"]) != [found[2] for found in CONSTANT.finditer(text)]:
        sys.exit(f"fit: start.csv must list the constants of {options.header}, in order")
    start = starts["value"].to_numpy(dtype=np.float64, copy=True)
    fitted, first = start.copy(), 0

    def added(rung: str, plan: str, shape: str) -> bool:
        numbers = np.array(numbers_in(shape) or [], dtype=np.intc)
        return len(numbers) > 0 and bool(
            library.add_estimate(
                rung.encode(), plan.encode(), numbers.ctypes, options.multiprocessors
            )
        )

    for name, rungs in METHODS.items():
        rows = timings[timings["rung"].str.fullmatch(rungs)]
        rows = rows.loc[[added(*row) for row in rows[["rung", "plan", "shape"]].to_numpy()]]
        if rows.empty:
            print(f"{name}: no timings, so it gets the starting values")
            continue
        shapes = pd.factorize(rows["rung"] + rows["shape"])[0]
        method = Method(library, first, shapes, rows["time_us"].to_numpy())
        own = (starts["method"] == name).to_numpy()
        best = method.fit(fitted, own, options.pull)  # one method's plans may include an earlier's
        fitted[own] = [float(f"{value:.3g}") for value in best[own]]
        first += len(rows)
        print(
            f"{name}: on {len(rows)} plans of {shapes.max() + 1} shapes, its choices are "
            f"{method.regret(fitted):.1%} behind the best ({method.regret(start):.1%} at the start)"
        )

    values = iter(fitted)
    options.header.write_text(CONSTANT.sub(lambda at: f"{at[1]}{next(values):.3g}{at[4]}", text))


if __name__ == "__main__":
    main()
