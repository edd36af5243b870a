"""The section "Earlier runs"."""

from collections.abc import Iterator

from evalreport.analyses.comparison import differences
from evalreport.analyses.history import answers, decline
from evalreport.common.wording import counted, sentence
from evalreport.core.page import Page, Row
from evalreport.core.phrases import between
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
        lead = (
            "No earlier run can serve as the reference."
            if result.history
            else "There is no earlier run to compare with."
        )
        return Section("history", TITLE, lead + _failures(page), blocks)
    tables = [table for table in (_changes(page, result.previous), _since_the_start(page)) if table.rows]
    return Section("history", TITLE, page.each(answers.lead) + _failures(page), [*tables, *blocks])


def _failures(page: Page) -> str:
    since = page.result.failing_since
    return f" Runs have failed their gates since {since[:10]}." if since else ""


def _how_compared(page: Page) -> str:
    if any(change.paired for change in page.result.changes):
        return "The two runs have the same rows, so their differences are paired."
    said = "The two runs are treated as independent samples."
    if "id" not in page.options:
        said += " If they share their rows, give both an --id: a paired test sees far smaller changes."
    return said


def _since_the_start(page: Page) -> Table:
    def rows(model: ModelResult) -> Iterator[Row]:
        for found in page.result.since_start:
            if found.model == model.name:
                metric = page.task.metric(found.metric)
                start, now = metric.show(found.reference_value), metric.show(model.metrics[metric.key].value)
                yield [
                    metric.name,
                    start,
                    now,
                    metric.show(found.difference),
                    between(found.low, found.high, metric.show),
                ]

    header = ["Metric", "At the start", "Now", "Change", f"{decline.LEVEL:.1%} interval"]
    note = (
        "The start is the first run that passed, or the mean of the first three. "
        "The interval is wide because every run repeats this test."
    )
    return page.by_model("Change since the history began", header, "lnnnn", rows, note)


def _changes(page: Page, then: PastRun) -> Table:
    def rows(model: ModelResult) -> Iterator[Row]:
        for change in differences.main_differences(page, page.result.changes, model):
            metric = page.task.metric(change.metric)
            before, now = metric.show(change.reference_value), metric.show(model.metrics[metric.key].value)
            yield [metric.name, before, now, *differences.cells(page, change)]

    name = answers.reference_name(page)
    note = (
        f"{sentence(name)} read {counted(then.rows, 'row')} of {then.source} "
        f"on {then.created[:10]}. {_how_compared(page)}"
    )
    header = ["Metric", "Then", "Now", "Change", page.interval, "p-value", "Conclusion"]
    return page.by_model(f"Change since {name}", header, "lnnnnnl", rows, note)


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
