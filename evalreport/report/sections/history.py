"""What changed since earlier runs?"""

from collections.abc import Iterator

from evalreport.common.wording import counted, sentence
from evalreport.metrics import METRICS, headline
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, text
from evalreport.report.page import Answer, Page
from evalreport.report.sections.comparison import difference_cells, main_differences
from evalreport.result import Difference, Measure, ModelResult


def _main_change(page: Page, model: ModelResult) -> Difference:
    return next(
        c for c in page.result.changes if c.model == model.name and c.metric == headline(model.metrics).key
    )


def _movement(page: Page, model: ModelResult) -> str:
    change = _main_change(page, model)
    if change.difference is None:
        return sentence(str(change.reason))
    metric, now = METRICS[change.metric], model.metrics[change.metric].value
    extra = min(metric.digits_to_tell(now, change.reference_value), 3)
    return (
        f"{metric.name} went from {metric.show(change.reference_value, extra)} to {metric.show(now, extra)}"
    )


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    if page.result.changes:
        question, evidence = "Has it changed since the previous run?", _movement(page, model)
        yield {
            "better": Answer(question, "Better", evidence, "good"),
            "worse": Answer(question, "Worse", evidence, "bad"),
            "unclear": Answer(question, "Within noise", evidence),
        }.get(str(_main_change(page, model).verdict), Answer(question, "Cannot tell", evidence, "care"))


def _lead(page: Page, model: ModelResult) -> str:
    verdict = _main_change(page, model).verdict
    judged = {"unclear": ", which is within noise", None: ""}.get(
        verdict, f", which is {verdict} beyond noise"
    )
    return page.about(model, f"{_movement(page, model)}{judged}.")


def _trend(page: Page) -> Chart:
    past, metric = page.result.history, headline(page.models[0].metrics)
    series, steps = [], range(len(past) + 1)
    for index, model in enumerate(page.models):
        if headline(model.metrics) is metric:
            measures = [*(run.headline.get(model.name, Measure()) for run in past), model.metrics[metric.key]]
            tags = [*("" if run.passed else "failed" for run in past), ""]
            series.append(
                Series(
                    steps,
                    [m.value for m in measures],
                    page.label(model),
                    index,
                    "linked",
                    [m.low for m in measures],
                    [m.high for m in measures],
                    tags,
                )
            )
    names = [*(run.created[:10] for run in past), "this run"]
    caption = (
        f"Each stored run, with its {page.interval}. "
        "A run that failed its gates is never the reference for the next."
    )
    return Chart(f"{metric.name} by run", caption, Axis("", names=names), Axis(metric.name), series)


def build(page: Page) -> Section | None:
    result = page.result
    if not {"previous", "history"} & set(result.run.options):
        return None
    blocks: list[Block] = [Figures([_trend(page)])] if result.history else []
    blocks += [
        text(finding.text)
        for finding in result.findings
        if finding.section == "history" and not finding.model
    ]
    if not result.previous:
        return Section("history", "Earlier runs", "There is no earlier run to compare with.", blocks)

    def rows(model: ModelResult) -> Iterator[list[Cell | str]]:
        for change in main_differences([c for c in result.changes if c.model == model.name]):
            metric = METRICS[change.metric]
            yield [
                metric.name,
                metric.show(change.reference_value),
                metric.show(model.metrics[change.metric].value),
                *difference_cells(change),
            ]

    then = result.previous
    note = (
        f"The previous run read {counted(then.rows, 'row')} of {then.source} on {then.created[:10]}. "
        "The two runs are treated as independent samples."
    )
    header = ["Metric", "Previous", "Now", "Change", page.interval, "p-value", "Verdict"]
    table = page.by_model("Change since the previous run", header, "lnnnnnl", rows, note)
    return Section(
        "history",
        "Earlier runs",
        page.each(lambda model: _lead(page, model)),
        [*[table] * bool(table.rows), *blocks],
    )
