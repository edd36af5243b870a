"""Two score tests for each rule: of the residuals' level, and of their slope along the output."""

import math
from typing import NamedTuple

import numpy as np

from evalreport.analyses.segments.yardstick import Strays, Yardstick
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import ratio

LEVEL, SLOPE = 0, 1
FAULT_THAT_MATTERS = math.log(1.25)  # in the yardstick's unit
FEWEST_ROWS = 30


class Sums(NamedTuple):
    """Over the rows of each rule, for one test."""

    score: Array  # the weighted residuals
    squares: Array
    variance: Array
    third_cumulant: Array
    information: Array
    raw_score: Array  # the residuals from the model's own predictions
    overall_score: Array  # and from the first yardstick, which is that of all rows


def terms(yardstick: Yardstick, first: Yardstick, view: View) -> Array:
    """A row for each row: its count, and its part in the `Sums` of each test."""
    rows, gauge, strays = view.rows, yardstick.gauge, yardstick.strays(view)
    score = raw = overall = rows.weighted(strays.residual)
    if gauge.can_be_taken_at_its_word:
        raw = rows.weighted(gauge.raw_residual(view))
    if first is not yardstick:
        overall = rows.weighted(first.strays(view).residual)
    squares = score**2 / rows.repeats
    level = Sums(score, squares, strays.variance, strays.third_cumulant, strays.information, raw, overall)
    lever, squared = strays.lever, strays.lever**2
    powers = Sums(lever, squared, squared, squared * lever, squared, lever, lever)
    slope = [term * power for term, power in zip(level, powers, strict=True)]
    count = np.ones(len(rows)) if rows.informative is None else rows.informative
    return np.column_stack([count, *level, *slope])


def sums_of(summed_terms: Array, test: int) -> Sums:
    """One test's part of summed `terms`."""
    width = len(Sums._fields)
    return Sums(*summed_terms.T[1 + test * width : 1 + (test + 1) * width])


def are_testable(by_rule: Array, of_all: Array) -> Array:
    """Rules with enough rows on each side. This looks at no outcome."""
    return np.asarray((by_rule[:, 0] >= FEWEST_ROWS) & (by_rule[:, 0] <= 0.9 * of_all[0] - FEWEST_ROWS))


def shares(by_rule: Array, of_all: Array, test: int) -> Array:
    """Each rule's share of the information, which is how much it has pulled the yardstick its own way."""
    own, whole = sums_of(by_rule, test).information, sums_of(of_all, test).information
    return ratio(own, np.full(len(own), whole)).clip(0, 0.99)


def z_scores(yardstick: Yardstick, by_rule: Array, of_all: Array, test: int) -> Array:
    """How sure each rule's fault is, or 0 where there is none that matters."""
    own, whole, share = sums_of(by_rule, test), sums_of(of_all, test), shares(by_rule, of_all, test)
    inside, rest = own.variance, np.maximum(whole.variance - own.variance, 0)
    if test == SLOPE or yardstick.gauge.kind == "amount":  # here rows may be harder than their output says
        inside, rest = np.maximum(inside, own.squares), np.maximum(rest, whole.squares - own.squares)
    score = own.score - share * whole.score
    variance = inside * (1 - share) ** 2 + rest * share**2
    third = own.third_cumulant * (1 - share) ** 3 - (whole.third_cumulant - own.third_cumulant) * share**3
    z = without_skew(ratio(np.abs(score), np.sqrt(variance)), np.sign(score) * ratio(third, variance**1.5))

    information = np.sqrt(np.maximum(own.information * sums_of(by_rule, LEVEL).information, 0))
    matters = np.abs(score) >= FAULT_THAT_MATTERS * information * (1 - share)
    matters &= own.score**2 >= 4 * own.squares * (1 - share) ** 2  # no row or two make a segment
    # Once many rows are set aside, the rest are unusual, and a usual segment would stand out among them.
    matters &= np.sign(score) * own.overall_score >= FAULT_THAT_MATTERS / 2 * information * (1 - share)
    if yardstick.gauge.can_be_taken_at_its_word:
        # Beside a large broken segment, the sound rest strays from the yardstick too.
        matters &= np.abs(own.raw_score) >= FAULT_THAT_MATTERS / 2 * information
    if not is_two_sided(yardstick, test):
        matters &= score < 0
    return np.where(matters, z, 0)


def is_two_sided(yardstick: Yardstick, test: int) -> bool:
    """More right answers than elsewhere are no weakness, and nor is a steeper slope."""
    return test == LEVEL and yardstick.gauge.kind != "right answers"


def without_skew(z: Array, skew: Array) -> Array:
    """Wilson and Hilferty's (1931) normal deviate on the long side of a skewed sum."""
    skew = np.maximum(skew, 1e-6)
    return np.asarray(np.minimum(z, 6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + np.minimum(skew, 2) / 6))


def influence(strays: Strays, is_inside: Array, test: int, share: float) -> Array:
    """Each row's part in a rule's score. A shock that a whole cluster shares cancels out of it."""
    return np.asarray(strays.residual * (is_inside - share) * (strays.lever if test == SLOPE else 1))
