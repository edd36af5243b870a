"""Dividing rows into periods by a date column, and telling which of them are old enough for an outcome."""

import datetime as dt
import re
from calendar import monthrange
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from evalreport.common.errors import InputError, quoted
from evalreport.common.wording import counted
from evalreport.options import Options
from evalreport.reading.values import EPOCH, UNREADABLE, DateFormat, DateOrder, parse_days
from evalreport.sources.cells import PERIODS, Batch, any_match, as_text, first, first_text
from evalreport.sources.source import Source
from evalreport.stats.rows import Array

_ZONE = r"\d:\d\d[\d:.,]*\s*(?:Z|UTC|GMT|[+-]\d\d:?\d*)$"
_THREE_PARTS = re.compile(r"(\d\d?)([-/. ])(\d\d?|[A-Za-z]{3})[-/. ](\d+)")
_WRITTEN_AS = {
    "year": r"^\d{4}(\.0)?$",
    "quarter": "[qQ][1-4]",
    "month": r"^(\d{4}[-/.mM]?\d\d?|\w+[-/. ]\d+)$",
    "week": r"\d-?[wW]\d\d$",
}
_MONTH_AND_TWO_DIGITS = r"^(\d\d[-/. ]\pL+|\pL+[-/. ]\d\d)$"
_YEAR_LAST = (DateOrder.DAY_FIRST, DateOrder.MONTH_FIRST)
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_LONGEST_SPAN_IN_DAYS = {"day": 21, "week": 100, "month": 1100, "quarter": 3000}


@dataclass(frozen=True)
class Calendar:
    """Numbers the periods of a date column from zero."""

    column: str
    date_format: DateFormat
    unit: str
    first: int  # periods are counted from 1970
    last: int
    first_day: int
    last_day: int
    own_unit: str  # what one date stands for. A month or any other period is read as its first day
    ends_in_a_stray: bool
    notes: Sequence[str]  # on what was assumed

    def place(self, batch: Batch) -> tuple[Array, Array]:
        """Each row's period, or -1 if it has no date, and its day, counted from 1, or 0."""
        found = parse_days(batch[self.column], self.date_format)
        dated = np.isfinite(found)
        day = np.where(dated, found, 0).astype(np.int64)
        period = np.where(dated, _period_number(day, self.unit) - self.first, -1)
        return period.astype(np.int16), np.where(dated, day - self.first_day + 1, 0).astype(np.int32)

    def periods_of(self, day: Array, unit: str) -> Array:
        """The periods of any length, counted from 0, of days that `place` gave. -1 for no date."""
        first = _period_number(np.array([self.first_day]), unit)
        return np.where(day > 0, _period_number(day.astype(np.int64) + self.first_day - 1, unit) - first, -1)

    @property
    def newest(self) -> dt.date:
        """The latest date. A month such as 2024-06 counts as its last day."""
        return _days_of_period(EPOCH + dt.timedelta(self.last_day), self.own_unit)[-1]

    def span(self, waiting: "Waiting") -> tuple[str, ...]:
        """The first day, and the last that is mature. Empty if none is."""
        mature = self.last_day
        if waiting.last_mature_day is not None:
            mature = min(mature, self.first_day + waiting.last_mature_day - 1)
        days = (self.first_day, mature) if mature >= self.first_day else ()
        return tuple((EPOCH + dt.timedelta(day)).isoformat() for day in days)

    @property
    def columns(self) -> list[str]:
        """Return the columns that `place` reads."""
        return [self.column]

    @property
    def names(self) -> list[str]:
        """Every period from the first to the last, such as 2024-03 or 2024-Q1."""
        return [_period_name(number, self.unit) for number in range(self.first, self.last + 1)]


