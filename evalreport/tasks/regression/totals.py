"""What counts and costs change. Their predictions are added up, so they must aim at the mean.

MAE rewards the median, which is 0 when most outcomes are, and so it prefers a tariff that is cut in half.
Where most outcomes are 0, or there is an exposure, a deviance takes its place. A deviance grows with the mean
outcome, so different rows are compared as a classifier's are: by their order, and by observed over expected.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from evalreport.analyses import baseline
from evalreport.common.wording import amount, counted
from evalreport.core import contrasts
from evalreport.core.analysis import Analysis, ReviewedTask
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST, Metric
from evalreport.core.page import Page
from evalreport.core.task import Measured, Parts, RowLoss, RunContext, Setup, Shortfall
from evalreport.result import Amounts, Answer, Finding, ModelResult
from evalreport.stats import amounts
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import Term
from evalreport.tasks.regression import calibration, errors, forecasts, lift, metrics
from evalreport.tasks.regression.reading import EXPOSURE
from evalreport.tasks.shared import answer_by, headline_skill

# They reward the median. Each keeps its value and its verdict, in a table that is folded away.
_OF_THE_MEDIAN = ("mae", "wape", "mape", "relative_mae")


def suit(task: ReviewedTask, setup: Setup) -> ReviewedTask:
    """The task with the metrics that its amounts allow, and those of totals in front where they matter."""
    kind = setup.amounts
    if kind is None:
        return task
    if not kind.never_negative:
        ruled_out = {metric: replace(metric, unsuited=amounts.NEGATIVE) for metric in metrics.OF_TOTALS}
        task = replace(task, metrics=tuple(ruled_out.get(metric, metric) for metric in task.metrics))
    aims_at_the_mean = calibration.CALIBRATION in task.analyses
    if aims_at_the_mean and (kind.mostly_zero or "exposure" in setup.options):
        return _for_totals(task, kind, has_exposure="exposure" in setup.options)
    return task


def _headline(kind: Amounts) -> Metric:
    if not (kind.never_negative and kind.predictions_positive):
        return metrics.RMSE
    return metrics.POISSON_DEVIANCE if kind.whole else metrics.TWEEDIE_DEVIANCE


def _for_totals(task: ReviewedTask, kind: Amounts, *, has_exposure: bool) -> ReviewedTask:
    headline = _headline(kind)
    in_front = {headline.key: 0, "gini": 1}
    listed = []
    for metric in sorted(task.metrics, key=lambda metric: in_front.get(metric.key, len(in_front))):
        if metric.key in (*in_front, *_OF_THE_MEDIAN):
            is_shown = metric.key in in_front
            metric = replace(metric, in_main_table=is_shown, in_comparisons=is_shown)
        listed.append(metric)
    replaced = {
        "metrics": replace(baseline.analysis(describe=_describe, skill=headline_skill), answers=_answers),
        "lift": lift.ANALYSIS,
        "errors": replace(errors.ANALYSIS, answers=None),
        "horizons": replace(forecasts.ANALYSIS, checks=(), answers=None),  # which go by MAE
        "caveats": Analysis(name="caveats", checks=(errors.too_good, _few_events)),
    }
    if headline is not metrics.RMSE:
        replaced["recalibration"] = calibration.RECALIBRATION_BY_A_POWER
    task = replace(
        task,
        metrics=tuple(listed),
        headlines=(headline.key,),
        events_are_nonzero=True,
        analyses=tuple(replaced.get(analysis.name, analysis) for analysis in task.analyses),
        row_loss=lambda _: _row_loss(headline, has_exposure=has_exposure),
        subgroups=replace(task.subgroups, events="the rows whose outcome is not 0"),
        outcome_phrase=_outcome_phrase,
        words=replace(task.words, guide="totals", skill="It tells high from low"),
    )
    return _with_ratios(task) if kind.never_negative else task


def _with_ratios(task: ReviewedTask) -> ReviewedTask:
    subgroups = replace(
        task.subgroups,
        shown=("gini", "observed_expected"),
        followed="gini",
        decay="The ranking decayed",
        slice_tests=_slice_tests,
        drift=contrasts.ratio_drift,
    )
    mean_outcome = replace(task.mean_outcome, gap_metric="observed_expected", is_judged_by_ratio=True)
    return replace(task, subgroups=subgroups, mean_outcome=mean_outcome, showing=lift.showing)


def _row_loss(headline: Metric, *, has_exposure: bool) -> RowLoss:
    """A short exposure makes a rate wild, so a row's loss counts for as long as it was exposed."""
    (loss, *_), name = headline.terms, "squared error" if headline is metrics.RMSE else headline.inline
    return RowLoss(name, partial(_for_the_exposure, loss) if has_exposure else loss)


def _for_the_exposure(loss: Term, view: View) -> Array:
    return np.asarray(loss(view) * view.rows.extras[EXPOSURE])


# --- The findings.


def _few_events(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """The rows may be many, while the evidence lies in the few whose outcome is not 0."""
    events = overall.outcomes.events
    if model.name == context.models[0].name and events < EVENTS_TO_TRUST <= overall.outcomes.effective_rows:
        is_judged = events >= EVENTS_FOR_A_VERDICT
        what = "the intervals may be too narrow" if is_judged else "some verdicts are withheld"
        text = f"The outcome is other than 0 in only {counted(events, 'row')}, so {what}."
        advice = f"Check that the outcomes are all there, and gather at least {EVENTS_TO_TRUST} such rows."
        yield Finding("few_events", "warning", text, advice, "metrics")


def _slice_tests(parts: Parts, headline: Metric) -> Iterator[Shortfall]:
    yield from contrasts.against_both(parts, headline)
    yield from contrasts.ratio_against_the_rest(parts)
    yield from _outcomes_that_never_came(parts)


def _outcomes_that_never_came(parts: Parts) -> Iterator[Shortfall]:
    """A slice may have too few events to be tested just because the model promised many in vain.

    Its events are held against a Poisson count, with as many for each unit predicted as all rows have.
    """
    from scipy.special import pdtr

    def predicted(part: Measured) -> float:
        return max(part.models[parts.index].mean_predicted or 0, 0) * part.outcomes.total

    for at, part in parts.measured.items():
        ratio = parts.measure(at, metrics.OBSERVED_EXPECTED).value
        events, due = part.outcomes.events, parts.overall.outcomes.events * predicted(part)
        due /= predicted(parts.overall) or 1
        if ratio is not None and events < EVENTS_FOR_A_VERDICT and due >= 3 * EVENTS_FOR_A_VERDICT:
            seen, promised = amount(part.outcome.value), amount(part.models[parts.index].mean_predicted)
            evidence = f"the outcome averages {seen} where {promised} was predicted"
            yield Shortfall(at, metrics.OBSERVED_EXPECTED, float(pdtr(events, due)), ratio < 0.1, evidence)


# --- What the first screen and the table of metrics say.


def _outcome_phrase(page: Page) -> str:
    said = f"{page.data.label} {amount(page.data.outcome.value)}"
    if "exposure" in page.options:
        return f"{said} for each unit of {page.called(page.options['exposure'])}"
    return f"mean {said}"


def _answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    question, key = f"Does it beat {page.task.words.baseline}?", page.task.own_headline(model.metrics).key
    yield answer_by(page, model, key, question)


def _describe(page: Page) -> str:
    why = "these predictions are added up" if "exposure" in page.options else "most outcomes are 0"
    return f"{metrics.describe(page)} MAE is not used to judge, since it rewards the median and {why}."
