"""`rungs profile ncu`, `rungs profile nsys` and `rungs explain`."""

from pathlib import Path
from typing import Annotated

import typer

from rungs.profiling import counters, explanation, ncu, nsys, session

Pattern = Annotated[
    str, typer.Argument(metavar="FILTER", help="A regular expression, as for --benchmark_filter.")
]
Report = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="The report to write. [default: rungs-DATE-TIME]"),
]
Force = Annotated[bool, typer.Option("--force", help="Replace the output if it exists.")]
LockClocks = Annotated[
    bool, typer.Option("--lock-clocks", help="Have ncu hold the GPU at its base clock.")
]


def profile_ncu(
    context: typer.Context,
    pattern: Pattern,
    output: Report = None,
    section_set: Annotated[
        str, typer.Option("--set", help="ncu's set of sections: basic, detailed or full.")
    ] = "full",
    lock_clocks: LockClocks = False,
    force: Force = False,
) -> None:
    """Capture each match's timed launch with Nsight Compute.

    Source lines are included.

    Other flags, such as --shape=4096x4096x4096, go to rungs_bench.
    """
    report = session.report_path(output, ".ncu-rep", force)
    capture = ncu.capture(
        pattern,
        context.args,
        counters.METRICS,
        lock_clocks=lock_clocks,
        section_set=section_set,
        keep=report,
    )
    benchmarks = counters.by_benchmark(capture.launches)
    explanation.print_kernels(benchmarks)
    explanation.print_ladders(benchmarks)
    print(f"\nWrote {report}: open it with ncu-ui, or print it with ncu --import.")
    raise typer.Exit(0 if capture.all_right else session.WRONG_RUNG)


def profile_nsys(
    context: typer.Context, pattern: Pattern, output: Report = None, force: Force = False
) -> None:
    """Record each match's timeline with Nsight Systems.

    It has the suite's NVTX ranges.

    Other flags, such as --shape=4096x4096x4096, go to rungs_bench.
    """
    report = session.report_path(output, nsys.REPORT, force)
    session.claim(report.with_suffix(nsys.RAW), force)
    written, all_right = nsys.record(pattern, context.args, report)
    if written == report:
        print(f"Wrote {written}: open it with nsys-ui, or summarise it with nsys stats.")
    else:
        print(f"Wrote {written}, a raw capture: import it in a full Nsight Systems (nsys-ui).")
    raise typer.Exit(0 if all_right else session.WRONG_RUNG)


def explain(
    context: typer.Context,
    pattern: Pattern,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write the table as CSV.")
    ] = None,
    lock_clocks: LockClocks = False,
    force: Force = False,
) -> None:
    """Show why each rung beats the one before.

    The table has its counters, and the limiter they point to.

    Other flags, such as --shape=4096x4096x4096, go to rungs_bench.
    """
    if output:
        session.claim(output, force)
    capture = ncu.capture(pattern, context.args, counters.METRICS, lock_clocks=lock_clocks)
    benchmarks = counters.by_benchmark(capture.launches)
    if output:
        explanation.write_csv(benchmarks, output)
    explanation.print_ladders(benchmarks)
    raise typer.Exit(0 if capture.all_right else session.WRONG_RUNG)


def register(app: typer.Typer) -> None:
    passes_flags_on = {"allow_extra_args": True, "ignore_unknown_options": True}
    profile = typer.Typer(no_args_is_help=True, help="Run benchmarks under NVIDIA's profilers.")
    profile.command("ncu", context_settings=passes_flags_on)(profile_ncu)
    profile.command("nsys", context_settings=passes_flags_on)(profile_nsys)
    app.add_typer(profile, name="profile")
    app.command("explain", context_settings=passes_flags_on)(explain)
