"""The section "Against the baseline"."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from evalreport.analyses.baseline.tables import available, measure_table, undefined_metrics
from evalreport.common.wording import named, series
from evalreport.core.metric import Metric
from evalreport.core.page import Page
from evalreport.core.phrases import VERDICT_CELLS
from evalreport.report.document import Block, Section, text
from evalreport.result import ModelResult

TITLE = "Against the baseline"
_STANDINGS = {
    "better": "beats the baseline on",
    "worse": "is worse than the baseline on",
    "unclear": "is not shown to beat the baseline on",
}


def build(describe_baseline: Callable[[Page], str], page: Page) -> Section:
    """Every metric that has a better and a worse direction."""
    wanted = [metric for metric in page.task.metrics if metric.sign]
    listed = [metric for metric in available(page, wanted) if metric.in_main_table]
    unit = page.task.words.unit
    note = (
        f"{describe_baseline(page)} A verdict rests on the {unit}-by-{unit} difference, "
        "so an interval may overlap the baseline and still beat it."
    )
    blocks: list[Block] = [measure_table(page, TITLE, listed, note)]
    blocks += _hindsight(page, listed)
    blocks += undefined_metrics(page, wanted)
    return Section("metrics", TITLE, _lead(page, listed), blocks)


def _by_verdict(model: ModelResult, listed: Sequence[Metric]) -> dict[str, list[str]]:
    found = {
        verdict: [metric.inline for metric in listed if model.metrics[metric.key].verdict == verdict]
        for verdict in _STANDINGS
    }
    return {verdict: names for verdict, names in found.items() if names}


def _standing(listed: Sequence[Metric], page: Page, model: ModelResult) -> str:
    groups = _by_verdict(model, listed)
    if not groups:
        return f"{page.subject(model)} gets no verdict: there is too little evidence."
    if list(groups) == ["better"]:
        return f"{page.subject(model)} beats the baseline on every metric that gets a verdict."
    clauses = [f"{_STANDINGS[verdict]} {series(names, 5)}" for verdict, names in groups.items()]
    return f"{page.subject(model)} {'; it '.join(clauses)}."


def _lead(page: Page, listed: Sequence[Metric]) -> str:
    if page.several and all(list(_by_verdict(model, listed)) == ["better"] for model in page.models):
        who = "Each model"
        if len(page.models) < len(page.result.models):  # the others may not beat it
            who = f"Each of {series([named(model.name) for model in page.models])}"
        return f"{who} beats the baseline on every metric that gets a verdict."
    return page.each(partial(_standing, listed))


def _hindsight(page: Page, listed: Sequence[Metric]) -> Iterator[Block]:
    for model in page.models:
        for metric in listed:
            measure = model.metrics[metric.key]
            if page.differs_in_hindsight(measure):
                line = (
                    "Against this file's own constant, "
                    f"whose {metric.inline} is {metric.show(measure.hindsight_baseline)}, "
                    f"the verdict is “{VERDICT_CELLS[measure.hindsight_verdict].text.lower()}” instead."
                )
                yield text(page.about(model, line))
