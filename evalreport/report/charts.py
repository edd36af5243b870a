"""Draws a chart with matplotlib. All have one width, which stays legible on a phone."""

import io
import math
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evalreport.report.document import Axis, Chart, Series
from evalreport.result import Histogram

WIDTH, PLOT_HEIGHT, FONT = 290, 165, 9  # points
CHARACTER = 0.62 * FONT
INK, GREY, FAINT = "#333a42", "#6b7280", "#e6e8eb"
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
    cuts = (f"{text[: keep - keep // 3]}…{text[len(text) - keep // 3 :]}" for keep in range(80, 0, -1))
    return text if _width(text) <= room else next(cut for cut in cuts if _width(cut) <= room)


def _numbers(values: Sequence[float | None]) -> Any:
    return np.array([np.nan if value is None else value for value in values], float)


def _tick_labels(ticks: Sequence[float], percent: bool) -> list[str]:
    if percent:
        return [f"{round(tick * 100, 8) + 0:g}%" for tick in ticks]
    size, step = max(map(abs, ticks), default=0), ticks[1] - ticks[0] if len(ticks) > 1 else 1
    unit, suffix = next(
        ((u, s) for u, s in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if size >= max(u, 5000) and step >= u / 10),
        (1, ""),
    )
    if step < 1e-4 * unit or size >= 1e13:
        return [f"{tick:.10g}".replace("e-0", "e-") if abs(tick) > step / 1e3 else "0" for tick in ticks]
    places = next(
        n for n in range(7) if n == 6 or abs(round(step / unit, n) - step / unit) < step / unit / 1e3
    )
    return [f"{tick / unit:,.{places}f}{suffix}" if abs(tick) > step / 1e3 else "0" for tick in ticks]


def _set_axis(axis: Any, spec: Axis, room: float) -> list[str]:
    """Sets limits and ticks, and returns the labels. `room` is the length in points."""
    axes, is_x = axis.axes, axis.axis_name == "x"
    set_limits = axes.set_xlim if is_x else axes.set_ylim
    if spec.names:
        last = len(spec.names) - 1
        set_limits((-0.5, last + 0.5) if is_x else (last + 0.6, -0.6))
        step = math.ceil((last + 1) * (max(map(_width, spec.names)) + 6) / room) if is_x else 1
        ticks: list[Any] = list(range(last, -1, -step))
        labels = [_shortened(spec.names[tick], 0.42 * WIDTH) for tick in ticks]
    elif spec.logarithmic and spec.limits:
        (axes.set_xscale if is_x else axes.set_yscale)("log")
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
    axis.set_label_text(spec.label + " (log scale)" * spec.logarithmic)
    return labels


def _plot(axes: Axes, series: Series, colour: str, shift: float, chart: Chart) -> Any:
    x, y, index, sideways = _numbers(series.x), _numbers(series.y), series.model or 0, bool(chart.y.names)
    if len(series.low):
        x, y = (x, y + shift) if sideways else (x + shift * 0.4 * bool(chart.x.names), y)
        draw, at = (axes.hlines, y) if sideways else (axes.vlines, x)
        draw(
            at,
            _numbers(series.low),
            _numbers(series.high),
            colors=colour,
            linewidth=1 if len(x) < 40 else 0.4,
            alpha=0.75,
        )
    style: dict[str, Any] = {
        "color": colour,
        "linestyle": DASHES[index % len(DASHES)],
        "linewidth": 1 if series.model is None else 1.5,
    }
    if series.style in ("dots", "linked"):
        marker = "x" if series.model is None else MARKERS[index % len(MARKERS)]
        style |= {"marker": marker, "markersize": 4 if len(x) < 40 else 1.5, "linewidth": 1, "clip_on": False}
    if series.style in ("dots", "dashed"):
        style["linestyle"] = "none" if series.style == "dots" else (0, (4, 3))
    if series.style in ("steps", "area"):
        style["drawstyle"] = "steps-pre"
    if series.style == "area":
        axes.fill_between(x, y, step="pre", color=colour, alpha=0.18, linewidth=0).sticky_edges.y.append(0)
        style["linestyle"] = (0, (3, 1.5)) if series.model is None else "-"
    return axes.plot(x, y, **style)[0]


def _tag(axes: Axes, chart: Chart) -> None:
    """Write the tags beside their points, leaving out any that would overprint another."""
    placed: list[tuple[float, float, float]] = []
    for series in reversed(chart.series):
        for x, y, tag in zip(series.x, series.y, series.tags, strict=False):
            if not tag or x is None or y is None:
                continue
            across, up = axes.transLimits.transform((x, y))
            left, below = across > 0.85, up > 0.9 or (series.tags_below and up > 0.08)
            spot = (across * 0.8 * WIDTH - left * _width(tag), up * PLOT_HEIGHT - below * 14, _width(tag))
            if all(abs(spot[1] - v) > FONT or spot[0] > h + w or h > spot[0] + spot[2] for h, v, w in placed):
                placed.append(spot)
                axes.annotate(
                    tag,
                    (x, y),
                    (-4 if left else 4, -10 if below else 4),
                    textcoords="offset points",
                    ha="right" if left else "left",
                    fontsize=FONT - 0.5,
                    color=GREY if series.model is None else INK,
                )


def _shade(axes: Axes, grid: Histogram, colour: str) -> None:
    counts = np.ma.masked_less_equal(np.array(grid.counts), 0)
    if counts.count():
        ramp = LinearSegmentedColormap.from_list("", [(colour, 0.25), (colour, 1)])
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
    legend = []
    for series in chart.series:
        colour = GREY if series.model is None else colours[series.model % len(colours)]
        shift = (
            0
            if series.model is None
            else (models.index(series.model) - (len(models) - 1) / 2) * 0.7 / len(models)
        )
        line = _plot(axes, series, colour, shift, chart)
        legend += [(line, _shortened(series.label, WIDTH - 40))] if series.label else []
    if chart.density:
        _shade(axes, chart.density, colours[models[0] % len(colours)])

    # Margins come from the labels' lengths, which is several times quicker than a layout engine.
    left = (
        max(map(_width, _set_axis(axes.yaxis, chart.y, PLOT_HEIGHT)), default=0)
        + 8
        + 15 * bool(chart.y.label)
    )
    last = _set_axis(axes.xaxis, chart.x, WIDTH - left - 14)
    right = max(14, max(map(_width, last), default=0) / 2)
    columns = _legend_columns([text for _, text in legend])
    top, bottom = 8 + 14 * math.ceil(len(legend) / columns), 20 + 15 * bool(chart.x.label)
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
    if legend:
        figure.legend(
            *zip(*legend, strict=True),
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
    blank = dict.fromkeys(("Date", "Creator", "Format", "Type") if kind == "svg" else ("Software",))
    with (
        matplotlib.rc_context({"svg.hashsalt": "evalreport", "svg.fonttype": "none"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph")  # text stays text, and the viewer's fonts draw it
        figure.savefig(buffer, format=kind, metadata=blank, dpi=200 if kind == "png" else 144, **settings)
    return buffer.getvalue()


def draw(chart: Chart, colours: Sequence[str], kind: str) -> bytes:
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
