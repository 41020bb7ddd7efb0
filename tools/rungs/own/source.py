"""A user's file: the starter that it begins as, and the rung that it declares."""

import re
from dataclasses import dataclass
from pathlib import Path

from rungs.errors import BadInputError

STARTERS = Path(__file__).parent / "starters"
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
NAMESPACE = re.compile(r"\bnamespace\s+rungs\s*::\s*(\w+)\s*::\s*(\w+)\s*\{", re.ASCII)
DECLARATION = re.compile(r"\bextern\s+const\s+Rung\s+(\w+)_rung\s*[{=]", re.ASCII)


@dataclass(frozen=True)
class OwnRung:
    path: Path
    family: str
    type: str
    declared: str

    @property
    def on_gpu(self) -> bool:
        return self.path.suffix == ".cu"

    @property
    def name(self) -> str:
        """It holds `my`, so that an edited copy of a built-in rung stands beside the original."""
        name = self.declared.removeprefix("cpu_")
        name = name if name.startswith("my") else f"my_{name}"
        return name if self.on_gpu else f"cpu_{name}"

    @property
    def ladder(self) -> str:
        return f"{self.family}/{self.type}/"

    @property
    def prefix(self) -> str:
        """What the names of its benchmarks start with."""
        return f"{self.ladder}{self.name}/"


def families() -> list[str]:
    return sorted({starter.stem for starter in STARTERS.iterdir()})


def check_suffix(path: Path) -> None:
    if path.suffix not in (".cu", ".cpp"):
        raise BadInputError(f"{path} must end in .cu (for the GPU) or .cpp (for the CPU)")


def check_family(family: str) -> None:
    if family not in families():
        raise BadInputError(f"there is no family {family!r}; there are {', '.join(families())}")


def write_starter(family: str, path: Path) -> None:
    check_family(family)
    check_suffix(path)
    with path.open("xb") as file:
        file.write((STARTERS / f"{family}{path.suffix}").read_bytes())


def read_rung(path: Path) -> OwnRung:
    check_suffix(path)
    code = COMMENT.sub("", path.read_text(encoding="utf-8", errors="replace"))
    declarations = list(DECLARATION.finditer(code))
    if len(declarations) > 1:
        names = ", ".join(f"{found[1]}_rung" for found in declarations)
        raise BadInputError(f"{path} declares several rungs ({names}): keep one")
    namespaces = NAMESPACE.findall(code[: declarations[0].start()]) if declarations else []
    if not namespaces:
        raise BadInputError(
            f"{path} declares no rung: it needs `extern const Rung my_rung{{...}};` inside "
            "`namespace rungs::FAMILY::TYPE {`, as in the file that `rungs new` writes"
        )
    family, element_type = namespaces[-1]
    check_family(family)
    return OwnRung(path, family, element_type, declarations[0][1])
