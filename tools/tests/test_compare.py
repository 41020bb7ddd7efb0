import json

import numpy as np
import pandas as pd
import pytest

from rungs.regression.compare import judge_times
from rungs.regression.statistics import holm, log_time
from rungs.results.run import summarise
from sample_runs import WOBBLE, ladder, name, rows, write_run

TILED, NAIVE = name("tiled"), name("naive")
STEADY = rows(NAIVE, 900)


@pytest.fixture
def compare(rungs, tmp_path):
    """Compares two lists of rows. Gives the status, the rows by name, and the notes as one text."""

    def run(old, new, *flags):
        files = write_run(tmp_path / "old.csv", old), write_run(tmp_path / "new.csv", new)
        outcome = rungs("compare", *files, "--format=json", *flags)
        if outcome.status == 2:
            assert outcome.err.count("\n") == 1
            return 2, {}, outcome.err
        document = json.loads(outcome.out)
        found = {row["name"]: row for row in document["benchmarks"]}
        return outcome.status, found, " ".join(document["notes"])

    return run


@pytest.mark.parametrize(
    ("time", "verdict", "status"),
    [(120, "slower", 1), (105, "slower", 1), (102, "same", 0), (100, "same", 0), (80, "faster", 0)],
)
def test_a_change_gets_its_verdict_and_interval(compare, time, verdict, status):
    found_status, found, _ = compare(rows(TILED, 100), rows(TILED, time))
    row = found[TILED]
    assert (found_status, row["verdict"]) == (status, verdict)
    assert row["change"] == pytest.approx(time / 100 - 1)
    assert row["change"] - 0.01 < row["low"] < row["change"] < row["high"] < row["change"] + 0.01


@pytest.mark.parametrize(
    ("threshold", "status"), [("10", 0), ("10%", 0), ("0.5%", 1), ("0.1", 2), ("-3", 2), ("x", 2)]
)
def test_the_threshold_is_a_percentage(compare, threshold, status):
    assert compare(rows(TILED, 100), rows(TILED, 105), f"--threshold={threshold}")[0] == status


@pytest.mark.parametrize("count", [3, 5, 10])
def test_a_stray_sample_neither_raises_nor_hides_an_alarm(compare, count):
    clean = 100 * WOBBLE[:count]
    stray = [*clean[:-1], 900]
    assert compare(rows(TILED, clean), rows(TILED, stray))[1][TILED]["verdict"] == "same"
    assert compare(rows(TILED, stray), rows(TILED, 1.1 * clean))[1][TILED]["verdict"] == "slower"


def test_noise_is_not_a_regression(compare):
    old, new = [100, 80, 125, 90, 115], [108, 85, 130, 99, 120]
    status, found, _ = compare(rows(TILED, old), rows(TILED, new))
    assert (status, found[TILED]["verdict"]) == (0, "too noisy")


def simulated(random, benchmarks, repetitions, noise, factor=1.0):
    times = factor * np.exp(random.normal(0, noise, benchmarks * repetitions))
    names = np.repeat(np.arange(benchmarks), repetitions).astype(str)
    return summarise(pd.DataFrame({"name": names, "status": "ok", "time_us": times}))


def verdicts_of_runs(old, new, size):
    """Cuts two long tables into pairs of runs of `size` benchmarks."""
    for start in range(0, len(old), size):
        before, after = old[start : start + size], new[start : start + size]
        yield judge_times(log_time(before, after), log_time(after, before), 0.03)


@pytest.mark.parametrize("repetitions", [3, 5, 10])
def test_many_noisy_benchmarks_rarely_raise_a_false_alarm(repetitions):
    random = np.random.default_rng(1)
    old, new = (simulated(random, 100 * 50, repetitions, noise=0.08) for _ in range(2))
    runs = list(verdicts_of_runs(old, new, 50))
    assert sum((run["verdict"] == "slower").any() for run in runs) <= 5
    covered = pd.concat(runs).eval("low < 0 < high").mean()
    assert 0.93 < covered < 0.995


def test_a_small_slowdown_is_caught_in_ordinary_noise():
    random = np.random.default_rng(2)
    old, new = (simulated(random, 500, 10, 0.008, factor) for factor in (1, 1.05))
    assert all((run["verdict"] == "slower").all() for run in verdicts_of_runs(old, new, 50))


def test_holm_matches_a_worked_example():
    adjusted = holm(np.array([0.01, np.nan, 0.04, 0.03, 0.005]))
    np.testing.assert_allclose(adjusted, [0.03, np.nan, 0.06, 0.06, 0.02])


def test_one_sample_a_side_uses_the_threshold_and_says_so(compare):
    status, found, notes = compare(
        rows(TILED, [100]) + rows(NAIVE, [100]), rows(TILED, [104]) + rows(NAIVE, [103])
    )
    assert (status, found[TILED]["verdict"], found[NAIVE]["verdict"]) == (1, "slower", "same")
    assert found[TILED]["low"] is None
    assert "one sample" in notes


def test_a_lone_sample_borrows_the_other_sides_spread(compare):
    found = compare(rows(TILED, [100, 80, 125, 90, 115]), rows(TILED, [110]))[1]
    assert found[TILED]["verdict"] == "too noisy"


def state(status):
    if status == "checked":
        return rows(TILED, launches=0)
    return {None: [], "ok": rows(TILED, 100)}.get(status, rows(TILED, status=status, message="why"))


