"""Assembles the commands, and turns bad input into one line and exit status 2."""

import importlib
import pkgutil
import sys
from typing import NoReturn

import typer

from rungs import commands
from rungs.errors import BadInputError
from rungs.tables import printable


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback()
    def rungs() -> None:
        """Run, profile and compare ladders of checked kernels."""

    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        importlib.import_module(module.name).register(app)
    return app


def refuse(message: str) -> NoReturn:
    print(f"rungs: {printable(message)}", file=sys.stderr)
    sys.exit(2)


def main(arguments: list[str] | None = None) -> None:
    try:
        build_app()(arguments, prog_name="rungs")
    except BadInputError as error:
        refuse(str(error))
    except OSError as error:
        refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
