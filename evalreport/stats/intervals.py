"""Confidence intervals, each made from an estimate and its standard error.

Several are the hull of two intervals, which runs from the lower of their lows to the higher of their highs.
Such combinations and their cut-offs are this package's own, and rest on the coverage that simulation shows.
docs/methods.md has those figures, and says which metric uses which interval. Limits may fall outside a
metric's range, and the caller clips them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import permutations
from statistics import NormalDist
from typing import NamedTuple

from evalreport.stats.noise import Noise

Range = tuple[float, float]
FEW_EVENTS_FOR_LOGIT = 100


@lru_cache
def critical(level: float, degrees: float = math.inf) -> float:
    """The two-sided critical value of Student's t, which is the normal one by default."""
    z = NormalDist().inv_cdf((1 + level) / 2)
    if degrees > 200:  # here the series for Student's t is good to six digits, and spares an import
        return z + (z**3 + z) / (4 * degrees) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * degrees**2)
    from scipy.special import stdtrit

    return float(stdtrit(max(degrees, 1), (1 + level) / 2))


def two_sided_p(statistic: float, degrees: float = math.inf) -> float:
    """Return the two-sided p-value of a t statistic, or by default of a normal one.

    >>> round(two_sided_p(1.96), 3)
    0.05
    """
    if degrees > 1e5:
        return math.erfc(abs(statistic) / math.sqrt(2))
    from scipy.special import stdtr

    return float(2 * stdtr(max(degrees, 1), -abs(statistic)))


@dataclass(frozen=True)
class Evidence:
    """What an interval is made from: an estimate, its sampling noise and the confidence level.

    `trials` is the effective number of rows behind a rate, or 0 if there is none. `class_rows` is the
    effective number of rows in each class, which the intervals of ROC-AUC and KS need.
    """

    value: float
    noise: Noise
    level: float
    trials: float = 0.0
    class_rows: tuple[float, ...] = ()

    @property
    def z(self) -> float:
        """Return the normal critical value, or with G clusters that of Student's t on G-1 degrees."""
        if self.noise.clustered:
            return critical(self.level, self.noise.units - 1)
        return critical(self.level)

    @property
    def t(self) -> float:
        """Return Student's critical value on the degrees of freedom of the standard error."""
        return critical(self.level, self.noise.degrees)


Interval = Callable[[Evidence], Range]


def _hull(first: Range, second: Range) -> Range:
    return min(first[0], second[0]), max(first[1], second[1])


def wilson(rate: float, trials: float, z: float) -> Range:
    """Return Wilson's score interval for a binomial proportion.

    It holds every r with (rate - r)² ≤ z²·r(1 - r)/trials, and has no continuity correction. The trials need
    not be whole, and without any the interval runs from 0 to 1. Wilson (1927), Probable inference, the law
    of succession, and statistical inference.

    >>> [round(limit, 4) for limit in wilson(0.8, trials=10, z=1.96)]
    [0.4902, 0.9433]
    """
    if trials <= 0:
        return 0.0, 1.0
    pull = z * z / trials
    half = math.sqrt(max(pull * rate * (1 - rate), 0) + pull**2 / 4)
    return (rate + pull / 2 - half) / (1 + pull), (rate + pull / 2 + half) / (1 + pull)


def student(given: Evidence) -> Range:
    """Return the symmetric interval, value ± t·se, which assumes that the estimate is about normal.

    >>> [round(limit, 3) for limit in student(Evidence(5.0, Noise(se=1.0, units=10), level=0.95))]
    [2.738, 7.262]
    """
    half = given.t * given.noise.se
    return given.value - half, given.value + half


def rate(given: Evidence) -> Range:
    """Return Wilson's interval on the effective sample size, r(1 - r)/se² for a rate r.

    That is the number of independent trials that would give the same variance, so weights and clusters enter
    through se. Korn and Graubard (1998) use an effective sample size in this way for the Clopper-Pearson
    interval. Here it is capped at `given.trials`, unless that is 0. A rate of 0 or 1, or one without
    variance, has no such size, and takes the lesser of `given.trials` and the number of independent units.

    >>> all_right = Evidence(1.0, Noise(se=0.0, units=20), level=0.95, trials=20)
    >>> [round(limit, 3) for limit in rate(all_right)]
    [0.839, 1.0]
    """
    value, noise = given.value, given.noise
    varies = noise.se > 1e-12 and 1e-12 < value < 1 - 1e-12
    if not varies:
        return wilson(value, min(given.trials, noise.units), given.z)
    trials = value * (1 - value) / noise.se**2
    if given.trials:
        trials = min(trials, given.trials)
    return wilson(value, trials, given.z)


