"""Which metric answers which question. The words are in templates/guide.toml."""

from typing import Any

from evalreport.common.errors import InputError, did_you_mean, quoted
from evalreport.common.wording import decimal, plain
from evalreport.metrics import METRICS
from evalreport.report.document import Cell, Section, Table, text
from evalreport.report.page import Page
from evalreport.report.sections.ranking import featured_top, volume
from evalreport.result import Measure, ModelResult


def _reading(page: Page, key: str, model: ModelResult) -> tuple[str, str, str]:
    """The metric's name, its value and its baseline."""
    if key == "top":
        top = featured_top(page, model) if model.top else None
        return (
            f"Precision in the {volume(page, top) if top else 'top rows'}",
            decimal(top.precision if top else None),
            decimal(page.rate),
        )
    if key == "net_benefit":
        row = model.thresholds[0]
        odds = 0 if row.net_benefit is None or row.threshold is None else row.threshold / (1 - row.threshold)
        best = None if row.net_benefit is None else max(page.rate - (1 - page.rate) * odds, 0)
        return (
            "Net benefit" + f" at {plain(row.threshold)}" * (best is not None),
            decimal(row.net_benefit),
            decimal(best),
        )
    if key not in METRICS:
        raise InputError(f"guide.toml names an unknown metric, {quoted(key)}.{did_you_mean(key, METRICS)}")
    metric, measure = METRICS[key], model.metrics.get(key, Measure())
    baseline = metric.show(measure.baseline) if metric.target is None else f"ideal {plain(metric.target)}"
    return metric.name, metric.show(measure.value), baseline


def build(page: Page, words: dict[str, Any]) -> Section:
    own, models, rows = words[page.task], page.featured, []
    for entry in own["questions"]:
        readings = [_reading(page, entry["metric"], model) for model in models]
        rows.append(
            [
                entry["question"],
                Cell(readings[0][0]),
                *(value for _, value, _ in readings),
                readings[0][2],
                entry["also"],
            ]
        )
    header = [
        "Question",
        "Look at",
        *(page.label(model, "This model") for model in models),
        "Baseline",
        "And also",
    ]
    table = Table("From question to metric", header, "pl" + "n" * (len(models) + 1) + "p", rows)
    return Section(
        "guide",
        "Which metric answers which question",
        own["lead"],
        [table, *(text(caution, "item") for caution in own["cautions"])],
    )
