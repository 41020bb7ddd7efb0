"""Asks NVIDIA's tools what the kernels in a build, or in one compiled file, use."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path

from rungs.errors import BadInputError
from rungs.resources.kernel import Kernel

INSTRUCTIONS = {
    "ffma": r"FFMA\b",
    "hmma": r"[HIDQ]MMA\b",
    "hgmma": r"[HIQ]GMMA\b",
    "loads_128": r"(LD|LDG|LDS|LDGSTS)(\.\w+)*\.128\b",
    "local_loads": r"LDL\b",
    "local_stores": r"STL\b",
}
USAGE = re.compile(r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)")
OPCODE = re.compile(r"^ +/\*[0-9a-f]{4,}\*/ +(?:@!?\w+ +)?([A-Z][\w.]*)", re.M)
PTXAS_REPORT = re.compile(r"entry function '(\S+)' for '(\w+)'.*?(\d+) bytes spill stores", re.S)
PACKAGES = {
    "cuobjdump": "the CUDA toolkit has it, and so has conda-forge's cuda-cuobjdump",
    "nvdisasm": "the CUDA toolkit has it, and so has conda-forge's cuda-nvdisasm",
    "c++filt": "it is part of binutils",
}


def measure(path: Path) -> list[Kernel]:
    for tool, hint in PACKAGES.items():
        if not shutil.which(tool):
            raise BadInputError(f"{tool} is not on PATH: {hint}")
    if not path.exists():
        raise BadInputError(f"{path} does not exist: has `make build` run?")
    if path.is_dir():
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            kernels = list(chain.from_iterable(pool.map(measure_compiled, compile_commands(path))))
    else:
        kernels = measure_file(path)
    if not kernels:
        raise BadInputError(f"{path} holds no compiled GPU kernel")
    return sorted(kernels, key=lambda kernel: kernel.key)


def compile_commands(build: Path) -> list[dict[str, str]]:
    """The entries for the library's CUDA files. The tests compile some of them a second time."""
    return [
        entry
        for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
        if entry["file"].endswith(".cu") and "rungs_kernels.dir" in entry["command"]
    ]


def measure_file(path: Path) -> list[Kernel]:
    listing = output_of(["cuobjdump", "-res-usage", "-sass", str(path.absolute())])
    return list(parse_listing(demangle(listing), path.name))


def measure_compiled(entry: dict[str, str]) -> list[Kernel]:
    command = shlex.split(entry["command"])
    output = command.index("-o") + 1
    compiled = Path(entry["directory"], command[output])
    if not compiled.exists():
        raise BadInputError(f"{entry['file']} is not compiled yet: run `make build`")
    kernels = measure_file(compiled)
    if not any(kernel.stack_bytes for kernel in kernels):
        return kernels
    # Only the assembler knows how much of a stack frame is spills, so the file compiles once more.
    with tempfile.TemporaryDirectory() as scratch:
        command[output] = f"{scratch}/kernel.o"
        report = demangle(output_of([*command, "-Xptxas=-v"], entry["directory"]))
    spills = {(name, sm): int(count) for name, sm, count in PTXAS_REPORT.findall(report)}
    return [replace(k, spill_bytes=spills.get((k.name, k.architecture))) for k in kernels]


def output_of(command: list[str], folder: str | None = None, given: str | None = None) -> str:
    done = subprocess.run(command, cwd=folder, input=given, text=True, capture_output=True)
    if done.returncode:
        raise BadInputError(f"{command[0]} failed: {' '.join(done.stderr.split())[-300:]}")
    return done.stdout + done.stderr


def demangle(text: str) -> str:
    """Gives each symbol a short name. The symbols hold a hash that differs between builds."""
    symbol = re.compile(r"_Z\w+")
    symbols = list(set(symbol.findall(text)))
    signatures = output_of(
        ["c++filt", "--no-params", "--no-recurse-limit"], given="\n".join(symbols)
    )
    noise = re.compile(r"(\(anonymous namespace\)|\w+)::| ")
    names = dict(zip(symbols, noise.sub("", signatures).splitlines(), strict=True))
    return symbol.sub(lambda match: names[match[0]], text)


def short_source(path: str) -> str:
    return re.sub(r"^.*/(?=kernels/)", "", path)


def parse_listing(listing: str, file_name: str) -> Iterator[Kernel]:
    for section in listing.split("Fatbin elf code:"):
        architecture = re.search(r"code for (\w+)", section)
        if not architecture:
            continue
        source = re.search(r"^identifier = (.+)", section[: architecture.start()], re.M)
        usage = {name: tuple(map(int, counts)) for name, *counts in USAGE.findall(section)}
        for function in section.split("Function : ")[1:]:
            name = function.split(maxsplit=1)[0]
            registers, stack, shared = usage[name]
            opcodes = "\n".join(OPCODE.findall(function))
            yield Kernel(
                short_source(source[1].strip()) if source else file_name,
                name,
                architecture[1],
                registers,
                shared,
                stack,
                None if stack else 0,
                **{
                    column: len(re.findall(f"^{pattern}", opcodes, re.M))
                    for column, pattern in INSTRUCTIONS.items()
                },
            )