@dataclass(frozen=True)
class _DatesSeen:
    """A column's different days under each format that it may be in."""

    days: dict[DateFormat, Array]
    formats_differ: bool
    zoned: bool

    @classmethod
    def of(cls, source: Source, name: str, formats: Sequence[DateFormat]) -> "_DatesSeen":
        def summarise(batch: Batch) -> _DatesSeen:
            column = batch[name]
            found = [parse_days(column, date_format) for date_format in formats]
            days = dict(zip(formats, map(np.unique, found), strict=True))
            formats_differ = not np.array_equal(found[0], found[-1], equal_nan=True)
            zoned = bool(getattr(column.type, "tz", None)) or any_match(as_text(column[:100]), _ZONE)
            return _DatesSeen(days, formats_differ, zoned)

        return source.total([name], summarise)

    def __add__(self, other: "_DatesSeen") -> "_DatesSeen":
        merged = {key: np.union1d(found, other.days[key]) for key, found in self.days.items()}
        return _DatesSeen(merged, self.formats_differ or other.formats_differ, self.zoned or other.zoned)


def read_calendar(source: Source, name: str, options: Options) -> Calendar:
    """The periods of a date column."""
    seen = _dates_seen(source, name, options.date_format)
    date_format, notes = _choose_format(source, name, seen)
    found = seen.days[date_format]
    dated = found[np.isfinite(found)].astype(np.int64)
    if not len(dated):
        raise InputError(f"--date: the column {quoted(name)} holds no dates. Choose another column.")
    unit = options.period or _default_unit(dated)
    start, end = _period_number(dated[[0, -1]], unit).tolist()
    if end - start >= PERIODS:
        raise InputError(
            f"The dates run from {_period_name(start, unit)} to {_period_name(end, unit)}, which is over "
            f"{PERIODS:,} periods. Choose a longer --period, or correct the stray dates."
        )
    if seen.zoned:
        notes.append("Times with a zone were placed by their date in UTC.")
    if not options.period:
        notes.append(f"Results are shown by {unit} (--period overrides this).")
    if len(dated) < len(found):
        notes.append("Rows without a date count in the totals but in no period.")
    first_day, last_day = dated[[0, -1]].tolist()
    own_unit, has_stray = _own_unit(source.sample[name], dated), _ends_in_a_stray(dated)
    return Calendar(name, date_format, unit, start, end, first_day, last_day, own_unit, has_stray, notes)


def _own_unit(sample: pa.Array, dated: Array) -> str:
    """The period that each date names: it is written as one, and is read as a first day."""
    for unit, written in _WRITTEN_AS.items():
        are_firsts = (_period_number(dated, unit) > _period_number(dated - 1, unit)).all()
        if are_firsts and any_match(as_text(sample[:100]), written):
            return unit
    return "day"


def _days_of_period(day: dt.date, unit: str) -> list[dt.date]:
    number = (day - EPOCH).days
    around = np.arange(number - 366, number + 367)
    within = around[_period_number(around, unit) == _period_number(np.array(number), unit)]
    return [EPOCH + dt.timedelta(each) for each in within.tolist()]


def _ends_in_a_stray(dated: Array) -> bool:
    """Whether the last step between days is far longer than any other, as after a typing error."""
    steps = np.diff(dated)
    return len(steps) > 1 and bool(steps[-1] > max(3 * steps[:-1].max(), 14))


def read_format(source: Source, name: str, pattern: str | None) -> DateFormat:
    """How a column's dates are written: in this pattern, or else the one way that fits them all."""
    date_format, _ = _choose_format(source, name, _dates_seen(source, name, pattern))
    return date_format


def _dates_seen(source: Source, name: str, pattern: str | None) -> _DatesSeen:
    if pattern:
        return _DatesSeen.of(source, name, [pattern])
    seen = _DatesSeen.of(source, name, _YEAR_LAST)
    _refuse_if_year_may_lead(source, name, seen)
    is_short = any_match(as_text(source.sample[name][:100]), _MONTH_AND_TWO_DIGITS)
    if is_short and _has_more_years_than_months(seen.days[DateOrder.DAY_FIRST]):
        problem = (
            "may be a day without a year. Write the dates with their year. "
            "If the number is a year, say so with --date-format, such as '%b-%y'."
        )
        raise source.refuse(name, partial(first_text, bool), problem)
    return seen


def _has_more_years_than_months(found: Array) -> bool:
    """The days of a month, read as years, give far more different years than months."""
    years, months = np.divmod(_period_number(found[np.isfinite(found)].astype(np.int64), "month"), 12)
    return len(set(years)) > max(4, 2 * len(set(months)))


