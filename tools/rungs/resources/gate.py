"""Which kernels became worse than their recorded selves."""

from collections.abc import Iterator

from rungs.errors import BadInputError
from rungs.resources.kernel import Kernel

TENSOR_INSTRUCTIONS = ["hmma", "hgmma"]


def regressions(recorded: list[Kernel], current: list[Kernel]) -> list[str]:
    known = {kernel.architecture for kernel in recorded}
    comparable = [kernel for kernel in current if kernel.architecture in known]
    if not comparable:
        built = ", ".join(sorted({kernel.architecture for kernel in current}))
        raise BadInputError(f"the record has {', '.join(sorted(known))}, this build {built}")
    before = {kernel.key: kernel for kernel in recorded}
    problems = [
        f"{kernel.source}: {kernel.name} ({kernel.architecture}) {problem}"
        for kernel in comparable
        for problem in losses(before.get(kernel.key), kernel)
    ]
    return problems + list(losses_of_renamed(recorded, comparable))


def losses(old: Kernel | None, new: Kernel) -> Iterator[str]:
    """A kernel with no record is held to no stack frame and no spill."""
    stack, spills = (old.stack_bytes, old.spill_bytes) if old else (0, 0)
    if new.stack_bytes > stack:
        yield f"has a stack frame of {new.stack_bytes} bytes, up from {stack}"
    if new.spill_bytes and spills is not None and new.spill_bytes > spills:
        yield f"spills {new.spill_bytes} bytes, up from {spills}"
    for instruction in TENSOR_INSTRUCTIONS:
        if old and getattr(old, instruction) and not getattr(new, instruction):
            yield f"lost its {instruction.upper()} instructions"


def losses_of_renamed(recorded: list[Kernel], current: list[Kernel]) -> Iterator[str]:
    """A new tile size renames a kernel. Its successor in the file must keep the tensor cores."""
    recorded_keys = {kernel.key for kernel in recorded}
    current_keys = {kernel.key for kernel in current}
    for old in recorded:
        successors = [
            new
            for new in current
            if (new.source, new.architecture) == (old.source, old.architecture)
            and new.key not in recorded_keys
        ]
        if old.key in current_keys or not successors:
            continue
        for instruction in TENSOR_INSTRUCTIONS:
            if getattr(old, instruction) and not any(getattr(k, instruction) for k in successors):
                yield (
                    f"{old.source}: {old.name} ({old.architecture}) is gone, and no new kernel "
                    f"there has its {instruction.upper()} instructions"
                )
