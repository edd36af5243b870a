"""Writes tags beside their points, and names beside their lines where there is room."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from evalreport.report.document import Chart, Series
from evalreport.report.ticks import FONT, text_width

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
        return (
            abs(self.bottom - other.bottom) > FONT
            or self.left > other.left + other.width
            or other.left > self.left + self.width
        )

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
        for tag, box in _tags(series, to_points(line.get_xydata()), size):
            if all(box.clears(other) for other in taken):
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


def _tags(series: Series, points: Points, size: tuple[float, float]) -> Iterator[tuple[str, _Box]]:
    for (x, y), tag in zip(points, series.tags, strict=False):
        if tag and np.isfinite(x + y):
            width = 0.9 * text_width(tag)
            left = x - GAP - width if x + GAP + width > size[0] else x + GAP
            is_below = y > 0.9 * size[1] or (series.tags_below and y > 0.08 * size[1])
            yield tag, _Box(left, y - 3 - FONT if is_below else y + 3, width)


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
        for left in (x - width / 2, x - width - 2, x + 2):
            for bottom in (y + GAP, y - GAP - FONT):
                box = _Box(left, bottom, width)
                is_inside = 0 <= left <= size[0] - width and 0 <= bottom <= size[1] - FONT
                if not is_inside or not all(box.clears(other) for other in taken):
                    continue
                near = box.distance(own)
                room = box.distance(others) - near
                if near >= GAP / 2 and room > most_room:
                    best, most_room = box, room
    return best
