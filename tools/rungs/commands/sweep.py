"""`rungs sweep`."""

import fcntl
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from rungs.errors import BadInputError
from rungs.locate import find_bench
from rungs.sweep import local, slurm
from rungs.sweep.shards import Folder, Job
from rungs.written_rows import read_rows

MOST_SHARDS = 1000  # Slurm's default limit on an array
DEFAULT_SHARDS = 16
SET_BY_THE_SWEEP = ("--results", "--overwrite", "--device", "--shard", "--benchmark_out", "--list")


def parse_devices(text: str) -> list[int]:
    if not re.fullmatch(r"[0-9]+(,[0-9]+)*", text):
        raise BadInputError(f"--devices is {text!r}, not a list of numbers such as 0,2")
    return sorted({int(number) for number in text.split(",")})


def split_options(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise BadInputError(f"--sbatch: {error}") from None


def sweep(
    context: typer.Context,
    output: Annotated[Path, typer.Option("--output", "-o", help="The merged CSV.")],
    shards: Annotated[
        int, typer.Option(min=1, max=MOST_SHARDS, help="The number of pieces to cut the run into.")
    ] = DEFAULT_SHARDS,
    devices: Annotated[
        str | None, typer.Option(metavar="0,1", help="The local GPUs to use. [default: all]")
    ] = None,
    on_slurm: Annotated[bool, typer.Option("--slurm", help="Submit a Slurm job array.")] = False,
    sbatch: Annotated[str, typer.Option(help="With --slurm: sbatch's options.")] = "--gres=gpu:1",
) -> None:
    """Spread a run over GPUs or Slurm, and merge the results.

    Other flags, such as --suite=llm, go to rungs_bench. Run the same command again to finish
    what is missing.
    """
    for flag in context.args:
        if flag.partition("=")[0] in SET_BY_THE_SWEEP:
            raise BadInputError(f"{flag} does not go with a sweep: see --output and --devices")
    if on_slurm and devices:
        raise BadInputError("--devices names local GPUs; with --slurm, ask for one in --sbatch")
    chosen = parse_devices(devices) if devices else None
    options = split_options(sbatch)
    job = Job([str(find_bench()), *context.args], str(Path.cwd()), shards)
    # Bad flags fail here, once. A login node need not have the GPU that its jobs demand.
    here = [word for word in job.command if not (on_slurm and word == "--require-gpu")]
    Job(here, job.directory, shards).benchmarks()

    folder = Folder(Path(f"{output.resolve()}.shards"))
    if output.exists():
        raise BadInputError(f"{output} exists: name another file")
    folder.path.mkdir(exist_ok=True)
    with (folder.path / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInputError(f"another sweep is at work in {folder.path}") from None
        folder.claim(job)
        if on_slurm:
            slurm.run_shards(folder, options)
        else:
            local.run_shards(folder, chosen or local.find_devices(job.command[0]))

        if missing := folder.missing():
            for shard in missing:
                print(f"shard {shard} did not finish: {folder.last_words(shard)}", file=sys.stderr)
            print(
                f"{len(missing)} of {shards} shards are missing; the same command runs just those."
            )
            raise typer.Exit(1)
        merged = folder.merged()
        with output.open("x") as file:
            file.write(merged)

    rows = read_rows(output)
    failed = [row for row in rows if row["status"] in ("wrong", "error")]
    for row in failed:
        print(f"{row['name']}: {row['status']}: {row['message']}", file=sys.stderr)
    print(f"Wrote {output}: {len({row['name'] for row in rows})} benchmarks from {shards} shards.")
    raise typer.Exit(1 if failed else 0)


def register(app: typer.Typer) -> None:
    passes_flags_on = {"allow_extra_args": True, "ignore_unknown_options": True}
    app.command("sweep", context_settings=passes_flags_on)(sweep)
