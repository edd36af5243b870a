"""Can the model's confidence be trusted, and what is gained by withholding its least confident answers?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evalreport.analyses import calibration, recalibration
from evalreport.analyses.calibration import CalibrationRules, departs, lies_within, rate_bins
from evalreport.analyses.recalibration import CORRECTION, NEVER_ZERO, Formula, Recalibration, Trial, written
from evalreport.common.wording import count, decimal, percent, plain, rough_percent
from evalreport.core.analysis import Analysis, Update
from evalreport.core.expectation import Expected, Outlook
from evalreport.core.page import Page, description
from evalreport.core.passes import Question
from evalreport.core.scoring import overall_mean
from evalreport.core.task import Measured, ModelScope, RunContext
from evalreport.engines import Engine
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series, Table
from evalreport.result import Answer, Measure, ModelResult, Threshold
from evalreport.stats.estimators import confidence, correct, log_loss
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import EPSILON, Array, View
from evalreport.stats.summary import Undefined
from evalreport.tasks import classification
from evalreport.tasks.classification import has_confidence
from evalreport.tasks.multiclass.metrics import exact_thresholds


def _ask(scope: ModelScope, model: ModelResult) -> Iterator[Question[Update]]:
    if not has_confidence(scope.model):
        return
    yield _accuracy_minus_confidence(scope)
    if not scope.in_detail:
        return
    if scope.model.gives_probabilities:
        yield classification.count_clipped_rows(scope.index)
    histogram = scope.histogram("confidence")
    yield rate_bins(scope, histogram, order=confidence, predicted=confidence, happened=correct)


def _accuracy_minus_confidence(scope: ModelScope) -> Question[Update]:
    gap = yield from overall_mean(
        scope.context, scope.index, lambda view: view.correct - view.confidence, is_rate=False
    )

    def update(model: ModelResult) -> ModelResult:
        mean = (model.metrics["accuracy"].value or 0) - (gap.value or 0)
        return replace(model, calibration_gap=gap, mean_predicted=mean)

    return update


def _faults(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[str]:
    seen, predicted = model.metrics["accuracy"].value or 0, model.mean_predicted or 0
    if model.calibration_gap and departs(context, model.calibration_gap, 0, harmless=(-0.03, 0.03)):
        fault = "overconfident" if predicted > seen else "underconfident"
        yield f"are {fault}, averaging {percent(predicted)} where {percent(seen)} are right"


def _averages(page: Page, model: ModelResult) -> str:
    accuracy = model.metrics["accuracy"].value
    return f"{percent(model.mean_predicted)} confident on average; {percent(accuracy)} right"


_RULES = CalibrationRules(
    faults=_faults,
    rules_out_a_large_fault=lambda _, model: lies_within(model.calibration_gap or Measure(), -0.05, 0.05),
    subject="answers",
    noun="confidences",
    question="Can its confidence be trusted?",
    averages=_averages,
    predicted_axis="Confidence in the answer",
    observed_axis="Answers that are right",
)
CALIBRATION = calibration.analysis(_RULES, ask=_ask)


# --- Correcting class probabilities by a temperature (Guo and others, 2017).

_HIGHEST_POWER = 100  # beyond which the powers of small probabilities all round to 0


@dataclass
class _Powers:
    """The one coefficient is the power of every probability, which is 1 over the temperature."""

    start: Array
    histogram: ScoreHistogram

    @classmethod
    def of(cls, scope: ModelScope) -> "_Powers":
        if not scope.model.gives_probabilities:
            raise Undefined("there is no probability for each class")
        return cls(np.ones(1), scope.histogram("confidence"))

    def order(self, view: View) -> Array:
        return view.confidence

    def loss_before(self, view: View) -> Array:
        return view.once(log_loss)

    def trial(self, view: View, coefficients: Array) -> Trial:
        logs, each = np.log(view.probability + EPSILON), np.arange(len(view.y))
        powers = np.exp(coefficients[0] * logs)
        total = np.einsum("ij->i", powers) + 1e-300
        mean = np.einsum("ij,ij->i", powers, logs) / total
        variance = np.einsum("ij,ij,ij->i", powers, logs, logs) / total - mean**2
        loss = -np.log(np.maximum(powers[each, view.y] / total, EPSILON))
        return Trial(powers[each, view.predicted] / total, loss, mean - logs[each, view.y], variance, (1.0,))

    def moved(self, coefficients: Array, step: Array) -> Array:
        """Far from the best power the loss is nearly straight, and a whole step would overshoot."""
        highest = np.minimum(coefficients * 2, _HIGHEST_POWER)
        return np.asarray(np.clip(coefficients + step, coefficients / 2, highest))

    def stored(self, found: Recalibration, coefficients: Array, loss: Measure) -> Recalibration:
        power = float(coefficients[0])
        return replace(found, slope=power, temperature=1 / power, log_loss=loss)


def _formula(page: Page, model: ModelResult) -> Formula:
    fit = CORRECTION.present_in(model)
    assert fit.temperature
    temperature = written(fit.temperature)
    power = f"POWER(p + {NEVER_ZERO}, 1 / {temperature})"
    return Formula(
        f"The temperature is {temperature}, and it changes no answer. In Python, p holds the probabilities "
        "with a column for each class. In SQL, the table has a row for each id and class. "
        "To logits, apply a softmax first.",
        python=(
            "import numpy as np\n\ndef corrected(p):\n"
            f"    powers = (np.asarray(p) + {NEVER_ZERO}) ** (1 / {temperature})\n"
            "    return powers / powers.sum(axis=1, keepdims=True)"
        ),
        sql=f"{power}\n  / SUM({power}) OVER (PARTITION BY id)",
    )


RECALIBRATION = recalibration.analysis(_Powers.of, _formula)


# --- The accuracy that the pending rows' confidence promises.


def expect(outlook: Outlook, _: Measure) -> Expected:
    """A hit is a right answer."""
    return Expected(outlook.pending_size.rows, accuracy=outlook.share_of_hits(outlook.metrics["accuracy"]))


# --- The share of answers kept above each confidence, and their accuracy.

DEFAULT_THRESHOLDS = (0.5, 0.7, 0.8, 0.9, 0.95)


def prepare(context: RunContext, engine: Engine) -> RunContext:
    """Settle the confidences of each model's table."""
    options = context.options
    classification.require_a_scale(options, context.models, has_confidence, "probabilities")
    classification.require_probabilities(options.threshold)
    usual = tuple(dict.fromkeys(options.threshold or DEFAULT_THRESHOLDS))
    return replace(context, thresholds=[usual if has_confidence(model) else () for model in context.models])