@pytest.mark.parametrize(
    ("old", "new", "verdict", "status", "status_if_allowed"),
    [
        ("ok", None, "removed", 1, 0),
        ("ok", "skipped", "removed", 1, 0),
        ("ok", "checked", "removed", 1, 0),
        ("checked", "checked", "same", 0, 0),
        ("skipped", None, "removed", 0, 0),
        (None, "ok", "added", 0, 0),
        ("wrong", "ok", "added", 0, 0),
        ("ok", "wrong", "newly failing", 1, 1),
        ("ok", "error", "newly failing", 1, 1),
        (None, "wrong", "newly failing", 1, 1),
        ("wrong", "wrong", "same", 0, 0),
        ("skipped", "skipped", "same", 0, 0),
        ("expected_wrong", "expected_wrong", "same", 0, 0),
    ],
)
def test_rows_that_come_go_and_fail(compare, old, new, verdict, status, status_if_allowed):
    runs = STEADY + state(old), STEADY + state(new)
    found_status, found, _ = compare(*runs)
    assert (found_status, found[TILED]["verdict"]) == (status, verdict)
    assert compare(*runs, "--allow-missing")[0] == status_if_allowed


def test_one_failed_repetition_fails_the_benchmark(compare):
    found = compare(rows(TILED, 100), rows(TILED, 100) + state("wrong"))[1]
    assert (found[TILED]["verdict"], found[TILED]["note"]) == ("newly failing", "wrong: why")


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [(2e-7, 4e-7, 1), (2e-7, 3.9e-7, 0), (0, 1e-4, 1), (1e-9, 1e-8, 0), (0, 0, 0)],
)
def test_an_error_that_doubles_is_a_regression(compare, old, new, status):
    found_status, found, _ = compare(rows(TILED, 100, error=old), rows(TILED, 50, error=new))
    assert found_status == status
    assert found[TILED]["verdict"] == ("less accurate" if status else "faster")


def test_nothing_in_common_is_bad_input(compare):
    status, _, message = compare(rows(TILED, 100), STEADY, "--allow-missing")
    assert (status, "in common" in message) == (2, True)


@pytest.mark.parametrize(
    "other", [{"device": "NVIDIA H200"}, {"cache": "warm"}, {"regime": "sustained"}]
)
def test_other_conditions_need_relative(compare, other):
    old = ladder({"naive": 900, "tiled": 200, "cublas": 100})
    new = ladder({"naive": 450, "tiled": 110, "cublas": 50}, **other)
    status, _, message = compare(old, new)
    assert status == 2
    assert all(word in message for word in [*other.values(), "--relative"])

    status, found, _ = compare(old, new, "--relative")
    verdicts = {key: row["verdict"] for key, row in found.items()}
    assert (status, verdicts) == (1, {NAIVE: "same", TILED: "slower"})
    assert (found[TILED]["old"], found[TILED]["new"]) == pytest.approx((2, 2.2))


def test_relative_needs_baselines(compare):
    assert compare(STEADY, STEADY, "--relative")[0] == 2


def test_a_profiled_run_is_refused_even_with_relative(compare):
    times = {"tiled": 200, "cublas": 100}
    status, _, message = compare(ladder(times, regime="profiled"), ladder(times), "--relative")
    assert (status, "profiler" in message) == (2, True)


def test_another_host_only_drops_the_cpu_rungs(compare):
    def on(host, time):
        return rows(name("cpu_naive"), time, device=host)

    status, found, notes = compare(STEADY + on("Xeon", 100), STEADY + on("EPYC", 200))
    assert (status, list(found), "EPYC" in notes) == (0, [NAIVE], True)
    assert compare(on("Xeon", 100), on("EPYC", 200))[0] == 2


def test_changed_surroundings_are_pointed_out(compare):
    old = rows(TILED, 100, library="cuBLAS 13.0")
    new = rows(TILED, 100, library="cuBLAS 13.1", driver="590.2", throttled=1, sm_mhz=1400)
    status, _, notes = compare(old, new)
    assert status == 0
    assert all(word in notes for word in ["cuBLAS 13.1", "590.2", "throttled", "1400 MHz"])


def test_one_name_under_two_inputs_is_two_benchmarks(compare):
    old = rows(TILED, 100) + rows(TILED, 300, inputs="spread")
    found = compare(old, rows(TILED, 200, inputs="spread"))[1]
    verdicts = {key: row["verdict"] for key, row in found.items()}
    assert verdicts == {f"{TILED} [normal]": "removed", f"{TILED} [spread]": "faster"}


def test_names_stay_text_in_every_format(rungs, tmp_path):
    odd = "[red]a|b`<img src=x>@all\x1b[2J\\/"
    run = write_run(tmp_path / "run.csv", rows(odd, 100), rows("BM<a|b>", 100))
    assert "[red]a|b`<img src=x>@all\\x1b[2J" in rungs("compare", run, run).out
    markdown = rungs("compare", run, run, "--format=markdown").out
    assert r"| \[red\]a\|b\`\<img src=x\>@&#8288;all\\x1b" in markdown
    assert r"| `BM<a\|b>` | same | 100.0 µs | 100.0 µs | +0.0% |" in markdown
    assert (
        json.loads(rungs("compare", run, run, "--format=json").out)["benchmarks"][0]["name"] == odd
    )


def test_a_long_table_keeps_its_regressions(rungs, tmp_path):
    many = [rows(f"BM_{index}", [100]) for index in range(1000)]
    old = write_run(tmp_path / "old.csv", *many, rows("BM_last", [100]))
    new = write_run(tmp_path / "new.csv", *many, rows("BM_last", [200]))
    lines = rungs("compare", old, new).out.splitlines()
    assert lines[2].split()[:2] == ["BM_last", "slower"]
    assert lines[-1] == "Regression at a threshold of 3%: 1 slower, 1,000 same."
    assert len(lines) < 500
