"""Rows that total or average a table, and so are none of its data."""

import math
import re
from collections.abc import Sequence

from evalreport.sources.formats.layout import Row, filled

_SUMMARY_TITLE = re.compile(r"((grand |sub ?)?totals?|sum|mean|average):?", re.IGNORECASE)


def summary_rows(rows: Sequence[Row], *, is_whole: bool) -> list[Row]:
    """The last rows that total the table. `rows` are its first and last, or all of it if `is_whole`."""
    data = list(rows)
    while len(data) > 1 and _is_titled_as_summary(data[-1], rows):
        data.pop()
    titled = list(rows[len(data) :])
    if not is_whole or len(data) < 2:
        return titled
    if not titled:
        return _untitled_total(data)
    # "mean" may also be a row's own text.
    first = titled[0]
    is_data = filled(first) == len(first) and _totalled_columns(first, data, divisors=[1, len(data)]) < 2
    if is_data and "total" not in _title(first).lower():
        return titled[1:]
    return titled


def notes_on(summaries: Sequence[Row]) -> list[str]:
    """Names each row that was left out."""
    texts = [", ".join(filter(str.strip, row)) for row in summaries]
    return [f"The row “{text[:60]}” was taken as a summary and left out." for text in texts]


def _title(row: Row) -> str:
    return next(filter(str.strip, row)).strip()


def _is_titled_as_summary(row: Row, rows: Sequence[Row]) -> bool:
    title = _title(row)
    return bool(_SUMMARY_TITLE.fullmatch(title)) and sum(title in other for other in rows) == 1


def _untitled_total(rows: Sequence[Row]) -> list[Row]:
    """Under any title, the sums of two columns make a total. Class numbers can add up by chance."""
    last = rows[-1]
    is_total = _totalled_columns(last, rows[:-1], divisors=[1], fewest_values=4) > 1
    if is_total and math.isnan(_number(last[0])):
        return [last]
    return []


def _totalled_columns(row: Row, data: Sequence[Row], divisors: Sequence[int], fewest_values: int = 1) -> int:
    """In how many columns the row holds the data's sum, divided by one of the divisors."""
    totalled = 0
    for at, cell in enumerate(row):
        values = [_number(other[at]) for other in data if at < len(other) and other[at].strip()]
        total = sum(values)
        fits = any(math.isclose(_number(cell), total / divisor, rel_tol=0.005) for divisor in divisors)
        if fits and len(set(values) - {0}) >= fewest_values:
            totalled += 1
    return totalled


def _number(cell: str) -> float:
    comma_means = "" if "." in cell else "."
    try:
        return float(cell.replace(",", comma_means))
    except ValueError:
        return math.nan
