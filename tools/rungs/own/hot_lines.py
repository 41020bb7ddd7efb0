"""The profile of a CPU rung: perf's samples, by line of the user's file."""

import re
import shutil
import subprocess
from pathlib import Path

from rungs.errors import BadInputError

MOST_LINES = 10


def perf(*arguments: str | Path) -> str:
    done = subprocess.run(["perf", *arguments], capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        reason = " ".join(done.stderr.split()[:40])
        raise BadInputError(f"perf failed (it needs kernel.perf_event_paranoid <= 2): {reason}")
    return done.stdout


def print_hot_lines(command: list[str], source: Path, scratch: Path) -> None:
    if not shutil.which("perf"):
        raise BadInputError("a .cpp file is profiled with perf: install linux-perf or linux-tools")
    samples = scratch / "perf.data"
    perf("record", "--no-buildid-cache", "--event=cpu-clock:u", "--output", samples, "--", *command)
    report = perf(
        "report", "--input", samples, "--stdio", "--fields=sample,srcline", "--dsos=rungs_try"
    )
    # Only the user's file is compiled with line numbers, so the harness's samples drop out.
    found = re.findall(r"^ *(\d+) +(\S.*):([1-9]\d*) *$", report, re.MULTILINE)
    hot = sorted(((int(count), file, int(line)) for count, file, line in found), reverse=True)
    if not hot:
        raise BadInputError(f"perf took no sample in {source}: give a larger --shape")
    total = sum(count for count, _, _ in hot)
    text = dict(enumerate(source.read_text(errors="replace").splitlines(), start=1))
    print(f"\nWhere {source} spends its time ({total} samples):")
    for count, file, line in hot[:MOST_LINES]:
        code = text.get(line, "").strip() if file == source.name else ""
        print(f"  {count / total:6.1%}  {file}:{line:<4} {code}")
