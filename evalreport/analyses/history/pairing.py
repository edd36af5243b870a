"""What a run stores so that a later one on the same rows can be paired with it, and that pairing."""

from dataclasses import dataclass, replace

import numpy as np

from evalreport.core.context import RunContext
from evalreport.core.measured import Extent, Measurements, Probe
from evalreport.core.passes import Question
from evalreport.core.summaries import Summaries
from evalreport.result import Measure, Pairing, Result
from evalreport.stats import buckets
from evalreport.stats.buckets import BUCKETS
from evalreport.stats.noise import Noise
from evalreport.stats.rows import Array, View, dot

FEWEST_BUCKETS = 8
# Ids may gain or lose some rows between runs. Places mean nothing once a row has moved.
SIMILARITY_NEEDED = {"id": 0.9, "position": 0.99}
_STORED = np.dtype("<f4")


def _rows_and_signs(context: RunContext, summaries: Summaries, extent: Extent) -> Question[Array | None]:
    """By bucket: the rows, and their centred outcomes summed with each row's own sign."""
    rows_by_class = summaries.outcomes.informative
    centre = summaries.models[0].outcome_mean
    if context.classes:
        centre = dot(np.arange(len(rows_by_class)) * 1.0, rows_by_class) / float(rows_by_class.sum())
    elif not summaries.models[0].outcome_variance:  # then only the ids can show that the rows are the same
        centre -= 1

    def summarise(views: list[View]) -> Array | None:
        rows = views[0].rows
        if rows.mark is None:
            return None
        bucket, signed = buckets.bucket_of(rows.mark), buckets.sign_of(rows.mark) * (rows.y - centre)
        if rows.informative is not None:
            signed = signed * rows.informative
        return np.array(
            [np.bincount(bucket, column, BUCKETS) for column in (rows.informative, signed)], float
        )

    found: Array | None = yield summarise
    return found


ROWS_AND_SIGNS = Probe(_rows_and_signs, wanted=lambda _, extent: extent == "all rows")


def with_pairing(result: Result, measurements: Measurements) -> Result:
    """Store the sums by bucket, if the rows can be told apart and are enough."""
    overall, by_id = measurements.overall, measurements.context.has_ids
    found = overall.found(ROWS_AND_SIGNS)
    if found is None or (not by_id and _is_sorted_by_outcome(measurements)):
        return result
    rows, signed = found
    starts = buckets.starts_with_enough_rows(rows)
    if len(starts) < FEWEST_BUCKETS:
        return result

    def packed(sums: Array, scale: float | None) -> bytes:
        return bytes((np.add.reduceat(sums, starts) / (scale or 1)).astype(_STORED).tobytes())

    influence = {
        model.name: {
            key: packed(sums, model.metrics[key].se)
            for key, sums in own.items()
            if _has_noise(model.metrics[key])
        }
        for model, own in zip(overall.models, overall.bucket_sums, strict=True)
    }
    outcomes = packed(signed, overall.outcome_sd)
    pairing = Pairing("id" if by_id else "position", bytes(starts), packed(rows, 1), outcomes, influence)
    return replace(result, pairing=pairing)


def _has_noise(measure: Measure) -> bool:
    return measure.se is not None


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
        return cls(now.pairing, then.pairing, starts) if len(starts) >= FEWEST_BUCKETS else None

    @property
    def similarity(self) -> float:
        """1 for the same rows, and about 0 for others."""
        return buckets.similarity(*(self._sums(each, each.outcomes) for each in (self.now, self.then)))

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


def _is_whole(pairing: Pairing) -> bool:
    columns = [pairing.outcomes, *(sums for model in pairing.influence.values() for sums in model.values())]
    size = _STORED.itemsize * len(pairing.starts)
    return all(len(sums) == size and np.isfinite(np.frombuffer(sums, _STORED)).all() for sums in columns)