def _choose_format(source: Source, name: str, seen: _DatesSeen) -> tuple[DateFormat, list[str]]:
    """The one format that fits every row, and a note if that ruled out another."""
    fitting = [key for key, found in seen.days.items() if UNREADABLE not in found]
    if not fitting:
        likeliest = max(seen.days, key=lambda key: np.isfinite(seen.days[key]).sum())
        problem = (
            "is not a date in the form of the others. Correct it, or give the pattern with --date-format, "
            "such as '%d/%m/%Y'. For names without a year, use --by."
        )
        raise source.refuse(name, partial(_first_unreadable, likeliest), problem)
    if len(fitting) == 2 and seen.formats_differ:
        either = " or ".join(f"'{_pattern(source, name, order)}'" for order in _YEAR_LAST)
        problem = f"reads both day first and month first. Give --date-format {either}."
        raise source.refuse(name, _first_ambiguous, problem)
    chosen = fitting[0]
    if isinstance(chosen, DateOrder) and len(fitting) == 1:
        return chosen, [f"Dates were read {chosen.value}, the only way that fits them all."]
    return chosen, []


def _refuse_if_year_may_lead(source: Source, name: str, seen: _DatesSeen) -> None:
    """24-03-15 is a day of 2015, unless all the dates lie far closer together with their year first."""
    parts = _first_three_parts(source, name)
    if not parts or len(parts[1]) != 2 or len(parts[4]) > 2:
        return
    year_first = _DatesSeen.of(source, name, [DateOrder.YEAR_FIRST])
    span = _span(year_first.days[DateOrder.YEAR_FIRST])
    likeliest = min(_YEAR_LAST, key=lambda order: _span(seen.days[order]))
    if _span(seen.days[likeliest]) > max(4 * span, 360):
        problem = (
            f"may have its year first: the dates then span {counted(span + 1, 'day')}. "
            f"Give --date-format '{_pattern(source, name, DateOrder.YEAR_FIRST)}', "
            f"or '{_pattern(source, name, likeliest)}' if the year is last."
        )
        raise source.refuse(name, partial(first_text, lambda text: bool(_THREE_PARTS.match(text))), problem)


def _span(found: Array) -> float:
    """The days from the first date to the last, or infinity if a cell is unreadable."""
    if UNREADABLE in found:
        return np.inf
    return float(np.nanmax(found) - np.nanmin(found))


def _first_three_parts(source: Source, name: str) -> re.Match[str] | None:
    texts = as_text(source.sample[name]).to_pylist()
    return next(filter(None, map(_THREE_PARTS.match, texts)), None)


def _pattern(source: Source, name: str, order: DateOrder) -> str:
    """The --date-format that reads the column in this order."""
    parts = _first_three_parts(source, name)
    separator, month_text, last = parts.group(2, 3, 4) if parts else ("/", "01", "2000")
    month = "%m" if month_text.isdecimal() else "%b"
    year = "%Y" if len(last) == 4 else "%y"
    fields = {
        DateOrder.DAY_FIRST: ("%d", month, year),
        DateOrder.MONTH_FIRST: (month, "%d", year),
        DateOrder.YEAR_FIRST: (year, month, "%d"),
    }
    return separator.join(fields[order])


def _first_unreadable(date_format: DateFormat, column: pa.Array) -> int | None:
    return first(parse_days(column, date_format) == UNREADABLE)


def _first_ambiguous(column: pa.Array) -> int | None:
    gap = parse_days(column, DateOrder.DAY_FIRST) - parse_days(column, DateOrder.MONTH_FIRST)
    return first(np.abs(gap) > 0)


def _default_unit(sorted_days: Array) -> str:
    """The shortest period that gives a readable chart, and is no finer than the dates are."""
    span = int(sorted_days[-1] - sorted_days[0])
    dates = sorted_days.astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    if len(dates) > 1 and (dates == months).all():
        step = np.gcd.reduce(months.astype(np.int64))
        for unit in ("year", "quarter"):
            if step % _MONTHS_IN[unit] == 0:
                return unit
        span = max(span, _LONGEST_SPAN_IN_DAYS["week"] + 1)
    for unit, longest in _LONGEST_SPAN_IN_DAYS.items():
        if span <= longest:
            return unit
    return "year"


