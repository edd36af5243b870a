"""Can the values be right? A change of units, a leak and a scorer that died each leave a mark on them.

- The scale has changed if the outcome's mean size or base rate is five times the reference's or a fifth of
  it, and is shown to be twice or half. It has also changed if grades run to another top, if scores are no
  longer probabilities, or if probabilities have moved fivefold away from the outcomes. So too if a baseline's
  column has come to err about as much as zeros would, or four times as much.
- Scores are flat in a period or slice with ten events if no skill is shown there, and the spread of the
  log-odds is under a tenth of that elsewhere. For amounts it must also be small beside the outcomes' spread
  there. The grades of a rating scale are exempt.
- Scores are flat for a run of days if every output is the same, which chance would do under once in a million
  times. Those days must hold 30 rows and 1% of all, or 5% for classes and grades. Days with 5% of the rows
  are also flat if their probabilities have under a fifth of the spread within other days.
- A leak is suspected if the headline metric has under a tenth of the baseline's error left, and the reference
  had five times as much.
"""

import datetime as dt
import math
from collections.abc import Iterator, Mapping
from itertools import groupby

import numpy as np

from evalreport.analyses.gates.judge import Case
from evalreport.analyses.history.runs import counterpart
from evalreport.analyses.rating_scales import grades
from evalreport.analyses.slices import columns
from evalreport.common.wording import amount, named, series
from evalreport.core.inference import Mover, shortfall_left
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST
from evalreport.core.passes import Question, together
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Measured, Probe, RunContext
from evalreport.reading.values import EPOCH
from evalreport.result import Finding, Measure, Result, fault
from evalreport.stats.dependence import codes
from evalreport.stats.merging import Keyed
from evalreport.stats.rows import Array, View, dot

TIMES_APART = 5


def scale_changed(case: Case) -> Iterator[Finding | str]:
    """In other units every error changes its size, and a worse model can pass for a better one."""
    now, then, name = case.result, case.reference.run, case.reference.name
    if then is None or not now.data.rows:
        return
    advice = (
        "Check the units, and the step that writes them. If the change is real, add --allow scale_changed."
    )
    if change := case.task.rescaled(now, then) or _lost_probabilities(now, then):
        yield fault("scale_changed", f"The scale is not that of {name}: {change}.", advice)
        return
    sizes = [size for run in (now, then) if (size := _size_of_the_outcome(case, run))]
    if len(sizes) < 2:
        yield f"Nothing has changed its scale since {name}."
        return
    outcome = case.task.mean_outcome
    what = "The outcomes' usual size" if case.task.error_in_units else f"The {outcome.noun}"
    text = f"{what} is {outcome.show(sizes[0].value)}, against {outcome.show(sizes[1].value)} in {name}."
    small, large = sorted(sizes, key=lambda size: size.value)
    # One wild outcome can move a mean that far, but then it widens the interval too.
    is_shown = large.interval(0.95)[0] > 2 * small.interval(0.95)[1]
    has_changed = is_shown and large.value >= TIMES_APART * small.value
    yield fault("scale_changed", text, advice) if has_changed else text


def _lost_probabilities(now: Result, then: Result) -> str | None:
    """Probabilities that were multiplied or divided rank alike, but every threshold means something else."""
    for model in now.models:
        earlier = counterpart(model, now, then)
        if earlier is None or earlier.score_kind != "probability":
            continue
        if model.score_kind == "rank" and "score_kind" not in now.run.options:
            return f"the scores of {named(model.name)} are no longer probabilities"
        mean, was, outcome = model.mean_predicted, earlier.mean_predicted, now.data.outcome.value
        if not (model.score_kind == "probability" and mean and was and outcome):
            continue
        # A recalibration may move them as far, but it moves them towards the outcomes.
        has_strayed = _times_apart(mean, outcome) > _times_apart(was, outcome)
        if has_strayed and _times_apart(mean, was) >= TIMES_APART:
            return f"the mean prediction of {named(model.name)} went from {amount(was)} to {amount(mean)}"
    return None


