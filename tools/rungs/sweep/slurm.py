"""Runs shards as a Slurm job array, in a folder that the nodes share."""

import hashlib
import shlex
import subprocess
import sys
import time

from rungs.errors import BadInputError
from rungs.sweep import shards

LONGEST_PAUSE_SECONDS = 30


def ask(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True)
    except FileNotFoundError:
        raise BadInputError(f"{command[0]} is not on PATH: --slurm needs a login node") from None
    if done.returncode != 0:
        raise BadInputError(" ".join(done.stderr.split()))
    return done.stdout.strip()


def wait_for(name: str) -> None:
    started = time.monotonic()
    shown = ""
    while jobs := ask("squeue", "--me", "--noheader", "--array", f"--name={name}", "--format=%i"):
        line = f"{len(jobs.split())} shard(s) queued or running; `scancel --name={name}` ends them"
        if line != shown:
            print(line, file=sys.stderr)
        shown = line
        time.sleep(min(0.5 + (time.monotonic() - started) / 10, LONGEST_PAUSE_SECONDS))


def run_shards(folder: shards.Folder, options: list[str]) -> None:
    name = f"rungs-{hashlib.sha256(bytes(folder.path)).hexdigest()[:8]}"
    wait_for(name)  # an earlier command may have been interrupted, and its jobs go on without it
    if missing := folder.missing():
        worker = shlex.join([sys.executable, "-m", shards.__name__, str(folder.path)])
        ask(
            "sbatch",
            *options,
            f"--job-name={name}",
            f"--array={','.join(map(str, missing))}",
            f"--chdir={folder.path}",
            "--output=%a.slurm",
            f'--wrap={worker} "$SLURM_ARRAY_TASK_ID"',
        )
        wait_for(name)
