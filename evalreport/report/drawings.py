"""Each figure is drawn once, however many formats and notebook cells show it."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Future

from evalreport.report import drawer
from evalreport.report.document import Chart, Picture
from evalreport.result import AddedImage


class Drawings:
    """The figures of one report, in its colours."""

    def __init__(self, colours: Sequence[str]) -> None:
        self.colours = colours
        # By the id of each chart's series, which a copy with another title shares. Holding the chart keeps
        # that id from being reused.
        self._svg: dict[int, tuple[Chart, str]] = {}
        self._ordered: dict[int, tuple[Chart, Future[str | None]]] = {}

    def order(self, figures: Iterable[Chart | Picture]) -> None:
        """Have the drawer start on these, if there is one."""
        if helper := drawer.current():
            for chart in figures:
                if isinstance(chart, Chart) and id(chart.series) not in self._ordered:
                    self._ordered[id(chart.series)] = chart, helper.draw(chart, self.colours)

    def svg(self, chart: Chart) -> str:
        """The chart as an SVG element."""
        if id(chart.series) in self._ordered and (drawn := self._ordered[id(chart.series)][1].result()):
            return drawn
        from evalreport.report import charts

        if id(chart.series) not in self._svg:
            self._svg[id(chart.series)] = chart, charts.element(chart, self.colours)
        return self._svg[id(chart.series)][1]

    def image(self, chart: Chart | Picture, *, as_pixels: bool = False) -> AddedImage:
        """The figure as a file. With `as_pixels` it is no SVG, unless the user gave nothing else."""
        if isinstance(chart, Picture):
            return AddedImage("png", chart.png) if as_pixels and chart.png else chart.image
        if not as_pixels:
            return AddedImage("svg", self.svg(chart).encode())
        from evalreport.report import charts

        return AddedImage("png", charts.draw(chart, self.colours, "png"))
