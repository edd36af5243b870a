"""Which correction would make the predictions usable, and what would it gain?

The correction is recommended if the model is miscalibrated or the gain is 1% of the loss. The gain's interval
must also lie over 0, the slope must be positive, and the correction must spoil under half of the calibration
bins. The loss is log-loss for classes, and the squared error for amounts.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from evalreport.analyses.calibration import edges_of
from evalreport.common.wording import amount
from evalreport.core.analysis import Analysis, Measurements, Update
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.page import Page, Row, cell_of
from evalreport.core.passes import Question
from evalreport.core.scoring import group_measures
from evalreport.core.task import ModelScope, RunContext
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series, Span, Table, Text, text
from evalreport.result import Finding, Measure, ModelResult, Number, Part, Result
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.merging import Additive, bins_of, sums_by_group
from evalreport.stats.noise import GroupMeans, InfluenceMoments, with_pairs
from evalreport.stats.rows import Array, View, dot
from evalreport.stats.summary import Undefined, safe_divide


@dataclass(frozen=True)
class Recalibration:
    """A correction of the model's output, and what it would gain on rows that it was not fitted on."""

    intercept: float
    slope: float
    gain: Measure
    fitted_loss: float  # on these rows
    bins: tuple[float, ...]  # the mean corrected prediction in each calibration bin
    log_loss: Measure | None = None
    mse: Measure | None = None
    mae: Number = None  # on these rows
    temperature: Number = None
    recommended: bool = False
    poisson_deviance: Measure | None = None


CORRECTION = Part[Recalibration | None]("recalibration", None)


# --- Whether to apply a correction, and what that adds to the advice on calibration.

GAIN_THAT_MATTERS = 0.01  # of the loss, where no fault of calibration was found
ON_WILD_OUTPUTS = "Before recalibrating, look for default or wild outputs among the rows of -o worst.csv."


def conclude(result: Result, measurements: Measurements) -> Result:
    """Recommend a correction only where it is shown to help."""
    faulty = {finding.model for finding in result.findings if _is_about_calibration(finding)}
    by_name = {model.name: _judged(model, is_faulty=model.name in faulty) for model in result.models}
    findings = [_advised(finding, by_name.get(finding.model or "")) for finding in result.findings]
    return replace(result, models=tuple(by_name.values()), findings=tuple(findings))


def _judged(model: ModelResult, *, is_faulty: bool) -> ModelResult:
    if not (found := CORRECTION.of(model)):
        return model
    matters = is_faulty or (found.gain.value or 0) >= GAIN_THAT_MATTERS * found.fitted_loss
    # A slope under zero would hide that the model points the wrong way.
    helps = (found.gain.low or 0) > 0 and found.slope > 0 and not spoils_most_bins(model)
    return CORRECTION.into(model, replace(found, recommended=bool(matters and helps)))


def _is_about_calibration(finding: Finding) -> bool:
    return (finding.code, finding.section) == ("miscalibrated", "calibration")


def spoils_most_bins(model: ModelResult) -> bool:
    """A few wild outputs, such as 9999 for a missing one, can pay for a correction that ruins the rest."""
    fit = CORRECTION.present_in(model)
    spoiled = 0
    for row, after in zip(model.calibration, fit.bins, strict=True):
        is_off = row.low is not None and row.high is not None and not row.low <= after <= row.high
        spoiled += is_off and abs(after - row.observed_rate) > 2 * abs(row.mean_predicted - row.observed_rate)
    return 2 * spoiled >= len(model.calibration)


def _advised(finding: Finding, model: ModelResult | None) -> Finding:
    if not _is_about_calibration(finding) or model is None or not (fit := CORRECTION.of(model)):
        return finding
    if fit.slope > 0 and spoils_most_bins(model):
        return replace(finding, next_step=ON_WILD_OUTPUTS)
    if fit.recommended:
        return replace(finding, next_step=f"{finding.next_step} A correction is ready to apply.")
    return replace(finding, next_step=f"{finding.next_step} A simple correction is not yet shown to help.")


# --- What a task must say of its corrections: how to fit one, and how to write it down.

NEVER_ZERO = "2.22e-16"  # keeps a logarithm finite, in any language


