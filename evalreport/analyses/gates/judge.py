"""Holds a result to its rules. What cannot be measured does not pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TypeGuard

from evalreport.analyses.comparison import gap_between
from evalreport.analyses.gates import rules
from evalreport.analyses.gates.rules import DATA_MEASURES, DISPARITIES, PSI, Contest, Limit, NoProblems, Rule
from evalreport.analyses.history.changes import change, flags_alike, new_units, since_the_start, slow_decline
from evalreport.analyses.history.runs import Reference, counterpart, find_reference, standing_failures
from evalreport.analyses.stability import newest_that_tells
from evalreport.common import names
from evalreport.common.wording import (
    count,
    counted,
    decimal,
    digits_to_tell,
    inline,
    named,
    percent,
    period_name,
    series,
)
from evalreport.core.analysis import Measurements, Past
from evalreport.core.contrasts import WEAK_BY
from evalreport.core.gaps import BY_SIZE_ALONE, Gap
from evalreport.core.inference import Mover, holm
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.page import sample_of
from evalreport.core.task import Task
from evalreport.result import (
    Difference,
    Fairness,
    Finding,
    Gate,
    Measure,
    ModelResult,
    Result,
    Slice,
    Status,
    failed_checks,
    failed_gates,
)
from evalreport.stats.rows import Remembering

# --- What judging one rule gives, and what it is judged from.


@dataclass(frozen=True)
class Judgement:
    """A gate without its rule, and any findings that judging it brought up."""

    status: Status
    reason: str
    observed: float | None = None
    target: float | None = None
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Case(Remembering):
    """The result that is on trial, with its measurements and its earlier runs."""

    result: Result
    measurements: Measurements
    reference: Reference

    @property
    def task(self) -> Task:
        """The result's task."""
        return self.measurements.context.task

    def sample_of(self, rows: int) -> str:
        """A larger sample, in the task's own units."""
        return sample_of(rows, self.result.data, self.task.words)

    def earlier(self, model: ModelResult) -> ModelResult | None:
        """This model in the reference run, if there is one and it has the model."""
        return counterpart(model, self.result, self.reference.run) if self.reference.run else None

    def without_previous(self, observed: float | None) -> Judgement:
        """For a rule that needs an earlier run when there is none to use."""
        if self.reference.is_first_run and observed is not None:
            why = "the history has no earlier run with sound data and other predictions"
            return Judgement("skipped", why, observed)
        why = "there is nothing usable to compare"
        if files := self.reference.may_be_newer:
            why = f"{series(files)} cannot be read, and may be the last run that passed"
        elif self.reference.role == "pinned":
            why = "the pinned result failed a data check"
        return Judgement("undefined", why, observed)

    def uncompared(self, metric: Metric, observed: float) -> Judgement | None:
        """For a rule on this metric's previous value, if there is none or it is in other units."""
        if self.reference.run is None:
            return self.without_previous(observed)
        why = new_units(self.task, metric, self.result, self.reference.run)
        return Judgement("skipped", why, observed) if why else None


# --- Rules of the form METRIC OP TARGET.

MOST_NAMED = 22  # every slice of a column
NEEDS = {"<": "under", "<=": "at most", ">": "over", ">=": "at least"}
_ENDS = {"value": "", "low": "the low end of ", "high": "the high end of "}


def on_data(rule: Limit, case: Case) -> Judgement:
    """For `rows` and `dropped_share`."""
    observed, then = getattr(case.result.data, rule.metric), case.reference.run
    if rule.anchor and then is None:
        return case.without_previous(observed)
    if rule.column:
        return _in_every_slice(rule, case, case.result.models[0])
    target = rule.target(getattr(then.data, rule.metric) if then else 0)
    if rule.metric == "rows":
        return _rows_held(rule, observed, target)
    return _held(rule, "the share of rows dropped", observed, target, percent)


