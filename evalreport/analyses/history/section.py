"""The section "Earlier runs"."""

from collections.abc import Iterator

from evalreport.analyses.comparison import differences
from evalreport.analyses.history import answers
from evalreport.common.wording import counted
from evalreport.core.page import Page, Row
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series, Table, text
from evalreport.result import Measure, ModelResult, PastRun

TITLE = "Earlier runs"


def build(page: Page) -> Section:
    """The changes since the reference run, and the trend over all runs."""
    result = page.result
    blocks: list[Block] = [Figures([_trend(page)])] if result.history else []
    blocks += [
        text(found.text) for found in result.findings if found.section == "history" and not found.model
    ]
    if not result.previous:
        return Section("history", TITLE, "There is no earlier run to compare with.", blocks)
    table = _changes(page, result.previous)
    if table.rows:
        blocks.insert(0, table)
    return Section("history", TITLE, page.each(answers.lead), blocks)


def _changes(page: Page, then: PastRun) -> Table:
    def rows(model: ModelResult) -> Iterator[Row]:
        for change in differences.main_differences(page, page.result.changes, model):
            metric = page.task.metric(change.metric)
            before, now = metric.show(change.reference_value), metric.show(model.metrics[metric.key].value)
            yield [metric.name, before, now, *differences.cells(page, change)]

    note = (
        f"The previous run read {counted(then.rows, 'row')} of {then.source} on {then.created[:10]}. "
        "The two runs are treated as independent samples."
    )
    header = ["Metric", "Previous", "Now", "Change", page.interval, "p-value", "Verdict"]
    return page.by_model("Change since the previous run", header, "lnnnnnl", rows, note)


def _trend(page: Page) -> Chart:
    past, metric, lines = page.result.history, page.headline(), []
    tags = ["" if run.passed else "failed" for run in past]
    for index, model in enumerate(page.models):
        if page.headline(model) is not metric:
            continue
        measures = [run.headline.get(model.name, Measure()) for run in past]
        measures.append(model.metrics[metric.key])
        lines.append(
            Series(
                range(len(measures)),
                [measure.value for measure in measures],
                page.label(model),
                model=index,
                style="linked",
                low=[measure.low for measure in measures],
                high=[measure.high for measure in measures],
                tags=[*tags, ""],
            )
        )
    return Chart(
        f"{metric.name} by run",
        f"Each stored run, with its {page.interval}. "
        "A run that failed its gates is never the reference for the next.",
        x=Axis("", names=[*(run.created[:10] for run in past), "this run"]),
        y=Axis(metric.name),
        series=lines,
    )
