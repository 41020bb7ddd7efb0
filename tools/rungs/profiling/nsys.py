"""Records the timeline of a run with Nsight Systems."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from rungs.errors import BadInputError
from rungs.profiling.session import BAD_INPUT, WRONG_RUNG, bench_command, find_profiler

REPORT = ".nsys-rep"
RAW = ".qdstrm"  # all that an nsys without its importer can write


def record(pattern: str, flags: list[str], report: Path) -> tuple[Path, bool]:
    """Returns the file written, and whether every rung was right."""
    nsys = find_profiler("nsys")
    with TemporaryDirectory(prefix="rungs-nsys-") as folder:
        stem = Path(folder) / "timeline"
        # CPU sampling needs privileges, and the ranges already say what the host is doing.
        options = ["--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none", f"--output={stem}"]
        command = [nsys, "profile", *options, *bench_command(pattern, flags)]
        status = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
        if status == BAD_INPUT:
            raise BadInputError("nothing was profiled: rungs_bench says why above")
        written = next((s for s in (REPORT, RAW) if stem.with_suffix(s).exists()), None)
        if written is None or status not in (0, WRONG_RUNG):
            raise BadInputError(f"nsys recorded no whole timeline (exit status {status})")
        kept = shutil.move(stem.with_suffix(written), report.with_suffix(written))
        return Path(kept), status == 0
