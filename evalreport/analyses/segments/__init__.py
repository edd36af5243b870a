"""Is the model weak in rows that nobody thought to name?

A segment is weak where the outcomes depart from what the same outputs come to over all the rows.

1. The outputs are recalibrated over all rows, by a broken line. For several classes, or for predicted classes
   alone, the outcome is whether the answer is right, given its confidence or else the answer itself.
2. A rule is a condition on one column, or one on each of two. A condition is a value, a range, a blank, or
   every number up to or over a cut.
3. Each rule with 30 rows gets two score tests of the residuals: of their level, and of their slope along the
   output. A fault must put the odds 1.25 times off, or be a bias of 0.22 of the residuals' standard
   deviation.
4. The tests are corrected for skew, and by Bonferroni's method for the number of rules. Single columns get a
   fifth of the alpha, and so win over a pair that says no more. With clusters, the score must also be clear
   of the clusters' own sums.
5. The strongest segment's rows are set aside and the search is repeated, up to five times.

A segment's excess loss is the squared error that a line through its own residuals would remove. "No weakness
found" is said only if the search would have seen odds that are twice off, or a bias of 0.7 standard
deviations, in a tenth of the rows.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalreport.analyses.segments.search import MOST_SEGMENTS, Search, SegmentRule, Suspect, search
from evalreport.common import wording
from evalreport.common.wording import amount, count, counted, labelled, named, percent, sentence, series
from evalreport.core.analysis import Analysis, Update
from evalreport.core.calibration_target import CalibrationTarget
from evalreport.core.first_pass import summarise
from evalreport.core.page import Page, Row, cell_of, sentences
from evalreport.core.passes import Question, among, side_by_side, together
from evalreport.core.scoring import score
from evalreport.core.task import Measured, ModelScope, RunContext
from evalreport.engines import Job
from evalreport.report.document import Block, Cell, Section, Table, text
from evalreport.result import Answer, Finding, Measure, ModelResult, Number, Part
from evalreport.stats.merging import Additive
from evalreport.stats.rows import Array, View, dot


@dataclass(frozen=True)
class Segment:
    """Rows in which the outcomes do not follow the model's output as they usually do."""

    rule: str
    columns: tuple[str, ...]
    rows: int
    events: int
    metrics: dict[str, Measure]
    excess_loss_share: float
    share_of_all_loss: float  # that correcting this segment alone would remove
    evidence: str
    p_value: float  # corrected for the search
    mean_predicted: Number
    expected: float  # what such outputs come to in all the rows that no stronger segment holds
    observed: float


SEGMENTS = Part[tuple[Segment, ...]]("segments", ())  # the strongest first
SEARCH = Part[Search | None]("search", None)


# --- What is wrong in a segment, in figures and in words. It is told of the rows on which it was found.


@dataclass(frozen=True)
class LineSums(Additive):
    """Weighted sums in a segment, for the line of its residuals on what was expected."""

    rows: int
    weight: float
    predicted: float | None
    expected: float
    residuals: float
    # The rest count what was expected from the curve's centre, or large amounts would lose their digits.
    offsets: float
    squares: float
    products: float

    @classmethod
    def of(cls, suspect: Suspect, view: View) -> "LineSums":
        """Sum over a view that holds only the segment's rows."""
        target, residuals = suspect.curve.target, suspect.curve.residuals_of(view)
        mass = view.rows.weighted(np.ones(len(view.y)))
        expected, residual = residuals.expected, residuals.residual
        offset = expected - (suspect.curve.centre if target.kind == "amount" else 0)
        return cls(
            view.rows.observations,
            float(mass.sum()),
            dot(mass, target.predicted(view)) if target.predicted else None,
            *(dot(mass, term) for term in (expected, residual, offset, offset**2, offset * residual)),
        )

    @property
    def mean_expected(self) -> float:
        """What such outputs come to in all the rows that were searched."""
        return self.expected / self.weight

    @property
    def mean_observed(self) -> float:
        """What they came to here."""
        return (self.expected + self.residuals) / self.weight

    @property
    def _covariation(self) -> float:
        return self.products - self.offsets * self.residuals / self.weight

    @property
    def tilt(self) -> float:
        """0 where the outcome follows the output as it usually does, and -1 where it ignores it."""
        variation = self.squares - self.offsets**2 / self.weight
        return self._covariation / (variation if variation > 1e-9 * self.squares else math.inf)

    @property
    def excess(self) -> tuple[float, float]:
        """The squared error that correcting the level would remove, and then the slope."""
        return self.residuals**2 / self.weight, self.tilt * self._covariation


