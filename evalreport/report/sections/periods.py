"""Did the base rate move, or did the model decay?"""

from collections.abc import Iterator

from evalreport.common.wording import count, counted, decimal, sentence
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, Table
from evalreport.report.page import Answer, Page, between
from evalreport.report.sections import slices
from evalreport.report.sections.calibration import amounts
from evalreport.result import Finding, ModelResult

MOST_ROWS = 40
_ANSWERS = {
    "ranking_dropped": "No, it got worse",
    "calibration_drift": "No, it drifted",
    "weak_period": "No, it had a bad spell",
}
_MIX = {"binary": "base rate", "multiclass": "class mix", "regression": "mean outcome"}


def _scores(page: Page, model: ModelResult) -> dict[str, float]:
    """The headline value of each period that has the events and the interval to be compared."""
    values, lows, _ = slices.dots(slices.shown_metrics(page)[0], model.periods)
    found = zip(model.periods, values, lows, strict=True)
    return {period.period: value for period, value, low in found if value is not None and low is not None}


def _findings(page: Page, model: ModelResult) -> list[Finding]:
    return [f for f in page.result.findings if f.section == "periods" and f.model == model.name]


def _evidence_in(finding: Finding) -> str:
    """The first sentence of each of these findings has its evidence after a colon."""
    return sentence(finding.text.partition(": ")[2].partition(". ")[0].rstrip("."))


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    if not model.periods:
        return
    question, metric, values = "Is it stable over time?", slices.shown_metrics(page)[0], _scores(page, model)
    evidence = "No periods could be compared"
    if len(values) > 1:
        low, high = (metric.show(pick(values.values())) for pick in (min, max))
        evidence = (
            f"{metric.name} between {low} and {high} over {counted(len(values), str(page.data.period))}"
        )
    own, shift = _findings(page, model), page.finding("base_rate_shift", None, "periods")
    if own:
        yield Answer(question, _ANSWERS[own[0].code], _evidence_in(own[0]), "bad")
    elif shift:
        yield Answer(question, f"The {_MIX[page.task]} moves", evidence, "care")
    elif len(values) > 1:
        yield Answer(question, "No decay found", evidence, "good")
    else:
        yield Answer(question, "Cannot tell yet", evidence, "care")


def _lead(page: Page) -> str:
    shift, first = page.finding("base_rate_shift", None, "periods"), page.models[0]
    comparable = len(_scores(page, first)) > 1
    if not comparable and not shift:
        return f"No periods could be compared. {slices.NEEDS} A longer --period may give them."
    found = [(model, finding) for model in page.models for finding in _findings(page, model)]
    said = [shift.text if shift else f"The {_MIX[page.task]} shows no clear shift."]
    said += [page.about(model, finding.text) for model, finding in found]
    skill = "ability to tell high from low" if page.task == "regression" else "ranking"
    if all(finding.code == "calibration_drift" for _, finding in found):
        said.append(
            f"The {skill} shows no clear decay."
            if comparable
            else f"The periods are too small to judge the {skill}."
        )
    if shift and page.task != "regression":
        said.append(
            f"Accuracy and log-loss move with the {_MIX[page.task]} even when the model is unchanged."
        )
    return " ".join(said)


def _charts(page: Page) -> list[Chart]:
    metric, first = slices.shown_metrics(page)[0], page.models[0].periods
    across, steps, scores = Axis("", names=[period.period for period in first]), range(len(first)), []
    seen = "Accuracy" if page.task == "multiclass" else "Observed"
    ends = [period.low for period in first], [period.high for period in first]
    levels = [Series(steps, [period.observed_rate for period in first], seen, None, "linked", *ends)]
    for index, model in enumerate(page.models):
        values, low, high = slices.dots(metric, model.periods)
        scores.append(Series(steps, values, page.label(model), index, "linked", low, high))
        if model.mean_predicted is not None and not (index and page.task == "multiclass"):
            label = page.label(model, "Confidence" if page.task == "multiclass" else "Predicted")
            levels.append(
                Series(steps, [period.mean_predicted for period in model.periods], label, index, "linked")
            )
    caption = "A gap between the lines is miscalibration in that period."
    charts = [
        Chart(
            "Predicted and observed over time", caption, across, Axis("", page.task != "regression"), levels
        )
    ]
    if any(value is not None for value in scores[0].y):
        caption = f"With its {page.interval}. {slices.direction(metric)}"
        charts.append(Chart(f"{metric.name} over time", caption, across, Axis(metric.name), scores))
    return charts


def _tables(page: Page) -> Iterator[Table]:
    with_events, total = page.task != "regression", len(page.models[0].periods)
    recent = list(zip(*(model.periods for model in page.models), strict=True))[-MOST_ROWS:]
    rows = [
        [
            Cell(p[0].period),
            Cell(count(p[0].rows)),
            *[Cell(count(p[0].events))] * with_events,
            *slices.metric_cells(page, p),
        ]
        for p in recent
    ]
    header = [str(page.data.period).title(), "Rows", *["Events"] * with_events, *slices.metric_header(page)]
    cut = f" These are the last {MOST_ROWS} of {total:,} periods; the result JSON has all." * (
        total > MOST_ROWS
    )
    yield Table(
        "Results by period",
        header,
        "l" + "n" * (len(header) - 1),
        rows,
        slices.metric_note(page, "period") + cut,
    )

    show = amounts(page) if page.task == "regression" else decimal
    with_parts = any(model.brier_parts for model in page.models)

    def calibration(model: ModelResult) -> Iterator[list[str]]:
        for p in model.periods[-MOST_ROWS:] if model.mean_predicted is not None else []:
            parts = [
                decimal(getattr(p.brier_parts, name, None))
                for name in ("miscalibration", "discrimination", "uncertainty")
            ]
            yield [
                p.period,
                show(p.mean_predicted),
                show(p.observed_rate),
                between(p.low, p.high, show),
                *parts * with_parts,
            ]

    if any(model.mean_predicted is not None for model in page.models):
        names = ["Confidence", "Accuracy"] if page.task == "multiclass" else ["Predicted", "Observed"]
        header = [
            header[0],
            *names,
            page.interval,
            *["Miscalibration", "Discrimination", "Uncertainty"] * with_parts,
        ]
        note = (
            "The Brier score is miscalibration, less discrimination, plus uncertainty. "
            "A moving base rate shows in the first and last; a decaying model loses discrimination."
        )
        yield page.by_model(
            "Calibration by period", header, "l" + "n" * (len(header) - 1), calibration, note * with_parts
        )


def build(page: Page) -> Section | None:
    if not page.models[0].periods:
        return None
    blocks: list[Block] = [Figures(_charts(page)), *_tables(page)]
    return Section("periods", "Over time", _lead(page), blocks)
