"""Finds the strongest segment, sets its rows aside, and searches again, so that each cause is told once."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evalreport.analyses.segments.residuals import CalibrationCurve, Residuals, Strata, fit
from evalreport.common.wording import named, plain
from evalreport.core.calibration_target import CalibrationTarget
from evalreport.core.passes import Question
from evalreport.core.task import RunContext
from evalreport.reading.slicing import Slicer
from evalreport.result import Number
from evalreport.stats.intervals import critical
from evalreport.stats.merging import in_parallel, total
from evalreport.stats.noise import InfluenceMoments
from evalreport.stats.rows import Array, Rows, View, pieces
from evalreport.stats.summary import Term, Undefined, safe_divide

# --- The rules that are tried: a condition on one column, or one on each of two.


@dataclass(frozen=True)
class Conditions:
    """Those of one column. `holds` has a row for each, and marks the column's slices that meet it."""

    texts: Sequence[str]
    holds: Array

    @classmethod
    def of(cls, slicer: Slicer) -> "Conditions":
        """Each value or range, the blanks, and for numbers each run of slices from either end."""
        found = dict(_conditions(slicer))
        slices = np.arange(len(slicer.names))
        texts = [f"{slicer.column} {text}" for text in found]
        return cls(texts, np.array([np.isin(slices, members) for members in found.values()]))


def _conditions(slicer: Slicer) -> Iterator[tuple[str, range]]:
    for at, (name, kind) in enumerate(slicer.names):
        if kind != "other":
            words = {"value": f"is {named(name)}", "range": f"is {name}", "missing": "is missing"}
            yield words[kind], range(at, at + 1)
    for at, edge in enumerate(slicer.edges):
        yield f"is up to {plain(edge)}", range(at + 1)
        yield f"is over {plain(edge)}", range(at + 1, len(slicer.edges) + 1)
    if slicer.is_ordered:
        for at, value in enumerate(slicer.values[1:-1], 1):
            yield f"is up to {value}", range(at + 1)
            yield f"is at least {value}", range(at, len(slicer.values))


@dataclass(frozen=True)
class SegmentRule:
    """`columns` are numbered as in `Rows.explored`, and each has its marked slices in `holds`."""

    text: str
    columns: tuple[int, ...]
    holds: tuple[Array, ...]

    def __call__(self, rows: Rows) -> Array:
        """Marks the rows that meet it."""
        met = [holds[rows.explored[at]] for at, holds in zip(self.columns, self.holds, strict=True)]
        return np.asarray(np.logical_and.reduce(met))


class Candidates:
    """Every rule, in families: one for each column, and one for each pair."""

    def __init__(self, slicers: Sequence[Slicer]) -> None:
        self.conditions = [Conditions.of(slicer) for slicer in slicers]
        numbers = range(len(slicers))
        self.families: list[tuple[int, ...]] = [*combinations(numbers, 1), *combinations(numbers, 2)]

    def sums_by_cell(self, rows: Rows, terms: Array) -> list[Array]:
        """For each family, the sums of the columns of `terms` in each slice, or each pair of slices.

        A product with a sparse matrix of memberships adds all the columns in one sweep, as in SliceLine
        (Sagadeeva and Boehm, 2021).
        """
        from scipy.sparse import csc_array

        ones, starts, found = np.ones(len(rows)), np.arange(len(rows) + 1, dtype=np.int32), []
        slices = [column.astype(np.int32) for column in rows.explored]
        for family in self.families:
            shape = [self.conditions[at].holds.shape[1] for at in family]
            cell = slices[family[0]] if len(family) == 1 else slices[family[0]] * shape[1] + slices[family[1]]
            members = csc_array((ones, cell, starts), shape=(int(np.prod(shape)), len(rows)))
            found.append((members @ terms).reshape(*shape, -1))
        return found

    def sums_by_rule(self, family: tuple[int, ...], by_cell: Array) -> Array:
        """A row for each of the family's rules."""
        for axis, at in enumerate(family):
            holds = self.conditions[at].holds * 1.0
            by_cell = np.moveaxis(np.einsum("cs,s...->c...", holds, np.moveaxis(by_cell, axis, 0)), 0, axis)
        return by_cell.reshape(-1, by_cell.shape[-1])

    def rule(self, family: tuple[int, ...], number: int) -> SegmentRule:
        """The rule of that row."""
        own = [self.conditions[at] for at in family]
        places = np.unravel_index(number, [len(conditions.texts) for conditions in own])
        chosen = list(zip(own, map(int, places), strict=True))
        text = " and ".join(conditions.texts[at] for conditions, at in chosen)
        return SegmentRule(text, family, tuple(conditions.holds[at] for conditions, at in chosen))


