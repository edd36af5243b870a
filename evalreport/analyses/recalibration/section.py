"""The section "Recalibration". A model with nothing to correct has no part in it."""

from collections.abc import Callable, Iterator

from evalreport.analyses.recalibration.advice import ON_WILD_OUTPUTS, spoils_most_bins
from evalreport.analyses.recalibration.family import Formula
from evalreport.common.wording import amount
from evalreport.core.metric import Metric
from evalreport.core.page import Page, Row
from evalreport.core.phrases import cell_of
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series, Span, Table, Text, text
from evalreport.result import Measure, ModelResult, Recalibration

_CAUTION = (
    "The correction holds only while the rows stay like these, so refit it when the outcome's level moves. "
    "Choose any threshold again on the corrected values."
)


def build(formula: Callable[[Page, ModelResult], Formula], page: Page) -> Section | None:
    """The gain, the chart before and after, and the formulas that are worth applying."""
    shown = [
        (model, found)
        for model in page.models
        if (found := model.recalibration)
        and (found.recommended or page.finding("miscalibrated", model, "calibration"))
    ]
    promised = _promised_a_formula(page)
    if not shown and not promised:
        return None
    blocks: list[Block] = []
    if shown:
        blocks += [Figures([_chart(page, model, found) for model, found in shown]), _table(page, shown)]
    recommended = [model for model, found in shown if found.recommended]
    for model in recommended:
        blocks += _formulas(page, model, formula(page, model))
    lead = page.each(_lead, [model for model, _ in shown] or promised)
    for model in promised:
        if (gain := _lead(page, model)) != lead:
            blocks.append(text(gain))
        blocks += _formulas(page, model, formula(page, model))
    if recommended or promised:
        blocks.append(text(_CAUTION, "small"))
    return Section("recalibration", "Recalibration", lead, blocks)


def _promised_a_formula(page: Page) -> list[ModelResult]:
    """Of the models that the sections do not detail, those whose finding sends the reader here."""
    return [
        model
        for model in page.result.models
        if not page.is_detailed(model.name)
        and model.recalibration
        and model.recalibration.recommended
        and page.finding("miscalibrated", model, "calibration")
    ]


def _loss(page: Page, found: Recalibration) -> tuple[Metric, Measure]:
    if found.mse:
        return page.task.metric("mse"), found.mse
    return page.task.metric("log_loss"), found.log_loss or Measure()


def _lead(page: Page, model: ModelResult) -> str:
    found = model.recalibration
    assert found
    metric, after = _loss(page, found)
    old, new = metric.show_apart(model.metrics[metric.key].value, after.value, most=2)
    change = f"{metric.inline} from {old} to {new} on rows not used to fit it"
    if found.slope <= 0:
        return page.about(model, "No correction is offered: it would have to reverse the predictions.")
    if spoils_most_bins(model):
        return page.about(
            model, f"No correction is offered: it would make most bins worse. {ON_WILD_OUTPUTS}"
        )
    if not found.recommended:
        return page.about(model, f"A simple correction is not shown to help. It takes {change}.")
    said = f"Apply the correction below. It takes {change}."
    mae = model.metrics.get("mae", Measure()).value
    if found.mae is not None and mae is not None and found.mae > 1.01 * mae:
        said = (
            f"Apply the correction below only where totals or means matter. It takes {change}, "
            f"but raises MAE from {amount(mae)} to {amount(found.mae)}."
        )
    return page.about(model, said)


def _table(page: Page, shown: list[tuple[ModelResult, Recalibration]]) -> Table:
    corrections = {model.name: found for model, found in shown}
    metric, _ = _loss(page, shown[0][1])

    def rows(model: ModelResult) -> Iterator[Row]:
        if found := corrections.get(model.name):
            _, after = _loss(page, found)
            losses = metric.show_apart(
                model.metrics[metric.key].value, found.fitted_loss, after.value, most=1
            )
            gain = cell_of(found.gain, metric.show)
            yield [*losses, gain]

    header = ["As it is", "Corrected, these rows", "Corrected, cross-fitted", "Cross-fitted gain"]
    unit = "cluster" if page.data.clusters else "row"
    note = (
        f"Cross-fitted means that each {unit} is left out of its own fit. "
        f"Under the gain is its {page.interval}."
    )
    return page.by_model(f"{metric.name} before and after", header, "nnnn", rows, note)


def _chart(page: Page, model: ModelResult, found: Recalibration) -> Chart:
    before = [row.mean_predicted for row in model.calibration]
    observed = [row.observed_rate for row in model.calibration]
    drawn, level = [*before, *found.bins, *observed], page.task.level
    margin = 0.05 * (max(drawn) - min(drawn)) or 0.1
    limits, are_rates = (min(drawn) - margin, max(drawn) + margin), bool(page.data.classes)
    return Chart(
        page.titled(model, "Before and after the correction"),
        "The bins of the calibration chart. The correction moves each sideways, "
        "and the dashed line is the aim.",
        x=Axis(level.predicted_label, percent=are_rates, limits=limits),
        y=Axis(level.observed_label, percent=are_rates, limits=limits),
        series=[
            Series(limits, limits, style="dashed"),
            Series(before, observed, "As it is", style="linked"),
            Series(found.bins, observed, "Corrected", model=page.models.index(model), style="linked"),
        ],
        name=f"recalibration:{model.name}",
    )


def _formulas(page: Page, model: ModelResult, formula: Formula) -> list[Block]:
    return [
        text(page.titled(model, "The correction in Python and SQL"), "heading"),
        text(formula.reads),
        Text([Span(formula.python)], "code"),
        Text([Span(f"SELECT {formula.sql} AS corrected\nFROM predictions")], "code"),
    ]
