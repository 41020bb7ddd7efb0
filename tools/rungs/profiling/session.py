"""What a run under either profiler needs: the tool, the suite's command, and a place to write."""

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

from rungs.errors import BadInputError
from rungs.locate import find_bench

PRODUCTS = {"ncu": "Nsight Compute", "nsys": "Nsight Systems"}
WRONG_RUNG = 1  # the suite's exit statuses
BAD_INPUT = 2


def find_profiler(tool: str) -> str:
    """$RUNGS_NCU or $RUNGS_NSYS, else the one on PATH, else the CUDA toolkit's."""
    variable = f"RUNGS_{tool.upper()}"
    if chosen := os.environ.get(variable):
        if found := shutil.which(chosen):
            return found
        raise BadInputError(f"{variable} names {chosen}, which is not a program")
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "bin"
    if found := shutil.which(tool) or shutil.which(toolkit / tool):
        return found
    raise BadInputError(
        f"{tool} is not on PATH or in {toolkit}: install NVIDIA {PRODUCTS[tool]}, "
        f"or set {variable} to the program"
    )


def bench_command(pattern: str, flags: list[str]) -> list[str]:
    """One checked launch of each match, in the ladder's order. Its times are thrown away."""
    for flag in flags:
        if flag.partition("=")[0] in ("--results", "--benchmark_out"):
            raise BadInputError(f"{flag}: times taken under a profiler are not kept")
    own = ["--profile", f"--benchmark_filter={pattern}", f"--results={os.devnull}"]
    return [str(find_bench()), *own, "--benchmark_enable_random_interleaving=false", *flags]


def claim(path: Path, force: bool) -> Path:
    """Fails now, rather than after a long capture, if `path` cannot or must not be written."""
    if path.is_dir():
        raise BadInputError(f"{path} is a folder: name a file")
    if path.exists() and not force:
        raise BadInputError(f"{path} exists: name another file, or add --force")
    if not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
        raise BadInputError(f"cannot write {path}: {path.parent} is not a writable folder")
    return path


def report_path(chosen: Path | None, suffix: str, force: bool) -> Path:
    path = chosen or Path(f"rungs-{datetime.now(UTC):%Y%m%d-%H%M%S}")
    return claim(path if path.suffix == suffix else Path(f"{path}{suffix}"), force)
