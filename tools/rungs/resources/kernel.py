"""One compiled kernel, and the CSV of many."""

import csv
import io
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from rungs.results.read import read_text
from rungs.results.sheet import read_sheet
from rungs.tables import spreadsheet_text


@dataclass(frozen=True)
class Kernel:
    source: str
    name: str
    architecture: str
    registers: int
    shared_bytes: int
    stack_bytes: int
    spill_bytes: int | None  # None: there is a stack frame, and no compile command to ask about it
    ffma: int
    hmma: int
    hgmma: int
    loads_128: int
    local_loads: int
    local_stores: int

    @property
    def key(self) -> tuple[str, str, str]:
        return self.source, self.name, self.architecture


COLUMNS = [field.name for field in fields(Kernel)]
TEXT_COLUMNS, COUNT_COLUMNS = COLUMNS[:3], COLUMNS[3:]


def to_csv(kernels: list[Kernel]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for kernel in kernels:
        writer.writerow([*map(spreadsheet_text, kernel.key), *astuple(kernel)[len(TEXT_COLUMNS) :]])
    return text.getvalue()


def read_kernels(path: Path) -> list[Kernel]:
    sheet = read_sheet(str(path), read_text(path), ["stack_bytes"])
    if missing := [column for column in COLUMNS if column not in sheet.header]:
        raise sheet.refuse(0, f"there is no column {missing[0]}")
    sheet.require_cells(COLUMNS)
    table = {column: sheet.text(column).tolist() for column in TEXT_COLUMNS}
    for column, values in sheet.numbers(COUNT_COLUMNS).items():
        table[column] = [int(value) if value.is_integer() else None for value in values]
        if column != "spill_bytes" and None in table[column]:
            raise sheet.refuse(table[column].index(None), f"{column} is not a whole number")
    return [Kernel(*row) for row in zip(*table.values(), strict=True)]
