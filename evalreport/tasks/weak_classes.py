"""Is there a class that the model mostly misses, and is that because it knows nothing of the class?

A rare class is seldom the likeliest answer, even where its column ranks it well. That is worth a warning.
A column that does not rank its class, or ranks it worse than another column does, is a broken model.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evalreport.common.wording import counted, named, percent, series
from evalreport.core.analysis import Analysis
from evalreport.core.inference import Mover
from evalreport.core.metric import EVENTS_TO_TRUST
from evalreport.core.passes import Question, side_by_side
from evalreport.core.scoring import group_measures
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Measured, Probe, RunContext
from evalreport.result import Finding, Measure, ModelResult, Severity
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import Summary, safe_divide

FOUND_SELDOM = 0.25
MOST_CLASSES = 20  # each is ranked by every column
RANK_THAT_MATTERS = 0.02


@dataclass(frozen=True)
class MissedClass:
    """A class that is shown to be found in under a quarter of its rows."""

    name: str
    rows: int
    recall: float
    is_ranked: bool  # better than by chance
    better_column: str | None  # the class whose scores rank it better than its own

    @property
    def is_broken(self) -> bool:
        """Whether no other threshold or class weight could mend it."""
        return not self.is_ranked or self.better_column is not None


def _mid_rank(summary: Summary, view: View, column: int) -> Array:
    """The share of all rows that each row outranks in a class's column, with ties counting half.

    Its mean over one class's rows rises in step with that column's ROC-AUC for them, and chance gives a half.
    Without scores, the rows that are predicted as the column's class outrank the others.
    """
    if histogram := summary.histograms.get(column):
        at = np.searchsorted(histogram.high, view.score[:, column]).clip(max=len(histogram) - 1)
        from_bin, over_bin = (histogram.tp[each] * 1.0 + histogram.fp[each] for each in (at, at + 1))
        return np.asarray(1 - (from_bin + over_bin) / 2 / histogram.weight)
    assert summary.confusion
    share = summary.confusion.predicted[column] / summary.outcomes.total
    return np.asarray((1 - share + (view.predicted == column)) / 2)


def _missed(context: RunContext, summary: Summary, index: int) -> Question[list[MissedClass]]:
    assert summary.confusion
    classes, rows = context.classes, summary.outcomes.informative
    recall = safe_divide(summary.confusion.right, summary.outcomes.weight)
    suspects = [at for at in np.argsort(recall) if recall[at] < FOUND_SELDOM and rows[at] >= EVENTS_TO_TRUST]
    # With one score a row, how much is found is the threshold's doing, and its table says so.
    if not suspects or len(summary.histograms) == 1:
        return []
    suspects = sorted(suspects[:MOST_CLASSES])

    def summarise(views: list[View]) -> list[GroupMeans]:
        view = views[index].take(np.isin(views[index].y, suspects))
        group, own = np.searchsorted(suspects, view.y), np.zeros(len(view.y))
        for at, suspect in enumerate(suspects):
            own[group == at] = _mid_rank(summary, view.take(group == at), suspect)
        leads = [_mid_rank(summary, view, column) - own for column in sorted(summary.histograms)]
        return [context.means(group, each, view.rows, len(suspects)) for each in (view.correct, own, *leads)]

    right, *by_rank = yield summarise
    ranks, *leads = (group_measures(means, context.level, are_rates=False) for means in by_rank)
    missed = []
    for at, found in enumerate(group_measures(right, context.level, are_rates=True)):
        if found.value is not None and found.high is not None and found.high < FOUND_SELDOM:
            better = _better_column(context, [lead[at] for lead in leads])
            is_ranked = (ranks[at].low or 0) > 0.5 + 1e-9
            suspect = suspects[at]
            missed.append(MissedClass(classes[suspect], int(rows[suspect]), found.value, is_ranked, better))
    return sorted(missed, key=lambda each: (not each.is_broken, each.recall))


def _better_column(context: RunContext, leads: list[Measure]) -> str | None:
    """The class whose column leads the row's own by most, if that is clear after Bonferroni's correction."""
    clear = {
        name: lead.value
        for name, measure in zip(context.classes, leads, strict=False)
        if (lead := Mover.of(measure, context.level))
        and lead.value > RANK_THAT_MATTERS
        and lead.p_value < context.alpha / len(leads)
    }
    return max(clear, key=clear.__getitem__, default=None)


def _of_each_model(
    context: RunContext, summaries: Summaries, extent: Extent
) -> Question[list[list[MissedClass]]]:
    return side_by_side([_missed(context, summary, at) for at, summary in enumerate(summaries.models)])


MISSED = Probe(_of_each_model)


def weak_class(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Name the worst class, and say whether its scores are any good."""
    index = context.index_of(model)
    missed = (overall.found(MISSED) or [])[index]
    if not missed:
        return
    worst, *others = missed
    evidence = f"finds {percent(worst.recall)} of the {counted(worst.rows, 'row')} of {named(worst.name)}"
    text = f"The model {evidence}."
    advice = "If that class matters, give it a lower threshold or more weight in training."
    if worst.better_column:
        text += f" The scores for {named(worst.better_column)} pick those rows out better than their own do."
        advice = "Check that each class has the right column, and the order of --classes."
    elif not worst.is_ranked:
        text += " It is not shown to tell them from the other rows at all."
        advice = "Check that the model was trained on that class, and that its name and column are right."
    if others:
        text += f" It also misses most of {series([named(each.name) for each in others], 3)}."
    section = "classes" if len(context.classes) > 2 else "thresholds"
    severity: Severity = "problem" if worst.is_broken else "warning"
    yield Finding("weak_class", severity, text, advice, section, model.name, evidence)


ANALYSIS = Analysis(name="weak_classes", probes=(MISSED,), checks=(weak_class,))