# --- Two score tests for each rule: of the residuals' level, and of their slope along the output.

LEVEL, SLOPE = 0, 1
FAULT_THAT_MATTERS = math.log(1.25)  # in the curve's unit
FEWEST_ROWS = 30


class RuleSums(NamedTuple):
    """Over the rows of each rule, for one test."""

    score: Array  # the weighted residuals
    squares: Array
    variance: Array
    third_cumulant: Array
    information: Array
    raw_score: Array  # the residuals from the model's own predictions
    overall_score: Array  # and from the first curve, which is that of all rows


def terms(curve: CalibrationCurve, first: CalibrationCurve, view: View) -> Array:
    """A row for each row: its count, and its part in the `RuleSums` of each test."""
    rows, target, residuals = view.rows, curve.target, curve.residuals_of(view)
    score = raw = overall = rows.weighted(residuals.residual)
    if target.can_be_taken_at_its_word:
        raw = rows.weighted(target.raw_residual(view))
    if first is not curve:
        overall = rows.weighted(first.residuals_of(view).residual)
    squares = score**2 / rows.repeats
    level = RuleSums(
        score, squares, residuals.variance, residuals.third_cumulant, residuals.information, raw, overall
    )
    lever, squared = residuals.lever, residuals.lever**2
    powers = RuleSums(lever, squared, squared, squared * lever, squared, lever, lever)
    slope = [term * power for term, power in zip(level, powers, strict=True)]
    count = np.ones(len(rows)) if rows.informative is None else rows.informative
    return np.column_stack([count, *level, *slope])


def sums_of(summed_terms: Array, test: int) -> RuleSums:
    """One test's part of summed `terms`."""
    width = len(RuleSums._fields)
    return RuleSums(*summed_terms.T[1 + test * width : 1 + (test + 1) * width])


def are_testable(by_rule: Array, of_all: Array) -> Array:
    """Rules with enough rows on each side. This looks at no outcome."""
    return np.asarray((by_rule[:, 0] >= FEWEST_ROWS) & (by_rule[:, 0] <= 0.9 * of_all[0] - FEWEST_ROWS))


def _information_shares(by_rule: Array, of_all: Array, test: int) -> Array:
    """Each rule's share of the information, which is how much it has pulled the curve its own way."""
    own, whole = sums_of(by_rule, test).information, sums_of(of_all, test).information
    return safe_divide(own, np.full(len(own), whole)).clip(0, 0.99)


def z_scores(curve: CalibrationCurve, by_rule: Array, of_all: Array, test: int) -> Array:
    """How sure each rule's fault is, or 0 where there is none that matters."""
    own, whole = sums_of(by_rule, test), sums_of(of_all, test)
    share = _information_shares(by_rule, of_all, test)
    inside, rest = own.variance, np.maximum(whole.variance - own.variance, 0)
    if test == SLOPE or curve.target.kind == "amount":  # here rows may be harder than their output says
        inside, rest = np.maximum(inside, own.squares), np.maximum(rest, whole.squares - own.squares)
    score = own.score - share * whole.score
    variance = inside * (1 - share) ** 2 + rest * share**2
    third = own.third_cumulant * (1 - share) ** 3 - (whole.third_cumulant - own.third_cumulant) * share**3
    skew = np.sign(score) * safe_divide(third, variance**1.5)
    z = without_skew(safe_divide(np.abs(score), np.sqrt(variance)), skew)

    information = np.sqrt(np.maximum(own.information * sums_of(by_rule, LEVEL).information, 0))
    matters = np.abs(score) >= FAULT_THAT_MATTERS * information * (1 - share)
    matters &= own.score**2 >= 4 * own.squares * (1 - share) ** 2  # no row or two make a segment
    # Once many rows are set aside, the rest are unusual, and a usual segment would stand out among them.
    matters &= np.sign(score) * own.overall_score >= FAULT_THAT_MATTERS / 2 * information * (1 - share)
    if curve.target.can_be_taken_at_its_word:
        # Beside a large broken segment, the sound rest departs from the curve too.
        matters &= np.abs(own.raw_score) >= FAULT_THAT_MATTERS / 2 * information
    if not is_two_sided(curve, test):
        matters &= score < 0
    return np.where(matters, z, 0)


