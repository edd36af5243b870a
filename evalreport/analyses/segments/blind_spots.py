"""A segment that has a range of outputs to itself bends the yardstick to fit it. Two more tests see it.

That is how a missing input shows: its rows get one default output, or outputs on another scale.
"""

import math

import numpy as np

from evalreport.analyses.segments.evidence import LEVEL, SLOPE, shares, sums_of, without_skew
from evalreport.analyses.segments.yardstick import Yardstick
from evalreport.stats.buckets import scrambled
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import ratio

AS_PREDICTED, ONE_OUTPUT = 2, 3  # the tests' numbers go on from those of `evidence`
LARGE_FAULT = math.log(2)  # in the yardstick's unit
_NEARLY_ALL, _MANY_OUTPUTS = 0.95, 50


def terms(yardstick: Yardstick, view: View) -> Array:
    """The last three columns of a row's terms.

    Each output gets a random direction. Their mean is about as long as the commonest output's share.
    """
    rows, bits = view.rows, (yardstick.gauge.position(view) + 0.0).view(np.uint64)
    angle = (scrambled(bits) >> np.uint64(48)).astype(np.float32)
    count = 1.0 if rows.informative is None else rows.informative
    squares = rows.weighted(yardstick.gauge.raw_residual(view)) ** 2 / rows.repeats
    return np.column_stack([squares, count * np.cos(angle), count * np.sin(angle)])


def z_as_predicted(yardstick: Yardstick, by_rule: Array, of_all: Array) -> Array:
    """For rows that are far off the model's own predictions, while the rest are not."""
    own = sums_of(by_rule, LEVEL)
    if not yardstick.gauge.can_be_taken_at_its_word:
        return np.zeros(len(by_rule))
    fault = ratio(np.abs(own.raw_score), own.information)
    is_hidden = np.abs(own.score) < np.abs(own.raw_score) * (1 - shares(by_rule, of_all, LEVEL)) / 2
    matters = is_hidden & (fault >= LARGE_FAULT) & (own.raw_score**2 >= 4 * by_rule[:, -3])
    for test in (LEVEL, SLOPE):
        rest = sums_of(of_all - by_rule, test)
        matters &= ratio(np.abs(rest.raw_score), rest.information) < fault / 4
    variance = np.maximum(own.variance, by_rule[:, -3])
    skew = np.sign(own.raw_score) * ratio(own.third_cumulant, variance**1.5)
    return np.where(matters, without_skew(ratio(np.abs(own.raw_score), np.sqrt(variance)), skew), 0)


def z_of_one_output(yardstick: Yardstick, by_rule: Array, of_all: Array) -> Array:
    """For rows that nearly all have one output, though their outcomes vary. That takes no test."""
    if (
        yardstick.gauge.distinct_outputs < _MANY_OUTPUTS
    ):  # grades and small trees give many rows one output by design
        return np.zeros(len(by_rule))
    rows = by_rule[:, 0]
    alike = ratio(np.hypot(by_rule[:, -2], by_rule[:, -1]), rows)
    scatter = ratio(sums_of(by_rule, LEVEL).squares, rows)
    do_vary = scatter >= sums_of(of_all, LEVEL).squares / of_all[0] / 4
    # This stands in for a z, so that the largest and purest such rule wins.
    return np.where((alike >= _NEARLY_ALL) & do_vary, np.sqrt(rows) * alike**10, 0)
