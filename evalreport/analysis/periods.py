"""Since when is a model weak, and did the model change or did the world?"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from evalreport import wording
from evalreport.analysis.setup import Setup
from evalreport.analysis.slices import testable
from evalreport.analysis.subset import Measured
from evalreport.analysis.testing import Span, drop_matters, holm, pooled, shift_matters
from evalreport.metrics import EVENTS_TO_TRUST, headline
from evalreport.result import Finding, Measure, Period
from evalreport.stats.intervals import critical, wilson
from evalreport.wording import named

RANKING_DROP = 0.02
RECALIBRATE = "Recalibrate on recent rows and revisit the threshold; retrain only if the ranking fell too."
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


def _steadied(spans: dict[str, tuple[Span, float]]) -> dict[str, tuple[Span, float]]:
    """A period's few clusters can agree by luck, so none is taken to be less noisy than the average."""
    total = sum(weight for _, weight in spans.values())
    variance = sum(span.down * span.up * weight**2 for span, weight in spans.values()) / total

    def steadied(span: Span, least: float) -> Span:
        return Span(span.value, max(span.down, least), max(span.up, least))

    return {name: (steadied(s, math.sqrt(variance / weight)), weight) for name, (s, weight) in spans.items()}


def base_rate_shift(setup: Setup, overall: Measured, periods: Mapping[str, Measured]) -> list[Finding]:
    usable = {name: m for name, m in periods.items() if m.outcomes.informative.sum() >= EVENTS_TO_TRUST}
    rates = {name: _rates(setup, measured) for name, measured in usable.items()}
    is_multiclass, tests = setup.task == "multiclass", []
    for at, subject in enumerate(setup.classes if is_multiclass else setup.classes[1:] or [""]):
        spans = {
            name: (span, measured.outcomes.total)
            for name, measured in usable.items()
            if (span := Span.of(rates[name][at], setup.level))
        }
        events = overall.outcomes.informative[at] if is_multiclass else overall.outcomes.events
        # The normal tails that Holm's correction relies on need a few events in every period.
        if len(spans) < 2 or events < 5 * len(spans):
            continue
        spans = _steadied(spans) if overall.clusters else spans
        values = {name: span.value for name, (span, _) in spans.items()}
        for name, (own, _) in spans.items():
            rest = pooled([part for other, part in spans.items() if other != name])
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


def ranking_dropped(
    setup: Setup, index: int, overall: Measured, periods: Mapping[str, Measured]
) -> list[Finding]:
    """Tests the periods from each date onwards against those before it."""
    metric = headline(overall.models[index].metrics)
    scores = {
        name: score for name, m in periods.items() if (score := testable(m, index, metric, setup.level))
    }
    names, parts, drops = list(scores), list(scores.values()), []
    for split in range(1, len(parts)):
        before, after = pooled(parts[:split]), pooled(parts[split:])
        p_value = (after - before).p_value
        if p_value * (len(parts) - 1) < setup.alpha and drop_matters(
            metric, after.value, before.value, RANKING_DROP
        ):
            drops.append((p_value, -abs(after.value - before.value), split, before.value, after.value))
    if not drops:
        return []
    _, _, split, earlier, later = min(drops)
    if setup.task == "regression":
        # Errors also grow when the level moves and the model still tells high from low as well as ever.
        spreads = [
            _error_spread([periods[name] for name in some], index) for some in (names[:split], names[split:])
        ]
        if spreads[1] < 1.1 * spreads[0]:
            return []
    change = "The errors grew" if setup.task == "regression" else "The ranking decayed"
    text = (
        f"{change} from {names[split]}: {metric.inline} averages {metric.show(later)} since, "
        f"and {metric.show(earlier)} before."
    )
    return [Finding("ranking_dropped", "problem", text, RETRAIN, "periods", setup.models[index].name)]