def _times_apart(first: float, second: float) -> float:
    return max(first / second, second / first)


def _size_of_the_outcome(case: Case, run: Result) -> Mover | None:
    """The mean, or for amounts on both sides of 0, the mean distance from their median."""
    mean = Mover.of(run.data.outcome, run.run.level)
    if mean is None:
        return None
    size = mean if mean.value >= 0 else -mean
    metric = case.task.error_in_units
    distance = _own_baseline(run.models[0].metrics.get(metric.key, Measure())) if metric else None
    return Mover(max(size.value, distance or 0), size.down, size.up)


def _own_baseline(measure: Measure) -> float | None:
    return measure.baseline if measure.hindsight_baseline is None else measure.hindsight_baseline


def possible_leak(case: Case) -> Iterator[Finding | str]:
    """Some tasks are easy, but no task becomes easy overnight."""
    now, then, name = case.result, case.reference.run, case.reference.name
    if then is None or not now.data.rows:
        return
    for model in now.models:
        metric = case.task.own_headline(model.metrics)
        new = model.metrics[metric.key]
        old = (case.earlier(model) or then.models[0]).metrics.get(metric.key, Measure())
        after, before = Mover.of(new, now.run.level), Mover.of(old, then.run.level)
        if after is None or before is None:
            continue
        ends = case.task.score_ends(now, then) if case.task.score_ends else None
        left, was_left = (
            shortfall_left(measure.value, *ends or (metric.perfect, _own_baseline(measure)))
            for measure in (new, old)
        )
        is_nearly_perfect = left < 0.1
        has_jumped = was_left > max(TIMES_APART * left, left + 0.04) and (after - before).p_value < 0.01
        if is_nearly_perfect and has_jumped:
            went = f"{metric.name} went from {metric.show(old.value)} in {name} to {metric.show(new.value)}"
            advice = (
                "Check that no input reveals the outcome, and that these rows were not used in training. "
                "If the gain is real, add --allow possible_leak."
            )
            yield fault("possible_leak", f"{went}, which is nearly perfect.", advice, model.name)
    yield f"Since {name}, no figure has jumped to nearly perfect."


# --- Did the model's output keep varying? A scorer that has lost its inputs gives every row the same.

FLAT = 0.1  # of the spread elsewhere
_ADVICE = "Check the model's inputs for those rows. If it is meant to be so, add --allow flat_scores."


def flat_scores(case: Case) -> Iterator[Finding | str]:
    """In each period and slice, and in any run of days, since a fault does not wait for a month to begin."""
    measurements, days = case.measurements, case.once(all_days)
    spreads = measurements.overall.found(SPREADS) or []
    for index, model in enumerate(case.result.models):
        places = list(_flat_spells(case, index, days[index])) if days else []
        places = places or list(_flat_parts(case, index, measurements.periods, "in"))
        for column, parts in columns(measurements, index).items():
            if not grades(measurements, parts):  # the grades of a rating scale are bands of the score
                pieces = [measurements.slices[at] for at in parts.measured]
                pieces += [piece for piece in measurements.pooled if piece.column == column]
                by_name = {named(piece.value): piece.measured for piece in pieces}
                places += _flat_parts(case, index, by_name, f"for {column}")
        if places:
            text = f"The output hardly varies {series(places)}, though it does elsewhere."
            yield fault("flat_scores", text, _ADVICE, model.name)
        elif spreads and not spreads[index] and _once_had_skill(case, index):
            text = f"Every row has the same output, unlike in {case.reference.name}."
            yield fault("flat_scores", text, _ADVICE, model.name)
    has_scores = any(not model.is_coarse for model in measurements.context.models)
    looked_at = ["period"] * bool(days) + ["slice"] * bool(measurements.slices and has_scores)
    if looked_at:
        yield f"No {' or '.join(looked_at)} is much flatter than the others."


