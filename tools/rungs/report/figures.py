"""The tables of figures that the report, the README and the docs share."""

import math

from rungs.report.grouping import grouped, problem_of, unusual_conditions
from rungs.report.measurements import Measurement, geometric_mean, name_parts, short_shape
from rungs.results.sheet import Sheet
from rungs.tables import Code, Table, duration, figure, scientific, times

# The rungs that a ladder offers as its best. One with none of them shows its fastest.
TOP_RUNGS = ["auto", "split", "tuned"]


def outcome(one: Measurement) -> str:
    if one.timed:
        return "throttled" if one.throttled else ""
    return one.status.replace("_", " ")


def baseline_title(measurements: list[Measurement]) -> str:
    baselines = {one.baseline for one in measurements if one.baseline}
    return f"× {baselines.pop() if len(baselines) == 1 else 'baseline'}"


def ladder_table(rungs: list[Measurement]) -> Table:
    """The rungs of one problem."""
    copy = next((m.time_us for m in rungs if m.rung == "copy" and m.baseline != "copy"), math.nan)
    ratios = ["× rung before", baseline_title(rungs), "× copy"]
    table, before = Table(["rung", "time", "rate", *ratios, "error", "note"], []), math.nan
    for one in rungs:
        gain = math.nan if one.is_vendor else before / one.time_us
        figures = [
            one.rate_text,
            *map(times, [gain, one.speedup, copy / one.time_us]),
            scientific(one.error),
        ]
        table.rows.append([Code(one.rung), duration(one.time_us), *figures, outcome(one)])
        before = one.time_us if one.timed else before
    return table.without_empty_columns()


def rung_titles(measurements: list[Measurement]) -> dict[tuple[str, str], str]:
    """A column's title for each ladder and rung, as short as tells them apart."""
    types, families = ({getattr(one, part) for one in measurements} for part in ("type", "family"))
    return {
        (one.ladder, one.rung): Code(
            "/".join(
                [one.family] * (len(families) > 1) + [one.type] * (len(types) > 1) + [one.rung]
            )
        )
        for one in measurements
    }


def ratios_table(measurements: list[Measurement]) -> Table:
    """A row for each problem and a column for each rung, as multiples of the baseline's speed."""
    rated = [one for one in measurements if one.baseline and one.rung != one.baseline]
    titles = rung_titles(rated)
    table = Table([f"shape (speed, {baseline_title(rated)})", *titles.values()], [])
    for problem, rungs in grouped(rated, problem_of).items():
        cells = {(one.ladder, one.rung): times(one.speedup) for one in rungs}
        table.rows.append([Code(problem), *(cells.get(column, "") for column in titles)])
    columns = grouped(rated, lambda one: (one.ladder, one.rung))
    means = [geometric_mean([one.speedup for one in columns[c] if one.speedup > 0]) for c in titles]
    table.rows.append(["geometric mean", *map(times, means)])
    return table.without_empty_columns()


def accuracy_table(measurements: list[Measurement]) -> Table:
    """A row for each distribution and shape, and each rung's error against FP64."""
    titles = rung_titles(measurements)
    table = Table(["inputs", "shape", *titles.values()], [])
    for (inputs, shape), rungs in grouped(measurements, lambda m: (m.inputs, m.shape)).items():
        cells = {
            (one.ladder, one.rung): outcome(one) if one.failed else scientific(one.error)
            for one in rungs
        }
        table.rows.append([inputs, Code(shape), *(cells.get(column, "") for column in titles)])
    return table


def energy_text(one: Measurement) -> str:
    if math.isnan(one.picojoules):
        return ""
    return f"{figure(one.picojoules)} pJ/{'FLOP' if one.counts_flops else 'B'}"


def energy_table(measurements: list[Measurement]) -> Table:
    titles = ["benchmark", "rate", baseline_title(measurements), "SM clock, MHz", "power, W"]
    table = Table([*titles, "energy", "note"], [])
    for one in measurements:
        card = [figure(one.sm_mhz), figure(one.energy_j / one.time_us * 1e6), energy_text(one)]
        table.rows.append([Code(one.name), one.rate_text, times(one.speedup), *card, outcome(one)])
    return table.without_empty_columns()


def top_rungs(measurements: list[Measurement]) -> list[list[Measurement]]:
    """For each ladder, the measurements of its top rungs. Failures stay in, to be counted."""
    ours = [m for m in measurements if m.baseline and not m.is_vendor and m.rung != m.baseline]
    tops = []
    for own in grouped(ours, lambda one: (one.ladder, unusual_conditions(one))).values():
        rungs = {r: ms for r, ms in grouped(own, lambda one: one.rung).items() if speedups(ms)}
        named = [rungs[rung] for rung in TOP_RUNGS if rung in rungs]
        fastest = sorted(rungs.values(), key=lambda ms: geometric_mean(speedups(ms)))[-1:]
        tops += named or fastest
    return tops


def speedups(measurements: list[Measurement]) -> list[float]:
    return [one.speedup for one in measurements if one.speedup > 0]


def headline_table(suites: dict[str, list[Measurement]]) -> Table:
    """Each suite's top rungs against their baselines, with the worst shape beside the best."""
    titles = ["suite", "rung", "against", "geometric mean", "ahead on", "best", "worst", "top rate"]
    table = Table(titles, [])
    for suite, measurements in suites.items():
        for rung in top_rungs(measurements):
            rated = sorted((one for one in rung if one.speedup > 0), key=lambda one: one.speedup)
            worst, best = rated[0], rated[-1]
            extremes = [
                f"{times(one.speedup)} at {short_shape(one.shape)}" for one in (best, worst)
            ]
            table.rows.append(
                [
                    suite,
                    Code(f"{best.family}/{best.type}/{best.rung}"),
                    Code(best.baseline),
                    times(geometric_mean(speedups(rung))),
                    f"{sum(one.speedup > 1 for one in rated)} of {len(rung)}",
                    extremes[0],
                    extremes[1] if len(rated) > 1 else "",
                    max(rated, key=lambda one: one.work / one.time_us).rate_text,
                ]
            )
    return table.without_empty_columns()


def plain_table(sheet: Sheet) -> Table:
    """A CSV as it is, less the device, which the caption names."""
    titles = dict(zip(sheet.header, sheet.titles, strict=True))
    titles.pop("device", None)
    rows = [list(row) for row in zip(*map(sheet.text, titles), strict=True)]
    return Table(
        [title.replace("_", " ") for title in titles.values()], rows
    ).without_empty_columns()


def counter_tables(sheet: Sheet) -> dict[str, Table]:
    """The CSV of `rungs explain`, as a titled table for each ladder and shape."""
    whole = plain_table(sheet)
    tables: dict[str, Table] = {}
    for name, row in zip(sheet.text("name"), whole.rows, strict=True):
        family, number_type, rung, shape = name_parts(name)
        titles = ["rung" if title.lower() == "name" else title for title in whole.titles]
        table = tables.setdefault(f"{family}/{number_type} at {shape}", Table(titles, []))
        table.rows.append([Code(rung) if cell == name else cell for cell in row])
    return tables