def limit_on_model(rule: Limit, case: Case, model: ModelResult) -> Judgement:
    """For a metric, on all rows or in every slice."""
    if rule.metric == PSI:
        return _on_stability(rule, case, model)
    if rule.metric in DISPARITIES:
        return _on_groups(rule, case, model)
    metric, measure, then = case.task.metric(rule.metric), model.metrics[rule.metric], case.reference.run
    observed = getattr(measure, rule.end)
    if observed is None:
        return Judgement("undefined", str(measure.reason))
    if rule.anchor == "previous" and (outcome := case.uncompared(metric, observed)):
        return outcome
    if rule.anchor == "previous" and then and (why := case.task.incomparable(case.result, then)):
        return Judgement("undefined", why, observed)
    if rule.column:
        return _in_every_slice(rule, case, model)
    if case.result.data.training_level:
        measure = replace(measure, baseline=metric.harder_baseline(measure))
    if rule.anchor != "previous":
        return _on_measure(rule, metric, measure)
    change = next(c for c in case.result.changes if (c.model, c.metric) == (model.name, rule.metric))
    if change.reference_value is None:
        return Judgement("undefined", str(change.reason), observed)
    return _on_measure(rule, metric, measure, change.reference_value)


def _on_stability(rule: Limit, case: Case, model: ModelResult) -> Judgement:
    stability, earlier, target = model.stability, case.earlier(model), rule.target()
    if stability is None:
        return Judgement("undefined", "no split is a training sample to compare with")
    if rule.anchor:
        if case.reference.run is None:
            return case.without_previous(stability.psi)
        if earlier is None or earlier.stability is None:
            return Judgement("undefined", "the earlier run has no PSI", stability.psi)
        target = rule.target(earlier.stability.psi)
    outcome = _held(rule, "PSI", stability.psi, target, decimal)
    # Many calm periods would average a shift in the newest away. A limit that follows the previous run's
    # pooled PSI is no measure for one period, in which chance alone gives more.
    newest = None if rule.anchor or rule.is_floor else newest_that_tells(stability, target)
    if newest and outcome.status == "pass" and not rule.holds(newest.psi, target):
        return _held(rule, f"PSI in {period_name(newest.period)}", newest.psi, target, decimal)
    if outcome.status == "fail" and not rule.is_floor and stability.psi < stability.noise:
        chance = f"on so few rows chance alone gives up to {decimal(stability.noise)}"
        return replace(outcome, reason=f"{outcome.reason}; {chance}")
    return outcome


def _on_groups(rule: Limit, case: Case, model: ModelResult) -> Judgement:
    """It must hold for every column of --protected, so the gate is that of the worst."""
    outcomes = [_on_column(rule, case, model, column) for column in model.fairness]

    def place(outcome: Judgement) -> tuple[int, float]:
        return ("fail", "undefined", "skipped", "pass").index(outcome.status), _room(rule, outcome)

    return min(outcomes, key=place, default=Judgement("undefined", "no row has an outcome yet"))


def _on_column(rule: Limit, case: Case, model: ModelResult, column: Fairness) -> Judgement:
    measure, target = getattr(column, rule.metric), rule.target()
    observed, name = getattr(measure, rule.end), rule.metric.replace("_", " ")
    if observed is None:
        return Judgement("undefined", f"by {column.column}, {measure.reason}")
    if rule.anchor:
        then, earlier = case.reference.run, case.earlier(model)
        if then is None:
            return case.without_previous(observed)
        if not flags_alike(case.task, case.task.metric("recall"), model, case.result, then):
            return Judgement("undefined", "the earlier run flagged rows by another rule", observed)
        same = [old for old in (earlier.fairness if earlier else ()) if old.column == column.column]
        if not same or getattr(same[0], rule.metric).value is None:
            return Judgement("undefined", f"the earlier run has no {name} by {column.column}", observed)
        target = rule.target(getattr(same[0], rule.metric).value)
    single = column.single_values.get(rule.metric, Measure())
    kindest = single.high if rule.is_floor else single.low
    # Single numbers within the ranges are many and small, so they count only if a whole interval is beyond.
    if kindest is not None and single.value is not None and not rule.holds(kindest, target):
        return _held(rule, f"the {name} between {single.reason}", single.value, target, decimal)
    return _held(rule, f"{_ENDS[rule.end]}the {name} by {column.column}", observed, target, decimal)


def _held(
    rule: Limit, what: str, observed: float, target: float, show: Callable[[float, int], str]
) -> Judgement:
    """Whether the rule holds, told with enough digits to tell the two numbers apart."""
    # Without the rounding, 0.7 + 0.1 would fail to be at least 0.8.
    holds = rule.holds(float(f"{observed:.13g}"), float(f"{target:.13g}"))
    extra = digits_to_tell(show, observed, target)
    reason = f"{what} is {show(observed, extra)} and must be {NEEDS[rule.operator]} {show(target, extra)}"
    return Judgement("pass" if holds else "fail", reason, observed, target)


