"""Did the outcome's own rate, mix or mean move over time?"""

import math
from collections.abc import Mapping, Sequence

from evalreport.analysis import contrasts
from evalreport.analysis.setup import Setup
from evalreport.analysis.subset import Measured
from evalreport.analysis.testing import Span, holm, pooled, shift_matters
from evalreport.common import wording
from evalreport.common.wording import named
from evalreport.metrics import EVENTS_TO_TRUST
from evalreport.result import Finding, Measure
from evalreport.stats.intervals import critical, wilson

RECALIBRATE = "Recalibrate on recent rows. Retrain only if the model has also lost skill."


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
    return (
        "mean outcome"
        if task == "regression"
        else f"{'rate' if task == 'binary' else 'share'} of {named(name)}"
    )


def shift(setup: Setup, overall: Measured, periods: Mapping[str, Measured]) -> list[Finding]:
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
