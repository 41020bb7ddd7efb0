"""The steps of a trial: edge shapes, sanitizers, the ladder, and a profile."""

import os
import re
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from rungs.errors import BadInputError
from rungs.own.hot_lines import print_hot_lines
from rungs.own.source import OwnRung
from rungs.own.verdict import RejectedError, WrongAnswerError
from rungs.profiling.session import BAD_INPUT
from rungs.written_rows import read_rows

GPU_SHAPES = 2  # of the family's default ones, so that a trial stays short
CPU_SHAPES = 1
REPETITIONS = 3
SANITIZER_SLOWDOWN = 10
SANITIZER_SETTINGS = {"RUNGS_SANITIZER": "1", "ASAN_OPTIONS": "detect_leaks=0"}


@dataclass(frozen=True)
class Trial:
    rung: OwnRung
    program: Path
    flags: list[str]  # the user's, for the timed run
    timeout: int
    scratch: Path

    def command(self, pattern: str, *flags: str) -> list[str]:
        needs = ["--require-gpu"] if self.rung.on_gpu else []
        return [str(self.program), f"--benchmark_filter=^({pattern})", *needs, *flags]

    def given(self, *names: str) -> list[str]:
        """The user's flags of these names, each as --name=value."""
        words = iter(self.flags)
        joined = [f"{word}={next(words, '')}" if word in names else word for word in words]
        return [word for word in joined if word.partition("=")[0] in names]

    def benchmarks(self) -> list[str]:
        """The ladder's benchmarks, on the rung's own processor, at the shapes to be timed."""
        ladder = self.rung.ladder if self.rung.on_gpu else f"{self.rung.ladder}cpu_"
        command = self.command(ladder, *self.flags, "--benchmark_list_tests")
        listed = subprocess.run(command, capture_output=True, text=True)
        if listed.returncode != 0:
            reason = listed.stderr.strip().removeprefix("rungs_bench: ")
            reason = reason.removeprefix("--require-gpu was given, but ")
            raise BadInputError(f"{self.rung.path} compiles, but {reason}")
        names = [name for name in listed.stdout.split() if ("/cpu_" in name) != self.rung.on_gpu]
        shapes = [name.rpartition("/")[2] for name in names if name.startswith(self.rung.prefix)]
        if self.given("--shape", "--shapes", "--suite"):
            # At a size that the user cares about, this one would take minutes.
            names = [name for name in names if not name.startswith("matmul/f32/cpu_naive/")]
        else:
            shapes = shapes[: GPU_SHAPES if self.rung.on_gpu else CPU_SHAPES]
        return [name for name in names if name.rpartition("/")[2] in shapes]

    def watch(self, command: list[str], sanitized: bool = False) -> int:
        """Runs the suite until the rung first fails: a hang on each shape would take minutes.

        A sanitized run is left to end by itself, as it does at a crash or a hang. Stopping the tool
        in front of it could cut that tool's report short.
        """
        failure = re.compile(rf"{self.rung.prefix}(\S+): (wrong|error): (.*)")
        first_failure = None
        finished = False
        with subprocess.Popen(
            command,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            env=os.environ | SANITIZER_SETTINGS if sanitized else None,
        ) as process:
            for line in process.stderr or ():
                if found := failure.search(line):
                    first_failure = first_failure or found
                    if not sanitized:
                        process.terminate()
                        break
                elif not line.startswith(("\n", "No GPU (", f"Results: {self.scratch}")):
                    sys.stderr.write(line)
                finished = finished or line.startswith("Results: ")
        if first_failure:
            shape, status, message = first_failure.groups()
            if status == "wrong":
                raise WrongAnswerError(f"{self.rung.path} is wrong at {shape}: {message}")
            raise RejectedError(f"{self.rung.path} failed at {shape}: {message}")
        if process.returncode == BAD_INPUT:
            raise BadInputError("the suite refused the run, as it says above")
        if process.returncode == 0 and not finished:
            raise RejectedError(f"{self.rung.path} stopped before the end: does it call exit()?")
        return process.returncode

    def edge_command(self, suite: str, timeout: int) -> list[str]:
        conditions = self.given("--device", "--seed")
        results = [f"--results={self.scratch / 'edge.csv'}", "--overwrite"]
        return self.command(
            self.rung.prefix, f"--suite={suite}", f"--timeout={timeout}", *results, *conditions
        )

    def check_edges(self) -> None:
        status = self.watch(self.edge_command("edge", self.timeout))
        if status != 0:
            raise RejectedError(f"the check of {self.rung.path} ended with exit status {status}.")

    def sanitize(self) -> None:
        """A .cpp file's program was built with ASan and UBSan, and needs no tool in front."""
        wrappers = compute_sanitizers() if self.rung.on_gpu else {"ASan or UBSan": []}
        suite = "small" if self.rung.on_gpu else "edge"
        command = self.edge_command(suite, self.timeout * SANITIZER_SLOWDOWN)
        wrong_answer = None
        for tool, wrapper in wrappers.items():
            try:
                if self.watch([*wrapper, *command], sanitized=True) != 0:
                    raise RejectedError(f"{tool} found a fault in {self.rung.path}, shown above.")
            except WrongAnswerError as error:
                wrong_answer = wrong_answer or error  # a later tool may show the race behind it
        if wrong_answer:
            raise wrong_answer

    def climb(self, benchmarks: list[str]) -> list[str]:
        """Times the ladder, and says where the rung stands at each shape."""
        kept = self.given("--results")
        results = Path(kept[-1].partition("=")[2]) if kept else self.scratch / "results.csv"
        own = [f"--benchmark_repetitions={REPETITIONS}", f"--timeout={self.timeout}"]
        status = self.watch(
            self.command(any_of(benchmarks), *own, *self.flags, f"--results={results}")
        )
        times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        baseline = ""
        for row in read_rows(results):
            *_, rung, shape = row["name"].split("/")
            if row["status"] == "ok":
                times[shape][rung].append(float(row["time_us"]))
            if rung == self.rung.name and row["baseline"]:
                baseline = row["baseline"].split("/")[2]
        places = [
            f"At {shape} it is {place(self.rung.name, baseline, by_rung)}."
            for shape, by_rung in times.items()
            if self.rung.name in by_rung
        ]
        if not places:
            why = f"the run ended with exit status {status}" if status else "it took no shape"
            raise RejectedError(f"{self.rung.path} was not timed: {why}.")
        return places

    def profile(self, benchmarks: list[str]) -> None:
        own = any_of([name for name in benchmarks if name.startswith(self.rung.prefix)])
        flags = self.given("--shape", "--shapes", "--suite", "--device", "--inputs", "--cache")
        if self.rung.on_gpu:
            command = [sys.executable, "-m", "rungs", "profile", "ncu", f"^({own})", *flags]
            done = subprocess.run(command, env=os.environ | {"RUNGS_BENCH": str(self.program)})
            if done.returncode != 0:
                raise BadInputError("the profile failed, as it says above")
            return
        results = f"--results={self.scratch / 'profiled.csv'}"
        print_hot_lines(self.command(own, *flags, results), self.rung.path, self.scratch)