class Trial(NamedTuple):
    """Each row under one correction. The derivatives are along the sum of coefficients times `features`."""

    corrected: Array  # as the calibration chart has it
    loss: Array
    first_derivative: Array
    second_derivative: Array
    features: Sequence[Array | float]
    absolute_error: Array | None = None


class Corrections(Protocol):
    """The corrections of one model."""

    start: Array  # the first coefficients to try
    histogram: ScoreHistogram  # of `order`

    def order(self, view: View) -> Array:
        """What the calibration bins are cut by."""

    def loss_before(self, view: View) -> Array:
        """Each row's loss without a correction."""

    def trial(self, view: View, coefficients: Array) -> Trial:
        """The rows under these coefficients."""

    def moved(self, coefficients: Array, step: Array) -> Array:
        """The coefficients after as much of Newton's step as is safe."""

    def stored(self, found: Recalibration, coefficients: Array, loss: Measure) -> Recalibration:
        """Add the coefficients in the user's units, and the loss under its own name."""


class Formula(NamedTuple):
    """A correction to copy. The code holds no name of the user's, so nothing in a file can become code."""

    reads: str  # a sentence on what its input is
    python: str
    sql: str


def written(number: float, digits: int = 7) -> str:
    """A coefficient as code, with a point so that no database divides whole numbers."""
    return repr(float(f"{number:.{digits}g}"))


# --- Fits a correction by Newton's method, a pass for each step, and values it on rows left out.

MOST_STEPS = 12
# What is left after a step is about its square. A first step this small corrects nothing that matters.
FIRST_STEP_TO_END_ON, STEP_TO_END_ON = 0.02, 0.001


@dataclass(frozen=True)
class _Sums(Additive):
    loss: GroupMeans
    gain: GroupMeans
    gradients: InfluenceMoments
    hessian: Array
    by_bin: Array  # the weight, and the corrected predictions
    absolute_error: float | None


def _sums(
    context: RunContext, index: int, family: Corrections, coefficients: Array, edges: Array, views: list[View]
) -> _Sums:
    view = views[index]
    rows, trial = view.rows, family.trial(view, coefficients)
    everyone = np.zeros(len(rows), np.int8)
    by_bin = sums_by_group(bins_of(family.order(view), edges[:-1]), len(edges))
    gradients = [trial.first_derivative * feature for feature in trial.features]
    curvatures = [rows.weighted(trial.second_derivative) * feature for feature in trial.features]
    return _Sums(
        loss=context.means(everyone, trial.loss, rows, 1),
        gain=context.means(everyone, family.loss_before(view) - trial.loss, rows, 1, with_skew=True),
        gradients=InfluenceMoments.of(with_pairs(gradients), rows, context.budget.cluster_sums),
        hessian=np.array([[(row * feature).sum() for feature in trial.features] for row in curvatures]),
        by_bin=np.array([by_bin(rows.mass), by_bin(rows.weighted(trial.corrected))]),
        absolute_error=None if trial.absolute_error is None else rows.weighted(trial.absolute_error).sum(),
    )


def fit(scope: ModelScope, family: Corrections) -> Question[Update]:
    """A model whose fit does not settle gets no correction."""
    context, coefficients = scope.context, family.start
    edges = edges_of(scope, family.histogram)
    for number in range(MOST_STEPS):
        sums: _Sums = yield partial(_sums, context, scope.index, family, coefficients, edges)
        gradient = np.array([sums.gradients.noise((at, at)).one_step for at in range(len(coefficients))])
        step = -np.linalg.pinv(sums.hessian) @ gradient
        is_last = np.abs(step).max() < (STEP_TO_END_ON if number else FIRST_STEP_TO_END_ON)
        coefficients = family.moved(coefficients, step)
        if is_last:
            found = _valued(scope, family, coefficients, sums, last_fall=-dot(gradient, step) / 2)
            return lambda model: CORRECTION.into(model, found)
    return lambda model: model


def _valued(
    scope: ModelScope, family: Corrections, coefficients: Array, sums: _Sums, last_fall: float
) -> Recalibration:
    weight, level = scope.summary.outcomes.total, scope.context.level
    rise = (_optimism(sums) - last_fall) / weight
    (loss,) = group_measures(sums.loss, level, are_rates=False, offset=rise)
    (gain,) = group_measures(sums.gain, level, are_rates=False, offset=-rise)
    found = Recalibration(
        intercept=0.0,
        slope=1.0,
        gain=gain,
        fitted_loss=float(sums.loss.means[0]) - last_fall / weight,
        bins=tuple(safe_divide(sums.by_bin[1], sums.by_bin[0]).tolist()),
        mae=None if sums.absolute_error is None else float(sums.absolute_error) / weight,
    )
    return family.stored(found, coefficients, loss)


