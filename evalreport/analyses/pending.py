"""What of the rows whose outcome is not known yet?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalreport.analyses.periods import outcome_scores
from evalreport.analyses.stability import compare
from evalreport.common.wording import amount, count, counted, decimal, inline, named, percent, series
from evalreport.core.analysis import KNOWN_ROWS, PENDING_ROWS, Analysis, Measurements, Sample
from evalreport.core.expectation import Expected, Outlook
from evalreport.core.first_pass import SCORES, Distributions, distributions
from evalreport.core.inference import pooled
from evalreport.core.metric import EVENTS_TO_TRUST
from evalreport.core.page import Page, Row, Show, between, description
from evalreport.core.task import RunContext
from evalreport.report.document import Block, Section, text
from evalreport.result import (
    Answer,
    Data,
    Finding,
    Measure,
    ModelResult,
    Part,
    Result,
    Stability,
    largest_class,
)
from evalreport.stats.summary import Undefined

EXPECTED = Part[Expected | None]("expected", None)


# --- Outcomes that are still arriving look like a moving base rate, and must not be recalibrated away.

_SYMPTOMS = ("base_rate_shift", "miscalibrated", "calibration_drift", "no_better_than_baseline")


def find_lateness(result: Result, measurements: Measurements) -> Result:
    """Where the mean outcome is off in the newest periods, ask about maturity before other advice."""
    if not any(found.code in _SYMPTOMS for found in result.findings):
        return result
    options = measurements.context.options
    if _newest_periods_differ(measurements):
        remedy = "a longer --mature-after" if options.mature_after else "--mature-after, such as 30d"
    elif options.absent_outcome is not None and not options.mature_after:
        remedy = "--mature-after, such as 30d" if options.date else "--date and --mature-after"
    else:
        return result
    first, last = "First check that the newest outcomes are all in.", f"If they come late, give {remedy}."
    findings = [
        replace(found, next_step=f"{first} {found.next_step} {last}") if found.code in _SYMPTOMS else found
        for found in result.findings
    ]
    return replace(result, findings=tuple(findings))


def _newest_periods_differ(measurements: Measurements) -> bool:
    """Any number of them, up to half, corrected for that choice."""
    context, overall = measurements.context, measurements.overall
    periods = [period for period in measurements.periods.values() if period.outcomes.total]
    by_subject, shift_matters = outcome_scores(measurements, periods), context.task.mean_outcome.shift_matters
    for by_period in by_subject.values():
        scores = list(by_period.values())
        splits = range(max(len(scores) // 2, 1), len(scores))
        for split in splits:
            before, after = pooled(scores[:split]), pooled(scores[split:])
            is_shown = (after - before).p_value < context.alpha / (len(by_subject) * len(splits))
            if is_shown and shift_matters(after.value, before.value, overall.outcome_sd):
                return True
    return False


# --- Outcomes that have stopped coming leave the metrics describing an older model than they seem to.

_TRICKLE = 0.1  # of the outcomes that the earlier rows lead one to expect
_FEWEST_EXPECTED = 20
_LEAST_SHARE = 0.05  # of the dated rows


def outcomes_stopped(measurements: Measurements) -> Iterator[Finding]:
    """A problem if the rows are mature. Otherwise nothing says when their outcomes are due."""
    arrivals = measurements.ledger.arrivals
    if arrivals is None or len(arrivals.keys) < 2:
        return
    known, waiting = arrivals.sums
    known_before, rows_before = np.cumsum(known)[:-1], np.cumsum(known + waiting)[:-1]
    known_after, rows_after = known.sum() - known_before, arrivals.sums.sum() - rows_before
    expected = rows_after * known_before / rows_before
    has_stopped = (known_after < _TRICKLE * expected) & (expected >= _FEWEST_EXPECTED)
    has_stopped &= rows_after >= _LEAST_SHARE * arrivals.sums.sum()
    if not has_stopped.any():
        return
    at = int(np.argmax(has_stopped * (_TRICKLE * expected - known_after)))
    is_due = bool(measurements.context.options.mature_after)
    rows = counted(rows_after[at], "mature row" if is_due else "row")
    outcomes = counted(known_after[at], "outcome") if known_after[at] else "no outcomes"
    text = f"The newest {rows} have {outcomes}, so the metrics describe earlier ones."
    if is_due:
        advice = "Check the step that writes --outcomes, or give a longer --mature-after."
        yield Finding("outcomes_stopped", "problem", text, advice, "pending")
    else:
        advice = "Say when outcomes are due with --mature-after, so that a stalled feed fails the gates."
        yield Finding("outcomes_stopped", "note", text, advice, "pending")


# --- What the pending rows' scores lead one to expect, and whether the known rows can stand for them.

UNLIKE = 0.1  # of PSI beyond its noise


def conclude(result: Result, measurements: Measurements) -> Result:
    """Calibrate on this sample's own known rows if they are enough, and else on the reference's."""
    context, own = measurements.context, measurements.own
    found = distributions(context, own.scored_rows(), [KNOWN_ROWS, PENDING_ROWS])
    known, pending = found.get(KNOWN_ROWS), found.get(PENDING_ROWS)
    findings = [*result.findings, *_only_one_class(result.data, context), *outcomes_stopped(measurements)]
    if known and pending:
        findings += _unlike(result, compare(context, known, pending))

    basis = next(filter(_has_enough, [own, measurements.reference]), None)
    if basis and basis is not own:
        known = distributions(context, basis.scored_rows(), [KNOWN_ROWS])[KNOWN_ROWS]
    models, calibrated_on = [], "the rows with outcomes" if basis is own else result.data.reference
    for index, model in enumerate(result.models):
        try:
            expected = replace(_expected(context, index, basis, known, pending), calibrated_on=calibrated_on)
        except Undefined as why:
            expected = Expected(result.data.rows_pending, reason=str(why))
        models.append(EXPECTED.into(model, expected))
    return replace(result, models=tuple(models), findings=tuple(findings))


def _has_enough(sample: Sample | None) -> bool:
    return bool(sample and sample.measured and sample.measured.outcomes.events >= EVENTS_TO_TRUST)


def _expected(
    context: RunContext,
    index: int,
    basis: Sample | None,
    known: Distributions | None,
    pending: Distributions | None,
) -> Expected:
    if not (basis and basis.measured and known):
        raise Undefined(f"it takes {EVENTS_TO_TRUST} events with outcomes to learn what the scores mean")
    if pending is None:
        raise Undefined("the pending rows have no weight")
    if (index, SCORES) not in pending.histograms:
        raise Undefined("the input has predicted classes but no score")
    outlook = Outlook(
        context.models[index],
        context.level,
        basis.measured.models[index].metrics,
        known.histograms[index, SCORES],
        known.size,
        pending.histograms[index, SCORES],
        pending.size,
    )
    assert context.task.expect
    return context.task.expect(outlook, basis.measured.outcome)


def share_pending(data: Data) -> str:
    """The pending rows as a percentage of those that were kept."""
    return percent(data.rows_pending / (data.rows + data.rows_pending))


def _only_one_class(data: Data, context: RunContext) -> Iterator[Finding]:
    """A table of frauds or defaults lists no others, so every negative looks pending."""
    is_unsaid = context.options.outcomes is not None and context.options.absent_outcome is None
    if is_unsaid and data.positive and data.rows and not data.events:
        lacking = counted(data.rows_pending, "row has", "rows have")
        text = f"Every outcome is {named(largest_class(data))}, and {lacking} none."
        advice = "If --outcomes lists only one class, give the other with --absent-outcome."
        yield Finding("rows_pending", "problem", text, advice, "pending")


def _unlike(result: Result, stabilities: Sequence[Stability]) -> Iterator[Finding]:
    """Outcomes often come first, or only, for the rows that the model flagged."""
    for model, found in zip(result.models, stabilities, strict=True):
        if found.psi > found.noise + UNLIKE:
            text = (
                f"The {share_pending(result.data)} of rows that are pending have other {found.of} "
                f"than the rest (PSI {decimal(found.psi)}), so the metrics may not hold for them."
            )
            advice = (
                "Check whether a row's score decides when its outcome comes, or the population has changed."
            )
            yield Finding("rows_pending", "warning", text, advice, "pending", model.name)


# --- The section "Pending rows", and its line on the first screen. Every figure in them is only expected.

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
    expected = EXPECTED.present_in(model)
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


def build_section(page: Page) -> Section:
    """A table of what is expected."""
    data = page.data
    waiting = f"{counted(data.rows_pending, 'row')} ({share_pending(data)})"
    lead = f"No metric includes the {waiting} whose outcome is yet to come."

    def rows(model: ModelResult) -> Iterator[Row]:
        for name, measure, show in _figures(page, EXPECTED.of(model) or Expected(rows=0)):
            yield [name, show(measure.value), between(measure.low, measure.high, show)]

    expectations = list(filter(None, map(EXPECTED.of, page.models)))
    blocks: list[Block] = []
    if basis := next(filter(None, (expected.calibrated_on for expected in expectations)), None):
        header = ["Figure", "Expected", page.interval]
        blocks.append(page.by_model("Expected, not measured", header, "lnn", rows, _CAUTION.format(basis)))
    reasons = dict.fromkeys(expected.reason for expected in expectations if expected.reason)
    blocks += [text(f"Nothing can be expected, because {reason}.", "small") for reason in reasons]
    return Section("pending", "Pending rows", lead, blocks)


# --- The question as a whole.

ANALYSIS = Analysis(
    name="pending",
    applies=lambda result: result.data.rows_pending > 0,
    needs_outcomes=False,
    conclude=conclude,
    answers=answers,
    section=build_section,
)
LATENESS = Analysis(name="lateness", conclude=find_lateness)