def compute_sanitizers() -> dict[str, list[str]]:
    if not shutil.which("compute-sanitizer"):
        raise BadInputError("compute-sanitizer is not on PATH: it is in CUDA's bin folder")
    common = [
        "compute-sanitizer",
        "--error-exitcode=1",
        "--print-limit=3",
        "--show-backtrace=device",
    ]
    not_the_harness = ["--kernel-name-exclude", "kns=harness"]
    return {
        "memcheck": [*common, "--tool=memcheck", *not_the_harness],
        "racecheck": [*common, "--tool=racecheck", *not_the_harness],
        "initcheck": [*common, "--tool=initcheck"],  # it must see every write
        "synccheck": [*common, "--tool=synccheck", *not_the_harness],
    }


def any_of(benchmarks: list[str]) -> str:
    return "|".join(name.replace(".", r"\.").replace("+", r"\+") + "$" for name in benchmarks)


def place(name: str, baseline: str, samples: dict[str, list[float]]) -> str:
    time = {rung: statistics.median(times) for rung, times in samples.items()}
    order = sorted(time, key=time.__getitem__)
    rank = order.index(name)
    parts = [f"number {rank + 1} of {len(order)}"]
    parts += [f"ahead of {rung}" for rung in order[rank + 1 : rank + 2]]
    parts += [f"behind {rung}" for rung in order[:rank][-1:]]
    if baseline in time:
        parts.append(f"at {time[baseline] / time[name]:.3g}× the speed of {baseline}")
    return ", ".join(parts)