def _lines(index: int, suspects: Sequence[Suspect], views: list[View]) -> tuple[list[LineSums], float]:
    """Each segment's line, and the squared error of all rows. Mere ranks are first recalibrated."""
    view, curve, lines = views[index], suspects[0].curve, []
    error = curve.target.raw_residual(view) if curve.target.predicted else curve.residuals_of(view).residual
    all_loss = float(view.rows.weighted(error**2).sum())
    for suspect in suspects:
        is_inside = suspect.rule(view.rows)
        lines.append(LineSums.of(suspect, view.take(is_inside)))
        view = view.take(~is_inside)
    return lines, all_loss


def in_words(suspect: Suspect, line: LineSums, rows: int, *, is_first: bool) -> str:
    """`rows` are all that meet the segment's rule, some of which a stronger segment may hold."""
    usually = "over all rows" if is_first else "outside the stronger segments"
    said = _fault(suspect.curve.target, line, usually)
    if line.rows < rows:
        return f"in the {counted(line.rows, 'row')} that no stronger segment holds, {said}"
    return said


def _levels(target: CalibrationTarget, line: LineSums) -> tuple[str, str]:
    """What was observed, as a clause, and what was expected."""
    if target.kind == "amount":
        extra = wording.digits_to_tell(amount, line.mean_observed, line.mean_expected)
        return f"the outcome averages {amount(line.mean_observed, extra)}", amount(line.mean_expected, extra)
    verb = "are positives" if target.kind == "rate" else "of the answers are right"
    return f"{percent(line.mean_observed)} {verb}", percent(line.mean_expected)


def _fault(target: CalibrationTarget, line: LineSums, usually: str) -> str:
    of_level, of_slope = line.excess
    if of_slope > of_level and line.tilt < 0:
        following = "the outcome follows the output"
        if target.kind == "right answers":
            following = f"being right follows the {'confidence' if target.is_ordered else 'answer'}"
        if line.tilt <= -1:
            return f"{following} the wrong way, or not at all"
        return f"{following} only {1 + line.tilt:.0%} as steeply as {usually}"
    seen, usual = _levels(target, line)
    return f"{seen}, where the model's output would lead one to expect {usual}"


# --- Each model's segments: their figures, their evidence in words, and the finding.

_ADVICE = "Check that segment's inputs and training rows, and that its columns are known before the outcome."


def _measured(context: RunContext) -> Job[Measured]:
    summaries = yield from summarise(context, in_detail=False)
    (measured,) = yield from together(context.views, [score(context, summaries, "sample")])
    return measured


def _meets(rule: SegmentRule, views: list[View]) -> Array:
    return rule(views[0].rows)


def ask(scope: ModelScope, model: ModelResult) -> Iterator[Question[Update]]:
    """Search only where --explore asks for it."""
    if scope.context.options.explore:
        yield _find(scope)


