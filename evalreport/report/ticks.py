"""A chart's axes: their limits, ticks and labels, and how wide text runs."""

import math
import unicodedata
from collections.abc import Sequence

import numpy as np
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.ticker import MaxNLocator

from evalreport.report.document import Axis

FONT = 9  # points
CHARACTER = 0.62 * FONT
WIDEST_NAME = 120


def text_width(text: str) -> float:
    """Roughly, in points."""
    return CHARACTER * sum(
        1.7 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text
    )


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
            labels = _tick_labels(ticks, spec.percent)
            if not is_x or sum(text_width(label) + 6 for label in labels) < room:
                break
        set_limits(low, high)
    axis.set_ticks(ticks, labels)
    title = spec.label
    if spec.logarithmic:
        title += " (log scale)"
    axis.set_label_text(title)
    return labels
