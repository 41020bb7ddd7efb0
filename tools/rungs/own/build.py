"""Builds rungs_bench with the user's rung in it, in their cache folder."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rungs.errors import BadInputError
from rungs.locate import find_bench, find_cmake_package
from rungs.own.source import OwnRung
from rungs.own.verdict import RejectedError

PROJECT = Path(__file__).parent / "program"
LOWEST_SM = "75"


@contextmanager
def built_program(rung: OwnRung, sanitize: bool) -> Iterator[Path]:
    """Trials share a few folders, so each holds its folder for as long as it runs the program."""
    package = find_cmake_package()
    check_ladder_exists(rung)
    settings = {
        "rungs_DIR": package,
        "ON_GPU": int(rung.on_gpu),
        "SANITIZE": int(sanitize and not rung.on_gpu),
    }
    # A folder that was configured for another build of Rungs remembers that build's compilers.
    identity = (PROJECT, settings, (package / "rungs-config.cmake").read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rungs"
    folder = cache / hashlib.sha256(repr(identity).encode()).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)

    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        settings |= {"FAMILY": rung.family, "TYPE": rung.type, "NAME": rung.name}
        configure(folder, [f"-D{name}={value}" for name, value in settings.items()])
        compile_rung(rung, folder)
        link(rung, folder)
        yield folder / "rungs_try"


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )


def check_ladder_exists(rung: OwnRung) -> None:
    listing = run(find_bench(), "--list")
    if listing.returncode != 0:
        raise BadInputError(f"rungs_bench does not start: {listing.stdout.strip()}")
    ladders = sorted(set(re.findall(r"^\w+/\w+/", listing.stdout, re.MULTILINE)))
    if rung.ladder not in ladders:
        known = ", ".join(ladder.rstrip("/") for ladder in ladders)
        raise BadInputError(f"this build has no ladder {rung.family}/{rung.type}; it has {known}")


def configure(folder: Path, definitions: list[str]) -> None:
    if not shutil.which("cmake"):
        raise BadInputError("cmake is not on PATH: install it, as with `apt install cmake`")
    outcome = run("cmake", "-S", PROJECT, "-B", folder, *definitions)
    if outcome.returncode != 0:
        errors = re.findall(r"^  +(.*)", outcome.stdout.partition("CMake Error")[2], re.MULTILINE)
        raise BadInputError(" ".join(errors) or outcome.stdout.strip())


def architecture_flags() -> list[str]:
    """Machine code for every card here. On Hopper that includes its own instructions."""
    cards = ""
    if shutil.which("nvidia-smi"):
        cards = run("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader").stdout
    found = {card.replace(".", "") for card in re.findall(r"^\d+\.\d$", cards, re.MULTILINE)}
    names = ["90a" if sm == "90" else sm for sm in sorted(found)] or [LOWEST_SM]
    return [f"-gencode=arch=compute_{name},code=sm_{name}" for name in names]


def compile_rung(rung: OwnRung, folder: Path) -> None:
    command = (folder / "compile.txt").read_text().splitlines()
    command.append(f"-D{rung.declared}_rung=rungs_tried_rung")
    if rung.on_gpu:
        command += architecture_flags()
    # nvcc hands the file's name to a shell.
    if re.search(r"""["$`\\]""", str(rung.path.absolute())) and rung.on_gpu:
        raise BadInputError(f'nvcc cannot read {rung.path.absolute()}: avoid " $ ` and \\ in it')
    compiled = subprocess.run([*command, "-c", rung.path.absolute(), "-o", folder / "rung.o"])
    if compiled.returncode != 0:
        raise RejectedError(f"{rung.path} does not compile.")


def link(rung: OwnRung, folder: Path) -> None:
    (folder / "rungs_try").unlink(missing_ok=True)
    outcome = run("cmake", "--build", folder)
    if outcome.returncode != 0:
        raise RejectedError(f"{rung.path} does not link:\n{outcome.stdout.strip()}")
