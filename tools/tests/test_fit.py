"""make fit: the constants in the source are those that the committed timings give."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
HEADER = ROOT / "kernels/core/costs.hpp"
TIMINGS = sorted((ROOT / "results/h100/plans").iterdir())


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("fit") / "estimates.so"
    sources = ["tools/fit/estimates.cpp", "kernels/matmul/tensor_core/estimate.cpp"]
    sources += ROOT.glob("kernels/matmul/*/planner.cpp")
    flags = ["-std=c++20", "-shared", "-fPIC", "-Ikernels", "-Ikernels/include"]
    subprocess.run(["c++", *flags, *sources, "-o", path], cwd=ROOT, check=True)
    return path


def constants(header):
    return [(name, float(value)) for name, value in re.findall(r"double (\w+) = (.+?);", header)]


def fit(library, folder, *arguments):
    header = folder / "costs.hpp"
    header.write_text(re.sub(r"(double \w+ = ).+?;", r"\g<1>0;", HEADER.read_text()))
    command = [sys.executable, ROOT / "tools/fit/fit.py", library, "--multiprocessors=132"]
    done = subprocess.run(
        [*command, "--header", header, *arguments], capture_output=True, text=True, check=False
    )
    return done, constants(header.read_text())


def test_the_committed_constants_are_the_fit_of_the_committed_timings(library, tmp_path):
    done, fitted = fit(library, tmp_path, *TIMINGS)
    assert "no timings" not in done.stdout
    committed = constants(HEADER.read_text())
    assert [value for _, value in fitted] == pytest.approx([v for _, v in committed], rel=0.011)


def test_a_card_on_which_small_tiles_are_slow_gets_other_constants(library, tmp_path):
    rows = pd.read_csv(ROOT / "results/h100/plans/tuned.csv.xz")
    rows.loc[rows["name"].str.contains(":32x64"), "time_us"] *= 1.3
    rows.to_csv(tmp_path / "slow.csv", index=False)
    _, fitted = fit(library, tmp_path, tmp_path / "slow.csv", "--pull=0.02")
    assert dict(fitted)["small"] / dict(fitted)["large"] > 1.5


@pytest.mark.parametrize(
    ("rung", "plan", "constant"),
    [
        ("mma", "sm90_128x128_stream_k", "reduce_stream_k_start"),
        ("auto", "int8_side4096_depth4096", "launches"),
    ],
)
def test_fp64s_constants_follow_the_timings(library, tmp_path, rung, plan, constant):
    def fitted(time_us):
        names = [f"matmul/f64/{rung}:{one}/1024x1024x512" for one in ("sm90_128x128", plan)]
        rows = {"name": names, "status": "ok", "time_us": [50, time_us], "device": "made up"}
        pd.DataFrame(rows).to_csv(tmp_path / "f64.csv", index=False)
        return dict(fit(library, tmp_path, tmp_path / "f64.csv", "--pull=0.02")[1])[constant]

    assert fitted(55) > 1.02 * fitted(45)


def test_timings_of_two_cards_are_refused(library, tmp_path):
    rows = pd.read_csv(ROOT / "results/h100/plans/tuned.csv.xz").assign(device="another")
    rows.to_csv(tmp_path / "other.csv", index=False)
    done, _ = fit(library, tmp_path, tmp_path / "other.csv", *TIMINGS)
    assert done.returncode == 1
    assert "one card" in done.stderr
