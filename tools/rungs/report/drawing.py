"""What the charts share: one style, direct labels, and SVG whose text stays text."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from rungs.tables import printable

INK, MUTED, GRID = "#1c2430", "#667085", "#e4e7ec"
OURS, AHEAD, VENDOR, ALARM = "#3b76d1", "#12945f", "#98a2b3", "#d1453b"
PALETTE = [*mpl.color_sequences["tab10"], *mpl.color_sequences["Dark2"]]
LABEL_POINTS = 8.5


@contextmanager
def chart_style() -> Iterator[None]:
    with mpl.rc_context(), warnings.catch_warnings():
        # The browser draws the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        mpl.rcdefaults()
        mpl.rc("svg", fonttype="none", hashsalt="rungs")
        mpl.rc("font", size=9)
        mpl.rc("text", parse_math=False, color=INK)
        mpl.rc("axes", edgecolor=VENDOR, labelcolor=MUTED, axisbelow=True, titlelocation="left")
        mpl.rc("axes.spines", top=False, right=False)
        mpl.rc("xtick", color=VENDOR, labelcolor=MUTED)
        mpl.rc("ytick", color=VENDOR, labelcolor=MUTED)
        mpl.rc("grid", color=GRID)
        yield


def new_axes(x_title: str, y_title: str, width: float = 6.6, height: float = 4.0) -> Axes:
    """With room on the right for the labels that stand in for a legend."""
    figure = Figure(figsize=(width, height), dpi=72)
    axes = figure.add_axes((0.8 / width, 0.55 / height, 1 - 2.3 / width, 1 - 0.7 / height))
    axes.set(xlabel=x_title, ylabel=y_title)
    axes.grid(True)
    return axes


def use_log_scales(axes: Axes) -> None:
    """Call it once the data is drawn: a narrow range gets more ticks."""
    axes.set(xscale="log", yscale="log")
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        steps = [1.0] if high > 100 * low else [1.0, 2.0, 5.0] if high > 5 * low else range(1, 10)
        axis.set_major_locator(LogLocator(subs=list(steps), numticks=9))
        axis.set_major_formatter(EngFormatter())
        axis.set_minor_formatter(NullFormatter())


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    colour: object


def label_in_margin(axes: Axes, labels: list[Label]) -> None:
    """Writes each label beside the chart, level with its point if there is room."""
    axes.autoscale_view()
    box, step = axes.get_window_extent(), 1.25 * LABEL_POINTS
    labels = sorted(labels, key=lambda label: label.y)
    heights = [float(axes.transData.transform((label.x, label.y))[1]) for label in labels]
    for i in range(1, len(heights)):
        heights[i] = max(heights[i], heights[i - 1] + step)
    for i in reversed(range(len(heights))):
        heights[i] = min(heights[i], box.y1 - (len(heights) - 1 - i) * step)
    for label, height in zip(labels, heights, strict=True):
        axes.annotate(
            printable(label.text),
            (label.x, label.y),
            xytext=(1.04, (height - box.y0) / box.height),
            textcoords="axes fraction",
            va="center",
            color=label.colour,
            fontsize=LABEL_POINTS,
            arrowprops={
                "arrowstyle": "-",
                "color": label.colour,
                "lw": 0.5,
                "ls": ":",
                "relpos": (0, 0.5),
            },
        )


def to_svg(figure: Figure) -> str:
    text = io.StringIO()
    unstamped = dict.fromkeys(["Date", "Creator", "Format", "Type"])
    figure.savefig(text, format="svg", bbox_inches="tight", pad_inches=0.12, metadata=unstamped)
    svg = text.getvalue()
    return svg[svg.index("<svg") :]
