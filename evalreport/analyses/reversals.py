"""Where does the preferred model lose to another? A win over all rows can hide a slice or a period."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

from evalreport.analyses.comparison import gap_between
from evalreport.analyses.evidence import daily_dispersion
from evalreport.analyses.rating_scales import scale_of
from evalreport.common.wording import named, series
from evalreport.core.analysis import Analysis, Measurements
from evalreport.core.gaps import Gap, margin_for
from evalreport.core.inference import holm
from evalreport.core.scoring import best_first
from evalreport.core.task import Measured, TaskWords
from evalreport.result import Finding, Result


def conclude(result: Result, measurements: Measurements) -> Result:
    """Hold the preferred model against the best of each part, with Holm's correction over the parts."""
    context, names = measurements.context, [model.name for model in result.models]
    metric = context.task.shared_headline(result.models)

    def leader(measured: Measured) -> str:
        return names[best_first(metric, [model.metrics[metric.key].value for model in measured.models])[0]]

    preferred, gaps, p_values = leader(measurements.overall), {}, {}
    for place, part, variance_factor in _parts(result, measurements):
        p_values[place] = 1.0
        if part.outcomes.total and leader(part) != preferred:
            gaps[place] = gap = gap_between(result, part, metric, preferred, leader(part))
            if gap.gain and -gap.gain.value > 2 * margin_for(context, gap, result.data.outcome_sd):
                p_values[place] = gap.gain.inflated(variance_factor).p_value
    # Any of the other models might have led, so each has its share of the alpha.
    are_clear = holm(list(p_values.values()), context.finding_alpha / (len(names) - 1))
    if not any(are_clear):
        return result
    worst, *others = sorted(compress(p_values, are_clear), key=p_values.__getitem__)
    units, evidence = context.task.words.units, f"loses {worst}: {_numbers(gaps[worst], context.task.words)}"
    text = f"The model has the best score overall, but {evidence}."
    if others:
        text += f" It also loses {series(others, 3)}."
    winner = named(gaps[worst].difference.reference)
    advice = f"Prefer {winner} {worst}. If those {units} matter most, choose by them."
    finding = Finding("loses_in_places", "warning", text, advice, "comparison", preferred, evidence)
    return replace(result, findings=(*result.findings, finding))


def _parts(result: Result, measurements: Measurements) -> Iterator[tuple[str, Measured, float]]:
    """Each slice and period as a sentence has it, and the factor by which its variance is understated."""
    for piece in measurements.slices:
        # Within a band of one model's score or of the outcome, the comparison is not fair.
        if not piece.is_circular and not any(scale_of(model, piece.column) for model in result.models):
            yield f"for {piece.column} {named(piece.value)}", piece.measured, 1.0
    for name, period in measurements.periods.items():
        yield f"in {name}", period, daily_dispersion(measurements)


def _numbers(gap: Gap, words: TaskWords) -> str:
    found, other = gap.difference, gap.difference.reference_value or 0
    own, others = gap.metric.show_apart(other + (found.difference or 0), other, most=3)
    said = f"{gap.metric.inline} {own}, against {others} for {named(found.reference)}"
    if found.wins is None or found.losses is None:
        return said
    return f"{said}, with {words.counted(found.losses)} lost and {found.wins:,} won"


ANALYSIS = Analysis(name="reversals", applies=lambda result: len(result.models) > 1, conclude=conclude)