def derive(scope: ModelScope, model: ModelResult) -> ModelResult:
    """Add the table."""
    if not scope.has_histogram("confidence"):
        return model
    histogram, table = scope.histogram("confidence"), []
    for threshold in scope.context.thresholds[scope.index]:
        right, wrong = histogram.above(scope.model.cut(threshold))
        kept = right + wrong
        reason = "only tp (right answers kept), fp and accuracy apply" if kept else "no answer is kept"
        share, accuracy = kept / histogram.weight, classification.share(right, kept)
        table.append(Threshold(threshold, share, accuracy, tp=right, fp=wrong, reason=reason))
    return replace(model, thresholds=tuple(table))


def ask(scope: ModelScope, model: ModelResult) -> Iterator[Question[Update]]:
    """The curve behind the chart."""
    if scope.has_histogram("confidence"):
        yield _curve(scope)


def _curve(scope: ModelScope) -> Question[Update]:
    histogram = scope.histogram("confidence")
    points = classification.candidates(scope, histogram, exact_thresholds(scope.context, scope.index))
    kept = yield from classification.pooled(scope, histogram, confidence, points)
    return lambda model: replace(model, curve=classification.curve(scope, histogram, kept))


# --- What the first confidence does, for the first screen and the section's lead.


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """What if it answers only when it is confident?"""
    if not model.thresholds:
        return
    row, evidence = model.thresholds[0], "No answer is that confident"
    if row.flagged_share:
        evidence = f"{rough_percent(row.accuracy)} of those answers are right"
    question = f"What if it answers only when over {100 * (row.threshold or 0):.4g}% sure?"
    yield description(question, f"It answers for {rough_percent(row.flagged_share)}", evidence)


def lead(page: Page, model: ModelResult) -> str:
    """Say how many answers are kept at the first confidence, and how many of those are right."""
    row, subject = model.thresholds[0], page.subject(model)
    if not row.flagged_share:
        return f"{subject} is never more than {plain(row.threshold)} confident."
    return (
        f"{subject} is over {plain(row.threshold)} confident on {percent(row.flagged_share)} of rows, "
        f"and right on {percent(row.accuracy)} of those."
    )


# --- The section "Withholding unsure answers".

TITLE = "Withholding unsure answers"


def build_section(page: Page) -> Section:
    """The table by confidence, and accuracy against the share kept."""
    models = [model for model in page.models if model.thresholds]
    if not models:
        lack = "This needs a confidence or probabilities, and the input has neither."
        return Section("thresholds", TITLE, lack)
    blocks: list[Block] = [_table(page), *page.of_the_others(_table), *classification.notes(page)]
    if classification.can_be_drawn(page):
        blocks.append(Figures([_chart(page)]))
    return Section("thresholds", TITLE, page.each(lead, models), blocks)


def _table(page: Page) -> Table:
    def rows(model: ModelResult) -> Iterator[list[str]]:
        for row in model.thresholds:
            shares = [decimal(row.flagged_share), decimal(row.accuracy)]
            yield [plain(row.threshold), *shares, count(row.tp), count(row.fp)]

    header = ["Confidence over", "Share kept", "Accuracy", "Right", "Wrong"]
    return page.by_model("Answers kept above each confidence", header, "lnnnn", rows)


def _chart(page: Page) -> Chart:
    weight, lines = page.data.weight, []
    for index, model in enumerate(page.models):
        if curve := model.curve:
            counts = [(curve.positives, curve.negatives), *zip(curve.tp, curve.fp, strict=True)]
            points = [(right, right + wrong) for right, wrong in counts if right + wrong >= weight / 100]
            shares = [kept / weight for _, kept in points]
            accuracies = [right / kept for right, kept in points]
            lines.append(Series(shares, accuracies, page.label(model, "Model"), model=index))
    guess = page.models[0].metrics["accuracy"].baseline
    return Chart(
        "Accuracy and share kept",
        "Keeping only the most confident answers moves left along the line. "
        "The withheld rows need another route, such as a person.",
        x=Axis("Answers kept", percent=True, limits=(0, 1)),
        y=Axis("Accuracy", percent=True, limits=(0, 1)),
        series=[Series([0, 1], [guess, guess], "Majority class, all rows", style="dashed"), *lines],
        name="thresholds",
    )


# --- What does the model gain by answering only when it is confident?

WITHHOLDING = Analysis(name="thresholds", derive=derive, ask=ask, answers=answers, section=build_section)
