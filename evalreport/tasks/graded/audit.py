"""A judge's grades on every item, corrected by trusted grades on a random part of them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalreport.common.wording import counted, percent
from evalreport.core.analysis import Analysis
from evalreport.core.inference import Mover
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST, NOT_NEGATIVE, UNBOUNDED, Metric
from evalreport.core.page import Page, description
from evalreport.core.passes import Question, one_pass
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Measured, Probe, RunContext
from evalreport.result import Answer, Finding, ModelResult
from evalreport.stats import estimators, intervals
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import Estimate, Summary, Undefined

# --- The corrected mean, and the judge's own figures beside it.


def _is_audited(view: View) -> Array:
    assert view.output.audit is not None
    return np.asarray(~np.isnan(view.output.audit))


def _audit(view: View) -> Array:
    assert view.output.audit is not None
    return np.asarray(np.nan_to_num(view.output.audit))


def _audited_moments(view: View) -> Array:
    """For an audited row: 1, its weight, the judge's grade, the audit's, and their squares and product."""
    judge, audit, ones = view.score, view.once(_audit), np.ones(len(view.y))
    weight = ones if view.rows.weight is None else view.rows.weight
    columns = [ones, weight, judge, audit, judge * judge, judge * audit, audit * audit]
    return np.asarray(np.column_stack(columns) * view.once(_is_audited)[:, None])


def corrected_mean(summary: Summary) -> Estimate:
    """Estimate the mean that the audit would have on every item, by prediction-powered inference.

    With j the judge's grade and y the audit's, it is λ times the mean of j over all items, plus the mean of
    y - λj over the audited ones. That holds the truth for any λ if the audited items are a random sample. λ
    is the least-squares slope of y on j among those, which makes the variance least. Angelopoulos, Duchi
    and Zrnic (2023), PPI++: Efficient prediction-powered inference, arXiv 2311.01453.

    Let the audited items have the weight A, the mean m and variance V of j, and the residuals r from that
    line. With M the mean of j over all items,

        IF = λ·(j - M)/W + [audited]·r/A·(1 + (M - m)·(j - m)/V)

    A judge may agree with a small audit on every item and still err, so a standard error is added for one
    more disagreement each way, each the size of two of the audit's standard deviations.
    """
    weight, squared_weight, *sums = summary.sums[_audited_moments].tolist()
    audited = weight**2 / squared_weight if weight else 0
    if audited < EVENTS_FOR_A_VERDICT - 1e-6:
        raise Undefined(f"under {EVENTS_FOR_A_VERDICT} of these items were audited")
    judge, audit, judge_squared, product, audit_squared = (each / weight for each in sums)
    judge_of_all, variance = summary.mean(estimators.score), judge_squared - judge**2
    per_variance = 1 / variance if variance > 1e-12 * judge_squared else 0.0
    slope, shift = (product - judge * audit) * per_variance, judge_of_all - judge

    def influence(view: View) -> Array:
        residual = view.once(_is_audited) * (view.once(_audit) - audit - slope * (view.score - judge))
        of_the_audit = residual / weight * (1 + shift * (view.score - judge) * per_variance)
        return np.asarray(slope * (view.score - judge_of_all) / summary.outcomes.total + of_the_audit)

    disagreement = 2 * math.sqrt(max(audit_squared - audit**2, 0))
    value = audit + slope * shift
    return Estimate(value, influence, trials=audited, add_two=math.sqrt(2) * disagreement / audited)


def _agrees(view: View) -> Array:
    return np.asarray(view.once(_is_audited) & (view.score == view.once(_audit)))


def _gap(view: View) -> Array:
    return np.asarray(view.once(_is_audited) * np.abs(view.score - view.once(_audit)))


def _agreement(summary: Summary) -> Estimate:
    share = estimators.ratio_of(_agrees, _is_audited, "no item was audited")(summary)
    weight, squared_weight, *_ = summary.sums[_audited_moments].tolist()
    return replace(share, trials=weight**2 / squared_weight)


_AGREEMENT = Metric(
    key="audit_agreement",
    name="Agreement with the audit",
    meaning="The share of the audited items on which the judge gave the same grade.",
    needs="numbers",
    estimate=_agreement,
    terms=(_agrees, _is_audited, _audited_moments),
    interval=intervals.rate,
    baseline=None,
)
_GAP = Metric(
    key="audit_gap",
    name="Gap to the audit",
    meaning="How far the judge's grade is from the audit's, on average over the audited items.",
    needs="numbers",
    estimate=estimators.ratio_of(_gap, _is_audited, "no item was audited"),
    terms=(_gap, _is_audited),
    interval=intervals.hall,
    limits=NOT_NEGATIVE,
    best="low",
    baseline=None,
)


def metrics(mean_grade: Metric) -> list[Metric]:
    """The corrected mean in place of this one, then the judge's own, and how well the two graders agree."""
    lowest, highest = mean_grade.limits

    def within_the_scale(summary: Summary) -> Estimate:
        estimate = corrected_mean(summary)
        return replace(estimate, value=min(max(estimate.value, lowest), highest))

    corrected = replace(
        mean_grade,
        meaning=f"{mean_grade.meaning} The judge's errors are corrected by the audit.",
        estimate=within_the_scale,
        terms=(estimators.score, _audited_moments),
        interval=intervals.hall if mean_grade.limits == UNBOUNDED else intervals.mean_of_rates,
        counts_wins=False,  # they would be the judge's
    )
    uncorrected = replace(
        mean_grade,
        key="judge_grade",
        name=f"Judge's own {mean_grade.inline}",
        also="",
        meaning="What the judge says, without the correction.",
        baseline=None,
        counts_wins=False,
        in_comparisons=False,
    )
    return [corrected, uncorrected, _AGREEMENT, _GAP]


