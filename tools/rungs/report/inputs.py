"""The files that a report is made from."""

from dataclasses import dataclass, field
from pathlib import Path

from rungs.errors import BadInputError
from rungs.regression.runs import in_time_order, results_in
from rungs.results.read import parse_run, read_text
from rungs.results.run import Run
from rungs.results.sheet import NoHeaderError, Sheet, read_sheet

# A table that is not a run is known by a column of its own.
COUNTERS, CALIBRATION, RESOURCES = "limiter", "false_alarms", "stack_bytes"


@dataclass
class Inputs:
    runs: list[Run] = field(default_factory=list)  # oldest first
    sheets: list[Sheet] = field(default_factory=list)

    def sheets_with(self, column: str) -> list[Sheet]:
        return [sheet for sheet in self.sheets if column in sheet.header]


def read_inputs(paths: list[Path]) -> Inputs:
    files = [file for path in paths for file in (results_in(path) if path.is_dir() else [path])]
    if not files:
        raise BadInputError(f"{paths[0]} holds no .csv or .json file")
    inputs = Inputs()
    for file in dict.fromkeys(files):
        text = read_text(file)
        try:
            inputs.runs.append(parse_run(str(file), text))
        except NoHeaderError as not_a_run:
            try:
                inputs.sheets.append(
                    read_sheet(str(file), text, [COUNTERS, CALIBRATION, RESOURCES])
                )
            except NoHeaderError:
                raise not_a_run from None
    inputs.runs = in_time_order(inputs.runs)
    return inputs
