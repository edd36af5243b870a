"""Tries and scores a user's own metrics. They have no influence values, so their noise is bootstrapped.

The resamples are of whole clusters if there are any, and all the models and the baseline share them. A slice,
a period or a file of over 20,000 rows gets fewer. Pairing with later runs takes 256 more calls for each
model. The baseline is the function on the mean or on the baseline column. Where a constant gives it no value,
the baseline is the outputs in a random order.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from evalreport.common.errors import InputError, quoted
from evalreport.common.marking import BEST
from evalreport.common.wording import named
from evalreport.core.inference import Mover, verdict
from evalreport.core.metric import Metric
from evalreport.core.own_functions import (
    Arguments,
    Function,
    OwnFunction,
    meaning_of,
    value_of,
    value_or_nan,
    with_own,
)
from evalreport.core.scoring import NO_INTERVAL, pairs_to_compare
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Measured, RunContext
from evalreport.engines import Engine, Job
from evalreport.result import Difference, Measure, OwnMetric
from evalreport.stats import bootstrap
from evalreport.stats.rows import Array, Rows

MOST_ROWS = 20_000_000
RESAMPLES, FEWER_RESAMPLES = 1000, 200
MOST_ROWS_FOR_ALL_RESAMPLES = 20_000
_NO_VALUE = "the function gives no number for these rows"
_UNSTEADY = "the function gives no number for many resamples of these rows"


def one_by_one(rows: Rows) -> Rows:
    """The rows, each as often as its count says."""
    if rows.count is None:
        return rows
    if rows.observations > MOST_ROWS:
        raise InputError(
            f"--metric needs the rows one by one, and --count makes over {MOST_ROWS:,} of them. "
            "Use --weight instead, with a function that takes sample_weight."
        )
    return replace(rows, count=None).take(np.repeat(np.arange(len(rows)), rows.count.astype(np.intp)))


def shuffled(output: Array) -> Array:
    """Shuffle the outputs, so that they say nothing of the outcomes. The order is the same on every run."""
    return np.asarray(np.random.default_rng(1).permutation(output))


def _arguments(context: RunContext, rows: Rows, *, takes_classes: bool) -> list[Arguments]:
    """What a function is given of each model."""
    assert context.task.arguments
    views = context.views(rows)
    return [
        context.task.arguments(context, view, "label" if takes_classes else view.model.kind) for view in views
    ]


def fill_in_own(context: RunContext, summaries: Summaries, extent: Extent, measured: Measured) -> Job[None]:
    """Enter each own metric's measures and differences among a subset's figures."""
    rows = yield one_by_one
    for function in context.own_functions:
        _Resampled(context, summaries, extent, function, rows).fill_in(measured)


class _Resampled:
    """One function on one subset. Its columns are each model's output, and then each one's baseline."""

    def __init__(
        self, context: RunContext, summaries: Summaries, extent: Extent, own: OwnFunction, rows: Rows
    ) -> None:
        assert context.task.arguments
        self.context, self.extent, self.own, self.rows = context, extent, own, rows
        self.metric: Metric = context.task.metric(own.described.name)
        self.has_evidence = self.metric.has_evidence(summaries.outcomes)
        given = _arguments(context, rows, takes_classes=own.described.takes_classes)
        self.outcome, self.outputs = given[0].outcome, [each.output for each in given]
        rival = (summaries.baselines.get("given mean") or summaries.baselines["mean"]).view(rows)
        self.baseline_at: dict[str, int] = {}  # models of one kind share a baseline
        for model, each in zip(context.models, given, strict=True):
            if model.kind not in self.baseline_at:
                kind = "label" if own.described.takes_classes else model.kind
                guess = context.task.arguments(context, rival, kind).output
                is_constant = (guess == guess[0]).all()
                self.baseline_at[model.kind] = len(self.outputs)
                self.outputs.append(shuffled(each.output) if own.needs_variety and is_constant else guess)
        # A function may break ties by position, and on a constant every row is a tie.
        self.mixed = shuffled(np.arange(len(rows)))
        self.values = self._on(np.arange(len(rows)))
        is_small = extent == "all rows" and len(rows) <= MOST_ROWS_FOR_ALL_RESAMPLES
        self.units = bootstrap.units_of(rows)
        samples = bootstrap.resamples(self.units, RESAMPLES if is_small else FEWER_RESAMPLES)
        self.replicates = np.array([self._on(sample) for sample in samples])

    def _on(self, sample: Array) -> Array:
        in_any_order = sample[np.argsort(self.mixed[sample])]
        models = len(self.context.models)
        places = [sample] * models + [in_any_order] * (len(self.outputs) - models)
        return np.array([self._value(column, at) for column, at in enumerate(places)])

    def _value(self, column: int, at: Array) -> float:
        weight = None if self.rows.weight is None else self.rows.weight[at]
        return value_or_nan(self.own.call, self.outcome[at], self.outputs[column][at], weight)

    def _measure(self, read: Callable[[Array], Array]) -> Measure:
        """Give any function of the columns' values its bootstrap interval."""
        value, replicates, units = float(read(self.values)), read(self.replicates.T), self.units.max() + 1
        if math.isnan(value):
            return Measure(reason=_NO_VALUE)
        if units < 2:
            return Measure(value, reason=NO_INTERVAL)
        if np.isnan(replicates).mean() > 0.1:
            return Measure(value, reason=_UNSTEADY)
        return Measure(value, *bootstrap.interval(value, replicates, int(units), self.context.level))

    def _difference(self, index: int, other: int, name: str) -> Difference:
        gap, reference = self._measure(lambda values: values[index] - values[other]), self.values[other]
        estimate = Mover.of(gap, self.context.level)
        return Difference(
            self.context.models[index].name,
            name,
            self.metric.key,
            gap.value,
            gap.low,
            gap.high,
            p_value=estimate.p_value if estimate else None,
            reference_value=None if math.isnan(reference) else float(reference),
            reason=gap.reason,
            paired=True,
        )

    def _judged(self, index: int) -> tuple[Measure, Difference | None]:
        measure = self._measure(lambda values: values[index])
        gap = self._difference(index, self.baseline_at[self.context.models[index].kind], "baseline")
        if measure.value is None:
            return measure, None
        measure = replace(measure, baseline=gap.reference_value, reason=measure.reason or gap.reason)
        if gap.low is None or gap.high is None or not self.has_evidence:
            return measure, None
        judged = verdict(gap.low, gap.high, self.metric.sign)
        return replace(measure, verdict=judged), replace(gap, verdict=judged)

    def fill_in(self, measured: Measured) -> None:
        key, models = self.metric.key, measured.models
        for index, model in enumerate(models):
            model.metrics[key], gap = self._judged(index)
            if gap:
                measured.differences[model.name, None, key] = gap
            if self.rows.mark is not None:
                sums = bootstrap.influence_by_bucket(self.rows.mark, partial(self._value, index))
                if np.isfinite(sums).all():
                    measured.bucket_sums[index][key] = sums
        values = [model.metrics[key].value for model in models]
        for index, other in pairs_to_compare(self.context, self.metric, self.extent, values):
            found = self._difference(index, other, models[other].name)
            measured.differences[found.model, found.reference, key] = found