def mean_of_rates(given: Evidence) -> Range:
    """Return the interval of `rate` without its cap on the effective sample size.

    A mean of rates that lie far apart, or of values between 0 and 1, varies less than a binomial proportion
    with the same mean. Its effective sample size can therefore rightly exceed its rows.
    """
    if given.noise.se < 1e-12 or not 1e-12 < given.value < 1 - 1e-12:  # then no variance can tell them
        return rate(given)
    return rate(replace(given, trials=0.0))


def f1(given: Evidence) -> Range:
    """Return the interval of `rate` for the Jaccard index, mapped to F1.

    J = TP/(TP + FP + FN) = F1/(2 - F1) is a proportion, which F1 is not. Its standard error is
    2·se/(2 - F1)² by the delta method, and its trials are (2 - F1) times F1's, which are TP + (FP + FN)/2.
    F1 = 2J/(1 + J) rises with J, so the limits map back with the same coverage.
    """
    scale = 2 - given.value
    noise = replace(given.noise, se=given.noise.se * 2 / scale**2)
    low, high = rate(replace(given, value=given.value / scale, noise=noise, trials=given.trials * scale))
    return 2 * low / (1 + low), 2 * high / (1 + high)


def correlation(given: Evidence) -> Range:
    """Return the interval of `mean_of_rates` for (value + 1)/2, mapped back to run from -1 to 1.

    A correlation is not a proportion. The rescaling only borrows limits that stay in range and lean away
    from its ends.
    """
    return _as_a_share(mean_of_rates, given)


def _as_a_share(interval: Interval, given: Evidence) -> Range:
    """Apply an interval for values from 0 to 1 to a value that runs from -1 to 1."""
    noise = replace(given.noise, se=given.noise.se / 2)
    low, high = interval(replace(given, value=(given.value + 1) / 2, noise=noise))
    return 2 * low - 1, 2 * high - 1


def _on_logit_scale(given: Evidence) -> Range:
    """Return sigmoid(logit(v) ± t·se/(v(1 - v))) for a value v, by the delta method."""
    value = given.value
    if not 1e-12 < value < 1 - 1e-12:
        return value, value
    factor = math.exp(min(given.t * given.noise.se / (value * (1 - value)), 50))
    return value / (value + (1 - value) * factor), value / (value + (1 - value) / factor)


