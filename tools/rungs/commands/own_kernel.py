"""`rungs new` and `rungs try`."""

import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from rungs.own import source
from rungs.own.build import built_program
from rungs.own.trial import Trial
from rungs.own.verdict import RejectedError

File = Annotated[Path, typer.Argument(help="A .cu file for the GPU, or a .cpp file for the CPU.")]


def new(
    family: Annotated[str, typer.Argument(help=f"One of {', '.join(source.families())}.")],
    file: File,
) -> None:
    """Write a small working kernel to start from."""
    source.write_starter(family, file)
    print(f"Wrote {file}. Edit it, then run: rungs try {shlex.quote(str(file))}")


def try_kernel(
    context: typer.Context,
    file: File,
    sanitize: Annotated[
        bool,
        typer.Option(
            "--sanitize", help="Check under compute-sanitizer, or ASan and UBSan; time nothing."
        ),
    ] = False,
    profile: Annotated[
        bool, typer.Option("--profile", help="Profile it with ncu or perf, instead of timing it.")
    ] = False,
    timeout: Annotated[
        int, typer.Option(min=0, max=3600, help="Seconds for one step of a rung; 0 for no limit.")
    ] = 10,
) -> None:
    """Check your own kernel, and show its place on the ladder.

    Other flags, such as --shape=2048x2048x2048, go to rungs_bench.
    """
    rung = source.read_rung(file)
    verdict = [f"Verdict: {file} is right."]
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if sanitize:
                with built_program(rung, sanitize=True) as program:
                    trial = Trial(rung, program, context.args, timeout, Path(scratch))
                    trial.benchmarks()
                    trial.sanitize()
                verdict.append("The sanitizers found nothing.")
            if profile or not sanitize:
                with built_program(rung, sanitize=False) as program:
                    trial = Trial(rung, program, context.args, timeout, Path(scratch))
                    benchmarks = trial.benchmarks()
                    trial.check_edges()
                    if profile:
                        trial.profile(benchmarks)
                    else:
                        verdict += trial.climb(benchmarks)
    except RejectedError as rejection:
        print(f"\nVerdict: {rejection}")
        raise typer.Exit(1) from None
    print("", *verdict, sep="\n")


def register(app: typer.Typer) -> None:
    app.command("new")(new)
    passes_flags_on = {"allow_extra_args": True, "ignore_unknown_options": True}
    app.command("try", context_settings=passes_flags_on)(try_kernel)
