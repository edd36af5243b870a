"""How a binary model can fall short in a slice, or drift over time.

A grade of a rating scale has its own test. It is weak if its odds are off by a quarter either way, and a
two-sided exact binomial test shows the gap after Holm's correction over the grades. Jeffreys' p-value is only
shown, because it would condemn a single default in a grade that expects next to none. Without probabilities,
a grade is weak when its rate is clearly under that of the next safer grade. The ranking inside a grade is
expected to be weak, and is reported only when it is worse than chance. "No weakness found" needs twice the
predicted odds to be ruled out in grades that hold three quarters of the rows.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from evalreport.common.wording import percent
from evalreport.core import contrasts
from evalreport.core.inference import Mover
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST, Metric
from evalreport.core.task import GradeTest, Measured, Parts, Shortfall, Subgroups
from evalreport.stats.intervals import critical
from evalreport.tasks.binary.metrics import OBSERVED_EXPECTED
from evalreport.tasks.classification import of_scores

# --- Holds each grade of a rating scale to its probability, or without one, to its place in the order.

FACTOR_THAT_MATTERS = 1.25  # in the odds
LARGE_FACTOR = 2.0


def back_test(parts: Parts, safest_first: Sequence[int]) -> Iterator[GradeTest]:
    """Any unrated rows have a probability too, so they are tested beside the grades."""
    if parts.context.models[parts.index].gives_probabilities:
        return _against_the_probabilities(parts)
    return _against_the_safer_grade(parts, safest_first)


def _exceeds(rate: float, other: float, factor: float) -> bool:
    """Whether the first rate's odds are over this many times the other's."""
    return rate * (1 - other) > factor * other * (1 - rate)


def _against_the_probabilities(parts: Parts) -> Iterator[GradeTest]:
    from scipy.special import betainc

    for at, part in parts.measured.items():
        predicted, seen = part.models[parts.index].mean_predicted, part.outcome
        if predicted is None or seen.value is None or seen.high is None:
            continue
        predicted = min(predicted, 1.0)
        trials = _trials(parts, part, predicted)
        positives, negatives = trials * seen.value, trials * (1 - seen.value)
        jeffreys = float(betainc(positives + 0.5, negatives + 0.5, predicted))
        # Jeffreys' test condemns one default in a grade that expects next to none, so the exact one judges.
        as_many = float(betainc(positives, negatives + 1, predicted)) if positives else 1.0
        as_few = float(betainc(negatives, positives + 1, 1 - predicted)) if negatives else 1.0
        matters = _exceeds(max(seen.value, predicted), min(seen.value, predicted), FACTOR_THAT_MATTERS)
        evidence = f"{percent(seen.value)} positive where {percent(predicted)} was predicted"
        shortfall = Shortfall(at, OBSERVED_EXPECTED, min(2 * as_many, 2 * as_few, 1.0), matters, evidence)
        yield GradeTest(shortfall, cleared=not _exceeds(seen.high, predicted, LARGE_FACTOR), p_value=jeffreys)


def _trials(parts: Parts, part: Measured, predicted: float) -> float:
    """How many independent, unweighted rows would vary as this grade does, were its prediction right."""
    # A grade's few positives say little about how heavy its next one would be.
    own, usual = part.outcomes.usual_weights, parts.overall.outcomes.usual_weights
    negative, positive = np.where(part.outcomes.informative < EVENTS_TO_TRUST, np.maximum(own, usual), own)
    row_weight = (1 - predicted) * (positive or negative) + predicted * (negative or positive)
    return float(part.outcomes.total / row_weight / parts.variance_factor / _design_effect(parts, part))


def _design_effect(parts: Parts, part: Measured) -> float:
    """How many times the variance of a grade's rate exceeds that of independent rows."""
    if not part.clusters:
        return 1.0
    rate, level = part.outcome.value or 0, parts.context.level
    negative, positive = part.outcomes.squared_weight.tolist()
    independent = (positive * (1 - rate) ** 2 + negative * rate**2) / part.outcomes.total**2
    # A grade of one outcome shows no variation, so each cluster must count as one row.
    effect = part.outcomes.informative.sum() / part.clusters
    if independent and part.outcome.se is not None:
        effect = part.outcome.se**2 / independent
    few_clusters = critical(level, part.clusters - 1) / critical(level)
    return float(max(effect, 1.0) * few_clusters**2)


def _against_the_safer_grade(parts: Parts, safest_first: Sequence[int]) -> Iterator[GradeTest]:
    rates = {
        at: rate.inflated(parts.variance_factor)
        for at in safest_first
        if (rate := Mover.of(parts.measured[at].outcome, parts.context.level))
    }
    for before, at in pairwise(rates):
        safer, own = rates[before], rates[at]
        evidence = f"{percent(own.value)} positive, where the next safer grade has {percent(safer.value)}"
        matters = _exceeds(safer.value, own.value, FACTOR_THAT_MATTERS)
        # A clear rise is no fault, and must not ease Holm's correction for the other grades.
        p_value = (own - safer).p_value if own.value < safer.value else 1.0
        lowest_rise, _ = (own - safer).interval(parts.context.level)
        cleared = not _exceeds(safer.value, safer.value + lowest_rise, LARGE_FACTOR)
        yield GradeTest(Shortfall(at, OBSERVED_EXPECTED, p_value, matters, evidence), cleared)
        if before == next(iter(rates)):  # the safest grade has no other comparison than this one
            yield GradeTest(Shortfall(before, OBSERVED_EXPECTED, 1.0, matters=False, evidence=""), cleared)


def _slice_tests(parts: Parts, headline: Metric) -> Iterator[Shortfall]:
    yield from contrasts.against_both(parts, headline)
    yield from contrasts.ratio_against_the_rest(parts)
    yield from _events_that_never_came(parts)


def _events_that_never_came(parts: Parts) -> Iterator[Shortfall]:
    """A part may have too few events to rank just because the model promised many in vain."""
    for at, part in parts.measured.items():
        seen = Mover.of(part.outcome, parts.context.level)
        predicted = part.models[parts.index].mean_predicted
        if seen is None or predicted is None or part.outcomes.events >= EVENTS_FOR_A_VERDICT:
            continue
        rare, promised = (seen.value, predicted) if seen.value < 0.5 else (1 - seen.value, 1 - predicted)
        if promised > 3 * rare and promised * part.outcomes.effective.sum() >= 2 * EVENTS_FOR_A_VERDICT:
            evidence = f"{percent(seen.value)} positive where {percent(predicted)} was predicted"
            p_value = (seen - Mover(predicted)).p_value
            yield Shortfall(at, OBSERVED_EXPECTED, p_value, matters=True, evidence=evidence)


RULES = Subgroups(
    shown=("brier", "observed_expected", "accuracy"),
    events="the rows of the rarer class",
    skill="ranking",
    decay="The ranking decayed",
    slice_tests=_slice_tests,
    calibration_target=of_scores,
    back_test=back_test,
    drift=contrasts.ratio_drift,
)
