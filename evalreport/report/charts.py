"""Draws a chart with matplotlib. All have one width, which stays legible on a phone."""

import io
import math
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from evalreport.report.document import Axis, Chart, Series
from evalreport.result import Histogram

WIDTH, PLOT_HEIGHT, FONT = 290, 165, 9  # points
CHARACTER = 0.62 * FONT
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


def _width(text: str) -> float:
    return CHARACTER * sum(
        1.7 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text
    )


def _shortened(text: str, room: float) -> str:
    """Long names often differ only at their ends, so the middle goes. Tables have them whole."""
    if _width(text) <= room:
        return text
    cuts = (f"{text[: keep - keep // 3]}…{text[len(text) - keep // 3 :]}" for keep in range(80, 0, -1))
    return next(cut for cut in cuts if _width(cut) <= room)


def _numbers(values: Sequence[float | None]) -> NDArray[np.float64]:
    return np.array(values, float)  # None becomes NaN, which leaves a gap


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


def _set_axis(axis: DrawnAxis, spec: Axis, room: float) -> list[str]:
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
            widest = max(map(_width, spec.names))
            step = math.ceil((last + 1) * (widest + 6) / room)
        else:
            set_limits(last + 0.6, -0.6)
            step = 1
        ticks = range(last, -1, -step)
        labels = [_shortened(name, 0.42 * WIDTH) for name in spec.names[::-step]]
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
            labels = _tick_labels(ticks, spec.percent)
            if not is_x or sum(_width(label) + 6 for label in labels) < room:
                break
        set_limits(low, high)
    axis.set_ticks(ticks, labels)
    title = spec.label
    if spec.logarithmic:
        title += " (log scale)"
    axis.set_label_text(title)
    return labels


def _plot(axes: Axes, series: Series, colour: str, shift: float, chart: Chart) -> Line2D:
    """Draw one series. Points with intervals move by `shift`, so that models do not hide each other."""
    x, y = _numbers(series.x), _numbers(series.y)
    if len(series.low):
        low, high = _numbers(series.low), _numbers(series.high)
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


class _Spot(NamedTuple):
    """Where a tag is written, in points."""

    left: float
    bottom: float
    width: float

    def clears(self, other: "_Spot") -> bool:
        return (
            abs(self.bottom - other.bottom) > FONT
            or self.left > other.left + other.width
            or other.left > self.left + self.width
        )


def _tag(axes: Axes, chart: Chart) -> None:
    """Write the tags beside their points, leaving out any that would overprint another."""
    placed: list[_Spot] = []
    for series in reversed(chart.series):
        for x, y, tag in zip(series.x, series.y, series.tags, strict=False):
            if not tag or x is None or y is None:
                continue
            across, up = axes.transLimits.transform((x, y))
            left, bottom = across * 0.8 * WIDTH, up * PLOT_HEIGHT
            side, dx, dy = "left", 4, 4
            if across > 0.85:
                left -= _width(tag)
                side, dx = "right", -4
            if up > 0.9 or (series.tags_below and up > 0.08):
                bottom -= 14
                dy = -10
            spot = _Spot(left, bottom, _width(tag))
            if all(spot.clears(other) for other in placed):
                placed.append(spot)
                colour = GREY if series.model is None else INK
                axes.annotate(
                    tag,
                    (x, y),
                    (dx, dy),
                    textcoords="offset points",
                    ha=side,
                    fontsize=FONT - 0.5,
                    color=colour,
                )


def _shade(axes: Axes, grid: Histogram, colour: str) -> None:
    counts = np.ma.masked_less_equal(np.array(grid.counts), 0)
    if counts.count():
        ramp = LinearSegmentedColormap.from_list("", [to_rgba(colour, 0.25), to_rgba(colour, 1)])
        extent = (grid.edges[0], grid.edges[-1], grid.y_edges[0], grid.y_edges[-1])
        norm = LogNorm(counts.min(), max(counts.max(), 2 * counts.min()))
        # Enlarged here, since viewers differ on whether they blur a small image.
        axes.imshow(
            counts.repeat(8, 0).repeat(8, 1),
            ramp,
            norm,
            origin="lower",
            extent=extent,
            aspect="auto",
            interpolation="none",
        )


