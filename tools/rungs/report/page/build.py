"""Gathers what the page shows, and fills its template."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2

from rungs import tables
from rungs.regression.history import histories
from rungs.regression.runs import git_timeline
from rungs.regression.show_history import table_of_runs, table_of_series
from rungs.report import charts, figures
from rungs.report.drawing import chart_style
from rungs.report.grouping import grouped, ladders, showcase, unusual_conditions
from rungs.report.inputs import COUNTERS, Inputs
from rungs.report.measurements import Measurement, latest, measurements_of
from rungs.results.run import Run
from rungs.tables import Table

MOST_PROBLEMS = 200
MOST_BARS = 60
MOST_ROWS = 20_000


@dataclass(frozen=True)
class Bar:
    label: str
    length: float  # as a fraction of the longest
    kind: str
    value: str
    ratio: str


@dataclass(frozen=True)
class Panel:
    title: str
    bars: list[Bar]
    mark: float | None = None  # where the baseline's bar ends


@dataclass(frozen=True)
class Card:
    title: str
    caption: str
    panels: list[Panel]
    first: str


def kind_of(one: Measurement) -> str:
    return "vendor" if one.is_vendor else "ahead" if one.speedup > 1 else "ours"


def speed_panel(title: str, rungs: list[Measurement]) -> Panel:
    rungs = rungs[:MOST_BARS]
    fastest = min((one.time_us for one in rungs if one.timed), default=0)
    bars = [
        Bar(
            one.rung if one.family else one.shape or one.rung,
            fastest / one.time_us if one.timed else 0,
            kind_of(one) if one.timed else one.status,
            one.rate_text or tables.duration(one.time_us) or figures.outcome(one),
            tables.times(one.speedup),
        )
        for one in rungs
    ]
    marks = [bar.length for bar, one in zip(bars, rungs, strict=True) if one.speedup == 1]
    return Panel(title, bars, marks[-1] if marks else None)


def ladder_cards(measurements: list[Measurement]) -> Iterator[Card]:
    for (ladder, device), problems in ladders([m for m in measurements if m.family]).items():
        yield speed_card(ladder, device, problems)
    # Another project's file has no ladder, so each function's arguments stand side by side.
    for source, own in grouped(
        (m for m in measurements if not m.family), lambda m: m.source
    ).items():
        functions = grouped(own, lambda one: one.rung if one.shape else "without arguments")
        yield speed_card(Path(source).name, own[0].device, functions)


def speed_card(title: str, device: str, panels: dict[str, list[Measurement]]) -> Card:
    first = showcase(panels)
    shown = dict.fromkeys([*list(panels)[:MOST_PROBLEMS], first])
    return Card(title, device, [speed_panel(name, panels[name]) for name in shown], first)


def energy_cards(measurements: list[Measurement]) -> Iterator[Card]:
    metered = [one for one in measurements if one.picojoules > 0]
    for (family, device), own in grouped(metered, lambda m: (m.family, m.device)).items():
        panels = []
        for shape, rungs in grouped(own, lambda one: one.shape.removesuffix("_nt")).items():
            most = max(one.picojoules for one in rungs)
            bars = [
                Bar(
                    f"{one.type}/{one.rung}",
                    one.picojoules / most,
                    "vendor" if one.is_vendor else "ours",
                    figures.energy_text(one),
                    f"{one.energy_j / one.time_us * 1e6:.0f} W",
                )
                for one in rungs
            ]
            panels.append(Panel(shape, bars))
        yield Card(family, device, panels, panels[-1].title)


def history_parts(runs: list[Run], threshold: float) -> Iterator[tuple[charts.Chart, Table]]:
    """A tracked file brings its git history. Files without one are followed among themselves."""
    tracked = {run.source: git_timeline(Path(run.source)).runs for run in runs}
    loose = [run for run in runs if not tracked[run.source] and not run.profiled]
    for title, timeline in [*tracked.items(), ("The files of this report", loose)]:
        if len(timeline) < 2:
            continue
        repeated = [one for one in histories(timeline, threshold) if len(one.runs) > 1]
        for device in dict.fromkeys(one.device for one in repeated):
            series = [one for one in repeated if one.device == device]
            present = {run for one in series for run in one.runs}
            names = [run.source for run in timeline if run.source in present]
            flagged = table_of_series([one for one in series if one.findings], threshold)
            yield charts.history_chart(title, names, series), flagged


def every_benchmark(measurements: list[Measurement]) -> Table:
    titles = ["benchmark", "status", "time", "rate", "× baseline", "error", "conditions", "device"]
    table = Table([*titles, "note"], [])
    for one in measurements[:MOST_ROWS]:
        speed = [tables.duration(one.time_us), one.rate_text, tables.times(one.speedup)]
        context = [unusual_conditions(one), one.device, one.message or "throttled" * one.throttled]
        table.rows.append([one.name, one.status, *speed, tables.scientific(one.error), *context])
    return table.without_empty_columns()


def short_names(runs: list[Run]) -> dict[str, str]:
    """Each file's stem, or its whole path where stems repeat."""
    stems = {run.source: Path(run.source).stem for run in runs}
    return stems if len(set(stems.values())) == len(stems) else {path: path for path in stems}


def render(inputs: Inputs, threshold: float) -> str:
    everything = latest(inputs.runs)
    measurements = [one for one in everything if one.regime != "profiled"]
    current = {one.source for one in measurements}
    names = short_names(inputs.runs)
    suites = {names[r.source]: list(measurements_of(r)) for r in inputs.runs if r.source in current}
    assets = {
        name: (files(__package__) / name).read_text("utf-8") for name in ("page.css", "page.js")
    }
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rungs.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = tables.printable
    with chart_style():
        return environment.get_template("page.html").render(
            style=assets["page.css"],
            script=assets["page.js"],
            script_hash=base64.b64encode(
                hashlib.sha256(assets["page.js"].encode()).digest()
            ).decode(),
            cards=list(dict.fromkeys(run.card for run in inputs.runs if run.card)),
            total=len(everything),
            failing=sum(one.failed for one in everything),
            headline=figures.headline_table(suites),
            ladders=list(ladder_cards(measurements)),
            sizes=charts.speed_over_size(measurements),
            rooflines=charts.rooflines(measurements),
            errors=list(charts.speed_against_error(measurements)),
            energy=list(energy_cards(measurements)),
            counters=[
                part
                for sheet in inputs.sheets_with(COUNTERS)
                for part in figures.counter_tables(sheet).items()
            ],
            histories=list(history_parts(inputs.runs, threshold)),
            benchmarks=every_benchmark(everything),
            runs=table_of_runs(inputs.runs),
        )
