"""Tells a model that ranks badly from rows that are too alike to be ranked."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from evalreport.core.context import RunContext
from evalreport.core.inference import Uncertain
from evalreport.core.measured import Extent, Measured, Probe
from evalreport.core.passes import Question
from evalreport.core.summaries import Summaries
from evalreport.result import Finding
from evalreport.stats.implied import Recalibration, ScoreSketch, implied_auc, recalibration
from evalreport.stats.summary import Undefined

# Scores that imply no more than this are constant, which is a fault of the model's inputs.
CONSTANT = 0.505
UNEXPLAINED_DROP = 0.01


def _sketches(
    context: RunContext, summaries: Summaries, extent: Extent
) -> Question[list[dict[int, ScoreSketch]]]:
    yield from ()
    return [
        {target: ScoreSketch.of(summary.histograms[target]) for target in summary.rankings}
        for summary in summaries.models
    ]


# For each model, each class's scores.
SKETCHES = Probe(_sketches, wanted=lambda options, _: bool(options.by or options.date))


class ImpliedRanking:
    """The ROC-AUC that one model's scores imply on any subset, once recalibrated over all rows."""

    def __init__(self, context: RunContext, index: int, overall: Measured) -> None:
        self.context, self.index, self.overall = context, index, overall

    @cached_property
    def _recalibrations(self) -> dict[int, Recalibration]:
        fits = {}
        for target, sketch in (self.overall.found(SKETCHES) or [])[self.index].items():
            with suppress(Undefined):
                fits[target] = recalibration(sketch, self.context.models[self.index])
        return fits

    def on(self, subsets: Mapping[int, Measured], weights: Mapping[int, float]) -> float | None:
        """The weighted mean over these subsets. None if a class has no recalibration."""
        total = 0.0
        try:
            for at, weight in weights.items():
                sketches = (subsets[at].found(SKETCHES) or [])[self.index]
                by_class = [implied_auc(sketch, self._recalibrations[k]) for k, sketch in sketches.items()]
                total += weight * sum(by_class) / len(by_class)
        except (KeyError, Undefined):
            return None
        return total / sum(weights.values())

    def explains(self, drop: Uncertain, implied: float | None, implied_elsewhere: float | None) -> bool:
        """Whether a narrower range of scores accounts for a (negative) difference in ROC-AUC."""
        if implied is None or implied_elsewhere is None or implied < CONSTANT:
            return False
        expected = implied - implied_elsewhere
        unexplained = drop - Uncertain(expected)
        is_real = unexplained.value < -UNEXPLAINED_DROP and unexplained.p_value < self.context.alpha
        # However sure, a remainder that is a small part of the drop is the recalibration's own error.
        return expected <= drop.value / 2 < 0 and (not is_real or expected <= 0.8 * drop.value)


def rows_look_alike(text: str, section: str, model: str, evidence: str | None = None) -> Finding:
    """The note that stands in for blaming the model."""
    advice = (
        "The scores there vary little and are as right as elsewhere. "
        "Check that no input is missing there; otherwise only new features would help."
    )
    return Finding("rows_look_alike", "note", text, advice, section, model, evidence)
