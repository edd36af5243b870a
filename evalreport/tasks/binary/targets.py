"""Which threshold reaches a precision, recall or specificity, also on new rows?

Recall and specificity get the exact binomial bound of an order statistic, at the lower end of the interval.
Precision gets the same test in a fixed sequence, from about 100 flags downwards until one fails. With weights
or clusters, the rows count as the independent trials that would give the same variance, so the tests are
approximate.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evalreport.common.wording import counted, decimal, percent, plain, sentence
from evalreport.core.analysis import Analysis, Update
from evalreport.core.page import Page, Row
from evalreport.core.passes import Question, side_by_side
from evalreport.core.task import ModelScope, RunContext
from evalreport.report.document import Cell, Section
from evalreport.result import Answer, ModelResult, Number, Part
from evalreport.stats import intervals
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Array, Model, View
from evalreport.stats.summary import Outcomes
from evalreport.tasks.binary.metrics import cut, direction_of, score_note
from evalreport.tasks.classification import ROC_AUC, share, threshold_over
from evalreport.tasks.shared import asking


@dataclass(frozen=True)
class Target:
    """A threshold at which a rate is shown to hold, with the figures that it has on these rows."""

    rule: str
    attainable: bool
    threshold: Number = None
    precision: Number = None
    recall: Number = None
    specificity: Number = None
    flagged_share: Number = None
    reason: str | None = None


TARGETS = Part[tuple[Target, ...]]("targets", ())


# --- The threshold at which a rate is shown to hold. One that just meets it here misses it half the time.

FIRST_FLAGS = 100
_NEXT_START, _STEP = 8, 1.01


@dataclass(frozen=True)
class ThresholdSearch:
    """One model and one target. Bins from `first_flagged` on are flagged."""

    rate: str
    target: float
    histogram: ScoreHistogram
    outcomes: Outcomes
    alpha: float  # of one test. The tests for precision come to under twice this.
    inflation: float = 1.0  # of the variance, beyond what each class's weights explain

    def trials_per_weight(self, at_rate: float) -> float:
        """How many independent trials a unit of weight is worth."""
        negative, positive = self.outcomes.usual_weights
        by_rate = {"recall": positive, "specificity": negative}
        typical_weight = by_rate.get(self.rate, positive * (1 - at_rate) + negative * at_rate)
        return float(1 / typical_weight / self.inflation)

    @property
    def fewest_trials(self) -> int:
        """With fewer, not even a perfect record would show the target."""
        return math.ceil(math.log(self.alpha) / math.log(self.target))

    def first_flagged(self) -> int | None:
        """None unless some rows, and not all, can be flagged with the target shown to hold."""
        bins, tp, fp = range(len(self.histogram) + 1), self.histogram.tp, self.histogram.fp
        if self.rate == "recall":
            first = bisect_left(bins, x=True, key=lambda at: not self._is_shown(tp[at], tp[0])) - 1
        elif self.rate == "specificity":
            first = bisect_left(bins, x=True, key=lambda at: self._is_shown(fp[0] - fp[at], fp[0]))
        else:
            first = self._for_precision()
        return first if 0 < first < len(self.histogram) else None

    def _is_shown(self, right: Array, weight: Array) -> bool:
        return bool(self._p_value(right, weight) <= self.alpha)

    def _p_value(self, right: Array, weight: Array) -> Array:
        """The exact binomial chance of so many right, if the true rate were only the target."""
        from scipy.special import betainc

        scale = self.trials_per_weight(self.target)
        wrong = np.maximum(weight - right, 0)
        return np.asarray(betainc(np.maximum(right * scale, 1e-300), wrong * scale + 1, self.target))

    def _for_precision(self) -> int:
        """Tests in a fixed sequence need no correction, but end at their first failure.

        So that bad luck near the top does not end the search, further sequences start lower down. Each has
        half the alpha of the one before, and none of them is chosen by looking at outcomes.
        """
        histogram, scale = self.histogram, self.trials_per_weight(self.target)
        trials = max(min(FIRST_FLAGS, histogram.weight * scale / 10), 2 * self.fewest_trials)
        start, alpha, first = trials / scale, self.alpha, len(histogram)
        while start <= histogram.weight:
            steps = math.ceil(math.log(histogram.weight / start, _STEP)) + 1
            volumes = np.geomspace(start, histogram.weight, steps)
            bins = np.array([histogram.reaching(histogram.weight - volume) for volume in volumes])
            holds = self._p_value(histogram.tp[bins], histogram.tp[bins] + histogram.fp[bins]) <= alpha
            passed = bins[np.logical_and.accumulate(holds) & (bins > 0)]
            first = int(passed.min(initial=first))
            start, alpha = start * _NEXT_START, alpha / 2
        return first


# --- Each target's threshold, allowing for weights, clusters and repeated rows.

_COUNTED = {"precision": "flagged row", "recall": "positive", "specificity": "negative"}


def _targets(scope: ModelScope) -> Question[Update]:
    rules = dict.fromkeys(scope.context.options.target)
    targets = yield from side_by_side([_search(scope, rule) for rule in rules])
    return lambda model: TARGETS.into(model, tuple(targets))


def _search(scope: ModelScope, rule: str) -> Question[Target]:
    """How noisy a rate is gets measured at the threshold that independent rows would allow."""
    context, index, summary, options = scope.context, scope.index, scope.summary, scope.context.options
    if not summary.rankings:
        return Target(rule, attainable=False, reason=str(ROC_AUC.estimate_on(summary)))
    rate, _, target = rule.partition(" >= ")
    search = ThresholdSearch(rate, float(target), summary.histograms[1], summary.outcomes, context.alpha / 2)
    if (options.weight or options.time or options.cluster) and (first := search.first_flagged()):
        lowest_flagged = search.histogram.low[first]
        found = yield lambda views: _rate(context, views[index], rate, lowest_flagged)
        search = _inflated(search, found)
    return _target(rule, search, scope.model)


def _rate(context: RunContext, view: View, rate: str, lowest_flagged: float) -> GroupMeans:
    """The second group holds the rows that the rate is of."""
    flagged = view.score >= lowest_flagged
    among = {"precision": flagged, "recall": view.y == 1, "specificity": view.y == 0}[rate]
    return context.means(among, flagged == view.y, view.rows, 2)


def _inflated(search: ThresholdSearch, found: GroupMeans) -> ThresholdSearch:
    rate, noise = float(found.means[1]), found.noises()[1]
    trials = min(float(found.trials[1]), noise.units)
    if noise.se > 1e-12:
        trials = rate * (1 - rate) / noise.se**2
    if noise.clustered:
        level = 1 - 2 * min(search.alpha, 0.4)
        trials *= (intervals.critical(level) / intervals.critical(level, noise.units - 1)) ** 2
    assumed = float(found.weight[1]) * search.trials_per_weight(rate)
    return replace(search, inflation=max(assumed / trials, 1.0))


def _target(rule: str, search: ThresholdSearch, model: Model) -> Target:
    first, histogram = search.first_flagged(), search.histogram
    if first is None:
        return Target(rule, attainable=False, reason=_why_not(search))
    tp, fp = float(histogram.tp[first]), float(histogram.fp[first])
    return Target(
        rule,
        attainable=True,
        threshold=threshold_over(histogram, first - 1, model),
        precision=share(tp, tp + fp),
        recall=share(tp, float(histogram.tp[0])),
        specificity=share(float(histogram.fp[0]) - fp, float(histogram.fp[0])),
        flagged_share=(tp + fp) / histogram.weight,
    )


def _why_not(search: ThresholdSearch) -> str:
    histogram, scale = search.histogram, search.trials_per_weight(search.target)
    weight = histogram.fp[0] if search.rate == "specificity" else histogram.tp[0]
    if weight * scale < search.fewest_trials:
        needed = counted(search.fewest_trials, f"independent {_COUNTED[search.rate]}")
        return f"showing it takes at least {needed}, and these rows cannot give that many"
    if search.rate != "precision":
        return f"it is shown only where {'every' if search.rate == 'recall' else 'no'} row is flagged"
    flagged = histogram.tp[:-1] + histogram.fp[:-1]
    enough = flagged * scale >= min(search.fewest_trials, flagged[0] * scale)
    best = float(np.max(histogram.tp[:-1][enough] / flagged[enough]))
    if best >= search.target:
        return f"the precision reaches {best:.3f} on these rows, which may be luck; more rows would tell"
    fewest = counted(search.fewest_trials, "independent flag")
    return f"showing it takes at least {fewest}, and with that many the precision is at most {best:.3f}"


# --- The section "Targets", and its lines on the first screen.

_CHANGES = ("ranking_dropped", "calibration_drift", "base_rate_shift", "weak_period")
_OVER_TIME = "The periods differ"


def _aim(target: Target) -> str:
    return target.rule.replace(" >= ", " of ")


def _threshold(target: Target) -> str:
    """Write the threshold with every digit, since rounding it could move rows across it."""
    short = plain(target.threshold)
    return short if float(short.replace(",", "")) == target.threshold else repr(target.threshold)


def _side(page: Page, model: ModelResult, target: Target) -> str:
    return f"{direction_of(page).above} {cut(model, target.threshold or 0, _threshold(target))}"


def _rule(page: Page, model: ModelResult, target: Target) -> str:
    side = _side(page, model, target)
    return f"that score {side}" if model.score_kind == "rank" else f"with a probability {side}"


def _has_moved(page: Page, model: ModelResult) -> bool:
    return any(page.finding(code, model, "periods") for code in _CHANGES)


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Can it hold each target?"""
    for target in TARGETS.of(model):
        question = f"Can it hold a {_aim(target)}?"
        if target.attainable:
            evidence = (
                f"Flags {percent(target.flagged_share)}; {percent(target.precision)} of flags are right, "
                f"and they find {percent(target.recall)} of the positives"
            )
            where = _side(page, model, target)
            if _has_moved(page, model):
                yield Answer(question, f"Only on average, {where}", "mixed", f"{evidence}. {_OVER_TIME}")
            else:
                yield Answer(question, f"Yes, {where}", "good", evidence)
        else:
            yield Answer(question, "Not shown at any threshold", "bad", sentence(str(target.reason)))


