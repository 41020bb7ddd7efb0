"""The README's pictures. Every figure in them is a label, so their text can be checked."""

import math
from dataclasses import dataclass
from xml.etree import ElementTree

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rungs.report.drawing import AHEAD, INK, MUTED, OURS, VENDOR, chart_style, to_svg
from rungs.report.figures import top_rungs
from rungs.report.grouping import ladders, showcase, vendors_last
from rungs.report.measurements import Measurement, short_shape
from rungs.tables import printable, times

PANEL_INCHES, ROW_INCHES = 5.2, 0.25


@dataclass(frozen=True)
class Picture:
    file: str
    description: str
    svg: str


@dataclass(frozen=True)
class Panel:
    title: str
    bars: list[tuple[str, Measurement]]


def labels_in(svg: str) -> list[str]:
    """What a picture says, in drawing order. No matplotlib version changes this."""
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()) for text in texts]


def draw_panel(axes: Axes, panel: Panel, rows: int) -> None:
    """Bars are multiples of the baseline's speed, between columns of names and of figures."""
    longest = max(1.0, *(one.speedup for _, one in panel.bars))
    left, right = -0.62 * longest, 1.95 * longest
    axes.set(xlim=(left, right), ylim=(rows, -1.8))
    axes.set_axis_off()
    axes.text(left, -1.2, printable(panel.title), va="center", weight="bold", size=10)
    for row, (label, one) in enumerate(panel.bars):
        colour = VENDOR if one.is_vendor else AHEAD if one.speedup > 1 else OURS
        axes.barh(row, one.speedup, height=0.68, color=colour)
        axes.text(-0.03 * longest, row, printable(label), ha="right", va="center")
        axes.text(1.55 * longest, row, one.rate_text, ha="right", va="center", color=MUTED)
        axes.text(1.85 * longest, row, times(one.speedup), ha="right", va="center", weight="bold")
    axes.plot([1, 1], [-0.6, len(panel.bars) - 0.4], color=INK, lw=0.7, ls="--")


def draw(panels: list[Panel], caption: str) -> str:
    rows = max(len(panel.bars) for panel in panels)
    with chart_style():
        figure = Figure(figsize=(PANEL_INCHES * len(panels), ROW_INCHES * (rows + 2)))
        for place, panel in enumerate(panels):
            draw_panel(figure.add_axes((place / len(panels), 0, 1 / len(panels), 1)), panel, rows)
        figure.text(0, 0, printable(caption), va="top", color=MUTED, size=8)
        return to_svg(figure)


def ladder_picture(ladder: list[Measurement], square: list[Measurement]) -> Picture | None:
    """The card's ladders at their largest shape, with the top rungs that `square` adds there."""
    rated = [one for one in ladder if not math.isnan(one.speedup)]
    on_card = [one for one in rated if not one.rung.startswith("cpu_")] or rated
    panels = []
    for (name, _), problems in ladders(on_card).items():
        rungs = problems[showcase(problems)]
        shape, known = rungs[0].shape, {one.rung for one in rungs}
        tops = [m for m in square if (m.ladder, m.shape) == (name, shape) and m.speedup > 0]
        rungs += sorted((m for m in tops if m.rung not in known), key=lambda one: one.speedup)
        bars = [(one.rung, one) for one in vendors_last(rungs)]
        panels.append(Panel(f"{name} at {short_shape(shape)}", bars))
    if not panels:
        return None
    caption = f"{on_card[0].device}. Each ratio is to the vendor's library in the same run."
    return Picture("ladder.svg", "Each rung's speed against the vendor's", draw(panels, caption))


def sizes_picture(square: list[Measurement]) -> Picture | None:
    """The entry points of FP32 and BF16 over the sizes."""
    panels = [
        Panel(
            f"{rung[0].ladder}/auto against {rung[0].baseline}",
            [(short_shape(one.shape), one) for one in rung if one.speedup > 0],
        )
        for rung in top_rungs(square)
        if rung[0].rung == "auto" and rung[0].type in ("f32", "bf16")
    ]
    if not panels:
        return None
    caption = f"{panels[0].bars[0][1].device}. The dashed line is the vendor's speed."
    return Picture(
        "sizes.svg", "The entry points against the vendor's, by size", draw(panels, caption)
    )