# --- Is the audit large enough, and were its items drawn at random?

ALPHA = 0.001
GAP_THAT_MATTERS = 0.2  # of the standard deviation of the judge's grades


def _judge_by_audit(context: RunContext, summaries: Summaries, extent: Extent) -> Question[list[GroupMeans]]:
    def summarise(views: list[View]) -> list[GroupMeans]:
        return [context.means(_is_audited(view), view.score, view.rows, 2) for view in views]

    return one_pass(summarise)


JUDGE_BY_AUDIT = Probe(_judge_by_audit)


def audit_is_unsound(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """In a random audit, the judge's grades are like those of the other items."""
    means = (overall.found(JUDGE_BY_AUDIT) or [])[context.index_of(model)]
    audited, judge = means.observations[1], model.metrics["judge_grade"]
    if audited < EVENTS_TO_TRUST:
        so = "the mean cannot be corrected" if audited < EVENTS_FOR_A_VERDICT else "the interval is rough"
        text = f"The audit has only {counted(audited, 'item')}, so {so}."
        advice = f"Audit at least {EVENTS_TO_TRUST} items, drawn at random."
        yield Finding("few_events", "warning", text, advice, "metrics", model.name)
    if not (judge.se and means.trials.all() and audited >= EVENTS_FOR_A_VERDICT):
        return
    # Were the audit random, both parts would vary as all the items do, however alike the audited ones are.
    spread = judge.se * math.sqrt(overall.outcomes.effective_rows)
    error, (others, chosen) = spread * math.sqrt((1 / means.trials).sum()), means.means.tolist()
    gap = Mover(chosen - others, error, error)
    if gap.p_value < ALPHA and abs(gap.value) > GAP_THAT_MATTERS * spread:
        show = context.task.metric("judge_grade").show
        text = (
            f"The audited items were not drawn at random: the judge gives them {show(chosen)} on average, "
            f"and the others {show(others)}. The corrected grade may be biased."
        )
        advice = "Audit a random sample of all the items, and leave the grades of any others out of --audit."
        yield Finding("audit_not_random", "problem", text, advice, "metrics", model.name)


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """What does the judge alone say?"""
    judge, agreement, gap = (model.metrics[key].value for key in ("judge_grade", _AGREEMENT.key, _GAP.key))
    said, evidence = percent(judge), f"It agrees with the audit on {percent(agreement)} of the audited items"
    if model.score_kind != "pass":
        said, evidence = _GAP.show(judge), f"Its grade is {_GAP.show(gap)} from the audit's on average"
    yield description("What does the judge alone say?", said, evidence)


ANALYSIS = Analysis(name="audit", probes=(JUDGE_BY_AUDIT,), checks=(audit_is_unsound,), answers=answers)
