"""The profiling commands, against stand-ins that answer as ncu and nsys do."""

import csv
import io
import json
import sys

import pytest

from rungs.profiling import counters
from rungs.profiling.ncu import DEVICE, Launch, read_launches

RANGES = "thread Domain:Push/Pop_Range:PL_Type:PL_Value:CLR_Type:Color:Msg_Type:Msg"
NAIVE = "matmul/f32/naive/64x64x64"
TUNED = "matmul/f32/tuned/64x64x64"

STAND_IN = """
import json, sys
from pathlib import Path

folder, arguments = Path(__file__).parent, sys.argv[1:]
plan = json.loads((folder / "plan.json").read_text())
if "--import" in arguments:
    sys.exit(print(plan["page"]))
(folder / "arguments.json").write_text(json.dumps(arguments))
if arguments[0] == "profile":
    report = next(a for a in arguments if a.startswith("--output="))[9:] + plan["suffix"]
else:
    report = arguments[arguments.index("--export") + 1]
    Path(arguments[arguments.index("--log-file") + 1]).write_text(plan["log"])
if plan["writes"]:
    Path(report).write_text("report")
sys.exit(plan["status"])
"""


def metrics(duration=1000, stall="wait", **values):
    named = counters.TOTALS | counters.SHARES
    chosen = dict.fromkeys(named, 0) | {"sms_busy": 99} | values
    stalls = {counters.stall_metric(reason): 0.1 for reason in counters.STALLS}
    return (
        {counters.DURATION: duration}
        | {named[key]: value for key, value in chosen.items()}
        | stalls
        | {counters.stall_metric(stall): 5}
    )


def raw_page(*launches):
    """ncu's raw page for (benchmark, kernel, metrics) triples."""
    text = io.StringIO("==PROF== Connected to process 7\nthe program's own output\n")
    text.seek(0, io.SEEK_END)
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    titles = list(launches[0][2])
    writer.writerow(["ID", RANGES, "Kernel Name", DEVICE, *titles])
    writer.writerow(["", "", "", "", *["byte"] * len(titles)])
    for number, (name, kernel, values) in enumerate(launches):
        ranges = "7 " + "".join(
            f' "rungs:{label}:none:none:none:none:REGISTERED:{label}" ' for label in (name, "timed")
        )
        cells = [value if value == "n/a" else f"{value:,.2f}" for value in values.values()]
        writer.writerow([number, ranges, kernel, "NVIDIA H100", *cells])
    return text.getvalue()


PAGE = raw_page(
    (NAIVE, "naive", metrics(l1=99, load_sectors=33e6, load_requests=2e6, l1_wavefronts=9)),
    (TUNED, "tuned", metrics(9000, dram_bytes=200e6, fma=90, issue=95)),
    (TUNED, "tuned_add_pieces", metrics(1000, dram_bytes=30e6, dram=70)),
)