def _rows_held(rule: Limit, rows: int, target: float) -> Judgement:
    return _held(rule, "the number of rows", rows, target, lambda number, _: count(number))


def _room(rule: Limit, outcome: Judgement) -> float:
    """How far the figure is on the right side of its target."""
    direction = 1 if rule.is_floor else -1
    return direction * ((outcome.observed or 0) - (outcome.target or 0))


def _on_measure(rule: Limit, metric: Metric, measure: Measure, previous: float | None = None) -> Judgement:
    observed = getattr(measure, rule.end)
    anchor = {None: 0.0, "baseline": measure.baseline, "previous": previous}[rule.anchor]
    if observed is None or anchor is None:
        return Judgement("undefined", str(measure.reason), observed)
    return _held(rule, f"{_ENDS[rule.end]}{metric.inline}", observed, rule.target(anchor), metric.show)


def _on_slice(rule: Limit, case: Case, model: ModelResult, piece: Slice) -> Judgement:
    earlier = _earlier_slice(piece, model, case.earlier(model)) if rule.anchor == "previous" else None
    if rule.anchor == "previous" and earlier is None:
        return Judgement("undefined", "the earlier run lacks it")
    if rule.metric == "rows":
        return _rows_held(rule, piece.rows, rule.target(earlier.rows if earlier else 0))
    metric, measure, then = case.task.metric(rule.metric), piece.metrics[rule.metric], case.reference.run
    previous = None
    if earlier and then and flags_alike(case.task, metric, model, case.result, then):
        previous = earlier.metrics.get(rule.metric, Measure()).value
    outcome = _on_measure(rule, metric, measure, previous)
    if piece.events >= EVENTS_FOR_A_VERDICT:
        return outcome
    # Few events do not excuse a slice whose whole interval breaks the rule, such as one full of false alarms.
    kindest = _on_measure(replace(rule, end="high" if rule.is_floor else "low"), metric, measure, previous)
    if kindest.status == "fail" and piece.rows >= EVENTS_FOR_A_VERDICT:
        return outcome
    return Judgement("undefined", "too small")


def _earlier_slice(piece: Slice, model: ModelResult, earlier: ModelResult | None) -> Slice | None:
    def of_its_kind(slices: Sequence[Slice]) -> list[Slice]:
        return [other for other in slices if (other.column, other.kind) == (piece.column, piece.kind)]

    slices = of_its_kind(earlier.slices if earlier else ())
    if piece.kind == "range":  # each run cuts its own, so the lowest fifth is held against the lowest
        ranges = of_its_kind(model.slices)
        return slices[ranges.index(piece)] if len(slices) == len(ranges) else None
    # Short codes such as M and m may be two slices, so the very same spelling comes first.
    by_value = {old.value.casefold(): old for old in slices} | {old.value: old for old in slices}
    return by_value.get(piece.value) or by_value.get(piece.value.casefold())


def _pooled_values_that_break(
    rule: Limit, case: Case, model: ModelResult, column: str | None
) -> list[tuple[str, Judgement]]:
    """A pool can hide one value that is far off. There may be a hundred, so each must be shown to be."""
    if rule.anchor == "previous":  # no run stores them
        return []
    pieces = [piece for piece in case.measurements.pooled if piece.column == column]
    if rule.metric == "rows":
        # A count has no noise, but a range is not held to account for each number in it.
        is_cut = any(piece.column == column and piece.kind == "range" for piece in model.slices)
        sizes = {named(piece.value): piece.measured.outcomes.observations for piece in pieces if not is_cut}
        outcomes = [(name, _rows_held(rule, rows, rule.target())) for name, rows in sizes.items()]
        return [(name, outcome) for name, outcome in outcomes if outcome.status == "fail"]
    index, metric = case.result.models.index(model), case.task.metric(rule.metric)
    outcomes, p_values = [], []
    for piece in pieces:
        measure, rows = piece.measured.models[index].metrics[metric.key], piece.measured.outcomes.observations
        outcome, estimate = _on_measure(rule, metric, measure), Mover.of(measure, case.result.run.level)
        if estimate and outcome.target is not None and rows >= EVENTS_FOR_A_VERDICT:
            is_beyond = not rule.holds(estimate.value, outcome.target)
            outcomes.append((named(piece.value), outcome))
            p_values.append((estimate - Mover(outcome.target)).p_value if is_beyond else 1.0)
    return list(compress(outcomes, holm(p_values, case.measurements.context.alpha)))


