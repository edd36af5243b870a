"""Each model's segments: their figures, their evidence in words, and the finding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalreport.analyses.evidence.dependence import copies
from evalreport.analyses.segments.rules import Rule
from evalreport.analyses.segments.search import MOST_SEGMENTS, Searched, search
from evalreport.analyses.segments.yardstick import Yardstick
from evalreport.common.wording import amount, counted, digits_to_tell, percent
from evalreport.core.context import RunContext
from evalreport.core.measured import Extent, Measurements, ModelScope, Probe
from evalreport.core.passes import Question, among, side_by_side, together
from evalreport.core.scoring import score
from evalreport.core.summaries import Summaries, summarise
from evalreport.engines import Job
from evalreport.result import Finding, Measure, Result, Search, Segment
from evalreport.stats.merging import Additive
from evalreport.stats.rows import Array, View, dot
from evalreport.stats.summary import Outcomes

LARGE_FAULT = math.log(2)  # in the yardstick's unit
_ADVICE = (
    "Check the inputs and the training rows for that segment. A column that is known only after the outcome "
    "makes any model look weak, so leave such columns out of --explore."
)


@dataclass(frozen=True)
class _Line(Additive):
    """Weighted sums in a segment, for the line of its residuals on what was expected."""

    weight: float
    predicted: float | None
    expected: float  # counted from `origin`, like the squares and the products
    squares: float
    residuals: float
    products: float

    @property
    def mean_residual(self) -> float:
        return self.residuals / self.weight

    @property
    def tilt(self) -> float:
        """0 where the outcome follows the output as it does elsewhere, and -1 where it ignores it."""
        return (self.products - self.expected * self.mean_residual) / self._spread

    @property
    def _spread(self) -> float:
        spread = self.squares - self.expected**2 / self.weight
        return spread if spread > 1e-9 * self.squares else math.inf

    @property
    def excess(self) -> tuple[float, float]:
        """The squared error that correcting the level would remove, and then the slope."""
        return self.weight * self.mean_residual**2, self.tilt * (
            self.products - self.expected * self.mean_residual
        )


def _lines(
    index: int, fitted: Yardstick, rules: Sequence[Rule], views: list[View]
) -> tuple[list[_Line], float]:
    """Each rule's line, and the squared error of all rows."""
    view = views[index]
    strays, mass = fitted.strays(view), view.rows.weighted(np.ones(len(view.y)))
    predicted = fitted.gauge.predicted(view) if fitted.gauge.predicted else None
    expected, residual, lines = strays.expected - _origin(fitted), strays.residual, []
    for rule in rules:
        inside = mass * rule(view.rows)
        sums = (dot(inside, values) for values in (expected, expected**2, residual, expected * residual))
        lines.append(_Line(float(inside.sum()), None if predicted is None else dot(inside, predicted), *sums))
    return lines, float((mass * residual**2).sum())


def _origin(fitted: Yardstick) -> float:
    """Amounts far from zero would lose their digits in a square."""
    return fitted.centre if fitted.gauge.kind == "amount" else 0.0


def _metrics(context: RunContext, index: int) -> Job[tuple[Outcomes, dict[str, Measure]]]:
    summaries = yield from summarise(context, in_detail=False)
    (scores,) = yield from together(context, [score(context, summaries, "sample")])
    return summaries.outcomes, scores.by_model[index]


def _meets(rule: Rule, views: list[View]) -> Array:
    return rule(views[0].rows)


@dataclass(frozen=True)
class _Found:
    searched: Searched
    segments: Sequence[Segment] = ()  # one for each suspect


