"""When no name marks the outcome: which column fits the model's output, to offer it in the refusal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evalreport.common import names
from evalreport.reading import fit
from evalreport.reading.models.class_columns import ClassNames
from evalreport.reading.profiles import NumberProfile
from evalreport.reading.values import labels, numbers
from evalreport.sources.cells import MISSING, Batch, as_text
from evalreport.stats.rows import Array

_NO_OUTCOME = ("id", "index", "weight", "weights", "count", "date", "fold")
_LEAST_FIT = 0.05


@dataclass(frozen=True)
class _Sample:
    """A column's first rows as labels and as numbers. Two labels that are words count as 0 and 1."""

    name: str
    keys: Array
    classes: list[str]
    amounts: Array | None

    @classmethod
    def of(cls, name: str, column: pa.Array) -> "_Sample":
        keys = np.array([labels.Speller().key(text[:100]) for text in as_text(column).to_pylist()])
        classes = sorted(set(keys.tolist()) - set(MISSING))
        for parsed in (numbers.parse(column, mark) for mark in numbers.MARKS):
            if parsed.bad is None and parsed.values.ndim == 1:
                return cls(name, keys, classes, parsed.values)
            if parsed.bad is None and parsed.values.shape[1] == 2:  # a probability for each of two classes
                return cls(name, keys, classes, parsed.values[:, 1])
        if len(classes) == 2:
            return cls(name, keys, classes, np.where(np.isin(keys, classes), keys == classes[1], np.nan))
        return cls(name, keys, classes, None)


def likeliest_outcome(sample: Batch, free: Sequence[str], given_outputs: list[str]) -> str | None:
    """The column that fits the model's output best, unless none fits."""
    output_names = given_outputs + list(filter(names.is_output, free))
    output_names = output_names or _lone_probability(sample, free)
    others = [name for name in free if name and name not in output_names]
    outputs = [_Sample.of(name, sample[name]) for name in output_names[:5]]
    fits = {}
    for name in others[:50] + others[50:][-150:]:
        candidate = _Sample.of(name, sample[name])
        fits[name] = sum(_fit(candidate, output) for output in outputs)
        # A name such as predicted_price, or a score named after each class, settles a close call.
        is_repeated = any(set(names.words(name)) <= set(names.words(output.name)) for output in outputs)
        if _names_the_scores(candidate, [column for column in free if column != name]):
            fits[name] += 2
        elif is_repeated and fits[name] > _LEAST_FIT:
            fits[name] += 1
        elif names.has(name, _NO_OUTCOME):
            fits[name] /= 2
    return max((name for name in fits if fits[name] > _LEAST_FIT), key=lambda name: fits[name], default=None)


def _lone_probability(sample: Batch, free: Sequence[str]) -> list[str]:
    """The only column of fractions from 0 to 1, which stands in for an output that no name marks."""
    profiles = {name: NumberProfile.of(sample[name], ".") for name in free[-200:]}
    found = [name for name, seen in profiles.items() if seen.are_shares and not seen.whole]
    return found if len(found) == 1 else []


def _fit(outcome: _Sample, output: _Sample) -> float:
    """Near 1 if the output predicts the outcome, and 0 or less if it does not."""
    if set(output.classes) <= set(outcome.classes) and len(outcome.classes) <= len(outcome.keys) / 2:
        agreement = fit.kappa(outcome.keys, output.keys)
        return agreement if agreement * len(outcome.keys) ** 0.5 > 2 else 0
    if outcome.amounts is None or output.amounts is None:
        return 0
    correlation = fit.correlation(outcome.amounts, output.amounts)
    if not correlation:
        return 0
    if len(outcome.classes) != 2:  # R², which a feature on another scale fails
        squared_error = np.nanmean((outcome.amounts - output.amounts) ** 2)
        return max(float(1 - squared_error / np.nanvar(outcome.amounts)), 0)
    if len(output.classes) <= 2:
        return abs(correlation) / 2
    if np.nanmin(output.amounts) < 0 or np.nanmax(output.amounts) > 1:
        return abs(correlation) if names.has(output.name, names.SCORE_WORDS) else 0
    # An outcome's rate rises one for one with its probability. A feature that drives the model rises faster.
    is_second = outcome.keys == outcome.classes[1]
    slope = abs(correlation) * float(is_second.std() / np.nanstd(output.amounts))
    return max(abs(correlation) - 2 * max(slope - 1, 0) ** 2, abs(correlation) / 4)


def _names_the_scores(outcome: _Sample, columns: Sequence[str]) -> bool:
    """Whether each class of the outcome is a word that has a score column."""
    if not 1 < len(outcome.classes) <= 100 or any(
        key in labels.TRUTH or key.isdigit() for key in outcome.classes
    ):
        return False
    families = ClassNames(outcome.classes, labels.Speller(), outcome.name).families(columns[-200:])
    return any(len(family) == len(outcome.classes) for family in families.values())
