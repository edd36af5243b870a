"""Since when is a model weak?"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evalreport.analysis import contrasts
from evalreport.analysis.base_rate import RECALIBRATE
from evalreport.analysis.contrasts import Scores
from evalreport.analysis.setup import Setup
from evalreport.analysis.subset import Measured
from evalreport.analysis.testing import drop_matters, pooled
from evalreport.common import wording
from evalreport.metrics import METRICS, headline
from evalreport.result import Finding, Period

RANKING_DROP = 0.02
RETRAIN = "Look for a change in the inputs or the population, and retrain if it lasts."


def table(setup: Setup, index: int, periods: Mapping[str, Measured]) -> tuple[Period, ...]:
    rows = []
    for name, measured in periods.items():
        model, outcomes = measured.models[index], measured.outcomes
        seen = model.metrics["accuracy"] if setup.task == "multiclass" else measured.outcome
        reason = seen.reason or ("the scores are not probabilities" if model.mean_predicted is None else None)
        rows.append(
            Period(
                name,
                outcomes.observations,
                outcomes.events,
                model.mean_predicted,
                seen.value,
                seen.low,
                seen.high,
                model.metrics,
                model.brier_parts,
                reason,
            )
        )
    return tuple(rows)


def _error_spread(parts: Sequence[Measured], index: int) -> float:
    scores = [measured.models[index].metrics for measured in parts]
    variances = [(score["mse"].value or 0) - (score["bias"].value or 0) ** 2 for score in scores]
    return math.sqrt(max(np.average(variances, weights=[measured.outcomes.total for measured in parts]), 0))


def _scatter_grew(index: int, parts: Sequence[Measured], split: int) -> bool:
    """Errors also grow when the level moves and the model still tells high from low as well as ever."""
    return _error_spread(parts[split:], index) >= 1.1 * _error_spread(parts[:split], index)


@dataclass(frozen=True, order=True)
class _Break:
    p_value: float
    closeness: float  # settles ties between p-values that are too small to tell apart
    first: int
    before: float
    after: float


def _lasting_change(setup: Setup, scores: Scores, matters: Callable[[float, float], bool]) -> _Break | None:
    """Tests the periods from each date onwards against those before it, with Bonferroni's correction."""
    numbers, parts, found = list(scores), list(scores.values()), []
    for split in range(1, len(parts)):
        before, after = pooled(parts[:split]), pooled(parts[split:])
        p_value = (after - before).p_value
        if p_value * (len(parts) - 1) < setup.alpha and matters(after.value, before.value):
            # One bad period that has passed can drag the mean down, and leaves the median alone.
            typical = float(np.median([span.value for span, _ in parts[split:]]))
            recovered = (parts[-1][0] - after).p_value < setup.alpha and not matters(
                parts[-1][0].value, before.value
            )
            if (typical - before.value) / (after.value - before.value) > 0.5 and not recovered:
                found.append(
                    _Break(
                        p_value, -abs(after.value - before.value), numbers[split], before.value, after.value
                    )
                )
    return min(found, default=None)


def about_model(
    setup: Setup, index: int, overall: Measured, periods: Mapping[str, Measured], rate_moved: bool
) -> Iterator[Finding]:
    names, parts = list(periods), dict(enumerate(periods.values()))
    metric, model = headline(overall.models[index].metrics), setup.models[index].name
    scores = contrasts.testable(setup, index, parts, metric)
    drop = _lasting_change(setup, scores, lambda now, before: drop_matters(metric, now, before, RANKING_DROP))
    if drop and (
        setup.classes or _scatter_grew(index, [parts[at] for at in scores], list(scores).index(drop.first))
    ):
        change = "The ranking decayed" if setup.classes else "The errors grew"
        text = (
            f"{change}: {metric.inline} averages {metric.show(drop.after)} from {names[drop.first]} on, "
            f"and {metric.show(drop.before)} before."
        )
        yield Finding("ranking_dropped", "problem", text, RETRAIN, "periods", model)
    elif not rate_moved and (drift := _drift(setup, index, overall, periods)):
        text = f"The predictions drifted: {drift}."
        yield Finding("calibration_drift", "warning", text, RECALIBRATE, "periods", model)
    elif weak := contrasts.weaknesses(
        list(contrasts.against_the_rest(setup, index, parts, metric)), setup.alpha
    ):
        worst, *others = weak.values()
        text = f"The model had a bad spell: in {names[worst.part]}, {worst.evidence}."
        if others:
            text += f" It was also weak in {wording.series([names[test.part] for test in others], 3)}."
        advice = "Find out what was different then, and whether it can happen again."
        yield Finding("weak_period", "warning", text, advice, "periods", model)


def _drift(setup: Setup, index: int, overall: Measured, periods: Mapping[str, Measured]) -> str | None:
    """Evidence that the predictions have moved further off the outcome's level."""
    names, parts = list(periods), dict(enumerate(periods.values()))
    if setup.task == "binary":
        scores = contrasts.testable(setup, index, parts, METRICS["observed_expected"])
        if found := _lasting_change(setup, scores, contrasts.is_further_off):
            since, before = map(contrasts.per_hundred, (found.after, found.before))
            return f"{since} positives per 100 predicted from {names[found.first]} on, and {before} before"
    if setup.task == "regression":
        scores = contrasts.testable(setup, index, parts, METRICS["bias"])
        size = 0.1 * (overall.outcome_sd or 0)
        if found := _lasting_change(setup, scores, lambda now, before: abs(now) > abs(before) + size):
            since, before = map(wording.amount, (found.after, found.before))
            return f"bias averages {since} from {names[found.first]} on, and {before} before"
    return None
