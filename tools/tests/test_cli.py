import subprocess
import sys

import pytest

from rungs.errors import BadInputError
from rungs.locate import PACKAGE, find_bench


def test_an_unknown_command_is_bad_input(rungs):
    outcome = rungs("no-such-command")
    assert outcome.status == 2
    assert "no-such-command" in outcome.err


def test_start_up_imports_no_heavy_library():
    script = "import sys, rungs.cli; rungs.cli.build_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=PACKAGE.parent, text=True)
    assert not {"numpy", "pandas", "scipy", "matplotlib", "torch"} & set(loaded.split())


def test_the_environment_chooses_the_bench(monkeypatch, tmp_path):
    bench = tmp_path / "bench"
    monkeypatch.setenv("RUNGS_BENCH", str(bench))
    with pytest.raises(BadInputError, match="not a program"):
        find_bench()
    bench.touch(mode=0o755)
    assert find_bench() == bench


def test_a_checkout_prefers_its_default_build_to_the_one_without_cuda(monkeypatch, tmp_path):
    monkeypatch.delenv("RUNGS_BENCH", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("rungs.locate.checkout", lambda: tmp_path)
    for folder in (tmp_path / "build-cpu", tmp_path / "build"):
        folder.mkdir()
        (folder / "rungs_bench").touch(mode=0o755)
        assert find_bench() == folder / "rungs_bench"


def test_the_help_cuts_no_summary_short(rungs):
    for command in ([], ["profile"]):
        assert "...\n" not in rungs(*command, "--help").out.partition("Commands:")[2]
