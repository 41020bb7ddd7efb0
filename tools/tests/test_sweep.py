import getpass
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import pytest

from rungs.errors import BadInputError
from rungs.locate import PACKAGE, find_bench
from rungs.written_rows import read_rows

SHAPES = ["8x8x8", "16x8x4", "24x8x4", "32x8x4"]
RUNGS = ["cpu_tiled", "cpu_openblas"]
SWEEP = ["sweep", "-o", "all.csv", "--shards=3", "--benchmark_filter=cpu_tiled"]
SWEEP += ["--benchmark_dry_run", *(f"--shape={shape}" for shape in SHAPES)]

# The real suite, behind a script that notes each timed run, and is killed once if told to be.
BENCH = """#!/bin/sh
case "$*" in *--results=*)
  echo "$*" >> runs
  case "$*" in *--shard=1/*) rm doomed 2> /dev/null && kill -9 $$;; esac;;
esac
exec '{bench}' "$@"
"""

SLURM_CONF = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}
SlurmdSpoolDir={home}
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=1
PartitionName=all Nodes=localhost Default=YES
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    try:
        bench = find_bench()
    except BadInputError as error:
        pytest.skip(str(error))
    folder = tmp_path / "my sweep"
    folder.mkdir()
    (folder / "bench").write_text(BENCH.format(bench=bench))
    (folder / "bench").chmod(0o755)
    monkeypatch.setenv("RUNGS_BENCH", str(folder / "bench"))
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE.parent))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # any device number will do then
    monkeypatch.chdir(folder)
    return folder


def free_ports():
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        return one.getsockname()[1], two.getsockname()[1]


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch):
    """A one-node Slurm of the test's own, with its own key, on loopback."""
    if not all(map(shutil.which, ["slurmctld", "slurmd", "sbatch", "munged", "unshare"])):
        pytest.skip("needs slurmctld, slurmd, slurm-client and munge")
    if subprocess.run(["unshare", "--uts", "true"], capture_output=True).returncode != 0:
        pytest.skip("needs root, to start Slurm")
    home = tmp_path_factory.mktemp("slurm")
    conf = SLURM_CONF.format(home=home, ports=free_ports(), user=getpass.getuser())
    (home / "slurm.conf").write_text(conf)
    (home / "key").write_bytes(os.urandom(128))
    monkeypatch.setenv("SLURM_CONF", str(home / "slurm.conf"))

    def wait_until(ready):
        deadline = time.monotonic() + 60
        while not ready():
            assert time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.2)

    with ExitStack() as stack:
        log = stack.enter_context((home / "log").open("w"))

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(daemon.terminate)

        files = {
            "socket": "munge.socket",
            "key-file": "key",
            "pid-file": "pid",
            "seed-file": "seed",
        }
        start("munged", "-F", "-f", *(f"--{flag}={home / name}" for flag, name in files.items()))
        wait_until((home / "munge.socket").exists)
        # Slurm listens on the address of the host's name, so the daemons get a name of their own.
        for daemon in ("slurmctld", "slurmd"):
            start("unshare", "--uts", "sh", "-c", f"hostname localhost && exec {daemon} -D")
        wait_until(lambda: subprocess.getoutput("sinfo --noheader --format=%t") == "idle")
        yield


def check_a_killed_shard_alone_is_run_again(rungs, here, *flags):
    (here / "doomed").touch()
    first = rungs(*SWEEP, *flags)
    assert first.status == 1, first
    assert "shard 1 did not finish: killed by signal 9" in first.err
    assert "1 of 3 shards are missing" in first.out
    assert not (here / "all.csv").exists()
    runs = (here / "runs").read_text()
    assert runs.count("\n") == 3

    assert rungs(*SWEEP, *flags).status == 0
    again = (here / "runs").read_text().removeprefix(runs)
    assert (again.count("\n"), "--shard=1/3" in again) == (1, True)
    rows = read_rows(here / "all.csv")
    assert sorted((row["name"], row["status"]) for row in rows) == sorted(
        (f"matmul/f32/{rung}/{shape}", "ok") for rung in RUNGS for shape in SHAPES
    )
    for shard in (here / "all.csv.shards").glob("*.csv"):
        rows = read_rows(shard)
        assert {row["baseline"] for row in rows} < {row["name"] for row in rows}
    return runs


def test_on_local_devices(rungs, here):
    runs = check_a_killed_shard_alone_is_run_again(rungs, here, "--devices=0,3")
    assert "--device=0" in runs
    assert "--device=3" in runs


def test_on_slurm(cluster, rungs, here):
    refused = rungs(*SWEEP, "--slurm")  # this cluster has no GPU to give
    assert (refused.status, "gres" in refused.err) == (2, True), refused
    check_a_killed_shard_alone_is_run_again(rungs, here, "--slurm", "--sbatch=--time=2")


def test_more_shards_than_shapes_and_a_finished_file_is_kept(rungs, here):
    assert rungs(*SWEEP, "--shards=5").status == 0
    written = (here / "all.csv").read_text()
    assert written.count("\n") == 1 + len(SHAPES) * len(RUNGS)
    assert rungs(*SWEEP, "--shards=5").status == 2
    assert (here / "all.csv").read_text() == written


def test_a_changed_run_is_not_merged_with_the_old_shards(rungs, here):
    command = [*SWEEP[: -len(SHAPES)], "--shapes=shapes.csv"]
    (here / "shapes.csv").write_text("m,n,k\n8,8,8\n9,8,8\n")
    (here / "doomed").touch()
    assert rungs(*command).status == 1
    assert "another sweep" in rungs(*command, "--seed=2").err
    (here / "shapes.csv").write_text("m,n,k\n9,8,8\n8,8,8\n")
    assert "saw different benchmarks" in rungs(*command).err
    assert not (here / "all.csv").exists()


@pytest.mark.parametrize("flag", ["--shape=0x4x4", "--devices=a", "--results=x.csv", "--no-such"])
def test_bad_input_starts_nothing(rungs, here, flag):
    outcome = rungs(*SWEEP, flag)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert [path.name for path in here.iterdir()] == ["bench"]


@pytest.mark.parametrize("shard", ["3/3", "0/0", "1", "-1/2"])
def test_the_suite_refuses_an_impossible_shard(here, shard):
    done = subprocess.run([find_bench(), f"--shard={shard}"], capture_output=True, text=True)
    assert (done.returncode, "--shard" in done.stderr) == (2, True)
