from typing import NamedTuple

import pytest

from rungs.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def rungs(capfd, monkeypatch):
    """Runs the command in this process: rungs("compare", old, new) gives an Outcome."""
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return run
