"""Runs rungs_bench on another machine as if it were here: the files in its flags are local."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from rungs.errors import BadInputError
from rungs.git import git
from rungs.remote.machine import Machine
from rungs.remote.sync import sync

RESULTS, GOOGLE_OUTPUT, SHAPES = "--results", "--benchmark_out", "--shapes"


@dataclass(frozen=True)
class Flags:
    files: dict[str, Path]  # by the flag that names them
    others: list[str]


def split_flags(arguments: list[str]) -> Flags:
    flags, words = Flags({}, []), iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name not in (RESULTS, GOOGLE_OUTPUT, SHAPES):
            flags.others.append(word)
        elif path := (value if equals else next(words, "")):
            flags.files[name] = Path(path).expanduser().absolute()
        else:
            raise BadInputError(f"{name} needs a file")
    return flags


def check_files(flags: Flags) -> None:
    """Before the run, so that its results always have somewhere to go."""
    for flag, path in flags.files.items():
        if flag == SHAPES:
            if not path.is_file():
                raise BadInputError(f"{path} is not a file")
        elif path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise BadInputError(f"cannot write {path}")
        elif flag == RESULTS and path.exists() and "--overwrite" not in flags.others:
            raise BadInputError(f"{path} exists; name another file, or pass --overwrite")


def run_remotely(machine: Machine, root: Path, arguments: list[str]) -> int:
    """Syncs, builds, runs and fetches. Gives rungs_bench's exit status, or make's."""
    flags = split_flags(arguments)
    run = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.getpid()}"
    if RESULTS not in flags.files:
        host = re.sub(r"[^\w.]+", "-", machine.host)
        (root / "results" / "local").mkdir(parents=True, exist_ok=True)
        flags.files[RESULTS] = root / "results" / "local" / f"{run}-{host}.csv"
    check_files(flags)
    folder = f"results/local/{run}"
    there = {flag: f"{folder}/{flag.lstrip('-')}" for flag in flags.files}
    there[RESULTS] += ".csv"

    sync(machine, root)
    if SHAPES in there:
        machine.copy(
            str(flags.files[SHAPES]), machine.path(there[SHAPES]), "--copy-links", "--mkpath"
        )
    commit = git(root, "describe", "--always", "--dirty", "--exclude=*", "--abbrev=10").decode()
    bench = [
        "build/rungs_bench",
        *flags.others,
        *(f"{flag}={path}" for flag, path in there.items()),
    ]
    steps = [
        f"cd && cd {machine.quoted_directory} && mkdir -p {folder}",
        f"export RUNGS_COMMIT={shlex.quote(os.environ.get('RUNGS_COMMIT') or commit.strip())}",
        "make --no-print-directory build >&2",
        f"exec {shlex.join(bench)}",
    ]
    try:
        return machine.run(" && ".join(steps), on_terminal=True)
    finally:
        # A run that failed or was interrupted still has its finished rows.
        fetch(
            machine,
            folder,
            {there[flag]: path for flag, path in flags.files.items() if flag != SHAPES},
        )


def fetch(machine: Machine, folder: str, wanted: dict[str, Path]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        machine.copy(machine.path(f"{folder}/"), scratch, "--recursive")
        for remote, local in wanted.items():
            if (fetched := Path(scratch, Path(remote).name)).exists():
                shutil.copyfile(fetched, local)
                print(f"Fetched {local}", file=sys.stderr)
