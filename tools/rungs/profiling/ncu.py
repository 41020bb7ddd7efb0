"""Captures the timed launches with Nsight Compute, and reads their metrics back."""

import csv
import math
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rungs.errors import BadInputError
from rungs.profiling.session import BAD_INPUT, WRONG_RUNG, bench_command, find_profiler

DEVICE = "device__attribute_display_name"

# Found in ncu's log -> what to do about it.
REMEDIES = {
    "ERR_NVGPUCTRPERM": "ncu may not read this GPU's counters. Run it as root (in a container, "
    "with --cap-add=SYS_ADMIN), or put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in "
    "a file under /etc/modprobe.d and reboot",
    "driver resource was unavailable": "another program holds this GPU's counters: end the other "
    "profiler, or pause DCGM with `dcgmi profile --pause`",
    "Failed to prepare kernel": "ncu could not take over the GPU, as happens while other programs "
    "use it: wait for them (nvidia-smi lists them), or choose another card with --device",
    "LibraryNotLoaded": "ncu cannot load the driver's profiling library: use an ncu that matches "
    "the driver, outside any sandbox that hides the counters",
}


@dataclass(frozen=True)
class Launch:
    benchmark: str
    kernel: str
    device: str
    metrics: dict[str, float]  # in base units; one that the card lacks is absent


@dataclass(frozen=True)
class Capture:
    launches: list[Launch]
    all_right: bool  # false if the gate turned a rung down; the others were still captured


def number(cell: str) -> float:
    try:
        return float(cell.replace(",", ""))
    except ValueError:
        return math.nan


def read_launches(text: str) -> list[Launch]:
    """Reads ncu's raw page as CSV: messages, a header, a row of units, then a row a launch."""
    lines = text.splitlines()
    start = next((i for i, line in enumerate(lines) if line.startswith('"ID",')), len(lines))
    launches = []
    for row in csv.DictReader(lines[start:], restval=""):
        if not row["ID"].isdigit():
            continue
        ranges = next((cell for title, cell in row.items() if "Push/Pop_Range" in title), "")
        benchmark = re.search(r'rungs:([^:"]+/[^:"]+):', ranges)
        if not benchmark:
            raise BadInputError(f"ncu names no benchmark's NVTX range for {row['Kernel Name']}")
        values = {title: number(cell) for title, cell in row.items() if "__" in title}
        metrics = {title: value for title, value in values.items() if math.isfinite(value)}
        launches.append(Launch(benchmark[1], row["Kernel Name"], row.get(DEVICE, ""), metrics))
    return launches


def check_log(log: str, status: int) -> None:
    """Raises what went wrong, unless the capture worked or only a rung failed."""
    for sign, remedy in REMEDIES.items():
        if sign in log:
            raise BadInputError(remedy)
    errors = re.findall(r"^==ERROR== (.*)", log, re.MULTILINE)
    own = [error for error in errors if not error.startswith("The application returned")]
    if status == BAD_INPUT and not own:
        raise BadInputError("nothing was profiled: rungs_bench says why above")
    if own or status not in (0, WRONG_RUNG):
        raise BadInputError(f"ncu failed: {' '.join(own or errors) or f'exit status {status}'}")


def capture(
    pattern: str,
    flags: list[str],
    metrics: Iterable[str],
    *,
    lock_clocks: bool = False,
    section_set: str | None = None,
    keep: Path | None = None,
) -> Capture:
    """Profiles each match. With `section_set`, the report also has those sections and source."""
    ncu = find_profiler("ncu")
    wanted = ",".join([DEVICE, *metrics])
    with TemporaryDirectory(prefix="rungs-ncu-") as folder:
        scratch = Path(folder)
        report, log = scratch / "report.ncu-rep", scratch / "log"
        log.touch()
        command = [
            *(ncu, "--nvtx", "--nvtx-include", "rungs@timed/"),
            *("--clock-control", "base" if lock_clocks else "none"),
            *("--metrics", wanted, "--export", str(report), "--log-file", str(log)),
            *(("--set", section_set, "--import-source", "yes") if section_set else ()),
            *bench_command(pattern, ["--require-gpu", *flags]),
        ]
        # The suite's own table would show times that the profiler has distorted.
        status = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
        check_log(log.read_text(errors="replace"), status)
        if status != 0 and not report.exists():
            raise BadInputError(
                "no kernel was captured: ncu found no GPU driver, or every match failed its check"
            )
        if not report.exists():
            raise BadInputError(
                f"no kernel was captured: what {pattern} matches runs on the CPU or was skipped "
                "(rungs_bench with that filter says which)"
            )
        if keep:
            report = Path(shutil.move(report, keep))
        page = subprocess.run(
            [
                *(ncu, "--import", str(report.absolute()), "--page", "raw", "--csv"),
                *("--print-units", "base", "--print-fp", "--print-kernel-base", "function"),
                *("--metrics", wanted),
            ],
            capture_output=True,
            text=True,
            check=False,
        )
    launches = read_launches(page.stdout)
    if not launches:
        raise BadInputError(
            f"ncu could not read its own report: {page.stdout}{page.stderr}".strip()
        )
    return Capture(launches, status == 0)
