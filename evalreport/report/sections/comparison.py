"""Is the challenger better?"""

from collections.abc import Sequence

from evalreport.common.wording import named, p_value, series
from evalreport.metrics import METRICS, headline
from evalreport.report.document import Cell, Section, Table
from evalreport.report.page import VERDICTS, Page, between
from evalreport.result import Difference, ModelResult

_MAIN = (
    "roc_auc",
    "average_precision",
    "log_loss",
    "brier",
    "accuracy",
    "balanced_accuracy",
    "f1",
    "f1_macro",
    "mcc",
    "mae",
    "rmse",
    "r2",
)


def main_differences(differences: Sequence[Difference]) -> list[Difference]:
    return [found for found in differences if found.metric in _MAIN and found.difference is not None]


def _against_the_reference(page: Page, model: ModelResult) -> list[Difference]:
    own = (found for found in page.result.comparisons if found.model == model.name)
    return main_differences([found for found in own if not METRICS[found.metric].judged_as])


def difference_cells(found: Difference) -> list[Cell | str]:
    metric = METRICS[found.metric]

    def signed(value: float | None) -> str:
        return "+" * ((value or 0) > 0) + metric.show(value)

    return [
        signed(found.difference),
        between(found.low, found.high, signed),
        p_value(found.p_value),
        VERDICTS[found.verdict],
    ]


def conclusion(page: Page, model: ModelResult) -> str:
    own = _against_the_reference(page, model)
    main = next((found for found in own if found.metric == headline(model.metrics).key), own[0])
    metric, challenger, reference = METRICS[main.metric], named(model.name), named(main.reference)
    value = model.metrics[main.metric].value
    extra = min(metric.digits_to_tell(value, main.reference_value), 4)
    numbers = (
        f"{metric.inline} {metric.show(value, extra)} against {metric.show(main.reference_value, extra)}"
    )
    if not any(found.difference for found in own):
        return f"{challenger} scores exactly as {reference} does."
    if main.verdict in ("better", "worse"):
        said = f"{challenger} is {main.verdict} than {reference}: {numbers}."
    else:
        said = f"We cannot tell yet whether {challenger} is better than {reference}: {numbers}."
    # A difference at one threshold is too narrow a ground to qualify a verdict on the scores.
    broad = [f for f in own if metric.needs == "decisions" or METRICS[f.metric].needs != "decisions"]
    for verdict in ("better", "worse"):
        others = [METRICS[found.metric].inline for found in broad if found.verdict == verdict != main.verdict]
        said += f" It is {verdict} on {series(others, 3)}." if others else ""
    return said


def build(page: Page) -> Section | None:
    if not page.several:
        return None
    reference, tables = page.models[0].name, []
    cuts = {model.thresholds[0].threshold for model in page.models if page.task == "binary"}
    for model in page.models[1:]:
        own = _against_the_reference(page, model)
        rows = [[METRICS[found.metric].name, *difference_cells(found)] for found in own]
        note = (
            "Differences are paired on the same rows. "
            + "ROC-AUC has DeLong's test. " * any(METRICS[found.metric].delong for found in own)
            + "Metrics that need a threshold use each model's own, and these differ. " * (len(cuts) > 1)
            + "The p-values are not corrected for the number of metrics or models."
        ) * (model is page.models[-1])
        header = ["Metric", "Difference", page.interval, "p-value", "Verdict"]
        tables.append(Table(f"{model.name} minus {reference}", header, "lnnnl", rows, note))
    lead = " ".join(conclusion(page, model) for model in page.models[1:])
    return Section("comparison", "Model comparison", lead, tables)
