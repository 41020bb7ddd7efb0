"""The CSV that rungs_bench writes."""

import numpy as np
import pandas as pd

from rungs.results.run import CONDITIONS, DETAILS, QUANTITIES, STATUSES, Run, summarise
from rungs.results.sheet import Sheet, column_key

FORMAT = 1
NEVER_LEFT_OFF = ["name", "status", "time_us", *CONDITIONS, "timestamp"]


def read_own_csv(sheet: Sheet) -> Run:
    sheet.require_cells(NEVER_LEFT_OFF)
    numbers = sheet.numbers([*QUANTITIES, "format", "launches"])
    formats, times = numbers.pop("format"), numbers["time_us"]
    untimed = (numbers.pop("launches") == 0) & np.isnan(times)
    text = {column: sheet.text(column) for column in ["name", "device", *DETAILS]}
    for column in ["status", "cache", "regime", "inputs"]:
        text[column] = sheet.text(column, column_key)
    if "status" not in sheet.header:
        text["status"][:] = "ok"
    rows = pd.DataFrame(text | numbers)
    rows["status"] = rows["status"].mask((rows["status"] == "ok") & untimed, "checked")
    rows["throttled"] = np.isin(sheet.text("throttled", column_key), ["1", "1.0", "1,0", "true"])

    problems = {
        f"this version reads format {FORMAT} only": ~np.isnan(formats) & (formats != FORMAT),
        "the row has no name": rows["name"] == "",
        f"the status is none of {', '.join(STATUSES)}": ~rows["status"].isin(STATUSES),
        "the status is ok, but time_us is not a time above zero": (rows["status"] == "ok")
        & ~(np.isfinite(times) & (times > 0)),
    }
    for problem, faulty in problems.items():
        for row in np.flatnonzero(faulty)[:1]:
            raise sheet.refuse(row, problem)
    rows["time_us"] = rows["time_us"].where(rows["status"] == "ok")
    return Run(sheet.source, summarise(rows))
