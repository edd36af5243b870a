"""Draws a chart with matplotlib. All have one width, which stays legible on a phone."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby, pairwise, product
from typing import Any, NamedTuple, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from evalreport.report.document import Axis, Chart, Series
from evalreport.report.svg import compact, export, with_attributes
from evalreport.result import Histogram

# --- A chart's axes: their limits, ticks and labels, and how wide text runs.

FONT = 9  # points
CHARACTER = 0.62 * FONT
WIDEST_NAME = 120


def text_width(text: str) -> float:
    """Roughly, in points."""
    widths = (1.7 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
    return CHARACTER * sum(widths)


def shortened(text: str, room: float) -> str:
    """Long names often differ only at their ends, so the middle goes. Tables have them whole."""
    if text_width(text) <= room:
        return text
    cuts = (f"{text[: keep - keep // 3]}…{text[len(text) - keep // 3 :]}" for keep in range(80, 0, -1))
    return next(cut for cut in cuts if text_width(cut) <= room)


def _unit(size: float, step: float) -> tuple[float, str]:
    for unit, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if size >= max(unit, 5000) and step >= unit / 10:
            return unit, suffix
    return 1, ""


def _places(step: float) -> int:
    """The fewest decimals that show a step between ticks."""
    return next((n for n in range(6) if abs(round(step, n) - step) < step / 1e3), 6)


def _tick_labels(ticks: Sequence[float], percent: bool) -> list[str]:
    if percent:
        return [f"{round(tick * 100, 8) + 0:g}%" for tick in ticks]
    size = max(map(abs, ticks), default=0)
    step = ticks[1] - ticks[0] if len(ticks) > 1 else 1
    unit, suffix = _unit(size, step)

    def label(tick: float) -> str:
        if abs(tick) <= step / 1e3:
            return "0"
        if step < 1e-4 * unit or size >= 1e13:
            return f"{tick:.10g}".replace("e-0", "e-")
        return f"{tick / unit:,.{_places(step / unit)}f}{suffix}"

    return [label(tick) for tick in ticks]


def set_axis(axis: DrawnAxis, spec: Axis, room: float) -> list[str]:
    """Sets limits and ticks, and returns the labels. `room` is the length in points."""
    axes = axis.axes
    is_x = axis is axes.xaxis
    set_limits = axes.set_xlim if is_x else axes.set_ylim
    set_scale = axes.set_xscale if is_x else axes.set_yscale
    ticks: Sequence[float]
    if spec.names:
        last = len(spec.names) - 1
        if is_x:
            set_limits(-0.5, last + 0.5)
            widest = max(map(text_width, spec.names))
            step = math.ceil((last + 1) * (widest + 6) / room)
        else:
            set_limits(last + 0.6, -0.6)
            step = 1
        ticks = range(last, -1, -step)
        labels = [shortened(name, WIDEST_NAME) for name in spec.names[::-step]]
    elif spec.logarithmic and spec.limits:
        set_scale("log")
        set_limits(spec.limits)
        axis.minorticks_off()
        powers = range(math.floor(math.log10(spec.limits[1])), math.ceil(math.log10(spec.limits[0])) - 1, -1)
        ticks = [10.0**power for power in powers[:: 1 + len(powers) // 5]]
        labels = [np.format_float_positional(tick, 9, trim="-") for tick in ticks]
    else:
        if spec.limits and spec.limits[0] < spec.limits[1]:
            set_limits(spec.limits)
        low, high = axis.get_view_interval()
        for most in (5, 4, 3, 2):
            found = MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
            ticks = [tick for tick in found if low - (high - low) / 1e6 <= tick <= high + (high - low) / 1e6]
            if spec.percent and high <= 1.25:  # the room beyond 100% is only for a label
                ticks = [tick for tick in ticks if tick < 1.001]
            labels = _tick_labels(ticks, spec.percent)
            if not is_x or sum(text_width(label) + 6 for label in labels) < room:
                break
        set_limits(low, high)
    axis.set_ticks(ticks, labels)
    axis.set_label_text(f"{spec.label} (log scale)" if spec.logarithmic else spec.label)
    return labels


# --- Writes tags beside their points, and names beside their lines where there is room.

Points = NDArray[np.float64]  # across and up, in points from the plot's corner
MOST_NAMES = 4
SPOTS_TRIED = 16
GAP = 4  # between a line and its name


class _Box(NamedTuple):
    """Where some text stands, in points."""

    left: float
    bottom: float
    width: float

    def clears(self, other: "_Box") -> bool:
        is_beside = self.left > other.left + other.width or other.left > self.left + self.width
        return is_beside or abs(self.bottom - other.bottom) > FONT

    def distance(self, points: Points) -> float:
        across = np.maximum(self.left - points[:, 0], points[:, 0] - self.left - self.width)
        up = np.maximum(self.bottom - points[:, 1], points[:, 1] - self.bottom - FONT)
        return float(np.hypot(across.clip(0), up.clip(0)).min(initial=np.inf))


def write(axes: Axes, chart: Chart, lines: Sequence[Line2D], size: tuple[float, float]) -> list[int]:
    """Returns the places of the series that still need a legend: all that have a name, or none."""

    def to_points(data: object) -> Points:
        shares = (axes.transScale + axes.transLimits).transform(np.asarray(data, float).reshape(-1, 2))
        return np.asarray(shares * size)

    def put(text: str, box: _Box, colour: str) -> None:
        centre = (box.left + box.width / 2) / size[0], (box.bottom + 1.5) / size[1]
        axes.text(*centre, text, transform=axes.transAxes, ha="center", color=colour, size=FONT - 0.5)

    taken: list[_Box] = []
    for series, line in reversed(list(zip(chart.series, lines, strict=True))):
        for tag, box in _tags(chart, series, to_points(line.get_xydata()), size):
            if all(map(box.clears, taken)):
                taken.append(box)
                put(tag, box, str(line.get_color()))

    named = [at for at, series in enumerate(chart.series) if series.label]
    if chart.y.names or len(named) > MOST_NAMES or any(chart.series[at].style == "dots" for at in named):
        return named
    traces = [_trace(to_points(line.get_path().vertices), size) for line in lines]
    whiskers = [_trace(to_points(ends), size) for series in chart.series for ends in _intervals(series)]
    boxes: list[_Box] = []
    for at in named:
        others = np.concatenate([np.empty((0, 2)), *traces[:at], *traces[at + 1 :], *whiskers])
        spot = _best_spot(text_width(chart.series[at].label), traces[at], others, [*taken, *boxes], size)
        if spot is None:
            return named
        boxes.append(spot)
    for at, box in zip(named, boxes, strict=True):
        put(chart.series[at].label, box, str(lines[at].get_color()))
    return []


def _tags(
    chart: Chart, series: Series, points: Points, size: tuple[float, float]
) -> Iterator[tuple[str, _Box]]:
    for (x, y), tag in zip(points, series.tags, strict=False):
        if tag and np.isfinite(x + y):
            width = 0.9 * text_width(tag)
            left = x - GAP - width if x + GAP + width > size[0] else x + GAP
            is_below = y > 0.9 * size[1] or (series.tags_below and y > 0.08 * size[1])
            bottom = y - 3 - FONT if is_below else y + 3
            if series.style == "bars":
                bottom = y - FONT / 2
            elif chart.x.names:  # beside its point, a tag would seem to belong to the next
                left = x - width / 2
            yield tag, _Box(left, bottom, width)


def _intervals(series: Series) -> Iterator[list[tuple[float | None, float | None]]]:
    for x, low, high in zip(series.x, series.low, series.high, strict=False):
        yield [(x, low), (x, high)]


def _trace(corners: Points, size: tuple[float, float]) -> Points:
    """Points along a line, close enough together that no text fits between them."""
    corners = corners[np.isfinite(corners).all(1)]
    if len(corners) < 2:
        return corners
    along = np.concatenate([[0], np.hypot(*np.diff(corners, axis=0).T).cumsum()])
    steps = np.linspace(0, along[-1], min(int(along[-1] / 2) + 2, 2000))
    points = np.column_stack([np.interp(steps, along, side) for side in corners.T])
    return points[((points >= -1) & (points <= np.add(size, 1))).all(1)]


def _best_spot(
    width: float, own: Points, others: Points, taken: Sequence[_Box], size: tuple[float, float]
) -> _Box | None:
    """Next to its own line, and as far as can be from any other. None if no spot is nearest to its own."""
    best, most_room = None, 0.0
    for x, y in own[:: max(len(own) // SPOTS_TRIED, 1)]:
        for left, bottom in product((x - width / 2, x - width - 2, x + 2), (y + GAP, y - GAP - FONT)):
            box = _Box(left, bottom, width)
            is_inside = 0 <= left <= size[0] - width and 0 <= bottom <= size[1] - FONT
            if is_inside and all(map(box.clears, taken)):
                near = box.distance(own)
                room = box.distance(others) - near
                if near >= GAP / 2 and room > most_room:
                    best, most_room = box, room
    return best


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
    "legend.frameon": False, "legend.borderaxespad": 0, "legend.borderpad": 0.25, "legend.handlelength": 2,
    "legend.columnspacing": 1, "legend.handletextpad": 0.5, "legend.labelspacing": 0.4,
}  # fmt: skip


@contextmanager
def _house_style() -> Iterator[None]:
    """The same drawing whatever the user's matplotlibrc says."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
        yield