def _lead(page: Page, model: ModelResult) -> str:
    said = [
        f"Flag rows {_rule(page, model, target)} to hold a {_aim(target)}."
        if target.attainable
        else f"No threshold is shown to hold a {_aim(target)}."
        for target in TARGETS.of(model)
    ]
    if _has_moved(page, model) and any(target.attainable for target in TARGETS.of(model)):
        said.append(f"{_OVER_TIME}, so choose the threshold on the latest rows, with --where.")
    return page.about(model, " ".join(said))


def _rows(model: ModelResult) -> Iterator[Row]:
    for target in TARGETS.of(model):
        if target.attainable:
            rates = (target.flagged_share, target.precision, target.recall, target.specificity)
            at = target.threshold or 0
            threshold = Cell(_threshold(target), score_note(model, at), values={"": at})
            yield [sentence(_aim(target)), threshold, *map(decimal, rates)]
        else:
            aim = Cell(sentence(_aim(target)), sentence(str(target.reason)))
            yield [aim, Cell("None", tone="bad"), "", "", "", ""]


def build_section(page: Page) -> Section:
    """Each target's threshold, and what it does on these rows."""
    note = (
        "A threshold that just meets a target on these rows misses it on new ones half the time. "
        f"Each of these has room to spare, so that with {page.result.run.level * 100:g}% confidence the rate "
        "holds over many rows like these. Each target is met on its own. "
        "Give a threshold as --threshold to review the model there."
    )
    header = ["Target", "Threshold", "Flagged", "Precision", "Recall", "Specificity"]
    table = page.by_model("The threshold for each target", header, "pnnnnn", _rows, note)
    return Section("targets", "Targets", page.each(_lead), [table])


# --- The question as a whole.

ANALYSIS = Analysis(
    name="targets",
    ask=asking(_targets, given="target"),
    applies=lambda result: "target" in result.run.options,
    answers=answers,
    section=build_section,
)
