"""How does the model do on the metrics that the user chose: their own, and that of --rank-by?"""

from collections.abc import Iterator

from evalreport.common.wording import named
from evalreport.core.analysis import Analysis
from evalreport.core.page import Page, answer_from, description
from evalreport.result import Answer, ModelResult


def _answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    chosen = [page.headline(model)] if page.headline(model) != page.task.own_headline(model.metrics) else []
    for metric in dict.fromkeys([*chosen, *(metric for metric in page.task.metrics if metric.is_own)]):
        measure, evidence = model.metrics[metric.key], page.evidence(metric.key, model)
        name = named(metric.name) if metric.is_own else metric.inline
        if measure.verdict:
            yield answer_from(f"Does it beat the baseline on {name}?", measure, evidence)
        else:
            yield description(f"What is its {name}?", metric.show(measure.value), evidence)


ANALYSIS = Analysis(name="own", answers=_answers)