def _plot(axes: Axes, series: Series, colour: str, shift: float, chart: Chart) -> Line2D:
    """Draw one series. Points with intervals move by `shift`, so that models do not hide each other."""
    # None becomes NaN, which leaves a gap.
    x, y, low, high = (np.array(values, float) for values in (series.x, series.y, series.low, series.high))
    if chart.y.names and series.style == "dots":  # a small chart lists only the first names
        x[y >= len(chart.y.names)] = np.nan
    if series.style == "bars":
        axes.barh(y, x, height=0.62, color=colour, alpha=1 if series.model is not None else 0.6)
    elif series.style == "band":
        axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    elif len(low):
        low, high = (np.where(np.isnan(x), np.nan, ends) for ends in (low, high))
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
    (line,) = axes.plot(x, y, color=colour, **_line_style(series))
    return line


def _line_style(series: Series) -> dict[str, Any]:
    style: dict[str, Any] = {"linestyle": "-", "linewidth": 1}
    marker = "x"
    if series.model is not None:
        style = {"linestyle": DASHES[series.model % len(DASHES)], "linewidth": 1.5}
        marker = MARKERS[series.model % len(MARKERS)]
    if series.style in ("dots", "linked"):
        size = 4 if len(series.x) < CROWDED else 1.5
        style |= {"marker": marker, "markersize": size, "linewidth": 1, "clip_on": False}
    if series.style in ("steps", "area"):
        style["drawstyle"] = "steps-pre"
    if series.style in ("dots", "bars"):
        style["linestyle"] = "none"
        if series.model is None and series.label:
            style |= {"marker": "o", "markersize": 5, "markerfacecolor": "white", "markeredgecolor": INK}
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
            outline, strength = Path.make_compound_path(*paths), 0.1 + 0.9 * shade / SHADES
            axes.add_artist(PathPatch(outline, color=colour, alpha=strength, linewidth=0))


