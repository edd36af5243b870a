"""The section "Calibration" for tags, and its row of the first screen."""

from collections.abc import Iterator

from evalreport.analyses.calibration.section import reliability_lines
from evalreport.common.wording import amount, count, percent, sentence
from evalreport.core.metric import EVENTS_TO_TRUST
from evalreport.core.page import Page, Row
from evalreport.core.phrases import between
from evalreport.report.document import Axis, Cell, Chart, Figures, Section, Series
from evalreport.result import Answer, ModelResult

QUESTION = "Can its probabilities be trusted?"
ROWS_TO_CLEAR_A_TAG = 3 * EVENTS_TO_TRUST


def _is_pinned_down(model: ModelResult) -> bool:
    """Finding no fault is only reassuring if a large one would have shown, and the rates do no better."""
    has_rows = all(tag.rows >= ROWS_TO_CLEAR_A_TAG for tag in model.tags)
    return has_rows and model.metrics["log_loss"].verdict == "better"


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """For a model that gives probabilities."""
    if not model.calibration:
        return
    evidence = (
        f"Predicts {amount(model.mean_predicted)} tags on a row; {amount(page.data.outcome.value)} observed"
    )
    if finding := page.finding("miscalibrated", model):
        yield Answer(QUESTION, "No", "bad", sentence(str(finding.evidence)))
    elif model.metrics["log_loss"].verdict == "worse":
        yield Answer(QUESTION, "No", "bad", page.evidence("log_loss", model))
    elif any(row.off for row in model.calibration):
        yield Answer(QUESTION, "With care", "mixed", f"{evidence}. Some bins are a little off")
    elif _is_pinned_down(model):
        yield Answer(QUESTION, "Yes", "good", evidence)
    else:
        yield Answer(QUESTION, "Cannot tell yet", "unknown", evidence)


def build(page: Page) -> Section | None:
    """All tags together by bin, and each tag on average."""
    models = [model for model in page.models if model.calibration]
    if not models:
        return None
    header = ["Predicted", "Answers", "Observed", page.interval, "Clear gap"]
    note = "A row gives an answer for each tag. A clear gap is both beyond noise and large enough to matter."
    table = page.by_model("Calibration by bin", header, "nnnnl", _rows, note)
    charts = Figures([_by_bin(page), _by_tag(page)])
    return Section("calibration", "Calibration", page.each(_lead, models), [charts, table])


def _lead(page: Page, model: ModelResult) -> str:
    if finding := page.finding("miscalibrated", model):
        return page.about(model, finding.text)
    if any(row.off for row in model.calibration):
        return page.about(model, "The probabilities are right on average, but a little off in places.")
    if _is_pinned_down(model):
        return page.about(model, "The probabilities match what happened, within noise or a small margin.")
    return page.about(model, "No fault shows in the probabilities, but these rows cannot rule one out.")


def _rows(model: ModelResult) -> Iterator[Row]:
    for row in model.calibration:
        gap = "Runs low" if row.observed_rate > row.mean_predicted else "Runs high"
        figures = [percent(row.observed_rate), between(row.low, row.high, percent)]
        yield [
            percent(row.mean_predicted),
            count(row.rows),
            *figures,
            Cell(gap, tone="care") if row.off else "",
        ]


def _chart(name: str, title: str, caption: str, dots: list[Series], highest: float) -> Chart:
    across, up = (Axis(label, percent=True, limits=(0, highest)) for label in ("Predicted", "Observed"))
    return Chart(
        title, caption, across, up, [Series([0, highest], [0, highest], style="dashed"), *dots], name=name
    )


def _by_bin(page: Page) -> Chart:
    dots = reliability_lines(page)
    return _chart(
        "calibration", "All tags together", "Probabilities that hold lie on the dashed line.", dots, 1
    )


def _by_tag(page: Page) -> Chart:
    dots = [
        Series(
            [tag.mean_predicted for tag in model.tags],
            [tag.rate for tag in model.tags],
            page.label(model),
            model=index,
            style="dots",
            tags=[tag.name if tag.off else "" for tag in model.tags],
        )
        for index, model in enumerate(page.models)
        if model.calibration
    ]
    highest = max(value or 0 for series in dots for value in (*series.x, *series.y))
    caption = "A dot for each tag. Those that are clearly off are named."
    return _chart("calibration_by_tag", "Each tag on average", caption, dots, min(1.15 * highest, 1) or 1)
