"""What happens when rows above a threshold are acted on."""

import math
from collections.abc import Sequence

import numpy as np

from evalreport.analysis.setup import Setup
from evalreport.common.errors import InputError
from evalreport.options import Options, flag
from evalreport.result import Curve, Threshold
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import Model, Task
from evalreport.stats.summary import Summary

DEFAULT_THRESHOLDS = {
    "binary": (0.5, 0.3, 0.2, 0.1),
    "multiclass": (0.5, 0.7, 0.8, 0.9, 0.95),
    "regression": (),
}
RANK_SHARES = (0.1, 0.2, 0.3, 0.5)
COST_FACTORS = (0.5, 2.0)


def break_even(cost: float, value: float) -> float:
    return float(f"{cost / value:.15g}")  # so that 0.3 / 1.5 is the threshold 0.2


def chosen_thresholds(task: Task, models: Sequence[Model], options: Options) -> list[tuple[float, ...]]:
    """Each model's thresholds. Ranks that were given none have none yet."""
    have_scale = [m.kind != "label" and (task == "binary" or m.kind != "rank") for m in models]
    for name in ("threshold", "top"):
        if getattr(options, name) and not any(have_scale):
            raise InputError(
                f"{flag(name)} needs {'scores' if task == 'binary' else 'probabilities'}, "
                "and the input has none. Remove it, or add --score."
            )
    outside = [threshold for threshold in options.threshold if not 0 <= threshold <= 1]
    if outside and (task != "binary" or any(model.gives_probabilities for model in models)):
        raise InputError(
            f"--threshold {outside[0]:g} is not a probability. "
            "Give a number from 0 to 1, such as 0.2, or declare every score a rank with --score-kind rank."
        )
    implied = [break_even(options.cost, options.value)] if options.cost and options.value else []
    usual = tuple(dict.fromkeys(options.threshold or [*implied, *DEFAULT_THRESHOLDS[task]]))
    return [
        usual if has_scale and (model.kind != "rank" or options.threshold) else ()
        for model, has_scale in zip(models, have_scale, strict=True)
    ]


def exact_thresholds(setup: Setup, index: int) -> list[float]:
    """Those of the table, and for probabilities, every hundredth and those that costs imply."""
    if setup.models[index].kind == "rank":
        return list(setup.thresholds[index])
    cost, value = setup.options.cost, setup.options.value
    implied = [break_even(cost * factor, value) for factor in (1, *COST_FACTORS)] if cost and value else []
    return [*setup.thresholds[index], *(step / 100 for step in range(101)), *(min(t, 1.0) for t in implied)]


def threshold_over(tally: ScoreHistogram, index: int, model: Model) -> float:
    """The shortest number that leaves this bin unflagged and flags the next."""
    low = float(tally.high[index])
    high = float(tally.low[index + 1]) if index + 1 < len(tally) else low
    own, middle = model.probability(np.array([low, low + (high - low) / 2])).tolist()
    rounded = (float(f"{start:.{digits}g}") for digits in range(1, 17) for start in (own, middle))
    return next((t for t in rounded if model.cut(t) == low or low < model.cut(t) < high), float(own))


def rank_thresholds(tally: ScoreHistogram, model: Model) -> tuple[float, ...]:
    ends = (min(tally.reaching((1 - share) * tally.weight), max(len(tally) - 2, 0)) for share in RANK_SHARES)
    return tuple(dict.fromkeys(threshold_over(tally, index, model) for index in ends))


def _share(part: float, whole: float) -> float | None:
    return min(part / whole, 1.0) if whole else None


def _row(
    threshold: float | None, tp: float, fp: float, positives: float, negatives: float, is_probability: bool
) -> Threshold:
    weight, fn, tn = positives + negatives, max(positives - tp, 0.0), max(negatives - fp, 0.0)
    odds = threshold / (1 - threshold) if is_probability and threshold is not None and threshold < 1 else None
    gaps = {
        "no row is flagged": not tp + fp,
        "no row is positive": not positives,
        "no row is negative": not negatives,
        "net benefit needs a probability threshold under 1": odds is None,
    }
    return Threshold(
        threshold,
        (tp + fp) / weight,
        (tp + tn) / weight,
        _share(tp, tp + fp),
        _share(tp, positives),
        _share(tn, negatives),
        _share(2 * tp, tp + fp + positives),
        tp,
        fp,
        fn,
        tn,
        None if odds is None else (tp - fp * odds) / weight,
        "; ".join(gap for gap, applies in gaps.items() if applies) or None,
    )


def table(summary: Summary, thresholds: Sequence[float]) -> tuple[Threshold, ...]:
    model = summary.model
    if model.kind == "label":
        assert summary.confusion is not None
        negatives, positives = summary.outcomes.weight.tolist()
        tp, flagged = float(summary.confusion.right[1]), float(summary.confusion.predicted[1])
        return (_row(None, tp, max(flagged - tp, 0.0), positives, negatives, False),)
    tally = summary.histograms[1]
    sides = tally.above(-math.inf)
    return tuple(_row(t, *tally.above(model.cut(t)), *sides, model.gives_probabilities) for t in thresholds)


def withholding(tally: ScoreHistogram, model: Model, thresholds: Sequence[float]) -> tuple[Threshold, ...]:
    """For multiclass: the share of answers kept above each confidence, and their accuracy."""
    counts = [(threshold, *tally.above(model.cut(threshold))) for threshold in thresholds]
    return tuple(
        Threshold(
            t,
            (right + wrong) / tally.weight,
            _share(right, right + wrong),
            tp=right,
            fp=wrong,
            reason="only tp (right answers kept), fp and accuracy apply"
            if right + wrong
            else "no answer is kept",
        )
        for t, right, wrong in counts
    )


def curve(setup: Setup, index: int, tally: ScoreHistogram) -> Curve:
    model, ends = setup.models[index], set(range(len(tally))) if len(tally) <= 200 else {len(tally) - 1}
    if len(tally) > 200:
        # Even steps in rows and in positives, and finer ones at the top, where rare positives sit.
        shares = [*np.linspace(0, 1, 101)[1:], *(1 - np.geomspace(1e-5, 0.05, 30))]
        ends |= {tally.reaching(share * tally.weight) for share in shares}
        by_positives = np.searchsorted(tally.tp[:0:-1], np.linspace(0, tally.tp[0], 51)[1:-1])
        ends |= set(np.clip(len(tally) - 1 - by_positives, 0, len(tally) - 1).tolist())
    points = {(threshold_over(tally, end, model), end + 1) for end in ends}
    points |= {
        (t, int(np.searchsorted(tally.high, model.cut(t), "right"))) for t in exact_thresholds(setup, index)
    }
    thresholds, starts = zip(*sorted(points), strict=True)
    tp, fp = (tuple(sums[list(starts)].tolist()) for sums in (tally.tp, tally.fp))
    return Curve(thresholds, tp, fp, float(tally.tp[0]), float(tally.fp[0]))
