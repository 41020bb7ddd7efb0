"""Against a real sshd on loopback, and a small tree whose rungs_bench echoes its arguments."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from rungs.locate import checkout

SSHD = shutil.which("sshd", path=f"{os.defpath}:/usr/sbin:/usr/local/sbin")
needs_sshd = pytest.mark.skipif(
    not (SSHD and shutil.which("rsync")), reason="needs openssh-server and rsync"
)

BENCH = f"""#!{sys.executable}
import json, os, pathlib, sys
named = dict(word.split("=", 1) for word in sys.argv[1:] if "=" in word)
shapes = pathlib.Path(named["--shapes"]).read_text() if "--shapes" in named else None
for flag in named.keys() & {{"--results", "--benchmark_out"}}:
    seen = {{"arguments": sys.argv[1:], "commit": os.environ["RUNGS_COMMIT"], "shapes": shapes}}
    pathlib.Path(named[flag]).write_text(json.dumps(seen))
sys.exit(int(named.get("--exit", 0)))
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its port, the key that it accepts, and the ssh options that trust it."""
    folder = tmp_path_factory.mktemp("sshd")
    key, host_key, port = folder / "it's my key", folder / "host_key", free_port()
    for path in (key, host_key):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    shutil.copy(f"{key}.pub", folder / "authorized")
    (folder / "known").write_text(f"[127.0.0.1]:{port} {Path(f'{host_key}.pub').read_text()}")
    (folder / "home").mkdir()
    (folder / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {host_key}\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/authorized\nAuthenticationMethods publickey\n"
        f"SetEnv HOME={folder}/home\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # root's sshd demands it
    command = [SSHD, "-D", "-e", "-f", folder / "config"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sshd:
        assert any("listening" in line for line in sshd.stderr)
        yield port, key, [f"-oUserKnownHostsFile={folder}/known", "-oBatchMode=yes"]
        sshd.terminate()


@pytest.fixture
def tree(tmp_path, monkeypatch):
    root = tmp_path / "my tree"
    files = {
        ".gitignore": (checkout() / ".gitignore").read_text(),
        "Makefile": ".PHONY: build\nbuild:\n\tinstall -D bench.py build/rungs_bench\n",
        "bench.py": BENCH,
        "kernels/CMakeLists.txt": "",
    }
    for name in [
        "kernels/a.cu",
        "kernels/.a.cu.swp",
        "kernels/a.cu~",
        ".vscode/x",
        "build/x.o",
        ".git/x",
    ]:
        files[name] = "one"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    monkeypatch.chdir(root / "kernels")
    return root


@pytest.fixture
def there(tmp_path):
    return tmp_path / "far away" / "it's $HOME [x]*"


@pytest.fixture
def over_ssh(rungs, server, tree, there, monkeypatch):
    port, key, options = server
    settings = {"HOST": "127.0.0.1", "USER": getpass.getuser(), "DIR": there, "PORT": port}
    for name, value in settings.items():
        monkeypatch.setenv(f"REMOTE_{name}", str(value))
    monkeypatch.setenv("SSH_KEY", str(key))
    return lambda command, *arguments: rungs(command, *options, *arguments)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@needs_sshd
def test_sync_copies_sources_and_deletes_only_its_own(over_ssh, tree, there):
    assert over_ssh("sync").status == 0
    sources = {".gitignore", ".rungs-copy", "Makefile", "bench.py", "kernels/CMakeLists.txt"}
    assert files_in(there) == sources | {"kernels/a.cu"}

    beside = there.parent / "thesis"
    for path in (
        there / "build" / "kept.o",
        there / "results" / "local" / "kept.csv",
        beside / "kept",
    ):
        path.parent.mkdir(parents=True)
        path.touch()
    (there / "link").symlink_to(beside)
    (tree / "link").mkdir()
    (tree / "kernels" / "a.cu").rename(tree / "link" / "b.cu")
    assert over_ssh("sync").status == 0
    assert files_in(there) == sources | {"link/b.cu", "build/kept.o", "results/local/kept.csv"}
    assert files_in(beside) == {"kept"}


@needs_sshd
def test_an_older_version_of_a_file_still_looks_new_to_the_build(over_ssh, tree, there):
    over_ssh("sync")
    before = (there / "kernels" / "a.cu").stat().st_mtime
    (tree / "kernels" / "a.cu").write_text("two")
    os.utime(tree / "kernels" / "a.cu", (0, 0))
    over_ssh("sync")
    assert (there / "kernels" / "a.cu").read_text() == "two"
    assert (there / "kernels" / "a.cu").stat().st_mtime > before


@needs_sshd
def test_a_folder_with_other_files_is_left_alone(over_ssh, there):
    there.mkdir(parents=True)
    (there / "thesis.tex").touch()
    outcome = over_ssh("sync")
    assert (outcome.status, "did not copy there" in outcome.err) == (2, True)
    assert files_in(there) == {"thesis.tex"}


@needs_sshd
def test_arguments_arrive_intact_and_results_come_back(over_ssh, tree, monkeypatch):
    monkeypatch.setenv("RUNGS_COMMIT", "abc123")
    monkeypatch.delenv("REMOTE_HOST")
    arguments = [
        "--benchmark_filter=naive|tiled$",
        "two words",
        'it\'s "so"',
        "$(id) `id` * \\",
        "",
    ]
    outcome = over_ssh("remote", "127.0.0.1", "--", *arguments)
    assert (outcome.status, outcome.out) == (0, "")
    (results,) = (tree / "results" / "local").iterdir()
    seen = json.loads(results.read_text())
    assert (seen["arguments"][:-1], seen["commit"]) == (arguments, "abc123")


@needs_sshd
def test_files_in_flags_are_local_and_a_failed_run_keeps_its_rows(over_ssh, tmp_path):
    shapes, results, google = (tmp_path / name for name in ["my shapes.csv", "a:b.csv", "g.json"])
    shapes.write_text("m,n,k\n")
    flags = ["--shapes", shapes, f"--results={results}", f"--benchmark_out={google}"]
    assert over_ssh("remote", "--", *flags, "--exit=1").status == 1
    kept = results.read_text()
    assert json.loads(kept)["shapes"] == json.loads(google.read_text())["shapes"] == "m,n,k\n"

    outcome = over_ssh("remote", "--", *flags)
    assert (outcome.status, "--overwrite" in outcome.err, results.read_text()) == (2, True, kept)


@needs_sshd
def test_a_failed_build_runs_no_old_program(over_ssh, tree):
    assert over_ssh("remote").status == 0
    (tree / "bench.py").unlink()
    assert over_ssh("remote").status == 2
    assert len(files_in(tree / "results" / "local")) == 1


@needs_sshd
def test_a_refused_login_is_bad_input(over_ssh, server, there):
    outcome = over_ssh("sync", "--key", server[1].with_name("host_key"))
    assert outcome.status == 2
    assert outcome.err.endswith("rungs: ssh could not reach 127.0.0.1, or lost it\n")
    assert not there.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "set REMOTE_HOST"),
        (["--host=-v"], "is not a host"),
        (["127.0.0.1:22"], "--port"),
        (["127.0.0.1", "--key=missing"], "does not exist"),
    ],
)
def test_bad_settings_are_refused_before_connecting(rungs, monkeypatch, arguments, message):
    monkeypatch.delenv("REMOTE_HOST", raising=False)
    outcome = rungs("remote", *arguments)
    assert (outcome.status, message in outcome.err) == (2, True)
