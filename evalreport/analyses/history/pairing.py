"""What a run stores so that a later one on the same rows can be paired with it, and that pairing.

Two runs have the same rows when their outcomes, signed by a hash and summed in the same buckets, have a
cosine of 0.9, or of 0.99 where rows are known by their position alone.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from evalreport.core.analysis import Measurements
from evalreport.core.passes import Question
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Probe, RunContext
from evalreport.result import Measure, Pairing, Result
from evalreport.stats import buckets
from evalreport.stats.buckets import BUCKETS
from evalreport.stats.dependence import codes
from evalreport.stats.merging import Additive
from evalreport.stats.noise import Noise
from evalreport.stats.rows import Array, View, dot

FEWEST_BUCKETS = 8
# Ids may gain or lose some rows between runs. Places mean nothing once a row has moved.
SIMILARITY_NEEDED = {"id": 0.9, "position": 0.99}
_STORED = np.dtype("<f4")


@dataclass(frozen=True)
class _Sums(Additive):
    """Sums by bucket. Each row has a sign of its own, as if by a coin that always falls the same way."""

    rows: Array
    outcomes: Array  # centred, with the row's sign
    ids: Array  # the sign alone
    scores: dict[str, Array]  # by model, the sign times another that the score decides
    score_signs: dict[str, float]  # the sum of those others over all buckets


def _rows_and_signs(context: RunContext, summaries: Summaries, extent: Extent) -> Question[_Sums | None]:
    rows_by_class = summaries.outcomes.informative
    centre = summaries.models[0].outcome_mean
    if context.classes:
        centre = dot(np.arange(len(rows_by_class)) * 1.0, rows_by_class) / float(rows_by_class.sum())
    elif not summaries.models[0].outcome_variance:  # then only the ids can show that the rows are the same
        centre -= 1

    def summarise(views: list[View]) -> _Sums | None:
        rows = views[0].rows
        if rows.mark is None:
            return None
        bucket, sign = buckets.bucket_of(rows.mark), buckets.sign_of(rows.mark)
        if rows.informative is not None:
            sign = sign * rows.informative
        # In single precision, a score keeps its sign however the file stored it.
        of_scores = {
            view.model.name: codes(context.task.output(view).astype(np.float32)) % 2 * 2 - 1
            for view in views
            if context.has_ids and not view.model.is_coarse
        }

        def summed(column: Array | None) -> Array:
            return np.bincount(bucket, column, BUCKETS) * 1.0

        return _Sums(
            summed(rows.informative),
            summed(sign * (rows.y - centre)),
            summed(sign) if of_scores else np.zeros(BUCKETS),
            {name: summed(sign * own) for name, own in of_scores.items()},
            {name: float(own.sum()) for name, own in of_scores.items()},
        )

    found: _Sums | None = yield summarise
    return found


ROWS_AND_SIGNS = Probe(_rows_and_signs)


def with_pairing(result: Result, measurements: Measurements) -> Result:
    """Store the sums by bucket, if the rows can be told apart and are enough."""
    overall, by_id = measurements.overall, measurements.context.has_ids
    found = overall.found(ROWS_AND_SIGNS)
    if found is None or (not by_id and _is_sorted_by_outcome(measurements)):
        return result
    starts = buckets.starts_with_enough_rows(found.rows)
    if len(starts) < FEWEST_BUCKETS:
        return result

    def packed(sums: Array, scale: float | None) -> bytes:
        return bytes((np.add.reduceat(sums, starts) / (scale or 1)).astype(_STORED).tobytes())

    influence = {
        model.name: {
            key: packed(sums, se) for key, sums in own.items() if (se := model.metrics[key].se) is not None
        }
        for model, own in zip(overall.models, overall.bucket_sums, strict=True)
    }
    rows, outcomes = packed(found.rows, 1), packed(found.outcomes, overall.outcome_sd)
    pairing = Pairing("id" if by_id else "position", bytes(starts), rows, outcomes, influence)
    # Where one score is very common, two runs would agree on most ids by chance.
    varied = [name for name, signs in found.score_signs.items() if abs(signs) < found.rows.sum() / 2]
    if varied:
        scores = {name: packed(found.scores[name], 1) for name in varied}
        pairing = replace(pairing, ids=packed(found.ids, 1), scores=scores)
    return replace(result, pairing=pairing)


def _is_sorted_by_outcome(measurements: Measurements) -> bool:
    """Two samples that are each sorted by their outcome match place for place, and are not the same rows."""
    classes, turns = len(measurements.context.classes), measurements.ledger.turns
    return turns <= max(classes, 5) or (classes > 0 and turns < measurements.overall.outcomes.events / 10)


@dataclass(frozen=True)
class Pair:
    """Two runs on the same rows, and the buckets that both have."""

    now: Pairing
    then: Pairing
    starts: Array
    spread_ratio: float  # each run stores its outcomes in its own standard deviations

    @classmethod
    def of(cls, now: Result, then: Result) -> "Pair | None":
        """None unless the same rows have the same outcomes in both."""
        pair = cls.of_any(now, then)
        return pair if pair and pair.similarity >= SIMILARITY_NEEDED[pair.now.by] else None

    @classmethod
    def of_any(cls, now: Result, then: Result) -> "Pair | None":
        """Whatever their rows. None unless both have enough buckets."""
        if not (now.pairing and then.pairing and _is_whole(then.pairing)):
            return None
        starts = np.intersect1d(list(now.pairing.starts), list(then.pairing.starts))
        spread_ratio = (now.data.outcome_sd or 1) / (then.data.outcome_sd or 1)
        return cls(now.pairing, then.pairing, starts, spread_ratio) if len(starts) >= FEWEST_BUCKETS else None

    @property
    def similarity(self) -> float:
        """1 for the same rows, and about 0 for others."""
        return buckets.similarity(*(self._sums(each, each.outcomes) for each in (self.now, self.then)))

    def only_lost_rows(self, *, are_clustered: bool) -> bool:
        """Whether the new run has some of the old one's rows with their outcomes, and no others.

        No bucket can then have grown. In a large file losses hide gains in every bucket, but a bucket's
        change has the variance of its lost and gained rows together, while its mean is their difference.
        """
        before = self._sums(self.then, self.then.rows)
        lost = before - self._sums(self.now, self.now.rows)
        if self.similarity < 0.6 or lost.min() < 0:
            return False
        unevenness = float(((lost - lost.sum() * before / before.sum()) ** 2).sum())
        return are_clustered or _losses_explain(unevenness, lost)

    def has_old_scores(self, *, had_pending_rows: bool) -> bool:
        """Whether the ids that both runs have kept their very scores.

        The squared distance between two runs' sums of signs counts the rows that only one run has. A row
        whose score has changed counts twice more among the scores than among the ids. Windows that overlap
        also keep their scores, but they keep their outcomes too, and bring new ids. After a run
        with pending rows, the new ids may all be pending, so only new outcomes count then.
        """
        rows, count = self._sums(self.now, self.now.rows), len(self.starts)
        lost = self._sums(self.then, self.then.rows) - rows
        new, old = (self._sums(each, each.outcomes) for each in (self.now, self.then))
        for model in self.now.scores.keys() & self.then.scores.keys():
            ids = [self._sums(each, each.ids) for each in (self.now, self.then)]
            scores = [self._sums(each, each.scores[model]) for each in (self.now, self.then)]
            unshared, apart = (float(((ours - theirs) ** 2).sum()) for ours, theirs in (ids, scores))
            changed, noise = (apart - unshared) / 2, unshared / math.sqrt(count)
            are_related = buckets.similarity(*scores) > math.tanh(4 / math.sqrt(count))  # by Fisher's z
            kept_scores = are_related and changed < 0.01 * rows.sum() + 3 * noise
            are_outcomes_gone = buckets.overlap(self.spread_ratio * new, old) < buckets.overlap(*ids) - 0.3
            has_new_outcomes = noise < 0.06 * rows.sum() and are_outcomes_gone
            has_no_new_ids = not had_pending_rows and lost.min() >= 0 and _losses_explain(unshared, lost)
            if kept_scores and (has_new_outcomes or has_no_new_ids):
                return True
        return False

    @property
    def has_the_same_errors(self) -> bool:
        """Whether every row has the same influence on every figure in both runs."""
        ours, theirs = (
            [self._sums(each, sums) for model in each.influence.values() for sums in model.values()]
            for each in (self.now, self.then)
        )
        return len(ours) == len(theirs) and np.allclose(ours, theirs, atol=1e-5)

    def noise(self, key: str, new: tuple[str, Measure], old: tuple[str, Measure]) -> Noise | None:
        """Of the change in one metric, given each run's model by name with its measure."""
        sums = []
        for pairing, (model, measure) in ((self.now, new), (self.then, old)):
            stored = pairing.influence.get(model, {}).get(key)
            if stored is None:
                return None
            sums.append(self._sums(pairing, stored) * (measure.se or 1))
        return buckets.paired_noise(sums[0] - sums[1], self._sums(self.now, self.now.rows))

    def _sums(self, pairing: Pairing, stored: bytes) -> Array:
        places = np.searchsorted(list(pairing.starts), self.starts)
        return np.add.reduceat(np.frombuffer(stored, _STORED).astype(float), places)


def _losses_explain(squares: float, lost: Array) -> bool:
    """Whether a sum of squares over the buckets is within four standard errors of the rows lost."""
    return bool(squares <= lost.sum() * (1 + 4 * math.sqrt(2 / len(lost))))


def _is_whole(pairing: Pairing) -> bool:
    columns = [pairing.rows, pairing.outcomes, *pairing.scores.values()]
    columns += [pairing.ids] if pairing.scores else []
    columns += [sums for model in pairing.influence.values() for sums in model.values()]
    size = _STORED.itemsize * len(pairing.starts)
    return all(len(sums) == size and np.isfinite(np.frombuffer(sums, _STORED)).all() for sums in columns)
