"""The report's charts. Each function gives none where the results lack what it needs."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice, pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rungs.regression.history import Series
from rungs.report.drawing import (
    INK,
    OURS,
    PALETTE,
    VENDOR,
    Label,
    label_in_margin,
    new_axes,
    to_svg,
    use_log_scales,
)
from rungs.report.grouping import grouped, problem_of, showcase, unusual_conditions
from rungs.report.measurements import Measurement, short_shape
from rungs.tables import duration, figure, printable

MOST_CHARTS = 12
MOST_LINES = 18
MOST_POINTS = 100
MOST_NAMED_RUNS = 12
MOST_QUIET_SERIES = 200
ERROR_MARGIN = 2.5
CLOSEST_JOINED = 1.1  # a line through sizes closer than this would only zigzag


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    svg: str


def finish(axes: Axes, labels: list[Label], title: str, caption: str) -> Chart:
    label_in_margin(axes, labels)
    assert isinstance(axes.figure, Figure)
    return Chart(title, caption, to_svg(axes.figure))


def size_of(one: Measurement) -> tuple[float, str]:
    """A number to order the benchmark by, and what it counts."""
    numbers = [float(number) for number in re.findall(r"\d{1,15}", one.shape)[:8]]
    if one.family == "softmax":  # its shapes hold about the same bytes
        return numbers[-1], "length of a row"
    if one.work > 0:
        return one.work, "FLOP" if one.counts_flops else "bytes"
    return math.prod(numbers) if numbers else 0, "product of the arguments"


def speed_over_size(measurements: list[Measurement]) -> list[Chart]:
    def is_worth_a_chart(own: list[Measurement]) -> bool:
        sizes = [size_of(one)[0] for one in own if not one.is_vendor]
        return bool(sizes) and max(sizes) >= 2 * min(sizes)

    sized = [one for one in measurements if one.timed and size_of(one)[0] > 0]
    groups = grouped(sized, lambda m: (m.ladder, m.device, unusual_conditions(m), size_of(m)[1]))
    usual_first = sorted(groups.values(), key=lambda own: bool(unusual_conditions(own[0])))
    return [size_chart(own) for own in islice(filter(is_worth_a_chart, usual_first), MOST_CHARTS)]


def size_chart(measurements: list[Measurement]) -> Chart:
    first = measurements[0]
    rated, rate = first.work > 0, "FLOP/s" if first.counts_flops else "bytes/s"
    axes = new_axes(size_of(first)[1], rate if rated else "seconds")
    rungs = list(grouped(measurements, lambda one: one.rung).values())[-MOST_LINES:]
    labels = []
    for own, own_colour in zip(rungs, cycle(PALETTE)):
        colour = INK if own[0].rung == own[0].baseline else own_colour
        points = {
            one: (size_of(one)[0], one.work / one.time_us * 1e6 if rated else one.time_us / 1e6)
            for one in own
        }
        # Shapes of one size can differ widely in speed, so cubes make the line if there are any.
        cubes = [one for one in own if "³" in short_shape(one.shape)]
        line = sorted(points[one] for one in cubes or own)
        crowded = any(after[0] < CLOSEST_JOINED * before[0] for before, after in pairwise(line))
        stroke = "" if crowded and not cubes else "--" if own[0].is_vendor else "-"
        axes.plot(*zip(*line, strict=True), f"o{stroke}", c=colour, ms=3.5, lw=1.3)
        axes.plot(*zip(*points.values(), strict=True), "o", c=colour, ms=2.5, alpha=0.4, mew=0)
        labels.append(Label(own[0].rung, *line[-1], colour))
    use_log_scales(axes)
    title = ", ".join(filter(None, [first.ladder, unusual_conditions(first)]))
    return finish(axes, labels, title, first.device)


def rooflines(measurements: list[Measurement]) -> list[Chart]:
    """Only cold bursts count: a warm cache would lift the memory roof."""
    usable = [m for m in measurements if m.timed and m.bytes > 0 and not unusual_conditions(m)]
    devices = grouped(usable, lambda one: one.device)
    return [
        roofline(own)
        for own in devices.values()
        if any(one.flops > 0 for one in own) and any(one.is_vendor for one in own)
    ]


def compute_roofs(measurements: list[Measurement]) -> dict[str, float]:
    products = [one for one in measurements if one.family == "matmul" and one.is_vendor]
    return {
        f"{name} roof": max(one.flop_rate for one in own)
        for name, own in grouped(products, lambda one: one.type).items()
        if own[0].flops > 0
    }


def roofline(measurements: list[Measurement]) -> Chart:
    axes = new_axes("FLOP per byte that must move", "FLOP/s", width=10, height=4.8)
    working = [one for one in measurements if one.flops > 0 and one.rung != "copy"]
    groups = grouped(working, lambda one: f"{one.family}/{one.type}")
    for (name, own), colour in zip(groups.items(), cycle(PALETTE)):
        points = [(one.flops / one.bytes, one.flop_rate) for one in own]
        axes.plot(*zip(*points, strict=True), "o", c=colour, ms=4.5, alpha=0.75, mew=0, label=name)
    axes.legend(loc="lower right", ncols=1 + len(groups) // 6, fontsize=8, framealpha=0.85)

    intensities = [one.flops / one.bytes for one in measurements if one.flops > 0]
    left, right = min(intensities) / 2, max(intensities) * 2
    bandwidth = max((one.byte_rate for one in measurements if one.rung == "copy"), default=0)
    roofs, labels = compute_roofs(measurements), []
    for name, rate in roofs.items():
        ridge = rate / bandwidth if bandwidth else left
        left, right = min(left, ridge), max(right, ridge * 2)
        labels.append(Label(f"{name}: {figure(rate / 1e12)} TFLOP/s", right, rate, INK))
    for rate in roofs.values():
        axes.plot([rate / bandwidth if bandwidth else left, right], [rate, rate], c=INK, lw=1)
    caption = "Flat roofs: the vendor's best matmul of each type. "
    if bandwidth:
        slope = np.array([left, max(roofs.values(), default=right * bandwidth) / bandwidth])
        axes.plot(slope, slope * bandwidth, c=INK, lw=1)
        caption += f"Slope: the best copy, {figure(bandwidth / 1e9)} GB/s."
    else:
        caption += "These files have no copy on this device, so there is no memory roof."
    use_log_scales(axes)
    axes.xaxis.set_major_formatter("{x:g}")
    return finish(axes, labels, measurements[0].device, caption)


def is_unbeaten(one: Measurement, others: list[Measurement]) -> bool:
    """No other rung of ours is faster at about the same error, or at a smaller one."""
    rivals = [other for other in others if not other.is_vendor and other.error < 1.5 * one.error]
    return all(one.time_us <= rival.time_us for rival in rivals)


def speed_against_error(measurements: list[Measurement]) -> Iterator[Chart]:
    """For each family that counts operations, every type and rung at one shape."""
    usable = [
        one for one in measurements if one.timed and one.counts_flops and 0 < one.error < np.inf
    ]
    for (family, device), own in grouped(usable, lambda one: (one.family, one.device)).items():
        # FP8 comes in one layout only, and should still stand beside the other types.
        problems = grouped(
            own, lambda one: problem_of(one).removesuffix("_nt" * (one.type == "e4m3"))
        )
        problem = showcase(problems)
        rungs = problems[problem][:MOST_POINTS]
        if len(rungs) < 2:
            continue
        axes = new_axes("error against FP64", "FLOP/s", height=4.6)
        labels = []
        for same_type, colour in zip(grouped(rungs, lambda m: m.type).values(), cycle(PALETTE)):
            for one in same_type:
                named = len(rungs) <= MOST_LINES or one.is_vendor or is_unbeaten(one, same_type)
                marker = "D" if one.is_vendor else "o"
                axes.plot(
                    one.error, one.flop_rate, marker, c=colour, ms=5, alpha=1 if named else 0.35
                )
                if named:
                    labels.append(Label(f"{one.type}/{one.rung}", one.error, one.flop_rate, colour))
        # Errors that differ by little should look so, and the ticks have one digit.
        errors = [one.error for one in rungs]
        axes.set_xlim(min(errors) / ERROR_MARGIN, max(errors) * ERROR_MARGIN)
        use_log_scales(axes)
        axes.xaxis.set_major_formatter("{x:.0e}")
        caption = f"{device}. Up and to the left is better; diamonds are the vendor's."
        yield finish(axes, labels, f"{family} at {problem}", caption)


def history_chart(title: str, runs: list[str], series: list[Series]) -> Chart:
    axes = new_axes("", "time, against the first run", width=10, height=3.8)
    place = {run: index for index, run in enumerate(runs)}
    flagged = sorted((s for s in series if s.findings), key=lambda s: -abs(s.change))[:MOST_LINES]
    quiet = [one for one in series if not one.findings][:MOST_QUIET_SERIES]
    labels = []
    for one, colour in [
        *zip(quiet, cycle([VENDOR if flagged else OURS])),
        *zip(flagged, cycle(PALETTE)),
    ]:
        x, y = [place[run] for run in one.runs], np.array(one.times_us) / one.measured[0] - 1
        axes.plot(x, y, "o-", c=colour, ms=2.5, lw=1.5 if one.findings else 0.5)
        if one.findings:
            last = x[int(np.flatnonzero(~np.isnan(y))[-1])]
            labels.append(
                Label(f"{one.name}, {duration(one.measured[-1])}", last, one.change, colour)
            )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if len(runs) <= MOST_NAMED_RUNS:
        axes.set_xticks(range(len(runs)), map(printable, runs), rotation=20, ha="right")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("run, oldest first")
    return finish(axes, labels, title, series[0].device)