def _newcombe(value: float, rows: Range, z: float) -> Range:
    """Return Newcombe's score interval for the Mann-Whitney statistic, on classes of m and n rows.

    It holds every A with (value - A)² ≤ z²·V(A), and its ends are found by bisection:

        V(A) = A(1 - A)·(1 + ((m + n)/2 - 1)·((1 - A)/(2 - A) + A/(1 + A))) / (mn)

    V comes from a model of the scores and not from the rows, so the interval has a width even when the
    classes are completely separated. It is method 5 of Newcombe (2006), Confidence intervals for an effect
    size measure based on the Mann-Whitney statistic, part 2.
    """

    def holds(auc: float) -> bool:
        shape = 1 + (sum(rows) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
        return (value - auc) ** 2 <= z * z * auc * (1 - auc) * shape / (rows[0] * rows[1])

    def edge(outside: float) -> float:
        inside = value
        for _ in range(45):
            middle = (inside + outside) / 2
            if holds(middle):
                inside = middle
            else:
                outside = middle
        return inside

    return edge(0.0), edge(1.0)


def roc_auc(given: Evidence) -> Range:
    """Return the logit interval from DeLong's standard error, widened to Newcombe's on few rows.

    DeLong's standard error is itself noisy when a class is small, and is zero under complete separation. If
    it is zero, or a class has under `FEW_EVENTS_FOR_LOGIT` effective rows, the result is the hull of both
    intervals. A mean over K > 2 classes counts as one comparison whose smaller side has K²/Σ(1/rows) rows,
    since the mean of K independent estimates has that variance if each one's is proportional to 1/rows.

    >>> separated = Evidence(1.0, Noise(se=0.0, units=20), level=0.95, class_rows=(10, 10))
    >>> [round(limit, 2) for limit in roc_auc(separated)]
    [0.8, 1.0]
    """
    interval = _on_logit_scale(given)
    rows = sorted(size for size in given.class_rows if size)
    if rows[0] >= FEW_EVENTS_FOR_LOGIT and given.noise.se > 1e-12:
        return interval
    smaller = rows[0] if len(rows) == 2 else len(rows) ** 2 / sum(1 / size for size in rows)
    larger = max(smaller, sum(rows) - smaller)
    return _hull(interval, _newcombe(given.value, (smaller, larger), given.z))


def gini(given: Evidence) -> Range:
    """Return the interval of ROC-AUC, mapped by Gini = 2·ROC-AUC - 1."""
    return _as_a_share(roc_auc, given)


def ks(given: Evidence) -> Range:
    """Return an interval for the KS statistic whose lower limit allows for picking the best threshold.

    The construction is this package's own. With P and N effective rows in the two classes, let s be
    √(1/P + 1/N), or 2·se if that is larger.

    The upper limit is KS + z·se, where se is at least s/2·√(1 - KS²). That floor is the binomial standard
    error when recall and specificity are equal.

    Without skill, the one-sided statistic exceeds x·s with a probability of about exp(-2x²). Setting that to
    half of 1 - level gives the most that luck explains, 1.36·s at 95%, which few clusters raise by t/z. Up
    to that bound the lower limit is 0. Beyond it, the limit is that of the gap at a fixed threshold (the
    lower of Wald's and Wilson's) less s·∛(s·(1 - KS²)/(2π·KS)), and never further under KS than the bound.
    The last term approximates the upward bias of the maximum if each class's scores are normal with one
    variance. Its cube root is that of the maximum of Brownian noise around a parabola.
    """
    value, se = given.value, given.noise.se
    scale = max(math.sqrt(sum(1 / rows for rows in given.class_rows)), 2 * se)
    high = value + given.z * max(se, scale / 2 * math.sqrt(1 - value**2))

    few_clusters = given.z / critical(given.level)
    luck_alone = few_clusters * scale * math.sqrt(math.log(2 / (1 - given.level)) / 2)
    if value <= luck_alone:
        return 0.0, high
    selection_bias = scale * math.cbrt(scale * (1 - value**2) / (2 * math.pi * value))
    at_the_threshold = min(value - given.z * se, mean_of_rates(given)[0])
    return max(at_the_threshold - selection_bias, value - luck_alone), high


def average_precision(given: Evidence) -> Range:
    """Return the logit interval, widened to Wilson's on few positives.

    The logit interval is the delta method on the standard error from the influence function. If that is
    zero, or there are under `FEW_EVENTS_FOR_LOGIT` effective positives, the result is its hull with Wilson's
    interval, which treats average precision as a proportion of the positives.
    """
    interval = _on_logit_scale(given)
    if given.trials >= FEW_EVENTS_FOR_LOGIT and given.noise.se > 1e-12:
        return interval
    return _hull(interval, wilson(given.value, given.trials, given.z))


def hall(given: Evidence) -> Range:
    """Return the hull of Student's interval and Hall's skewness-corrected interval.

    With T = (value - truth)/se and k the skewness of the estimate, Hall's transformation is

        g(T) = T + k·T²/3 + k²·T³/27 + k/6

    It rises with T and removes the leading term of T's skewness. The limits solve g(T) = ±t, on one degree of
    freedom fewer than there are units. Hall (1992), On the removal of skewness by transformation.

    Hall's interval lengthens one side and shortens the other. The sample skewness is noisy, so the hull
    keeps the longer side only. Both intervals are too short if the sample has missed a heavy tail.

    >>> right_skewed = Evidence(5.0, Noise(se=1.0, units=10, skew=0.2), level=0.95)
    >>> [round(limit, 2) for limit in hall(right_skewed)]
    [2.74, 7.78]
    """
    skew, plain = given.noise.skew, student(given)
    if abs(skew) < 1e-6:
        return plain
    z = critical(given.level, given.noise.units - 1)
    low, high = (
        given.value - given.noise.se * 3 / skew * (math.cbrt(1 + skew * (end - skew / 6)) - 1)
        for end in (z, -z)
    )
    return _hull(plain, (low, high))


def root(given: Evidence) -> Range:
    """Return the interval for the root of a mean, such as RMSE, as the roots of the mean's `hall` limits.

    The mean's standard error is 2·value·se, which undoes the delta method.
    """
    noise = replace(given.noise, se=given.noise.se * 2 * given.value)
    low, high = hall(replace(given, value=given.value**2, noise=noise))
    return math.sqrt(max(low, 0)), math.sqrt(high)


def positive_ratio(given: Evidence) -> Range:
    """Return value·exp(±t·se/value), the delta method on the log scale. A value of 0 has no upper limit."""
    if given.value < 1e-300:
        return 0.0, math.inf
    factor = math.exp(min(given.t * given.noise.se / given.value, 50))
    return given.value / factor, given.value * factor


def skewed_ratio(given: Evidence) -> Range:
    """Return the hull of `positive_ratio` and `hall`, for a ratio of totals that a few large rows decide."""
    return _hull(positive_ratio(given), hall(given))


def r2(given: Evidence) -> Range:
    """Return the hull of two intervals for R²: `positive_ratio` for 1 - R², and `hall` for R² itself."""
    if given.value >= 1:
        return 1.0, 1.0
    low, high = positive_ratio(replace(given, value=1 - given.value))
    return _hull((1 - high, 1 - low), hall(given))


def skewed_p(given: Evidence) -> float:
    """Return the two-sided p-value against zero that agrees with `hall`.

    It is the larger of Student's and Hall's p-values, so it is under 1 - level exactly when the hull of
    their intervals leaves out zero. The standard error must not be zero.
    """
    t, skew = given.value / given.noise.se, given.noise.skew
    transformed = t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6
    return max(two_sided_p(t, given.noise.degrees), two_sided_p(transformed, given.noise.units - 1))


# --- The largest gap and the smallest ratio between several groups' rates.
#
# An ordinary interval for the best group less the worst ignores that they were picked as the extremes, and
# so finds gaps where there are none. Here every pair gets an interval, at a level at which all hold together,
# and the limits for the extreme follow from those. The groups are assumed to be independent.


class Rate(NamedTuple):
    """A value and its interval."""

    value: float
    low: float
    high: float


def level_for_each_pair(alpha: float, groups: int) -> float:
    """Return Bonferroni's confidence level for each pair, 1 - alpha/(the number of pairs).

    `gap` and `ratio` need each group's own interval at this level.

    >>> round(level_for_each_pair(0.06, groups=3), 3)
    0.98
    """
    return 1 - alpha / max(math.comb(groups, 2), 1)


def gap(rates: Sequence[Rate]) -> Rate:
    """Return the highest rate less the lowest, with a simultaneous interval.

    Each ordered pair of rates a and b gets the MOVER interval (Zou and Donner, 2008, Construction of
    confidence limits about effect measures):

        low  = a - b - √((a - a.low)² + (b.high - b)²)
        high = a - b + √((a.high - a)² + (b - b.low)²)

    If all of those hold, the largest difference lies between the largest low and the largest high. The
    limits are kept between 0 and 1.

    >>> [round(each, 3) for each in gap([Rate(0.5, 0.47, 0.53), Rate(0.3, 0.26, 0.34)])]
    [0.2, 0.15, 0.25]
    """
    pairs = list(permutations(rates, 2))
    value = max(a.value - b.value for a, b in pairs)
    low = max(a.value - b.value - math.hypot(a.value - a.low, b.high - b.value) for a, b in pairs)
    high = max(a.value - b.value + math.hypot(a.high - a.value, b.value - b.low) for a, b in pairs)
    return Rate(value, max(low, 0.0), min(high, 1.0))


def ratio(rates: Sequence[Rate]) -> Rate:
    """Return the lowest rate over the highest, with a simultaneous interval. Some rate must be over 0.

    Each ordered pair gets the MOVER interval for a ratio. If all of those hold, the smallest ratio lies
    between the smallest lower limit and the smallest upper limit, which is at most 1.

    >>> [round(each, 2) for each in ratio([Rate(0.5, 0.47, 0.53), Rate(0.3, 0.26, 0.34)])]
    [0.6, 0.51, 0.69]
    """
    lows = [_least_ratio(a, b) for a, b in permutations(rates, 2)]
    values = [rate.value for rate in rates]
    # The most that a over b can be is 1 over the least that b over a can be.
    return Rate(min(values) / max(values), min(lows), 1 / max(*lows, 1.0))


def _least_ratio(top: Rate, bottom: Rate) -> float:
    """Return the lower MOVER limit for the ratio a/b of two independent estimates.

    With l the lower limit of a and u the upper limit of b, it is

        l·(2a - l) / (ab + √((ab)² - l·(2a - l)·u·(2b - u)))

    This is the limit of Donner and Zou (2012), Closed-form confidence intervals for functions of the normal
    mean and standard deviation. The root is moved to the denominator, so that u = 2b does not divide by 0.
    """
    product, reach = top.value * bottom.value, top.low * (2 * top.value - top.low)
    root = math.sqrt(max(product**2 - reach * bottom.high * (2 * bottom.value - bottom.high), 0))
    return reach / (product + root) if reach > 0 else 0.0
