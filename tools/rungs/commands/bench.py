"""`rungs bench`."""

import os
import signal

import typer

from rungs.locate import find_bench


def bench(context: typer.Context) -> None:
    """Run the suite. Every flag, --help included, goes to rungs_bench."""
    program = str(find_bench())
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that
    os.execv(program, [str(program), *context.args])


def register(app: typer.Typer) -> None:
    passes_flags_on = {"allow_extra_args": True, "ignore_unknown_options": True}
    app.command("bench", context_settings=passes_flags_on, add_help_option=False)(bench)
