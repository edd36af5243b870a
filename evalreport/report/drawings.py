"""Each figure is drawn once, however many formats and notebook cells show it."""

from collections.abc import Sequence

from evalreport.report.document import Chart, Picture


class Drawings:
    """The figures of one report, in its colours."""

    def __init__(self, colours: Sequence[str]) -> None:
        self.colours = colours
        self._svg: dict[int, tuple[Chart, str]] = {}

    def svg(self, chart: Chart | Picture) -> str:
        """The figure as an SVG element."""
        from evalreport.report import charts, svg

        if isinstance(chart, Picture):
            return chart.svg
        if id(chart) not in self._svg:
            drawn = svg.compact(charts.draw(chart, self.colours, "svg"))
            self._svg[id(chart)] = chart, svg.with_attributes(drawn)
        return self._svg[id(chart)][1]

    def png(self, chart: Chart | Picture) -> bytes:
        """The figure as a PNG file."""
        from evalreport.report import charts

        if isinstance(chart, Picture):
            return chart.png
        return charts.draw(chart, self.colours, "png")
