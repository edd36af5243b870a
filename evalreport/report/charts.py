"""Draws a chart with matplotlib. All have one width, which stays legible on a phone."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, pairwise
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import NDArray

from evalreport.report import labelling
from evalreport.report.document import Chart, Series
from evalreport.report.svg import compact, export, with_attributes
from evalreport.report.ticks import FONT, set_axis, shortened, text_width
from evalreport.result import Histogram

WIDTH, HEIGHT, SMALL_HEIGHT = 290, 178, 122  # points; the heights are those of the plot
SHADES = 6
INK, GREY, FAINT = "#333a42", "#6b7280", "#e6e8eb"
CROWDED = 40  # from this many points on, they are drawn smaller
MARKERS = "osD^vP*X"
DASHES = ["-", (0, (6, 1.5)), (0, (1.2, 1.2)), (0, (6, 1.5, 1.2, 1.5)), (0, (3, 1.2))]
_STYLE = {
    "font.size": FONT, "text.parse_math": False, "svg.fonttype": "none", "text.color": INK,
    "axes.edgecolor": GREY, "axes.labelcolor": INK, "axes.linewidth": 0.6, "axes.axisbelow": True,
    "axes.spines.top": False, "axes.spines.right": False, "axes.spines.left": False,
    "xtick.color": GREY, "xtick.labelcolor": INK, "xtick.major.width": 0.6, "ytick.major.size": 0,
    "ytick.labelcolor": INK, "grid.color": FAINT, "grid.linewidth": 0.6, "lines.linewidth": 1.5,
}  # fmt: skip


@contextmanager
def _house_style() -> Iterator[None]:
    """The same drawing whatever the user's matplotlibrc says."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
        yield


def _numbers(values: Sequence[float | None]) -> NDArray[np.float64]:
    return np.array(values, float)  # None becomes NaN, which leaves a gap


def _plot(axes: Axes, series: Series, colour: str, shift: float, chart: Chart) -> Line2D:
    """Draw one series. Points with intervals move by `shift`, so that models do not hide each other."""
    x, y = _numbers(series.x), _numbers(series.y)
    if chart.y.names and series.style == "dots":  # a small chart lists only the first names
        x[y >= len(chart.y.names)] = np.nan
    if len(series.low):
        low, high = (np.where(np.isnan(x), np.nan, _numbers(ends)) for ends in (series.low, series.high))
        thickness = 1 if len(x) < CROWDED else 0.4
        if chart.y.names:
            y = y + shift
            axes.hlines(y, low, high, colors=colour, linewidth=thickness, alpha=0.75)
        else:
            if chart.x.names:
                x = x + shift * 0.4
            axes.vlines(x, low, high, colors=colour, linewidth=thickness, alpha=0.75)
    if series.style == "area":
        area = axes.fill_between(x, y, step="pre", color=colour, alpha=0.18, linewidth=0)
        area.sticky_edges.y.append(0)
    style = _line_style(series)
    (line,) = axes.plot(x, y, color=colour, **style)
    return line


def _line_style(series: Series) -> dict[str, Any]:
    style: dict[str, Any]
    if series.model is None:
        style = {"linestyle": "-", "linewidth": 1}
        marker = "x"
    else:
        style = {"linestyle": DASHES[series.model % len(DASHES)], "linewidth": 1.5}
        marker = MARKERS[series.model % len(MARKERS)]
    if series.style in ("dots", "linked"):
        size = 4 if len(series.x) < CROWDED else 1.5
        style |= {"marker": marker, "markersize": size, "linewidth": 1, "clip_on": False}
    if series.style in ("steps", "area"):
        style["drawstyle"] = "steps-pre"
    if series.style == "dots":
        style["linestyle"] = "none"
    elif series.style == "dashed":
        style["linestyle"] = (0, (4, 3))
    elif series.style == "area":
        style["linestyle"] = (0, (3, 1.5)) if series.model is None else "-"
    return style