def _find(scope: ModelScope) -> Question[_Found]:
    context, index = scope.context, scope.index
    searched = yield from search(context, index, context.task.subgroups.gauge(scope))
    if not (searched.suspects and searched.yardstick):
        return _Found(searched)
    rules = [suspect.rule for suspect in searched.suspects]
    lines, all_loss = yield partial(_lines, index, searched.yardstick, rules)
    if bins := context.budget.bins:
        context = replace(context, budget=replace(context.budget, bins=max(bins // MOST_SEGMENTS, 512)))
    figures = yield from side_by_side(
        [among(partial(_meets, rule), _metrics(context, index)) for rule in rules]
    )
    segments = []
    for rule, line, (outcomes, metrics) in zip(rules, lines, figures, strict=True):
        expected = _origin(searched.yardstick) + line.expected / line.weight
        segment = Segment(
            rule.text,
            tuple(sorted(context.explored[at].column for at in rule.columns)),
            outcomes.observations,
            outcomes.events,
            metrics,
            excess_loss_share=1.0,
            share_of_all_loss=min(sum(line.excess) / all_loss, 1.0),
            evidence="",
            p_value=0.0,
            mean_predicted=None if line.predicted is None else line.predicted / line.weight,
            expected=expected,
            observed=expected + line.mean_residual,
        )
        segments.append(replace(segment, evidence=_in_words(searched.yardstick, line, segment)))
    return _Found(searched, segments)


def _in_words(fitted: Yardstick, line: _Line, segment: Segment) -> str:
    of_level, of_slope = line.excess
    kind, steepness = fitted.gauge.kind, 1 + line.tilt
    if of_slope > of_level and steepness < 1:
        following = (
            "being right follows the confidence"
            if kind == "right answers"
            else "the outcome follows the output"
        )
        if steepness <= 0:
            return f"{following} the wrong way, or not at all"
        return f"{following} only {steepness:.0%} as steeply as elsewhere"
    if kind == "amount":
        extra = digits_to_tell(amount, segment.observed, segment.expected)
        seen, usual = amount(segment.observed, extra), amount(segment.expected, extra)
        return f"the outcome averages {seen}, where such predictions come to {usual} elsewhere"
    seen, usual = percent(segment.observed), percent(segment.expected)
    if kind == "rate":
        return f"{seen} are positive, where such scores come to {usual} elsewhere"
    like = "equally confident ones" if fitted.gauge.is_ordered else "the same answers"
    return f"{seen} of the answers are right, where {like} come to {usual} elsewhere"


def _searches(context: RunContext, summaries: Summaries, extent: Extent) -> Question[list[_Found]]:
    return side_by_side(
        [_find(ModelScope(context, at, summaries, extent)) for at in range(len(context.models))]
    )


SEARCHES = Probe(_searches, wanted=lambda options, extent: bool(options.explore) and extent == "all rows")


def conclude(result: Result, measurements: Measurements) -> Result:
    """Keep the segments that repeated rows do not explain."""
    context, times, models, findings = measurements.context, copies(measurements), [], list(result.findings)
    for model, found in zip(result.models, measurements.overall.found(SEARCHES) or [], strict=True):
        p_values = (math.exp(suspect.log_p(times)) for suspect in found.searched.suspects)
        tested = [replace(segment, p_value=p) for segment, p in zip(found.segments, p_values, strict=True)]
        clear = [segment for segment in tested if segment.p_value < context.alpha]
        excess = sum(segment.share_of_all_loss for segment in clear) or 1
        segments = tuple(replace(one, excess_loss_share=one.share_of_all_loss / excess) for one in clear)
        models.append(replace(model, segments=segments, search=_reach(context, found.searched, times)))
        if segments:
            findings.append(_finding(model.name, segments))
    return replace(result, models=tuple(models), findings=tuple(findings))


def _reach(context: RunContext, searched: Searched, times: float) -> Search:
    columns = tuple(slicer.column for slicer in context.explored)
    if searched.visible is None or searched.yardstick is None:
        return Search(columns, searched.rules, visible=None, had_power=False)
    size = searched.visible * math.sqrt(times)
    is_amount = searched.yardstick.gauge.kind == "amount"
    visible = size * searched.yardstick.unit if is_amount else math.exp(min(size, 20))
    return Search(columns, searched.rules, visible, had_power=size <= LARGE_FAULT)


def _finding(model: str, segments: Sequence[Segment]) -> Finding:
    first = segments[0]
    text = f"The model is weak in the {counted(first.rows, 'row')} where {first.rule}: {first.evidence}."
    if segments[1:]:
        text += f" The search found {counted(len(segments) - 1, 'more segment')}."
    return Finding("weak_segment", "warning", text, _ADVICE, "segments", model, first.evidence)