def _in_every_slice(rule: Limit, case: Case, model: ModelResult) -> Judgement:
    """One gate, whose numbers are those of the slice that is nearest to breaking it, or furthest past."""
    column = names.lookup(str(rule.column), list({piece.column for piece in model.slices}))
    pieces = [piece for piece in model.slices if piece.column == column]
    outcomes = [(named(piece.value), _on_slice(rule, case, model, piece)) for piece in pieces]
    outcomes += _pooled_values_that_break(rule, case, model, column)
    unjudged = [name for name, outcome in outcomes if outcome.status == "undefined"]
    judged = [(name, outcome) for name, outcome in outcomes if outcome.status != "undefined"]
    lacking = ", or no value then or now," if rule.anchor == "previous" else " or no value"
    left_out = f"too few events{lacking} to judge {series(unjudged, MOST_NAMED)}"
    if not judged:
        return Judgement("undefined", left_out)
    judged.sort(key=lambda pair: _room(rule, pair[1]))
    (name, worst), broken = judged[0], [name for name, outcome in judged if outcome.status == "fail"]
    where = f"it holds in {counted(len(judged), 'slice')} of {column}; in the closest, {name}"
    reason = f"in {column} {name}, {worst.reason}" if broken else f"{where}, {worst.reason}"
    if len(broken) > 1:
        reason += f"; it also fails in {series(broken[1:], MOST_NAMED)}"
    return replace(worst, reason=f"{reason}; {left_out}" if unjudged else reason)


# --- Rules that allow for noise: not worse than, within a margin of, and better than.

LARGE_GROWTH = 0.2  # of a loss


def contest_on_model(rule: Contest, case: Case, model: ModelResult) -> Judgement:
    """`not worse` fails only on evidence of a loss, and passes only if it could have seen a large one."""
    metric, measure = case.task.metric(rule.metric), model.metrics[rule.metric]
    if measure.value is None:
        return Judgement("undefined", str(measure.reason))
    if rule.anchor == "previous" and (outcome := case.uncompared(metric, measure.value)):
        return outcome
    gap, other = _gap(rule, case, metric, model)
    found = gap.difference
    if gap.gain is None or found.reference_value is None:
        why = found.reason or f"a verdict needs {EVENTS_FOR_A_VERDICT} events"
        return Judgement("undefined", why, measure.value, found.reference_value)
    own, others = metric.show_apart(measure.value, found.reference_value)
    allowance = rule.allowance.of(found.reference_value)
    numbers = f"{metric.inline} is {own}, against {others} {other}"
    if found.paired and rule.anchor == "previous":
        numbers += " on the same rows"
    if rule.demand == "not worse":
        outcome = _not_worse(rule, gap, allowance, numbers, model, case)
        if rule.anchor == "previous" and outcome.status != "fail":
            outcome = _slow_decline(rule, case, metric, model) or outcome
    else:
        outcome = _shown(rule, gap, allowance, numbers, case)
    return replace(outcome, observed=measure.value, target=found.reference_value)


def _gap(rule: Contest, case: Case, metric: Metric, model: ModelResult) -> tuple[Gap, str]:
    """The difference, and where a sentence says that the other score comes from."""
    result, overall = case.result, case.measurements.overall
    if rule.rival is not None:
        return gap_between(result, overall, metric, model.name, rule.rival), f"for {named(rule.rival)}"
    if rule.anchor == "previous" and case.reference.run:
        return change(case.task, metric, model, result, case.reference.run), f"in {case.reference.name}"
    level, measure = result.run.level, model.metrics[metric.key]
    found = overall.differences.get((model.name, None, metric.key))
    if found is None:
        why = measure.reason or f"{metric.inline} gets no verdict against {case.task.words.baseline} here"
        found = Difference(model.name, "baseline", metric.key, reference_value=measure.baseline, reason=why)
    sides = Mover.of(measure, level), Mover(found.reference_value or 0)
    other = "the baseline" if found.reference_value == measure.baseline else "these rows' own constant"
    return Gap.of(metric, found, sides, result.data.rows, level), f"for {other}"