def is_two_sided(curve: CalibrationCurve, test: int) -> bool:
    """More right answers than elsewhere are no weakness, and nor is a steeper slope."""
    return test == LEVEL and curve.target.kind != "right answers"


def without_skew(z: Array, skew: Array) -> Array:
    """Wilson and Hilferty's (1931) normal deviate on the long side of a skewed sum."""
    skew = np.maximum(skew, 1e-6)
    return np.asarray(np.minimum(z, 6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + np.minimum(skew, 2) / 6))


def influence(residuals: Residuals, is_inside: Array, test: int, share: float) -> Array:
    """Each row's part in a rule's score. A shock that a whole cluster shares cancels out of it."""
    return np.asarray(residuals.residual * (is_inside - share) * (residuals.lever if test == SLOPE else 1))


MOST_SEGMENTS = 5
LARGE_FAULT = math.log(2)  # in the curve's unit
_MOST_CHECKED_BY_CLUSTER = 50
# The shares of alpha. A column is far likelier to be the cause than any one of the many pairs.
_BY_COLUMNS = {1: 0.2, 2: 0.8}
_BY_TEST = {LEVEL: 0.75, SLOPE: 0.25}
_FOR_80_PERCENT_POWER = 0.84
Left = Callable[[list[View]], View]


@dataclass(frozen=True)
class Suspect:
    """A rule and its evidence."""

    rule: SegmentRule
    curve: CalibrationCurve  # of the rows that were in no segment when it was found
    test: int
    z: float
    looks: float  # Bonferroni's factor for a one-sided p-value
    share: float  # of the information

    def log_p(self) -> float:
        """The logarithm of the corrected p-value, which itself is often too small to hold."""
        from scipy.special import log_ndtr

        return float(log_ndtr(-self.z)) + math.log(self.looks)


@dataclass(frozen=True)
class Search:
    """How far the search for weak segments reached."""

    columns: tuple[str, ...]
    rules: int
    visible: Number  # the smallest fault, in a tenth of the rows, that it would find four times in five
    had_power: bool  # whether that is small enough for finding none to be good news


def search(
    context: RunContext, index: int, target: CalibrationTarget
) -> Question[tuple[Search, list[Suspect]]]:
    """Two passes for each segment and two to end on, and with clusters a third."""
    candidates, found = Candidates(context.explored), list[Suspect]()
    reach = Search(tuple(slicer.column for slicer in context.explored), 0, visible=None, had_power=False)
    while len(found) < MOST_SEGMENTS:
        left = partial(_left, index, [suspect.rule for suspect in found])
        strata = yield partial(_strata, target, left)
        try:
            fitted = fit(target, strata)
        except Undefined:
            break
        first = found[0].curve if found else fitted
        by_cell = yield partial(_sums_by_cell, candidates, partial(terms, fitted, first), left)
        tally = _Tally(candidates, fitted, by_cell)
        if not found:
            reach = tally.reach(reach.columns, context.alpha)
        suspects = _clear(tally.suspects(), context.alpha)
        if suspects and context.options.cluster:
            suspects = suspects[:_MOST_CHECKED_BY_CLUSTER]
            moments = yield partial(_by_cluster, context, fitted, suspects, left)
            suspects = _clear(_allowing_for_clusters(suspects, moments), context.alpha)
        if not suspects:
            break
        found.append(suspects[0])
    return reach, found


def _clear(suspects: Iterable[Suspect], alpha: float) -> list[Suspect]:
    """The strongest first. A rule and its opposite are equally strong, and the smaller is the exception."""
    clear = [suspect for suspect in suspects if suspect.log_p() < math.log(alpha)]
    return sorted(clear, key=lambda suspect: suspect.log_p() * (1 - suspect.share / 100))