def _legend_columns(labels: Sequence[str]) -> int:
    def fits(columns: int) -> bool:
        return sum(max(map(_width, some)) + 30 for some in np.array_split(labels, columns)) <= WIDTH

    return next(filter(fits, range(len(labels), 1, -1)), 1)


def _figure(chart: Chart, colours: Sequence[str]) -> Figure:
    figure = Figure(dpi=72)
    axes = figure.add_axes((0, 0, 1, 1))
    models = sorted({series.model for series in chart.series if series.model is not None})
    lines, labels = [], []
    for series in chart.series:
        colour, shift = GREY, 0.0
        if series.model is not None:
            colour = colours[series.model % len(colours)]
            shift = (models.index(series.model) - (len(models) - 1) / 2) * 0.7 / len(models)
        line = _plot(axes, series, colour, shift, chart)
        if series.label:
            lines.append(line)
            labels.append(_shortened(series.label, WIDTH - 40))
    if chart.density:
        _shade(axes, chart.density, colours[models[0] % len(colours)])

    # Margins come from the labels' lengths, which is several times quicker than a layout engine.
    y_ticks = _set_axis(axes.yaxis, chart.y, PLOT_HEIGHT)
    left = max(map(_width, y_ticks), default=0) + 8
    if chart.y.label:
        left += 15
    x_ticks = _set_axis(axes.xaxis, chart.x, WIDTH - left - 14)
    right = max(14, max(map(_width, x_ticks), default=0) / 2)
    columns = _legend_columns(labels)
    top = 8 + 14 * math.ceil(len(labels) / columns)
    bottom = 20
    if chart.x.label:
        bottom += 15
    # The legend takes its room from the plot, so that charts side by side end level.
    plot = max(PLOT_HEIGHT + 21 - top, 130)
    if chart.y.names:
        plot = max(45, len(chart.y.names) * max(14, 5 * len(models) + 4))
    height = top + plot + bottom
    figure.set_size_inches(WIDTH / 72, height / 72)
    axes.set_position((left / WIDTH, bottom / height, (WIDTH - left - right) / WIDTH, plot / height))
    axes.xaxis.set_label_coords(0.5, -21 / plot)
    axes.yaxis.set_label_coords((12 - left) / (WIDTH - left - right), 0.5)
    if not chart.density:
        axes.grid(axis="x" if chart.y.names else "y")
    _tag(axes, chart)
    if labels:
        figure.legend(
            lines,
            labels,
            loc="upper left",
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


def export(figure: Figure, kind: str, **settings: Any) -> bytes:
    """The same bytes on every run."""
    buffer = io.BytesIO()
    if kind == "svg":
        blank, dpi = dict.fromkeys(["Date", "Creator", "Format", "Type"]), 144
    else:
        blank, dpi = dict.fromkeys(["Software"]), 200
    with (
        matplotlib.rc_context({"svg.hashsalt": "evalreport", "svg.fonttype": "none"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph")  # text stays text, and the viewer's fonts draw it
        figure.savefig(buffer, format=kind, metadata=blank, dpi=dpi, **settings)
    return buffer.getvalue()


def draw(chart: Chart, colours: Sequence[str], kind: str) -> bytes:
    """The chart as an "svg" or "png" file."""
    with _house_style():
        return export(_figure(chart, colours), kind)


def compact(svg: bytes) -> str:
    """An SVG element without its prologue, its global style rule or needless digits."""
    text = svg.decode()
    text = re.sub(r"<style.*?</style>", "", text[text.index("<svg") :], count=1, flags=re.DOTALL)
    text = re.sub(
        r' d="([^"]*)"',
        lambda path: ' d="' + " ".join(re.sub(r"(\.\d\d)\d+", r"\1", path[1]).split()) + '"',
        text,
    )
    return re.sub(r">\s*\n\s*<", "><", text).replace("<svg ", '<svg stroke-linejoin="round" ', 1)
