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

from evalreport.analyses.segments.search import MOST_SEGMENTS, Searched, SegmentRule, Suspect, search
from evalreport.common import wording
from evalreport.common.wording import (
    UNDEFINED,
    amount,
    count,
    counted,
    digits_to_tell,
    labelled,
    named,
    percent,
    sentence,
    series,
)
from evalreport.core.analysis import Analysis, Measurements
from evalreport.core.calibration_target import CalibrationTarget
from evalreport.core.first_pass import summarise
from evalreport.core.page import Page, Row, cell_of, sentences
from evalreport.core.passes import Question, among, side_by_side, together
from evalreport.core.scoring import score
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, ModelScope, Probe, RunContext
from evalreport.engines import Job
from evalreport.report.document import Block, Cell, Section, Table, text
from evalreport.result import Answer, Finding, Measure, ModelResult, Number, Part, Result
from evalreport.stats.merging import Additive
from evalreport.stats.rows import Array, View, dot
from evalreport.stats.summary import Outcomes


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


@dataclass(frozen=True)
class Search:
    """How far the search for weak segments reached."""

    columns: tuple[str, ...]
    rules: int
    visible: Number  # the smallest fault, in a tenth of the rows, that it would find four times in five
    had_power: bool  # whether that is small enough for finding none to be good news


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


def _segment_lines(
    index: int, suspects: Sequence[Suspect], views: list[View]
) -> tuple[list[LineSums], float]:
    """Each segment's line, and the squared error of all rows. Mere ranks are first recalibrated."""
    view, first = views[index], suspects[0].curve
    residual = (
        first.target.raw_residual(view) if first.target.predicted else first.residuals_of(view).residual
    )
    return list(_each_line(suspects, view)), float(view.rows.weighted(residual**2).sum())


def _each_line(suspects: Sequence[Suspect], view: View) -> Iterator[LineSums]:
    for suspect in suspects:
        is_inside = suspect.rule(view.rows)
        yield LineSums.of(suspect, view.take(is_inside))
        view = view.take(~is_inside)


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
        extra = digits_to_tell(amount, line.mean_observed, line.mean_expected)
        return f"the outcome averages {amount(line.mean_observed, extra)}", amount(line.mean_expected, extra)
    verb = "are positives" if target.kind == "rate" else "of the answers are right"
    return f"{percent(line.mean_observed)} {verb}", percent(line.mean_expected)


def _fault(target: CalibrationTarget, line: LineSums, usually: str) -> str:
    of_level, of_slope = line.excess
    if of_slope > of_level and line.tilt < 0:
        following = "the outcome follows the output"
        if target.kind == "right answers":
            following = (
                "being right follows the confidence"
                if target.is_ordered
                else "being right follows the answer"
            )
        if line.tilt <= -1:
            return f"{following} the wrong way, or not at all"
        return f"{following} only {1 + line.tilt:.0%} as steeply as {usually}"
    seen, usual = _levels(target, line)
    return f"{seen}, where the model's output would lead one to expect {usual}"


# --- Each model's segments: their figures, their evidence in words, and the finding.

LARGE_FAULT = math.log(2)  # in the curve's unit
_ADVICE = "Check that segment's inputs and training rows, and that its columns are known before the outcome."


def _metrics(context: RunContext, index: int) -> Job[tuple[Outcomes, dict[str, Measure]]]:
    summaries = yield from summarise(context, in_detail=False)
    (scores,) = yield from together(context.views, [score(context, summaries, "sample")])
    return summaries.outcomes, scores.by_model[index]


def _meets(rule: SegmentRule, views: list[View]) -> Array:
    return rule(views[0].rows)


@dataclass(frozen=True)
class _Found:
    searched: Searched
    segments: Sequence[Segment] = ()  # one for each suspect


