"""Several attempts at each item. They are one piece of evidence, and give the chance to pass in k tries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalreport.common import names
from evalreport.common.errors import InputError
from evalreport.common.wording import counted, named, series
from evalreport.core.metric import Metric
from evalreport.core.passes import Completion
from evalreport.core.task import Extent, RunContext
from evalreport.engines import Job
from evalreport.reading.decoding import ITEM, KeyColumn
from evalreport.reading.other_kinds import by_key
from evalreport.reading.planning import SidePlanner
from evalreport.stats import estimators, intervals
from evalreport.stats.merging import Keyed
from evalreport.stats.rows import Array, Rows, View
from evalreport.stats.summary import Estimate, Summary, Undefined

ATTEMPTS = "attempts"  # in `Rows.extras`


# --- Which rows are attempts at one item.

_ATTEMPT_WORDS = frozenset([
    "epoch", "seed", "attempt", "trial", "try", "retry", "repeat", "repetition", "rep", "replicate", "run",
    "rollout", "iteration", "completion", "generation",
])  # fmt: skip
_NUMBER_WORDS = frozenset(["id", "idx", "index", "no", "num", "number", "n", "random"])


def _numbers_the_attempts(name: str, *, has_k: bool) -> bool:
    """A sample is as often an item as an attempt, so it takes --k to say that there are attempts."""
    words = set(names.words(name)) - _NUMBER_WORDS
    return bool(words) and (words <= _ATTEMPT_WORDS or (has_k and words == {"sample"}))


def find_item(planner: SidePlanner, *, are_passes: bool) -> tuple[KeyColumn | None, list[str]]:
    """All of --id but a column that numbers the attempts, if that repeats or --k needs it, and a note."""
    options = planner.options
    if options.k and not planner.ids:
        raise InputError("--k needs --id, which says what rows are attempts at the same item.")
    if options.k and not are_passes:
        raise InputError("--k needs grades of pass or fail, and these are other numbers. Remove it.")
    if options.k and options.audit:
        raise InputError(
            "--audit corrects a mean grade, but not the chance to pass in --k attempts. Give one of the two."
        )
    item = [name for name in planner.ids if not _numbers_the_attempts(name, has_k=False)] or planner.ids
    if options.k and item == planner.ids:
        item = [name for name in item if not _numbers_the_attempts(name, has_k=True)] or item
    if not item or (item == planner.ids and planner.source.has_unique_ids and not options.k):
        return None, []
    attempts = by_key(planner.source, item).rows
    if not options.k and attempts.sum() <= 1.01 * len(attempts):
        return None, []
    note = f"Rows with the same {series(list(map(named, item)))} are attempts at one item."
    if item == planner.ids:
        note += " If they are those of different systems, add --model-column."
    if np.ptp(attempts):
        note += " Items with more attempts count for more in the mean. With --k 1 each counts once."
    return KeyColumn(tuple(item)), [note]


# --- pass@k.


def pass_at(k: int, attempts: Array, passes: Array) -> Array:
    """Return each item's chance that k of its attempts, drawn without replacement, hold a pass.

    With c passes in n attempts it is 1 - C(n - c, k)/C(n, k), an unbiased estimate of the chance that one of
    k new attempts passes. It needs n ≥ k. Chen and others (2021), Evaluating large language models trained on
    code, arXiv 2107.03374.

    >>> pass_at(2, attempts=np.array([4, 4, 4]), passes=np.array([0, 1, 3])).tolist()
    [0.0, 0.5, 1.0]
    """
    all_fail = np.ones(len(attempts))
    for drawn in range(min(k, int(attempts.max(initial=0)))):
        all_fail *= np.maximum(attempts - passes - drawn, 0) / np.maximum(attempts - drawn, 1)
    return 1 - all_fail


def _column(k: int, model: str) -> str:
    return f"pass at {k} of {model}"


def count_attempts(context: RunContext, extent: Extent) -> Job[Completion]:
    """Count each item's attempts and passes within one subset, so that each row can carry its item's."""

    def summarise(rows: Rows) -> Keyed:
        passes = [view.score * rows.repeats for view in context.views(rows)]
        return Keyed.of(rows.extras[ITEM], [rows.count, *passes])

    items: Keyed = yield summarise
    attempts, *passes = items.sums
    if extent == "all rows" and max(context.options.k) > attempts.max():
        raise InputError(
            f"--k {max(context.options.k)} needs that many attempts at each item, and none has over "
            f"{attempts.max():g}. Give a smaller --k, or check that --id names the item alone."
        )
    columns = {ATTEMPTS: attempts}
    for model, own in zip(context.models, passes, strict=True):
        columns |= {_column(k, model.name): pass_at(k, attempts, own) for k in context.options.k}
    return partial(_with_their_items, items.keys, columns)


def _with_their_items(keys: Array, columns: dict[str, Array], rows: Rows) -> Rows:
    at = np.searchsorted(keys, rows.extras[ITEM])
    return replace(rows, extras={**rows.extras, **{name: column[at] for name, column in columns.items()}})


def _share_of_its_item(view: View) -> Array:
    return np.asarray(1 / view.rows.extras[ATTEMPTS])


@dataclass(frozen=True)
class _PassAt:
    """The mean over the items, as a ratio of sums in which each row is its share of one item."""

    k: int

    def share_of_the_chance(self, view: View) -> Array:
        return np.asarray(view.rows.extras[_column(self.k, view.model.name)] * _share_of_its_item(view))

    def has_too_few(self, view: View) -> Array:
        return np.asarray(view.rows.extras[ATTEMPTS] < self.k)

    def __call__(self, summary: Summary) -> Estimate:
        if summary.sums[self.has_too_few]:
            raise Undefined(f"some items have under {self.k} attempts with a grade")
        over_items = estimators.ratio_of(self.share_of_the_chance, _share_of_its_item, "there are no items")
        ratio = over_items(summary)
        return replace(ratio, value=min(ratio.value, 1.0), trials=summary.outcomes.effective_rows)


def metrics(cutoffs: Sequence[int], mean_grade: Metric) -> list[Metric]:
    """A metric for each --k, which points the same way as the mean grade."""
    return [
        Metric(
            key=f"pass_at_{estimate.k}",
            name=f"Pass@{estimate.k}",
            meaning=f"The chance that an item passes at least once in {counted(estimate.k, 'attempt')}.",
            needs="numbers",
            estimate=estimate,
            terms=(estimate.share_of_the_chance, estimate.has_too_few, _share_of_its_item),
            interval=intervals.mean_of_rates,
            best=mean_grade.best,
            baseline=None,
            in_comparisons=True,
        )
        for estimate in map(_PassAt, dict.fromkeys(cutoffs))
    ]