def _once_had_skill(case: Case, index: int) -> bool:
    model = case.result.models[index]
    earlier, is_coarse = case.earlier(model), case.measurements.context.models[index].is_coarse
    if earlier is None or is_coarse or case.result.data.events < EVENTS_FOR_A_VERDICT:
        return False
    return earlier.metrics.get(case.task.own_headline(model.metrics).key, Measure()).verdict == "better"


def _spreads(context: RunContext, summaries: Summaries, extent: Extent) -> Question[list[float]]:
    """The standard deviation of each model's output."""
    centre = summaries.models[0].outcome_mean if context.models[0].kind == "number" else 0.0

    def sums(view: View) -> Array:
        output = context.task.variation(view) - centre
        return np.array([view.rows.total(output), view.rows.total(output**2)])

    found = yield lambda views: list(map(sums, views))
    means = [own / summaries.outcomes.total for own in found]
    # Rounding leaves a constant a spread of its own, which could be ten times that of another constant.
    return [math.sqrt(square - mean**2) if mean**2 < square * (1 - 1e-12) else 0.0 for mean, square in means]


SPREADS = Probe(
    _spreads,
    wanted=lambda options, extent: (
        extent in ("slice", "period") or (extent == "all rows" and bool(options.history or options.previous))
    ),
)


def _flat_parts(case: Case, index: int, parts: Mapping[str, Measured], preposition: str) -> Iterator[str]:
    """Those in which no skill is shown, and the output has under a tenth of its spread in the others."""
    if case.measurements.context.models[index].is_coarse:
        return
    metric = case.task.own_headline(case.result.models[index].metrics)
    spreads = {name: found[index] for name, part in parts.items() if (found := part.found(SPREADS))}
    for name, spread in spreads.items():
        part = parts[name]
        has_skill = part.models[index].metrics[metric.key].verdict == "better"
        if has_skill or part.outcomes.events < EVENTS_FOR_A_VERDICT:
            continue
        others = {other: parts[other].outcomes.total for other in spreads if other != name}
        elsewhere = _root_mean_square(spreads, others)
        if case.task.error_in_units:  # cheap items vary less than dear ones, in their outcomes too
            usual = _root_mean_square({other: parts[other].outcome_sd or 0 for other in others}, others)
            elsewhere *= min((part.outcome_sd or 0) / usual, 1) if usual else 0
        if spread < FLAT * elsewhere:
            yield f"{preposition} {name}"


def _root_mean_square(values: Mapping[str, float], weights: Mapping[str, float]) -> float:
    squares = sum(weight * values[name] ** 2 for name, weight in weights.items())
    return math.sqrt(squares / (sum(weights.values()) or 1))


def _days(context: RunContext, *_: object) -> Question[list[Keyed]]:
    """For each model and day: the rows, and the powers of the outcome's code, the output, and its code."""

    def by_day(view: View) -> Keyed:
        assert view.rows.day is not None
        output = context.task.variation(view)
        outcome, code = codes(view.y), codes(output)
        squared = code * code
        of_code = [code, squared, squared * code, squared * squared]
        return Keyed.of(view.rows.day, [None, outcome, outcome * outcome, output, output * output, *of_code])

    found: list[Keyed] = yield lambda views: list(map(by_day, views))
    return found


DAYS = Probe(_days, wanted=lambda options, extent: extent == "all rows" and bool(options.date))
PROBES = (SPREADS, DAYS)


def all_days(case: Case) -> list[Keyed]:
    """The pending rows count too. They are the newest, and so the first to show that a scorer has died."""
    measurements = case.measurements
    if not (measurements.ledger.pending and measurements.context.calendar):
        return measurements.overall.found(DAYS) or []
    job = together(measurements.context.views, [_days(measurements.context)])
    return measurements.own.scored_rows().run({None: job}).get(None, [[]])[0]