@pytest.fixture
def profiler(tmp_path, monkeypatch):
    """Installs the stand-in as both tools. Returns a function that gives its last arguments."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for tool in ("ncu", "nsys", "rungs_bench"):
        (folder / tool).write_text(f"#!{sys.executable} -S\n{STAND_IN}")
        (folder / tool).chmod(0o755)
        monkeypatch.setenv(f"RUNGS_{tool.removeprefix('rungs_').upper()}", str(folder / tool))
    monkeypatch.chdir(tmp_path)

    def install(**changes):
        plan = {"page": PAGE, "log": "", "status": 0, "writes": True, "suffix": ".nsys-rep"}
        (folder / "plan.json").write_text(json.dumps(plan | changes))
        return lambda: json.loads((folder / "arguments.json").read_text())

    return install


def test_reads_values_past_messages_units_and_separators():
    page = raw_page((NAIVE, "naive", {"dram__bytes.sum": 12_532_580_352, "x__y.sum": "n/a"}))
    expected = Launch(NAIVE, "naive", "NVIDIA H100", {"dram__bytes.sum": 12_532_580_352})
    assert read_launches(page) == [expected]


@pytest.mark.parametrize(
    ("values", "limiter"),
    [
        ({"dram": 91, "l2": 70}, "DRAM bandwidth"),
        ({"dram": 20, "l2": 70}, "L2 bandwidth"),
        ({"tensor": 85, "l1": 65}, "tensor cores"),
        ({"issue": 90, "fma": 85}, "FMA pipe"),
        ({"issue": 90, "fma": 30}, "instructions"),
        ({"l1": 95, "load_sectors": 33, "load_requests": 2}, "uncoalesced loads"),
        ({"l1": 95, "load_sectors": 32, "load_requests": 2}, "L1 loads"),
        ({"l1": 95, "l1_wavefronts": 10, "shared_wavefronts": 9}, "shared memory"),
        (
            {"l1": 95, "l1_wavefronts": 10, "shared_wavefronts": 9, "bank_conflicts": 4},
            "bank conflicts",
        ),
        ({"issue": 20, "sms_busy": 24}, "idle SMs"),
        ({"issue": 40, "stall": "long_scoreboard"}, "latency: global memory"),
    ],
)
def test_limiter(values, limiter):
    assert counters.combine([Launch(NAIVE, "naive", "", metrics(**values))]).limiter == limiter


def test_a_counter_that_the_card_lacks_is_left_empty(rungs, profiler, tmp_path):
    lacking = {counters.SHARES["tensor"]: "n/a", counters.stall_metric("gmma"): "n/a"}
    profiler(page=raw_page((NAIVE, "naive", metrics(dram=80) | lacking)))
    assert rungs("explain", "naive", "-o", "x.csv").status == 0
    [row] = csv.DictReader((tmp_path / "x.csv").read_text().splitlines())
    assert (row["tensor %"], row["top stall"], row["limiter"]) == ("", "wait", "DRAM bandwidth")


def test_explain_gives_one_row_for_all_of_a_rungs_kernels(rungs, profiler, tmp_path):
    profiler()
    outcome = rungs("explain", "matmul", "-o", "explain.csv")
    naive, tuned = csv.DictReader((tmp_path / "explain.csv").read_text().splitlines())
    assert (naive["name"], naive["sectors per request"]) == (NAIVE, "16.5")
    assert (tuned["DRAM MB"], tuned["FMA %"], tuned["limiter"]) == ("230", "81", "FMA pipe")
    assert outcome.status == 0
    assert "matmul/f32 at 64x64x64 on NVIDIA H100" in outcome.out
    assert "uncoalesced loads" in outcome.out


def test_explain_keeps_the_ladders_order(rungs, profiler):
    """Its rows follow the launches, which the suite shuffles by default."""
    arguments = profiler()
    rungs("explain", "matmul")
    assert "--benchmark_enable_random_interleaving=false" in arguments()


def test_ncu_captures_the_timed_range_with_source_and_free_clocks(rungs, profiler, tmp_path):
    arguments = profiler()
    outcome = rungs("profile", "ncu", "a b|c", "--shape=64x64x64", "-o", "mine")
    line = " ".join(arguments())
    assert "--nvtx-include rungs@timed/" in line
    assert "--clock-control none" in line
    assert "--import-source yes" in line
    assert {"--profile", "--benchmark_filter=a b|c", "--shape=64x64x64"} <= set(arguments())
    assert "tuned, tuned_add_pieces" in outcome.out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bin", "mine.ncu-rep"]

    rungs("profile", "ncu", "naive", "--lock-clocks")
    assert "--clock-control base" in " ".join(arguments())


def test_a_wrong_rung_exits_1_and_the_others_are_still_shown(rungs, profiler):
    profiler(status=1, log="==ERROR== The application returned an error code (1).\n")
    outcome = rungs("explain", "matmul")
    assert outcome.status == 1
    assert "tuned" in outcome.out


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"status": 1, "log": "==ERROR== ERR_NVGPUCTRPERM - no permission"}, "Run it as root"),
        ({"status": 1, "log": "==ERROR== An unheard-of thing"}, "An unheard-of thing"),
        ({"status": 2, "log": "==ERROR== The application returned (2)."}, "rungs_bench says why"),
        ({"status": 11, "log": "==ERROR== The application returned (11)."}, "(11)"),
        (
            {"status": 9, "log": "==ERROR== Failed to prepare kernel for profiling"},
            "other programs",
        ),
        ({"writes": False}, "runs on the CPU or was skipped"),
        ({"writes": False, "status": 1}, "no GPU driver"),
        ({"page": "==ERROR== Failed to load report"}, "Failed to load report"),
    ],
)
def test_a_failed_capture_says_why_and_writes_nothing(rungs, profiler, tmp_path, plan, message):
    profiler(**plan)
    outcome = rungs("explain", "naive", "-o", "explain.csv")
    assert outcome.status == 2
    assert message in outcome.err
    assert not (tmp_path / "explain.csv").exists()


@pytest.mark.parametrize("tool", ["ncu", "nsys"])
def test_a_missing_tool_is_named_with_the_fix(rungs, profiler, monkeypatch, tmp_path, tool):
    monkeypatch.delenv(f"RUNGS_{tool.upper()}")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "cuda"))
    outcome = rungs("profile", tool, "naive")
    assert outcome.status == 2
    assert "install NVIDIA Nsight" in outcome.err


@pytest.mark.parametrize("command", [["explain"], ["profile", "ncu"], ["profile", "nsys"]])
def test_profiled_times_cannot_be_saved(rungs, profiler, command):
    profiler()
    outcome = rungs(*command, "naive", "--results=results/h100/ladder.csv")
    assert outcome.status == 2
    assert "not kept" in outcome.err


def test_an_output_is_replaced_only_when_forced(rungs, profiler, tmp_path):
    profiler()
    earlier = tmp_path / "old.ncu-rep"
    earlier.write_text("earlier")
    assert "--force" in rungs("profile", "ncu", "naive", "-o", earlier).err
    assert earlier.read_text() == "earlier"
    assert rungs("profile", "ncu", "naive", "-o", earlier, "--force").status == 0
    assert earlier.read_text() == "report"
    assert "not a writable folder" in rungs("explain", "naive", "-o", "nowhere/x.csv").err


@pytest.mark.parametrize(("suffix", "advice"), [(".nsys-rep", "nsys stats"), (".qdstrm", "raw")])
def test_nsys_keeps_whichever_file_it_could_write(rungs, profiler, tmp_path, suffix, advice):
    arguments = profiler(suffix=suffix)
    outcome = rungs("profile", "nsys", "naive", "-o", "run.1")
    assert outcome.status == 0
    assert advice in outcome.out
    assert "--trace=cuda,nvtx" in arguments()
    assert (tmp_path / f"run.1{suffix}").exists()


def test_nsys_without_a_timeline_is_an_error(rungs, profiler):
    profiler(writes=False, status=1)
    assert rungs("profile", "nsys", "naive").status == 2