def _find(scope: ModelScope) -> Question[_Found]:
    context, index = scope.context, scope.index
    assert context.task.subgroups.calibration_target
    searched = yield from search(context, index, context.task.subgroups.calibration_target(scope))
    if not searched.suspects:
        return _Found(searched)
    lines, all_loss = yield partial(_segment_lines, index, searched.suspects)
    if bins := context.budget.bins:
        context = replace(context, budget=replace(context.budget, bins=max(bins // MOST_SEGMENTS, 512)))
    figures = yield from side_by_side(
        [among(partial(_meets, suspect.rule), _metrics(context, index)) for suspect in searched.suspects]
    )
    segments: list[Segment] = []
    for suspect, line, (outcomes, metrics) in zip(searched.suspects, lines, figures, strict=True):
        rows = outcomes.observations
        segment = Segment(
            suspect.rule.text,
            tuple(sorted(context.explored[at].column for at in suspect.rule.columns)),
            rows,
            outcomes.events,
            metrics,
            excess_loss_share=1.0,  # this waits for the other segments
            share_of_all_loss=min(sum(line.excess) / all_loss, 1.0),
            evidence=in_words(suspect, line, rows, is_first=not segments),
            p_value=math.exp(suspect.log_p()),
            mean_predicted=None if line.predicted is None else line.predicted / line.weight,
            expected=line.mean_expected,
            observed=line.mean_observed,
        )
        segments.append(segment)
    return _Found(searched, segments)


def _searches(context: RunContext, summaries: Summaries, extent: Extent) -> Question[list[_Found]]:
    return side_by_side(
        [_find(ModelScope(context, at, summaries, extent)) for at in range(len(context.models))]
    )


SEARCHES = Probe(_searches, wanted=lambda options, extent: bool(options.explore) and extent == "all rows")


def conclude(result: Result, measurements: Measurements) -> Result:
    """Give each model its segments, and a finding if it has any."""
    context = measurements.context
    models, findings = [], list(result.findings)
    for model, found in zip(result.models, measurements.overall.found(SEARCHES) or [], strict=True):
        excess = sum(segment.share_of_all_loss for segment in found.segments) or 1
        segments = tuple(
            replace(one, excess_loss_share=one.share_of_all_loss / excess) for one in found.segments
        )
        models.append(SEARCH.into(SEGMENTS.into(model, segments), _reach(context, found.searched)))
        if segments:
            findings.append(_finding(model.name, segments))
    return replace(result, models=tuple(models), findings=tuple(findings))


def _reach(context: RunContext, searched: Searched) -> Search:
    columns = tuple(slicer.column for slicer in context.explored)
    if searched.visible is None:
        return Search(columns, searched.rules, visible=None, had_power=False)
    size = searched.visible
    visible = size * searched.unit if searched.unit else math.exp(min(size, 20))
    return Search(columns, searched.rules, visible, had_power=size <= LARGE_FAULT)


def _finding(model: str, segments: Sequence[Segment]) -> Finding:
    first = segments[0]
    text = f"The model is weak in the {counted(first.rows, 'row')} where {first.rule}: {first.evidence}."
    if segments[1:]:
        text += f" The search found {counted(len(segments) - 1, 'more segment')}."
    return Finding("weak_segment", "warning", text, _ADVICE, "segments", model, first.evidence)


# --- The section "Weak segments", and its line on the first screen.

QUESTION = "Does it work for every group that a search can find?"


def _describe_reach(page: Page, search: Search) -> str:
    if search.visible is None:
        return "there are too few rows, or too little varies, to try any rule"
    fault = (
        f"odds {search.visible:.1f} times off" if page.data.classes else f"a bias of {amount(search.visible)}"
    )
    return f"{counted(search.rules, 'rule')} tried; it would see {fault} in a tenth of the rows"


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it work for every group that a search can find?"""
    reach = SEARCH.present_in(model)
    if SEGMENTS.of(model):
        first = SEGMENTS.of(model)[0]
        yield Answer(
            QUESTION,
            f"No, {counted(len(SEGMENTS.of(model)), 'weak segment')}",
            "bad",
            f"Where {first.rule}, {first.evidence}",
        )
    elif reach.had_power:
        yield Answer(
            QUESTION,
            "No weakness found",
            "good",
            f"The search covered {counted(len(reach.columns), 'column')}",
        )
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
        (
            "The search tried the values and ranges of "
            f"{series([named(name) for name in search.columns], 60)}.",
            True,
        ),
        ("It also tried them in pairs.", len(search.columns) > 1),
        ("A segment is weak where the outcomes depart from what like outputs come to over all rows.", True),
        ("It can miss rows that have a range of outputs to themselves, such as a default.", has_scores),
        ("Rows that are only harder to predict are not weak.", has_scores),
        (
            "Without scores, rows that are only harder to predict cannot be told from weak ones.",
            not has_scores,
        ),
        ("A segment's rows are set aside and the search repeated, so that each cause is told once.", True),
        ("A column that is known only after the outcome makes any model look weak, so leave it out.", True),
        ("In a column that follows the clusters, it sees only larger faults.", page.data.clusters),
    )
    blocks: list[Block] = [_table(page)] if any(SEGMENTS.of(model) for model in page.models) else []
    return Section("segments", "Weak segments", page.each(_lead), [*blocks, text(method, "small")])


def _table(page: Page) -> Table:
    metric = page.headline()

    def rows(model: ModelResult) -> Iterator[Row]:
        for segment in SEGMENTS.of(model):
            measure, levels = (
                segment.metrics[metric.key],
                (segment.mean_predicted, segment.expected, segment.observed),
            )
            score = Cell(UNDEFINED)
            if measure.low is not None:
                score = cell_of(measure, metric.show)
            yield [
                Cell(f"Where {segment.rule}", sentence(segment.evidence)),
                count(segment.rows),
                *map(page.tabulate_outcome, levels),
                score,
                Cell(
                    percent(segment.excess_loss_share), labelled("of all", percent(segment.share_of_all_loss))
                ),
                wording.p_value(segment.p_value),
            ]

    header = ["Segment", "Rows", "Predicted", "Expected", "Observed", metric.name, "Excess loss", "p-value"]
    note = (
        "Expected is what the same outputs come to in all the rows. Those three columns leave out the rows "
        "of any stronger segment. The excess loss is the squared error that correcting a segment would "
        "remove: "
        "as a share of that of all these segments, and under it, of the model's whole. "
        "The p-values allow for the number of rules."
    )
    return page.by_model("The segments, strongest first", header, "pnnnnnnn", rows, note)


# --- The question as a whole.

ANALYSIS = Analysis(
    name="segments",
    probes=(SEARCHES,),
    applies=lambda result: "explore" in result.run.options,
    conclude=conclude,
    answers=answers,
    section=build_section,
)