def _optimism(sums: _Sums) -> float:
    """What the summed loss rises by when each row, or cluster, is left out of its own fit (Stone, 1977).

    Unlike folds, this depends on no order of the rows and on no random numbers.
    """
    covariance = sums.gradients.covariance(len(sums.hessian))
    return float(np.trace(np.linalg.pinv(sums.hessian) @ covariance))


# --- The section "Recalibration". A model with nothing to correct has no part in it.

_CAUTION = (
    "The correction holds only while the rows stay like these, so refit it when the outcome's level moves. "
    "Choose any threshold again on the corrected values."
)


def build_section(formula: Callable[[Page, ModelResult], Formula], page: Page) -> Section | None:
    """The gain, the chart before and after, and the formulas that are worth applying."""
    shown = [
        (model, found)
        for model in page.models
        if (found := CORRECTION.of(model))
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
        and (fit := CORRECTION.of(model))
        and fit.recommended
        and page.finding("miscalibrated", model, "calibration")
    ]


def _loss(page: Page, found: Recalibration) -> tuple[Metric, Measure]:
    if found.poisson_deviance:
        return page.task.metric("poisson_deviance"), found.poisson_deviance
    if found.mse:
        return page.task.metric("mse"), found.mse
    return page.task.metric("log_loss"), found.log_loss or Measure()


def _lead(page: Page, model: ModelResult) -> str:
    found = CORRECTION.present_in(model)
    metric, after = _loss(page, found)
    old, new = metric.show_apart(model.metrics[metric.key].value, after.value, most=2)
    change = f"{metric.inline} from {old} to {new} on rows not used to fit it"
    mae = model.metrics.get("mae", Measure()).value
    if found.slope <= 0:
        said = "No correction is offered: it would have to reverse the predictions."
    elif spoils_most_bins(model):
        said = f"No correction is offered: it would make most bins worse. {ON_WILD_OUTPUTS}"
    elif not found.recommended:
        said = f"A simple correction is not shown to help. It takes {change}."
    elif found.mae is not None and mae is not None and found.mae > 1.01 * mae:
        said = (
            f"Apply the correction below only where totals or means matter. It takes {change}, "
            f"but raises MAE from {amount(mae)} to {amount(found.mae)}."
        )
    else:
        said = f"Apply the correction below. It takes {change}."
    return page.about(model, said)


def _table(page: Page, shown: list[tuple[ModelResult, Recalibration]]) -> Table:
    corrections = {model.name: found for model, found in shown}
    metric, _ = _loss(page, shown[0][1])

    def rows(model: ModelResult) -> Iterator[Row]:
        if found := corrections.get(model.name):
            _, after = _loss(page, found)
            losses = (model.metrics[metric.key].value, found.fitted_loss, after.value)
            yield [*metric.show_apart(*losses, most=1), cell_of(found.gain, metric.show)]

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
    drawn, outcome = [*before, *found.bins, *observed], page.task.mean_outcome
    margin = 0.05 * (max(drawn) - min(drawn)) or 0.1
    limits, are_rates = (min(drawn) - margin, max(drawn) + margin), bool(page.data.classes)
    return Chart(
        page.titled(model, "Before and after the correction"),
        "The bins of the calibration chart. The correction moves each sideways, "
        "and the dashed line is the aim.",
        x=Axis(outcome.predicted_label, percent=are_rates, limits=limits),
        y=Axis(outcome.observed_label, percent=are_rates, limits=limits),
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


def analysis(
    family: Callable[[ModelScope], Corrections], formula: Callable[[Page, ModelResult], Formula]
) -> Analysis:
    """The question for one task. `family` raises `Undefined` for a model that it cannot correct."""

    def ask(scope: ModelScope, model: ModelResult) -> Iterator[Question[Update]]:
        if scope.summary.outcomes.events >= EVENTS_FOR_A_VERDICT:
            with suppress(Undefined):
                yield fit(scope, family(scope))

    return Analysis(name="recalibration", ask=ask, conclude=conclude, section=partial(build_section, formula))
