"""The section "Grades"."""

from evalreport.analyses.baseline.tables import measure_table
from evalreport.core import subgroup_tables
from evalreport.core.page import Page
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series
from evalreport.tasks.graded.answers import conclusion


def build(page: Page) -> Section:
    """Each system's mean grade."""
    note = "The baseline is the grade that --baseline gives."
    if "baseline" not in page.options:
        note = "There is no baseline. Give a grade to beat, such as that of guessing, with --baseline."
    blocks: list[Block] = [measure_table(page, "Grades", [page.headline()], note)]
    if not page.result.leaderboard:  # which has this chart for every system
        blocks.append(Figures([_chart(page)]))
    return Section("metrics", "Grades", page.each(conclusion), blocks)


def _chart(page: Page) -> Chart:
    metric, series = page.headline(), []
    for at, model in enumerate(page.models):
        mean = model.metrics[metric.key]
        series.append(Series([mean.value], [at], model=at, style="dots", low=[mean.low], high=[mean.high]))
    if isinstance(metric.baseline, float):
        series.append(Series([metric.baseline] * 2, [-1, len(page.models)], "Baseline", style="dashed"))
    caption = (
        f"With {page.interval}s. {subgroup_tables.direction(metric)} "
        "Two may overlap and still differ clearly on the same items."
    )
    systems = Axis("", names=[model.name for model in page.models])
    return Chart(f"{metric.name} by system", caption, Axis(metric.name), systems, series, name="grades")