def _period_number(day: Array, unit: str) -> Array:
    if unit == "day":
        return day
    if unit == "week":
        return np.asarray((day + 3) // 7)  # 1970 began on a Thursday
    months = day.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return months // _MONTHS_IN[unit]


def _period_name(number: int, unit: str) -> str:
    if unit == "week":
        year, week, _ = (EPOCH + dt.timedelta(weeks=number)).isocalendar()
        return f"{year}-W{week:02}"
    if unit == "quarter":
        return f"{1970 + number // 4}-Q{number % 4 + 1}"
    return str(np.array(number, f"datetime64[{unit[0].upper()}]"))  # NumPy's units D, M and Y


# --- Rows whose outcome is not known yet. They are pending, which is no fault of the data.

_DAYS_IN = {"d": 1, "w": 7}
_MONTHS_IN_A_WAIT = {"m": 1, "y": 12}


@dataclass(frozen=True)
class Waiting:
    """What makes a row pending."""

    for_blanks: bool = False  # a missing outcome is one that has yet to come
    last_mature_day: int | None = None  # counted as in `Rows.day`
    as_of: str | None = None

    def __bool__(self) -> bool:
        return self.for_blanks or self.last_mature_day is not None

    def rows(self, has_outcome: Array, day: Array | None) -> Array:
        """Marks the pending rows."""
        pending = ~has_outcome if self.for_blanks else np.zeros(len(has_outcome), bool)
        return pending if day is None else pending | self.are_immature(day)

    def are_immature(self, day: Array) -> Array:
        """Marks the days that are too recent."""
        if self.last_mature_day is None:
            return np.zeros(len(day), bool)
        return np.asarray(day > max(self.last_mature_day, 0))


def read_waiting(options: Options, dates: Calendar | None) -> tuple[Waiting, list[str]]:
    """The rule that the options ask for, and a note that spells it out."""
    for_blanks = options.outcomes is not None
    if not (options.mature_after and dates):
        return Waiting(for_blanks), []
    as_of, cutoff = _as_of(options, dates), last_mature_day(options, dates)
    origin = "--as-of" if options.as_of else "the newest date (--as-of overrides this)"
    wait = f"{options.mature_after} before {as_of}"
    notes = [f"Rows dated after {cutoff} are pending: that is {wait}, {origin}."]
    if dates.own_unit != "day":
        notes.append(f"The dates are {dates.own_unit}s, so for maturity each counts as its last day.")
    return Waiting(for_blanks, (cutoff - EPOCH).days - dates.first_day + 1, as_of.isoformat()), notes


def last_mature_day(options: Options, dates: Calendar) -> dt.date:
    """With --window, months are whole, so that the windows of successive month ends leave no day out."""
    day = before(_as_of(options, dates), options.mature_after or "0d", whole_months=bool(options.window))
    if options.mature_after:  # a period is mature once its last day is
        return _days_of_period(day + dt.timedelta(1), dates.own_unit)[0] - dt.timedelta(1)
    return day


def _as_of(options: Options, dates: Calendar) -> dt.date:
    if options.as_of:
        return dt.date.fromisoformat(options.as_of)
    if dates.ends_in_a_stray:
        raise InputError(
            f"{'--window' if options.window else '--mature-after'} counts back from the newest date, "
            f"and {dates.newest} stands far from all the others. Correct that date, or give --as-of."
        )
    return dates.newest


def before(day: dt.date, duration: str, *, whole_months: bool = False) -> dt.date:
    """The day that is this long before another. Months are the calendar's, and may end early.

    With `whole_months`, a month's last day leads to another month's last day.
    """
    number, unit = int(duration[:-1]), duration[-1]
    if unit in _DAYS_IN:
        return dt.date.fromordinal(max(day.toordinal() - number * _DAYS_IN[unit], 32))
    year, month = divmod(max(day.year * 12 + day.month - 1 - number * _MONTHS_IN_A_WAIT[unit], 13), 12)
    wanted = 31 if whole_months and day.day == monthrange(day.year, day.month)[1] else day.day
    return dt.date(year, month + 1, min(wanted, monthrange(year, month + 1)[1]))
