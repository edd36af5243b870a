"""Refuses a row that is the sum of the others, whatever the table's format and wherever the row stands."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from evalreport.reading.survey import Survey
from evalreport.reading.values import parse_numbers
from evalreport.sources.cells import Batch
from evalreport.sources.source import Filtered
from evalreport.stats.rows import Array

_FEWEST_TERMS = 5  # the sum of fewer may equal another row by chance


def refuse_a_total(survey: Survey, columns: Sequence[str]) -> None:
    """One such row holds nearly all the variance, and gives any model an R² of 1."""
    marks = {name: survey[name].mark for name in columns if name in survey.columns}
    if not marks or not all(survey[name].numbers.are_scalars for name in marks):
        return
    largest = [max(survey[name].numbers.low, survey[name].numbers.high, key=abs) for name in marks]
    name = next(iter(marks))
    # Even amounts of both signs sum to about the root of their number, which spares most tables a pass.
    sizes = np.abs(np.nan_to_num(survey.sampled_numbers(name)))
    usual = np.median(sizes[sizes > 0]) if sizes.any() else 0
    if abs(largest[0]) < usual * max(math.sqrt(survey.source.estimated_rows) / 4, 2):
        return
    whole = survey.source.inner if isinstance(survey.source, Filtered) else survey.source
    sums = whole.fold(list(marks), partial(_sums, marks, largest))
    assert sums is not None
    # The other rows may include a row of means, or subtotals.
    terms = sums[0, 1]
    shares = (1, 1 + 1 / max(terms - 2, 1), 2)
    others = sums[:, 0] - largest
    is_total = any(np.allclose(others, np.multiply(largest, share), 0.005, 0) for share in shares)
    stands_alone = sums[0, 2] == 1  # of two equal rows among small ones, each is the sum of the others
    if is_total and stands_alone and terms > _FEWEST_TERMS:
        problem = "is the sum of the other rows, so that row is a total and not a prediction. Remove it."
        raise survey.refuse_number(name, lambda values: values == largest[0], problem)


def _sums(marks: Mapping[str, str], largest: Sequence[float], batch: Batch) -> Array:
    """For each column, its sum, how many of its numbers are not 0, and how many equal its largest."""
    sums = []
    for (name, mark), top in zip(marks.items(), largest, strict=True):
        column = np.nan_to_num(parse_numbers(batch[name], mark).values)
        sums.append([column.sum(), np.count_nonzero(column), (column == top).sum()])
    return np.array(sums)
