"""Can the predictions be taken at face value?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from evalreport import metrics
from evalreport.common import wording
from evalreport.common.wording import amount, count, decimal, percent, series
from evalreport.metrics import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, Table, text
from evalreport.report.page import Answer, Page, Show, between
from evalreport.report.sections.scores import available, gaps, measure_table
from evalreport.result import ModelResult

_QUESTIONS = {
    "binary": "Can the probabilities be used?",
    "multiclass": "Can its confidence be trusted?",
    "regression": "Is it free of bias?",
}
_NOUNS = {"binary": "probabilities", "multiclass": "confidences", "regression": "predictions"}


def amounts(page: Page) -> Show:
    """Amounts with enough digits to tell the bins apart, however far they are from zero."""
    means = [b.mean_predicted for b in page.models[0].calibration]
    ends = [min(means), min(means) + (max(means) - min(means)) / 30] if means else []
    return partial(amount, extra=min(wording.digits_to_tell(amount, *ends), 3))


def _averages(page: Page, model: ModelResult) -> str:
    if page.task == "multiclass":
        return (
            f"{percent(model.mean_predicted)} confident on average; "
            f"{percent(model.metrics['accuracy'].value)} right"
        )
    show = percent if page.task == "binary" else amounts(page)
    return f"Predicts {show(model.mean_predicted)} on average; {show(page.data.outcome.value)} observed"


def _where(bins: list[int], total: int) -> str:
    noun = "decile" if total == 10 else "bin"
    several = f"{len(bins)} {noun}s" if bins[1:] else noun
    if len(bins) < total and bins[-1] == len(bins):
        return f"the lowest {several}"
    if len(bins) < total and bins[0] == total - len(bins) + 1:
        return f"the highest {several}"
    return f"{noun}{'s' * len(bins[1:2])} {series(list(map(str, bins)), 5)}"


def _off_bins(model: ModelResult) -> str:
    off = [(n, b.observed_rate > b.mean_predicted) for n, b in enumerate(model.calibration, 1) if b.off]
    sides = {"low": [n for n, is_low in off if is_low], "high": [n for n, is_low in off if not is_low]}
    total = len(model.calibration)
    return " and ".join(f"{word} in {_where(bins, total)}" for word, bins in sides.items() if bins)


def _is_pinned_down(page: Page, model: ModelResult) -> bool:
    """Finding no fault is only reassuring if a large one would have shown."""
    if page.task == "binary":
        checks = [
            (model.metrics["observed_expected"], 0.8, 1.25),
            (model.metrics["calibration_slope"], 2 / 3, 1.5),
        ]
    elif model.calibration_gap:
        checks = [(model.calibration_gap, -0.05, 0.05)]
    else:
        checks = [
            (model.metrics["bias"], -0.2 * (page.data.outcome_sd or 0), 0.2 * (page.data.outcome_sd or 0))
        ]
    return page.data.events >= EVENTS_TO_TRUST and all(
        m.low is not None and m.high is not None and low <= m.low <= m.high <= high for m, low, high in checks
    )


def _worst_period(page: Page, model: ModelResult) -> str | None:
    """Predictions can be right over all and wrong in every period, when they miss a moving base rate."""
    if page.task == "multiclass" or not page.finding("base_rate_shift", None, "periods"):
        return None
    missed = [
        (
            max(p.low - p.mean_predicted, p.mean_predicted - p.high),
            p.period,
            p.mean_predicted,
            p.observed_rate,
        )
        for p in model.periods
        if p.low is not None and p.high is not None and p.mean_predicted is not None
    ]
    beyond, period, predicted, observed = max(missed, default=(0, "", 0, 0))
    show = percent if page.task == "binary" else amounts(page)
    matters = beyond > 0.05 * (page.data.outcome_sd or min(page.rate, 1 - page.rate))
    return f"In {period}, {show(predicted)} predicted and {show(observed)} observed" if matters else None


def _answer(page: Page, model: ModelResult) -> Answer:
    found = Answer(_QUESTIONS[page.task], "Yes", _averages(page, model), "good")
    proper = [
        model.metrics[key]
        for key in ("log_loss", "brier")
        if key in model.metrics and model.metrics[key].value is not None
    ]
    if not model.calibration:
        return replace(
            found,
            answer="There are none" if page.task == "binary" else "None is given",
            evidence=wording.sentence(str(model.metrics["brier"].reason)),
            tone="",
        )
    if page.data.events < EVENTS_FOR_A_VERDICT:
        return replace(found, answer="Too few to tell", tone="care")
    off = _off_bins(model)
    in_places = replace(found, evidence=f"{found.evidence}. Runs {off}") if off else found
    if page.finding("miscalibrated", model) or any(measure.verdict == "worse" for measure in proper):
        if page.task != "binary":
            return replace(in_places if page.task == "regression" else found, answer="No", tone="bad")
        slope = model.metrics["calibration_slope"].value
        evidence = found.evidence + ("" if slope is None else f"; slope {decimal(slope)}")
        return replace(found, answer="Not as they are", evidence=evidence, tone="bad")
    if off:
        return replace(in_places, answer="With care", tone="care")
    if worst := _worst_period(page, model):
        return replace(found, answer="With care", evidence=f"{found.evidence}. {worst}", tone="care")
    if not _is_pinned_down(page, model) or (
        proper and all(measure.verdict != "better" for measure in proper)
    ):
        return replace(found, answer="Cannot tell yet", tone="care")
    return found


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    yield _answer(page, model)


def _lead(page: Page, model: ModelResult) -> str:
    noun = _NOUNS[page.task]
    if finding := page.finding("miscalibrated", model):
        return page.about(model, finding.text)
    if page.data.events < EVENTS_FOR_A_VERDICT:
        rows = "rows of the rarer class" if page.data.classes else "rows"
        return page.about(model, f"There are too few {rows} to judge the {noun}.")
    if off := _off_bins(model):
        return page.about(model, f"The {noun} are close overall, but run {off}.")
    if worst := _worst_period(page, model):
        return page.about(model, f"The {noun} are close overall, but not in every period. {worst}.")
    if _is_pinned_down(page, model):
        return page.about(
            model, f"The {noun} match what happened, within noise or by a margin too small to matter."
        )
    return page.about(model, f"No fault shows in the {noun}, but these rows cannot rule one out.")


def _chart(page: Page) -> Chart:
    drawn = [
        Series(
            [b.mean_predicted for b in bins],
            [b.observed_rate for b in bins],
            page.label(model),
            index,
            "linked",
            [b.low for b in bins],
            [b.high for b in bins],
        )
        for index, model in enumerate(page.models)
        if (bins := model.calibration)
    ]
    values = [
        value for line in drawn for value in (*line.x, *line.y, *line.low, *line.high) if value is not None
    ]
    low, high, are_rates = min(values), max(values), page.task != "regression"
    margin = (high - low) * 0.06 or abs(high) * 0.1 or 0.1
    limits = (
        (0 if page.task == "binary" else max(low - margin, 0), min(high + margin, 1))
        if are_rates
        else (low - margin, high + margin)
    )
    across, up = {
        "binary": ("Predicted probability", "Observed rate"),
        "multiclass": ("Confidence in the answer", "Answers that are right"),
        "regression": ("Mean prediction", "Mean outcome"),
    }[page.task]
    caption = (
        f"Each point is a bin, with its {page.interval}. "
        "Points above the dashed line are predicted too low, and points under it too high."
    )
    ideal = Series(limits, limits, style="dashed")
    return Chart(
        "Predicted and observed",
        caption,
        Axis(across, are_rates, limits),
        Axis(up, are_rates, limits),
        [ideal, *drawn],
    )


def _gap_chart(page: Page) -> Chart:
    def gaps_of(model: ModelResult, name: str) -> list[float | None]:
        seen = ((getattr(b, name), b.mean_predicted) for b in model.calibration)
        return [None if value is None else value - predicted for value, predicted in seen]

    drawn = [
        Series(
            range(len(model.calibration)),
            gaps_of(model, "observed_rate"),
            page.label(model),
            index,
            "dots",
            gaps_of(model, "low"),
            gaps_of(model, "high"),
        )
        for index, model in enumerate(page.models)
        if model.calibration
    ]
    bins = max(len(model.calibration) for model in page.models)
    return Chart(
        "The gap in each bin",
        "The same bins, spread evenly. Where an interval crosses the dashed line, the gap may be noise.",
        Axis("Bin, lowest predictions first", names=[str(n + 1) for n in range(bins)]),
        Axis("Observed minus predicted", page.task != "regression"),
        [Series([-1, bins], [0, 0], style="dashed"), *drawn],
    )


def _bins(page: Page, model: ModelResult) -> Table:
    show = amounts(page) if page.task == "regression" else decimal
    rows: list[list[Cell | str]] = [
        [
            str(n),
            count(b.rows),
            show(b.mean_predicted),
            show(b.observed_rate),
            between(b.low, b.high, show),
            Cell(
                f"Runs {'low' if b.observed_rate > b.mean_predicted else 'high'}" if b.off else "",
                tone="care",
            ),
        ]
        for n, b in enumerate(model.calibration, 1)
    ]
    kept = 5 + any(b.off for b in model.calibration)
    caption = page.titled(model, "Calibration by decile" if len(rows) == 10 else "Calibration by bin")
    header = ["Bin", "Rows", "Predicted", "Observed", page.interval, "Clear gap"]
    note = "Lowest predictions first. Tied values share a bin, so sizes can differ." * (
        model is page.models[0]
    )
    if kept > 5:
        note += " A clear gap is both beyond noise and large enough to matter."
    if page.data.classes and any(
        b.rows * min(b.observed_rate, 1 - b.observed_rate) < 4 for b in model.calibration
    ):
        note += " Where a bin has under four of either outcome, its interval is rough."
    return Table(caption, header[:kept], "lnnnnl"[:kept], [row[:kept] for row in rows], note.strip())


def build(page: Page) -> Section:
    models = [model for model in page.models if model.calibration]
    if not models:
        return Section(
            "calibration",
            "Calibration",
            f"Calibration cannot be judged, because {page.models[0].metrics['brier'].reason}.",
        )
    blocks: list[Block] = [
        Figures([_chart(page), _gap_chart(page)]),
        *(_bins(page, model) for model in models),
    ]
    targeted = [metric for metric in metrics.for_task(page.task) if metric.target is not None]
    if listed := available(page, targeted):
        blocks.append(measure_table(page, "Calibration overall", listed))
    blocks += gaps(page, targeted)
    for model in models:
        if parts := model.brier_parts:
            line = (
                f"The Brier score splits into uncertainty {decimal(parts.uncertainty)}, less discrimination "
                f"{decimal(parts.discrimination)}, plus miscalibration {decimal(parts.miscalibration)}."
            ) + " Noise alone makes the last slightly positive." * (model is models[0])
            blocks.append(text(page.about(model, line), "small"))
    return Section("calibration", "Calibration", page.each(partial(_lead, page), models), blocks)