def _find(scope: ModelScope) -> Question[Update]:
    context, index = scope.context, scope.index
    assert context.task.subgroups.calibration_target
    reach, suspects = yield from search(context, index, context.task.subgroups.calibration_target(scope))
    if not suspects:
        return lambda model: SEARCH.into(model, reach)
    lines, all_loss = yield partial(_lines, index, suspects)
    if bins := context.budget.bins:
        context = replace(context, budget=replace(context.budget, bins=max(bins // MOST_SEGMENTS, 512)))
    questions = [among(partial(_meets, suspect.rule), _measured(context)) for suspect in suspects]
    figures = yield from side_by_side(questions)
    shares = [min(sum(line.excess) / all_loss, 1.0) for line in lines]
    segments: list[Segment] = []
    for suspect, line, share, measured in zip(suspects, lines, shares, figures, strict=True):
        segment = Segment(
            suspect.rule.text,
            tuple(sorted(context.explored[at].column for at in suspect.rule.columns)),
            measured.outcomes.observations,
            measured.outcomes.events,
            measured.models[index].metrics,
            excess_loss_share=share / (sum(shares) or 1),
            share_of_all_loss=share,
            evidence=in_words(suspect, line, measured.outcomes.observations, is_first=not segments),
            p_value=math.exp(suspect.log_p()),
            mean_predicted=None if line.predicted is None else line.predicted / line.weight,
            expected=line.mean_expected,
            observed=line.mean_observed,
        )
        segments.append(segment)
    return lambda model: SEARCH.into(SEGMENTS.into(model, tuple(segments)), reach)


def weak_segment(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """One finding for a model that has segments, which tells of the strongest."""
    if segments := SEGMENTS.of(model):
        first, *others = segments
        text = f"The model is weak in the {counted(first.rows, 'row')} where {first.rule}: {first.evidence}."
        if others:
            text += f" The search found {counted(len(others), 'more segment')}."
        yield Finding("weak_segment", "warning", text, _ADVICE, "segments", model.name, first.evidence)


# --- The section "Weak segments", and its line on the first screen.

QUESTION = "Does it work for every group that a search can find?"
_WITH_SCORES = (
    "It can miss rows that have a range of outputs to themselves, such as a default. "
    "Rows that are only harder to predict are not weak."
)
_WITHOUT_SCORES = "Without scores, rows that are only harder to predict cannot be told from weak ones."


def _describe_reach(page: Page, search: Search) -> str:
    if search.visible is None:
        return "there are too few rows, or too little varies, to try any rule"
    size = search.visible
    fault = f"odds {size:.1f} times off" if page.data.classes else f"a bias of {amount(size)}"
    return f"{counted(search.rules, 'rule')} tried; it would see {fault} in a tenth of the rows"


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it work for every group that a search can find?"""
    reach = SEARCH.present_in(model)
    if segments := SEGMENTS.of(model):
        evidence = f"Where {segments[0].rule}, {segments[0].evidence}"
        yield Answer(QUESTION, f"No, {counted(len(segments), 'weak segment')}", "bad", evidence)
    elif reach.had_power:
        evidence = f"The search covered {counted(len(reach.columns), 'column')}"
        yield Answer(QUESTION, "No weakness found", "good", evidence)
    else:
        yield Answer(QUESTION, "Cannot tell yet", "unknown", "Too few rows to find a weak group")


def _lead(page: Page, model: ModelResult) -> str:
    reach = SEARCH.present_in(model)
    if finding := page.finding("weak_segment", model):
        return page.about(model, finding.text)
    return page.about(model, f"No weak segment was found: {_describe_reach(page, reach)}.")


def build_section(page: Page) -> Section:
    """The segments, and what was searched."""
    search = SEARCH.present_in(page.models[0])
    has_scores = all(model.calibration or (page.data.positive and model.curve) for model in page.models)
    method = sentences(
        f"The search tried the values and ranges of {series([named(name) for name in search.columns], 60)}.",
        ("It also tried them in pairs.", len(search.columns) > 1),
        "A segment is weak where the outcomes depart from what like outputs come to over all rows.",
        _WITH_SCORES if has_scores else _WITHOUT_SCORES,
        "A segment's rows are set aside and the search repeated, so that each cause is told once.",
        "A column that is known only after the outcome makes any model look weak, so leave it out.",
        ("In a column that follows the clusters, it sees only larger faults.", page.data.clusters),
    )
    blocks: list[Block] = [_table(page)] if any(SEGMENTS.of(model) for model in page.models) else []
    return Section("segments", "Weak segments", page.each(_lead), [*blocks, text(method, "small")])


def _table(page: Page) -> Table:
    metric = page.headline()

    def rows(model: ModelResult) -> Iterator[Row]:
        for segment in SEGMENTS.of(model):
            measure = segment.metrics[metric.key]
            levels = (segment.mean_predicted, segment.expected, segment.observed)
            of_all = labelled("of all", percent(segment.share_of_all_loss))
            yield [
                Cell(f"Where {segment.rule}", sentence(segment.evidence)),
                count(segment.rows),
                *map(page.tabulate_outcome, levels),
                wording.UNDEFINED if measure.low is None else cell_of(measure, metric.show),
                Cell(percent(segment.excess_loss_share), of_all),
                wording.p_value(segment.p_value),
            ]

    header = ["Segment", "Rows", "Predicted", "Expected", "Observed", metric.name, "Excess loss", "p-value"]
    note = (
        "Expected is what the same outputs come to in all the rows. Those three columns leave out the rows "
        "of any stronger segment. The excess loss is the squared error that correcting a segment would "
        "remove: as a share of that of all these segments, and under it, of the model's whole. "
        "The p-values allow for the number of rules."
    )
    return page.by_model("The segments, strongest first", header, "pnnnnnnn", rows, note)


# --- The question as a whole.

ANALYSIS = Analysis(
    name="segments",
    ask=ask,
    applies=lambda result: "explore" in result.run.options,
    checks=(weak_segment,),
    answers=answers,
    section=build_section,
)