def _legend_columns(labels: Sequence[str]) -> int:
    def fits(columns: int) -> bool:
        return sum(max(map(text_width, some)) + 30 for some in np.array_split(labels, columns)) <= WIDTH

    return next(filter(fits, range(len(labels), 1, -1)), 1)


def _dodging(chart: Chart) -> list[int]:
    return sorted({series.model for series in chart.series if series.label and series.model is not None})


def _plot_all(axes: Axes, chart: Chart, colours: Sequence[str]) -> list[Line2D]:
    models = sorted({series.model for series in chart.series if series.model is not None})
    dodging = _dodging(chart)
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
        axes.grid(axis="x" if chart.y.names else "y", color=FAINT)
    return lines


def _figure(chart: Chart, colours: Sequence[str]) -> Figure:
    figure = Figure(dpi=72)
    axes = figure.add_axes((0, 0, 1, 1))
    lines = _plot_all(axes, chart, colours)

    # Margins come from the labels' lengths, which is several times quicker than a layout engine.
    plot = SMALL_HEIGHT if chart.is_small else HEIGHT
    left = max(map(text_width, set_axis(axes.yaxis, chart.y, plot)), default=0) + (23 if chart.y.label else 8)
    x_ticks = set_axis(axes.xaxis, chart.x, WIDTH - left - 14)
    across = WIDTH - left - max(14, max(map(text_width, x_ticks), default=0) / 2)
    if chart.y.names and not chart.is_small:
        plot = max(45, len(chart.y.names) * max(14, 5 * len(_dodging(chart)) + 4))
    unlabelled = write(axes, chart, lines, (across, plot))

    labels = [shortened(chart.series[at].label, WIDTH - 40) for at in unlabelled]
    columns = _legend_columns(labels)
    legend = 14 * math.ceil(len(labels) / columns)
    if chart.is_small or not chart.y.names:  # so that charts side by side end level
        plot -= min(legend, 42)
    bottom = 35 if chart.x.label or chart.is_small else 20
    height = 8 + legend + plot + bottom
    figure.set_size_inches(WIDTH / 72, height / 72)
    axes.set_position((left / WIDTH, bottom / height, across / WIDTH, plot / height))
    axes.xaxis.set_label_coords(0.5, -21 / plot)
    axes.yaxis.set_label_coords((12 - left) / across, 0.5)
    if labels:
        handles = [lines[at] for at in unlabelled]
        figure.legend(handles, labels, loc="upper left", bbox_to_anchor=(0, 1), ncols=columns)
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

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return export(self, "png"), {"width": round(self.bbox.width)}


def for_a_user(chart: Chart, colours: Sequence[str], axes: Axes | None) -> Figure:
    """The chart in the user's own style, with its title and with labels that `legend()` finds."""
    if axes is None:
        height = max(4, 1 + 0.25 * len(chart.y.names))
        axes = _ShownFigure(figsize=(6, height), layout="constrained").subplots()
    with matplotlib.rc_context({"text.parse_math": False}):
        lines = _plot_all(axes, chart, colours)
        across, up = (72 * pixels / axes.figure.dpi for pixels in axes.bbox.size)
        set_axis(axes.yaxis, chart.y, up)
        set_axis(axes.xaxis, chart.x, 0.8 * across)
        nameless = replace(chart, series=[replace(series, label="") for series in chart.series])
        write(axes, nameless, lines, (across, up))
        for series, line in zip(chart.series, lines, strict=True):
            line.set_label(series.label or "_")
        if not any(series.label for series in chart.series):  # the report's own chart needs no key
            own = (line for series, line in zip(chart.series, lines, strict=True) if series.model is not None)
            next(own, lines[-1]).set_label("Model")
        else:
            axes.legend(frameon=False)
        axes.set_title(chart.title)
    return cast(Figure, axes.figure)
