"""Since when is a model weak, and did the model change or did the world?"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evalreport import wording
from evalreport.analysis import contrasts
from evalreport.analysis.contrasts import Scores
from evalreport.analysis.setup import Setup
from evalreport.analysis.subset import Measured
from evalreport.analysis.testing import Span, drop_matters, holm, pooled, shift_matters
from evalreport.metrics import EVENTS_TO_TRUST, METRICS, headline
from evalreport.result import Finding, Measure, Period
from evalreport.stats.intervals import critical, wilson
from evalreport.wording import named

RANKING_DROP = 0.02
RECALIBRATE = "Recalibrate on recent rows. Retrain only if the model has also lost skill."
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


def class_shares(weights: Sequence[float], trials: float, level: float) -> list[Measure]:
    """With clusters `trials` is their number, which errs towards silence."""
    shares = [weight / sum(weights) for weight in weights]
    return [Measure(share, *wilson(share, trials, critical(level))) for share in shares]


def _rates(setup: Setup, measured: Measured) -> list[Measure]:
    outcomes = measured.outcomes
    if setup.task != "multiclass":
        return [measured.outcome]
    trials = min(outcomes.total**2 / outcomes.squared_weight.sum(), measured.clusters or math.inf)
    return class_shares(outcomes.weight.tolist(), trials, setup.level)


def rate_name(task: str, name: str) -> str:
    return {"binary": f"rate of {named(name)}", "multiclass": f"share of {named(name)}"}.get(
        task, "mean outcome"
    )


def base_rate_shift(setup: Setup, overall: Measured, periods: Mapping[str, Measured]) -> list[Finding]:
    usable = {name: m for name, m in periods.items() if m.outcomes.informative.sum() >= EVENTS_TO_TRUST}
    rates = {name: _rates(setup, measured) for name, measured in usable.items()}
    names, is_multiclass, tests = list(usable), setup.task == "multiclass", []
    for at, subject in enumerate(setup.classes if is_multiclass else setup.classes[1:] or [""]):
        spans = {
            number: (span, usable[name].outcomes.total)
            for number, name in enumerate(names)
            if (span := Span.of(rates[name][at], setup.level))
        }
        events = overall.outcomes.informative[at] if is_multiclass else overall.outcomes.events
        # The normal tails that Holm's correction relies on need a few events in every period.
        if len(spans) < 2 or events < 5 * len(spans):
            continue
        spans = contrasts.steadied(spans) if overall.clusters else spans
        values = {names[number]: span.value for number, (span, _) in spans.items()}
        for number, (own, _) in spans.items():
            rest = pooled([part for other, part in spans.items() if other != number])
            matters = shift_matters(own.value, rest.value, overall.outcome_sd)
            tests.append(((own - rest).p_value, matters, subject, values))
    significant = holm([test[0] for test in tests], setup.alpha)
    found = [test for test, passed in zip(tests, significant, strict=True) if passed and test[1]]
    if not found:
        return []
    _, _, subject, values = min(found, key=lambda test: test[0])
    show = wording.amount if setup.task == "regression" else wording.percent
    ends = (pick(values, key=values.__getitem__) for pick in (min, max))
    low, high = (f"{show(values[name])} in {name}" for name in ends)
    text = f"The {rate_name(setup.task, subject)} moves over time, between {low} and {high}."
    return [Finding("base_rate_shift", "warning", text, RECALIBRATE, "periods")]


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
    closeness: float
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
    setup: Setup, index: int, overall: Measured, periods: Mapping[str, Measured]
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
            f"{change} from {names[drop.first]}: {metric.inline} averages {metric.show(drop.after)} since, "
            f"and {metric.show(drop.before)} before."
        )
        yield Finding("ranking_dropped", "problem", text, RETRAIN, "periods", model)
    elif drift := _drift(setup, index, overall, parts):
        text = f"The predictions drifted from {names[drift[0]]}: {drift[1]}."
        yield Finding("calibration_drift", "warning", text, RECALIBRATE, "periods", model)
    elif weak := contrasts.weaknesses(
        list(contrasts.against_the_rest(setup, index, parts, metric)), setup.alpha
    ):
        worst, *others = weak.values()
        text = f"The model was weak in {names[worst.part]}: {worst.evidence}."
        text += f" It was also weak in {wording.series([names[test.part] for test in others], 3)}." * bool(
            others
        )
        advice = "Find out what was different then, and whether it can happen again."
        yield Finding("weak_period", "warning", text, advice, "periods", model)


def _drift(setup: Setup, index: int, overall: Measured, parts: contrasts.Parts) -> tuple[int, str] | None:
    """The period since which the predictions have been further off the outcome's level, and the evidence."""
    if setup.task == "binary":
        scores = contrasts.testable(setup, index, parts, METRICS["observed_expected"])
        if found := _lasting_change(setup, scores, contrasts.is_further_off):
            since, before = map(contrasts.per_hundred, (found.after, found.before))
            return found.first, f"{since} positives per 100 predicted since, and {before} before"
    if setup.task == "regression":
        scores, size = (
            contrasts.testable(setup, index, parts, METRICS["bias"]),
            0.1 * (overall.outcome_sd or 0),
        )
        if found := _lasting_change(setup, scores, lambda now, before: abs(now) > abs(before) + size):
            return (
                found.first,
                f"bias averages {wording.amount(found.after)} since, "
                f"and {wording.amount(found.before)} before",
            )
    return None