def _shade(axes: Axes, grid: Histogram, colour: str) -> None:
    """One outline for each shade. An image would be smaller, but a content security policy may block it."""
    counts = np.array(grid.counts)
    if not counts.any():
        return
    least = counts[counts > 0].min()
    steps = np.geomspace(least, max(counts.max(), 2 * least), SHADES + 1)[:-1]
    shades = np.searchsorted(steps, counts, "right")
    cells: dict[int, list[Path]] = {}
    for row, (bottom, top) in zip(shades, pairwise(grid.y_edges), strict=True):
        for shade, run in groupby(range(len(row)), row.__getitem__):
            columns = list(run)
            left, right = grid.edges[columns[0]], grid.edges[columns[-1] + 1]
            corners = [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)]
            cells.setdefault(shade, []).append(Path(corners, closed=True))
    for shade, paths in cells.items():
        if shade:
            strength = 0.1 + 0.9 * shade / SHADES
            axes.add_artist(
                PathPatch(Path.make_compound_path(*paths), color=colour, alpha=strength, linewidth=0)
            )


def _legend_columns(labels: Sequence[str]) -> int:
    def fits(columns: int) -> bool:
        return sum(max(map(text_width, some)) + 30 for some in np.array_split(labels, columns)) <= WIDTH

    return next(filter(fits, range(len(labels), 1, -1)), 1)


def _figure(chart: Chart, colours: Sequence[str], title: str = "") -> Figure:
    figure = _ShownFigure(dpi=72)
    axes = figure.add_axes((0, 0, 1, 1))
    models = sorted({series.model for series in chart.series if series.model is not None})
    dodging = sorted({series.model for series in chart.series if series.label and series.model is not None})
    lines = []
    for series in chart.series:
        colour, shift = GREY, 0.0
        if series.model is not None:
            colour = colours[series.model % len(colours)]
        if series.model in dodging:
            shift = (dodging.index(series.model) - (len(dodging) - 1) / 2) * 0.7 / len(dodging)
        lines.append(_plot(axes, series, colour, shift, chart))
    if chart.density:
        _shade(axes, chart.density, colours[models[0] % len(colours)])
    else:
        axes.grid(axis="x" if chart.y.names else "y")

    # Margins come from the labels' lengths, which is several times quicker than a layout engine.
    plot = SMALL_HEIGHT if chart.is_small else HEIGHT
    left = max(map(text_width, set_axis(axes.yaxis, chart.y, plot)), default=0) + (23 if chart.y.label else 8)
    x_ticks = set_axis(axes.xaxis, chart.x, WIDTH - left - 14)
    across = WIDTH - left - max(14, max(map(text_width, x_ticks), default=0) / 2)
    if chart.y.names and not chart.is_small:
        plot = max(45, len(chart.y.names) * max(14, 5 * len(dodging) + 4))
    unlabelled = labelling.write(axes, chart, lines, (across, plot))

    labels = [shortened(chart.series[at].label, WIDTH - 40) for at in unlabelled]
    columns = _legend_columns(labels)
    legend = 14 * math.ceil(len(labels) / columns)
    if chart.is_small or not chart.y.names:  # so that charts side by side end level
        plot -= min(legend, 42)
    heading = 20 if title else 0
    bottom = 35 if chart.x.label or chart.is_small else 20
    height = heading + 8 + legend + plot + bottom
    figure.set_size_inches(WIDTH / 72, height / 72)
    axes.set_position((left / WIDTH, bottom / height, across / WIDTH, plot / height))
    axes.xaxis.set_label_coords(0.5, -21 / plot)
    axes.yaxis.set_label_coords((12 - left) / across, 0.5)
    if title:
        figure.suptitle(shortened(title, WIDTH - 30), x=0.01, y=1 - 4 / height, ha="left", size=FONT + 1)
    if labels:
        figure.legend(
            [lines[at] for at in unlabelled],
            labels,
            loc="upper left",
            bbox_to_anchor=(0, 1 - heading / height),
            ncols=columns,
            frameon=False,
            borderaxespad=0,
            borderpad=0.25,
            handlelength=2,
            columnspacing=1,
            handletextpad=0.5,
            labelspacing=0.4,
        )
    return figure


def draw(chart: Chart, colours: Sequence[str], kind: str) -> bytes:
    """The chart as an "svg" or "png" file."""
    with _house_style():
        return export(_figure(chart, colours), kind)


def element(chart: Chart, colours: Sequence[str]) -> str:
    """The chart as an SVG element of a page."""
    return with_attributes(compact(draw(chart, colours, "svg")))


class _ShownFigure(Figure):
    """Jupyter shows a plain figure only after pyplot has been used."""

    def _repr_png_(self) -> bytes:
        return export(self, "png")


def titled_figure(chart: Chart, colours: Sequence[str]) -> Figure:
    """The chart with its title, for a user to change or save."""
    with _house_style():
        return _figure(chart, colours, title=chart.title)