# --- Tries a user's functions on the rows before anything is measured, and learns which way each points.


def with_functions(context: RunContext, functions: Mapping[str, Function], engine: Engine) -> RunContext:
    """The run with these metrics too. The engine holds every row."""
    for metric in context.task.metrics:
        is_aside = metric.sign and not (metric.in_main_table or metric.in_comparisons)
        if metric.key in functions and not is_aside:
            raise InputError(
                f"--metric: this task has a metric {quoted(metric.key)} already. Rename your function."
            )

    def try_them() -> Job[list[OwnFunction]]:
        complete = yield from context.completion("all rows")
        rows = complete((yield one_by_one))
        return [_tried(context, name, function, rows) for name, function in functions.items()]

    own = engine.run({None: try_them()}).get(None) or [
        OwnFunction(function, OwnMetric(name, None, meaning_of(function)), needs_variety=False)
        for name, function in functions.items()  # no row has an outcome yet
    ]
    metrics = with_own(context.task.metrics, [function.described for function in own])
    return replace(context, task=replace(context.task, metrics=metrics), own_functions=own)


def _tried(context: RunContext, name: str, function: Function, rows: Rows) -> OwnFunction:
    by_model = _arguments(context, rows, takes_classes=False)
    of_classes = _arguments(context, rows, takes_classes=True)
    takes_classes = not _works(function, by_model, rows) and _works(function, of_classes, rows)
    by_model = of_classes if takes_classes else by_model
    values = [_required(name, function, given, rows.weight) for given in by_model]
    outcome, output, perfect = by_model[0]
    constant = np.broadcast_to(output[0], output.shape)
    ideal, by_chance, on_a_constant = (
        value_or_nan(function, outcome, each, rows.weight) for each in (perfect, shuffled(output), constant)
    )
    best, note = getattr(function, BEST, None), None
    if best is None:
        best = _direction(ideal, by_chance, values)
        note = f"{named(name)} is taken to be best when {best}, as it is for perfect predictions."
    if best is None:
        note = (
            f"These rows do not show whether {named(name)} is best when high or low, so it gets no verdict. "
            'State that with @evalreport.metric(best="low") or "high".'
        )
    sign = 1 if best == "high" else -1
    is_bound = best and all(sign * (ideal - value) >= 0 for value in (*values, by_chance))
    meaning, needs_variety = meaning_of(function), math.isnan(on_a_constant)
    if takes_classes:
        meaning += " It is given the predicted classes."
    if needs_variety:
        meaning += " It has no value on a constant, so its baseline is the outputs in a random order."
    twice = np.arange(len(rows)).repeat(2)
    weight = None if rows.weight is None else rows.weight[twice]
    doubled = value_or_nan(function, outcome[twice], output[twice], weight)
    is_total = values[0] != 0 and math.isclose(doubled, 2 * values[0], rel_tol=0.01)
    described = OwnMetric(name, best, meaning, ideal if is_bound else None, is_total, takes_classes)
    return OwnFunction(function, described, needs_variety, note)


def _works(function: Function, by_model: list[Arguments], rows: Rows) -> bool:
    try:
        for given in by_model:
            value_of(function, given.outcome, given.output, rows.weight)
    except Exception:
        return False
    return True


def _required(name: str, function: Function, given: Arguments, weight: Array | None) -> float:
    try:
        return value_of(function, given.outcome, given.output, weight)
    except Exception as error:
        shown = f"outcomes such as {given.outcome[0].tolist()} and outputs such as {given.output[0].tolist()}"
        weights = "" if weight is None else ", and the weights as sample_weight="
        raise InputError(
            f"--metric: {name} raised {error!r}. It is given two arrays, {shown[:300]}{weights}, "
            "and must return one number."
        ) from error


def _direction(ideal: float, by_chance: float, values: list[float]) -> Literal["high", "low"] | None:
    """A wrong guess would turn every verdict round, so perfect predictions must be beyond all the others."""
    others = [value for value in (by_chance, *values) if math.isfinite(value)]
    if ideal > by_chance and ideal >= max(others) and not math.isclose(ideal, by_chance):
        return "high"
    if ideal < by_chance and ideal <= min(others) and not math.isclose(ideal, by_chance):
        return "low"
    return None