def _not_worse(
    rule: Contest, gap: Gap, allowance: float, numbers: str, model: ModelResult, case: Case
) -> Judgement:
    assert gap.gain
    metric, (_, high) = gap.metric, gap.gain.interval(gap.level)
    if gap.is_worse_by_over(allowance):
        allowed = f", where {metric.show(allowance)} is allowed" if allowance else ""
        why = f"that is worse by at least {metric.show(-high)}" if high < -allowance else BY_SIZE_ALONE
        return Judgement("fail", f"{numbers}; {why}{allowed}")
    smallest_seen = metric.show(allowance + high - gap.gain.value)
    if gap.gain.value >= 0:
        said = "that is no worse"
    elif -gap.gain.value <= allowance:
        said = "that is within the limit"
    elif allowance:
        said = f"that could be chance, so the limit of {metric.show(allowance)} is not shown to be broken"
    else:
        said = "that could be chance, so it passes"
    is_loss = metric.limits[1] > 2 or metric.sign < 0
    large = LARGE_GROWTH * abs(gap.difference.reference_value or 0) if is_loss else WEAK_BY
    if not metric.sign or -gap.gain.value <= allowance + large:
        return Judgement("pass", f"{numbers}; {said}. A worsening of {smallest_seen} would have been seen")
    blind = f"{numbers}, and these rows could show no worsening under {smallest_seen}"
    text = f"The gate {named(rule.text)} cannot tell whether a large drop is real: {blind}."
    rows = replace(gap, gain=-gap.gain).rows_to_show_gain_over(allowance)
    larger = f"about {case.sample_of(rows)}" if rows else "more rows"
    finding = Finding("gate_cannot_see", "warning", text, f"Test on {larger}.", "gates", model.name)
    return Judgement("undefined", blind, findings=(finding,))


def _slow_decline(rule: Contest, case: Case, metric: Metric, model: ModelResult) -> Judgement | None:
    whole = since_the_start(case.task, metric, model, case.result, case.reference.first_runs)
    if whole is None or not whole.is_worse_by_over(rule.allowance.of(whole.difference.reference_value or 0)):
        return None
    finding = slow_decline(whole, model)
    why = f"the last step is within noise or allowed, but {finding.evidence}"
    return Judgement("fail", why, findings=(finding,))


def _shown(rule: Contest, gap: Gap, allowance: float, numbers: str, case: Case) -> Judgement:
    assert gap.gain
    metric, (low, high) = gap.metric, gap.gain.interval(gap.level)
    if low > 0:
        return Judgement("pass", f"{numbers}; that is better by at least {metric.show(low)}")
    if rule.demand == "within" and low >= -allowance:
        return Judgement("pass", f"{numbers}; that is at most {metric.show(abs(low))} worse")
    if gap.by_size == "better":
        return Judgement("pass", f"{numbers}; {BY_SIZE_ALONE}")
    if high < -allowance:
        why = f"that is worse by at least {metric.show(-high)}, so more rows will not help"
        return Judgement("fail", f"{numbers}; {why}")
    if gap.is_worse_by_over(allowance):
        return Judgement("fail", f"{numbers}; {BY_SIZE_ALONE}")
    said = "it is not shown to be better"
    if rule.demand == "within":
        could_be, allowed = metric.show_apart(-low, allowance)
        said = f"it could be {could_be} worse, where {allowed} is allowed"
    rows = gap.rows_to_show_gain_over(-allowance)
    remedy = f"about {case.sample_of(rows)} would settle it" if rows else "more rows are unlikely to help"
    return Judgement("fail", f"{numbers}; {said}, and {remedy}")


def conclude(result: Result, measurements: Measurements) -> Result:
    """Add a gate for each rule and each model that it binds, and likewise for the amber limits."""
    options = measurements.context.options
    case = Case(result, measurements, find_reference(result, measurements.past))
    gates, findings = _judged(options.gate, case, result.findings)
    warn, _ = _judged(options.warn, case, findings)  # what it brings up must not fail `no problems`
    result = replace(result, gates=gates, warn=warn)
    findings += [*_breaches(result), *_failed_before(result, measurements.past)]
    return replace(result, findings=tuple(findings))


