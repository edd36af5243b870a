"""The section "Pending rows", and its line on the first screen. Every figure in them is only expected."""

from collections.abc import Iterator

from evalreport.analyses.pending.measure import share_pending
from evalreport.common.wording import amount, count, counted, decimal, inline, series
from evalreport.core.page import Page, Row
from evalreport.core.phrases import Show, between, description
from evalreport.report.document import Block, Section, text
from evalreport.result import Answer, Expected, Measure, ModelResult

_CAUTION = (
    "These figures are expected, not measured. They hold only if a score means what it meant on {}. "
    "If what causes the outcome has changed they will be wrong, and nothing here can show it, "
    "so no gate uses them."
)


def _whole(value: float | None) -> str:
    return count(round(value)) if value is not None and value >= 10 else count(value)


def _figures(page: Page, expected: Expected) -> list[tuple[str, Measure, Show]]:
    figures: list[tuple[str, Measure | None, Show]] = [
        ("Weight of positives" if page.weighted else "Positives", expected.positives, _whole),
        ("ROC-AUC", expected.roc_auc, decimal),
        ("Accuracy", expected.accuracy, decimal),
        ("Mean outcome", expected.mean_outcome, amount),
    ]
    return [(name, measure, show) for name, measure, show in figures if measure]


def _expectation(page: Page, model: ModelResult) -> str:
    expected = model.expected
    assert expected
    if expected.reason:
        return f"Nothing can be expected of them: {expected.reason}"
    figures = [
        f"{inline(name)} {show(measure.value)} ({between(measure.low, measure.high, show)})"
        for name, measure, show in _figures(page, expected)
    ]
    return f"Expected, not measured: {series(figures)}"


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """How many rows still wait, and what their scores promise."""
    waiting = f"{count(page.data.rows_pending)} pending"
    yield description("What of the rows without an outcome?", waiting, _expectation(page, model))


def build(page: Page) -> Section:
    """A table of what is expected."""
    data = page.data
    share = share_pending(data)
    lead = (
        f"No metric includes the {counted(data.rows_pending, 'row')} ({share}) whose outcome is yet to come."
    )

    def rows(model: ModelResult) -> Iterator[Row]:
        for name, measure, show in _figures(page, model.expected) if model.expected else ():
            yield [name, show(measure.value), between(measure.low, measure.high, show)]

    expectations = [model.expected for model in page.models if model.expected]
    blocks: list[Block] = []
    if basis := next(filter(None, (expected.calibrated_on for expected in expectations)), None):
        header = ["Figure", "Expected", page.interval]
        blocks.append(page.by_model("Expected, not measured", header, "lnn", rows, _CAUTION.format(basis)))
    reasons = dict.fromkeys(expected.reason for expected in expectations if expected.reason)
    blocks += [text(f"Nothing can be expected, because {reason}.", "small") for reason in reasons]
    return Section("pending", "Pending rows", lead, blocks)