def _flat_spells(case: Case, index: int, found: Keyed) -> Iterator[str]:
    """Days in a row on which every output is the same, or on which scores hardly vary."""
    calendar, model = case.measurements.context.calendar, case.measurements.context.models[index]
    assert calendar
    days, sums = found.keys[found.keys > 0], found.sums[:, found.keys > 0]
    rows, outcome, output, code = sums[0], sums[:3], sums[[0, 3, 4]], sums[[0, 5, 6, 7, 8]]
    spells = list(_constant_spells(code, 0.05 if model.is_coarse else 0.01))
    if model.gives_probabilities:  # other outputs have no scale on which quiet days and busy ones compare
        spells = list(_narrow_spells(output)) or spells
    for spell in spells:
        # A closed shop sells nothing and is forecast to, and a calm week has nothing to flag.
        is_quiet = _is_constant(outcome[:, spell].sum(axis=1)) and not _is_constant(outcome.sum(axis=1))
        if not (is_quiet and model.kind in ("number", "label")):
            first, last = (
                EPOCH + dt.timedelta(calendar.first_day + int(days[spell[at]]) - 1) for at in (0, -1)
            )
            when = f"from {first} to {last}" if first < last else f"on {first}"
            yield f"{when} ({case.task.words.counted(rows[spell].sum())})"


def _runs_of(values: Array, rows: Array, least_share: float) -> Iterator[list[int]]:
    """The places of each run of equal values that are not negative, if it has enough rows to matter."""
    for value, run in groupby(range(len(values)), values.__getitem__):
        spell = list(run)
        if value >= 0 and rows[spell].sum() >= max(EVENTS_TO_TRUST, least_share * rows.sum()):
            yield spell


def _constant_spells(code: Array, least_share: float) -> Iterator[list[int]]:
    """Those that chance gives under once in a million times, going by how often the other rows differ."""
    rows = code[0]
    values = np.where(_is_constant(code), code[1] / rows, -1)
    for spell in _runs_of(values, rows, least_share):
        value = values[spell[0]]
        other_days = values[(values != value) & (rows > 1)]
        has_one_output_a_day = 2 * np.count_nonzero(other_days >= 0) > len(other_days)
        elsewhere = np.delete(code, spell, axis=1).sum(axis=1)
        if rows[spell].sum() * _least_share_apart(elsewhere, value) > 14 and not has_one_output_a_day:
            yield spell


def _narrow_spells(output: Array) -> Iterator[list[int]]:
    """Those of a twentieth of the rows, whose spread is under a fifth of that within the other days."""
    rows, variances = output[0], _variance(output)
    is_narrow = variances * rows.sum() < FLAT * dot(variances, rows)
    for spell in _runs_of(np.where(is_narrow, 0, -1), rows, 0.05):
        elsewhere = np.average(np.delete(variances, spell), weights=np.delete(rows, spell))
        if elsewhere > 1e-9 and _variance(output[:, spell].sum(axis=1)) < (2 * FLAT) ** 2 * elsewhere:
            yield spell


def _variance(sums: Array) -> Array:
    """From the count, the sum and the sum of squares."""
    return np.asarray(np.maximum(sums[2] / sums[0] - (sums[1] / sums[0]) ** 2, 0))


def _is_constant(sums: Array) -> Array:
    """For whole numbers, whose variance is far from 0 unless it is 0."""
    return np.asarray(_variance(sums) < 0.01)


def _least_share_apart(sums: Array, value: float) -> float:
    """At least this share of some numbers differ from `value`, given the sums of their powers 0 to 4.

    With d as the distance from it, Cauchy-Schwarz gives E[d²]² ≤ P(d ≠ 0) E[d⁴].
    """
    second, fourth = (
        sum(math.comb(power, k) * sums[k] * (-value) ** (power - k) for k in range(power + 1))
        for power in (2, 4)
    )
    return float(second**2 / (fourth * sums[0])) if second > 0.5 and fourth > 0 else 0.0