def _left(index: int, found: Sequence[SegmentRule], views: list[View]) -> View:
    """The model's view of the rows that are in no segment yet."""
    view = views[index]
    if not found:
        return view
    return view.take(~np.logical_or.reduce([rule(view.rows) for rule in found]))


def _strata(target: CalibrationTarget, left: Left, views: list[View]) -> Strata:
    return Strata.of(target, left(views))


def _sums_by_cell(candidates: Candidates, terms: Term, left: Left, views: list[View]) -> list[Array]:
    """Clustered rows come whole, and would not fit the processor's cache."""
    view = left(views)
    chunks = map(view.take, pieces(len(view.y)))
    return total(in_parallel(lambda some: candidates.sums_by_cell(some.rows, terms(some)), chunks))


class _Tally:
    """The sums of every rule, by family."""

    def __init__(self, candidates: Candidates, fitted: CalibrationCurve, by_cell: list[Array]) -> None:
        self.candidates, self.fitted, self.of_all = candidates, fitted, by_cell[0].sum(axis=0)
        by_family = zip(candidates.families, by_cell, strict=True)
        self.by_rule = {family: candidates.sums_by_rule(family, sums) for family, sums in by_family}
        self.testable = {family: are_testable(sums, self.of_all) for family, sums in self.by_rule.items()}
        self.rules = dict.fromkeys(_BY_COLUMNS, 0)
        for family, testable in self.testable.items():
            self.rules[len(family)] += int(testable.sum())

    def _looks(self, columns: int, test: int) -> float:
        sides = 2 if is_two_sided(self.fitted, test) else 1
        share = _BY_COLUMNS[columns] if self.rules[2] else 1
        return sides * self.rules[columns] / share / _BY_TEST[test]

    def suspects(self) -> Iterator[Suspect]:
        """The best rule of each family, by each test."""
        for family, sums in self.by_rule.items():
            for test in _BY_TEST:
                z = z_scores(self.fitted, sums, self.of_all, test) * self.testable[family]
                shares = _information_shares(sums, self.of_all, test)
                best = int(np.argmax(z * (1 - shares / 200)))
                if z[best] > 0:
                    rule, looks = self.candidates.rule(family, best), self._looks(len(family), test)
                    yield Suspect(rule, self.fitted, test, z[best], looks, shares[best])

    def reach(self, columns: tuple[str, ...], alpha: float) -> Search:
        """The fault in the level of a tenth of the rows that would be found four times in five."""
        rules = sum(self.rules.values())
        if not self.rules[1]:
            return Search(columns, rules, visible=None, had_power=False)
        whole, looks = sums_of(self.of_all, LEVEL), self._looks(2 if self.rules[2] else 1, LEVEL)
        z = critical(1 - 2 * min(alpha / looks, 0.25)) + _FOR_80_PERCENT_POWER
        size = max(z * math.sqrt(whole.variance / 0.09) / float(whole.information), FAULT_THAT_MATTERS)
        visible = size * self.fitted.unit if self.fitted.target.kind == "amount" else math.exp(min(size, 20))
        return Search(columns, rules, visible, had_power=size <= LARGE_FAULT)


def _by_cluster(
    context: RunContext, fitted: CalibrationCurve, suspects: Sequence[Suspect], left: Left, views: list[View]
) -> InfluenceMoments:
    view = left(views)
    residuals = fitted.residuals_of(view)

    influences = enumerate(
        influence(residuals, suspect.rule(view.rows), suspect.test, suspect.share) for suspect in suspects
    )
    return InfluenceMoments.of(influences, view.rows, context.budget.cluster_sums)


def _allowing_for_clusters(suspects: Sequence[Suspect], moments: InfluenceMoments) -> Iterator[Suspect]:
    """The score over the root of its clusters' summed squares, which no few clusters can make large."""
    for at, suspect in enumerate(suspects):
        noise = moments.noise(at)
        most = abs(noise.one_step) / (noise.se or math.inf)
        yield replace(suspect, z=min(suspect.z, most))
