"""Each figure is drawn once, however many formats and notebook cells show it."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Future

from evalreport.report import drawer
from evalreport.report.document import Chart, Picture


class Drawings:
    """The figures of one report, in its colours."""

    def __init__(self, colours: Sequence[str]) -> None:
        self.colours = colours
        # By each chart's id. Holding the chart keeps that from being reused.
        self._svg: dict[int, tuple[Chart, str]] = {}
        self._ordered: dict[int, tuple[Chart, Future[str | None]]] = {}

    def order(self, figures: Iterable[Chart | Picture]) -> None:
        """Have the drawer start on these, if there is one."""
        if helper := drawer.current():
            for chart in figures:
                if isinstance(chart, Chart) and id(chart) not in self._ordered:
                    self._ordered[id(chart)] = chart, helper.draw(chart, self.colours)

    def svg(self, chart: Chart | Picture) -> str:
        """The figure as an SVG element."""
        if isinstance(chart, Picture):
            return chart.svg
        if id(chart) in self._ordered and (drawn := self._ordered[id(chart)][1].result()):
            return drawn
        from evalreport.report import charts

        if id(chart) not in self._svg:
            self._svg[id(chart)] = chart, charts.element(chart, self.colours)
        return self._svg[id(chart)][1]

    def png(self, chart: Chart | Picture) -> bytes:
        """The figure as a PNG file."""
        from evalreport.report import charts

        if isinstance(chart, Picture):
            return chart.png
        return charts.draw(chart, self.colours, "png")