def _judged(
    texts: Sequence[str], case: Case, known: Sequence[Finding]
) -> tuple[tuple[Gate, ...], list[Finding]]:
    parsed, findings, gates = list(map(rules.parse, texts)), list(known), dict[int, list[Gate]]()
    # Other rules can raise findings, so `no problems` is judged last.
    for at in sorted(range(len(parsed)), key=lambda at: isinstance(parsed[at], NoProblems)):
        rule, gates[at] = parsed[at], []
        for model, outcome in _outcomes(rule, case, findings):
            if failed_checks(case.result):
                outcome = _on_unsound_data(rule, outcome, case.result)
            # The history may already have told of the same decline.
            told = {(found.code, found.model, found.text) for found in findings}
            findings += [new for new in outcome.findings if (new.code, new.model, new.text) not in told]
            gates[at].append(
                Gate(rule.text, model, outcome.status, outcome.observed, outcome.target, outcome.reason)
            )
    return tuple(gate for at in sorted(gates) for gate in gates[at]), findings


def _breaches(result: Result) -> Iterator[Finding]:
    """After a failed data check no limit is measured, and the check says why."""
    for limit in () if failed_checks(result) else result.warn:
        if limit.status in ("fail", "undefined"):
            what = "was broken" if limit.status == "fail" else "could not be checked"
            text = f"An amber limit {what}: {limit.reason.replace(' must be ', ' should be ')}."
            advice = "Find the cause before a required limit is broken."
            for owner in rules.blamed_for(limit, result.findings):
                yield Finding("limit_breached", "warning", text, advice, "gates", owner)


def _failed_before(result: Result, past: Past) -> Iterator[Finding]:
    """A rerun that passes must not look as if the history had forgotten its failure."""
    standing = dict.fromkeys(named(gate.rule) for gate in standing_failures(result, past))
    if standing and not failed_gates(result):
        text = f"These predictions failed {series(list(standing))} before, and that stays on record."
        advice = "If the model is good enough as it is, have that recorded with `evalreport accept`."
        yield Finding("failed_before", "warning", text, advice, "history")


def _is_about_data(rule: Rule) -> TypeGuard[Limit]:
    return isinstance(rule, Limit) and rule.metric in DATA_MEASURES


def _on_unsound_data(rule: Rule, outcome: Judgement, result: Result) -> Judgement:
    """No gate passes after a failed data check, and none on a metric blames the model."""
    why = f"a data check failed: {inline(failed_checks(result)[0].reason).removesuffix('.')}"
    if outcome.status == "fail" and (isinstance(rule, NoProblems) or _is_about_data(rule)):
        return outcome
    status: Status = "fail" if isinstance(rule, NoProblems) else "undefined"
    return Judgement(status, why, outcome.observed, outcome.target)


def _outcomes(rule: Rule, case: Case, findings: Sequence[Finding]) -> Iterator[tuple[str | None, Judgement]]:
    if isinstance(rule, NoProblems):
        yield rule.model, _no_problems(rule, case, findings)
    elif _is_about_data(rule):
        yield rule.model, on_data(rule, case)
    else:
        for model in case.result.models:
            if rule.model not in (None, model.name):
                continue
            if not isinstance(rule, Contest):
                yield model.name, limit_on_model(rule, case, model)
            elif model.name != rule.rival:
                yield model.name, contest_on_model(rule, case, model)


def _no_problems(rule: NoProblems, case: Case, findings: Sequence[Finding]) -> Judgement:
    result, problems = case.result, []
    for finding in findings:
        if finding.severity == "problem" and (rule.model is None or finding.model in (None, rule.model)):
            whose = f"for {named(finding.model)}, " if finding.model and len(result.models) > 1 else ""
            problems.append(whose + inline(finding.text).removesuffix("."))
    if problems:
        more = f" (and {counted(len(problems) - 1, 'more problem')})" if problems[1:] else ""
        return Judgement("fail", problems[0] + more, observed=len(problems), target=0)
    if result.data.events < EVENTS_FOR_A_VERDICT:
        why = f"with under {EVENTS_FOR_A_VERDICT} events no problem could have been found"
        return Judgement("undefined", why)
    for model in result.models:
        headline = model.metrics[case.task.headline(model.metrics).key]
        if rule.model in (None, model.name) and headline.value is None:
            return Judgement("undefined", f"no problem could have been found, since {headline.reason}")
    return Judgement("pass", "the review found no problem", observed=0, target=0)
