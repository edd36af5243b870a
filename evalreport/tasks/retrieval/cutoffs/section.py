"""The section "Down the list"."""

from collections.abc import Iterator

from evalreport.common.wording import decimal, percent
from evalreport.core.page import Page, Row
from evalreport.report.document import Axis, Cell, Chart, Figures, Section, Series
from evalreport.result import ModelResult
from evalreport.tasks.retrieval.cutoffs import answers
from evalreport.tasks.retrieval.metrics import NAMES

_CAPTIONS = {
    "ndcg": "How near the first k results come to the best possible list.",
    "precision": "The share of the first k places that hold a relevant item.",
    "recall": "Where it flattens, showing more results finds little more.",
    "success": "The share of queries with a relevant item among the first k.",
}


def build(page: Page) -> Section:
    """A curve over k for each metric, and their table."""
    note = "The baseline is a random order. A result that nobody judged counts as not relevant."
    table = page.by_model(
        "At each cut-off", ["k", *NAMES.values(), "Not judged"], "lnnnnn", _rows, note, is_reference=True
    )
    charts = Figures([_curve(page, key) for key in NAMES])
    return Section("cutoffs", "Down the list", page.each(answers.lead), [charts, table])


def _rows(model: ModelResult) -> Iterator[Row]:
    for cutoff in model.cutoffs:
        cells = [
            Cell(decimal(found.value), f"baseline {decimal(found.baseline)}")
            for found in cutoff.metrics.values()
        ]
        yield [f"{cutoff.k:,}", *cells, percent(cutoff.unjudged_share)]


def _curve(page: Page, key: str) -> Chart:
    cutoffs = page.models[0].cutoffs
    steps = range(len(cutoffs))
    series = [Series(steps, [at.metrics[key].baseline for at in cutoffs], "Random order", style="dashed")]
    for index, model in enumerate(page.models):
        values = [at.metrics[key].value for at in model.cutoffs]
        series.append(Series(steps, values, page.label(model, "This system"), model=index, style="linked"))
    across = Axis("k", names=[f"{at.k:,}" for at in cutoffs])
    return Chart(
        f"{NAMES[key]} at k", _CAPTIONS[key], across, Axis(NAMES[key], limits=(0, 1.02)), series, name=key
    )
