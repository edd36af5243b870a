"""Dates in the spellings that exports use, as days since 1970 in UTC, and the periods they fall in."""

import datetime as dt
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.common.errors import InputError
from evalreport.options import Options
from evalreport.sources import limits
from evalreport.sources.cells import MISSING, Batch, as_text, distinct, first, is_text
from evalreport.sources.source import Source
from evalreport.stats.rows import Array

DAY_FIRST, MONTH_FIRST = "day first", "month first"
UNREADABLE = np.inf
_EPOCH = dt.date(1970, 1, 1)
_MONTHS = "january february march april may june july august september october november december"
_CLOCK = r"(?:[T ]|, )\s*(\d{1,2}):(\d\d)(?::\d\d(?:[.,]\d+)?)?\s*([AaPp][Mm])?"
_TIME = re.compile(_CLOCK + r"\s*(?:Z|UTC|GMT)?\s*(?:([+-])(\d\d):?(\d\d)?)?$")
_ZONE = r"\d:\d\d[\d:.,]*\s*(?:Z|UTC|GMT|[+-]\d\d:?\d*)$"


def _from_number(number: float) -> dt.date:
    whole = int(number)
    if whole == number and 1000 <= whole <= 2999:
        return dt.date(whole, 1, 1)
    if 10_000 <= number < 100_000:  # Excel counts days from the last days of 1899
        return dt.date(1899, 12, 30) + dt.timedelta(whole)
    if 190_001 <= whole <= 219_912:
        return dt.date(whole // 100, whole % 100, 1)
    if 19_000_101 <= whole <= 21_991_231:
        return dt.date(whole // 10_000, whole // 100 % 100, whole % 100)
    for per_second in (1, 1000):
        if 3e8 <= number / per_second < 5e9:
            return _EPOCH + dt.timedelta(number / per_second // 86_400)
    raise ValueError(number)


def _year(text: str) -> int:
    if len(text) not in (2, 4):
        raise ValueError(text)
    return int(text) if len(text) == 4 else int(text) + (2000 if int(text) < 69 else 1900)


def _calendar_date(text: str, order: str) -> dt.date:
    if re.fullmatch(r"\d{5,}(\.\d+)?|\d{4}(\.0)?", text):
        return _from_number(float(text))
    if found := re.fullmatch(r"(\d{4})[- ]?q([1-4])|q([1-4])[- ](\d{4})", text):
        return dt.date(int(found[1] or found[4]), 3 * int(found[2] or found[3]) - 2, 1)
    if found := re.fullmatch(r"(\d{4})-?w(\d\d)", text):
        return dt.date.fromisocalendar(int(found[1]), int(found[2]), 1)
    parts = re.split(r"[-/.,\s]+", re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)\w*,? ", "", text))
    digits = [part for part in parts if part.isdecimal()]
    if spelled := [part for part in parts if part not in digits]:
        (word,) = spelled
        (month,) = (n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(word) and len(word) > 2)
        *day, year = digits[::-1] if len(digits[0]) == 4 else digits
        return dt.date(_year(year), month, int(*day or "1"))
    if len(parts[0]) == 4:
        return dt.date(*map(int, parts if len(parts) == 3 else [*parts, "1"]))
    if len(parts) == 2 and len(parts[1]) == 4:
        return dt.date(int(parts[1]), int(parts[0]), 1)
    first, second, year = parts
    return dt.date(_year(year), *map(int, (second, first) if order == DAY_FIRST else (first, second)))


def _day(text: str, reading: str) -> float:
    """`reading` is a strptime pattern, or says whether the day or the month comes first."""
    if text.lower() in MISSING:
        return np.nan
    time, shift = _TIME.search(text), 0
    if time and time[4]:
        hour = int(time[1]) % 12 + 12 * (time[3].lower() == "pm") if time[3] else int(time[1])
        shift = (
            hour * 60 + int(time[2]) - int(time[4] + "1") * (int(time[5]) * 60 + int(time[6] or 0))
        ) // 1440
    date = text[: time.start()] if time else text
    with suppress(ValueError, TypeError, IndexError, OverflowError, re.error):
        if "%" not in reading:
            return (_calendar_date(date.lower(), reading) - _EPOCH).days + shift
        if not re.search("%[HIT]", reading):
            return (dt.datetime.strptime(date, reading).date() - _EPOCH).days + shift
        moment = dt.datetime.strptime(text, reading)
        return ((moment.astimezone(dt.UTC) if moment.tzinfo else moment).date() - _EPOCH).days
    return UNREADABLE


def days(column: pa.Array, reading: str) -> Array:
    """NaN where there is no date, and infinity where it is unreadable."""
    if is_text(column) and "%" not in reading:
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with suppress(pa.ArrowInvalid):
                column.slice(0, 8).cast(kind)  # failing on a whole column is slow
                return days(column.cast(kind), reading)
        column = pc.replace_substring_regex(column, _CLOCK + "$", "")
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        stamps = column.to_numpy(zero_copy_only=False).astype("datetime64[D]")
        return np.where(np.isnat(stamps), np.nan, stamps.astype(float))
    texts, index = distinct(column)
    return np.array([_day(text, reading) for text in texts.to_pylist()], float)[index]


@dataclass(frozen=True)
class Calendar:
    """Numbers the periods of a date column from zero."""

    column: str
    reading: str
    unit: str
    first: int
    last: int

    def index(self, batch: Batch) -> Array:
        found = days(batch[self.column], self.reading)
        dated = np.isfinite(found)
        numbers = _period_number(np.where(dated, found, 0).astype(np.int64), self.unit) - self.first
        return np.where(dated, numbers, -1).astype(np.int16)

    @property
    def names(self) -> list[str]:
        return [_period_name(number, self.unit) for number in range(self.first, self.last + 1)]


def _period_number(day: Array, unit: str) -> Array:
    if unit in ("day", "week"):
        return day if unit == "day" else (day + 3) // 7  # 1970 began on a Thursday
    months = day.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return months // {"month": 1, "quarter": 3, "year": 12}[unit]


def _period_name(number: int, unit: str) -> str:
    if unit == "week":
        year, week, _ = (_EPOCH + dt.timedelta(7 * number)).isocalendar()
        return f"{year}-W{week:02}"
    if unit == "quarter":
        return f"{1970 + number // 4}-Q{number % 4 + 1}"
    return str(np.datetime64(number, {"day": "D", "month": "M", "year": "Y"}[unit]))  # type: ignore[call-overload]


def _default_unit(seen: Array) -> str:
    dates = seen.astype("datetime64[D]")
    span = int(seen[-1] - seen[0])
    months = dates.astype("datetime64[M]")
    if len(seen) > 1 and (dates == months).all():
        step = np.gcd.reduce(months.astype(np.int64))
        if step % 3 == 0:
            return "year" if step % 12 == 0 else "quarter"
        span = max(span, 120)
    return next(
        (
            unit
            for unit, most in (("day", 21), ("week", 100), ("month", 1100), ("quarter", 3000))
            if span <= most
        ),
        "year",
    )


@dataclass(frozen=True)
class _Seen:
    days: dict[str, Array]
    readings_differ: bool
    zoned: bool

    def __add__(self, other: "_Seen") -> "_Seen":
        merged = {reading: np.union1d(found, other.days[reading]) for reading, found in self.days.items()}
        return _Seen(merged, self.readings_differ or other.readings_differ, self.zoned or other.zoned)


def _see(name: str, readings: list[str], batch: Batch) -> _Seen:
    column = batch[name]
    found = [days(column, reading) for reading in readings]
    zoned = (
        getattr(column.type, "tz", None)
        or pc.any(pc.match_substring_regex(as_text(column[:100]), _ZONE)).as_py()
    )
    differ = not np.array_equal(found[0], found[-1], equal_nan=True)
    return _Seen(dict(zip(readings, map(np.unique, found), strict=True)), differ, bool(zoned))


def read_calendar(source: Source, name: str, options: Options) -> tuple[Calendar, list[str]]:
    readings = (
        [options.date_format.replace("%F", "%Y-%m-%d")] if options.date_format else [DAY_FIRST, MONTH_FIRST]
    )
    seen = source.fold([name], partial(_see, name, readings))
    assert seen is not None
    fitting = [reading for reading in readings if UNREADABLE not in seen.days[reading]]
    if not fitting:
        likeliest = max(readings, key=lambda reading: np.isfinite(seen.days[reading]).sum())
        advice = (
            "is not a date in the form of the others. Correct it, or give the pattern with --date-format, "
            "such as '%d/%m/%Y'. For names without a year, use --by."
        )
        raise source.refuse(name, lambda cells: first(np.isinf(days(cells, likeliest))), advice)
    if len(fitting) == 2 and seen.readings_differ:
        advice = "reads both day first and month first. Give --date-format, such as '%d/%m/%Y' or '%m/%d/%Y'."
        raise source.refuse(
            name, lambda c: first(np.abs(days(c, DAY_FIRST) - days(c, MONTH_FIRST)) > 0), advice
        )
    found = seen.days[fitting[0]]
    dated = found[np.isfinite(found)].astype(np.int64)
    if not len(dated):
        raise InputError(f"--date: the column {name!r} holds no dates. Choose another column.")
    unit = options.period or _default_unit(dated)
    start, end = _period_number(dated[[0, -1]], unit).tolist()
    if end - start >= limits.PERIODS:
        raise InputError(
            f"The dates run from {_period_name(start, unit)} to {_period_name(end, unit)}, which is over "
            f"{limits.PERIODS:,} periods. Choose a longer --period, or correct the stray dates."
        )
    notes = {
        f"Dates were read {fitting[0]}, the only way that fits them all.": len(fitting) < len(readings),
        "Times with a zone were placed by their date in UTC.": seen.zoned,
        f"Results are shown by {unit} (--period overrides this).": not options.period,
        "Rows without a date count in the totals but in no period.": len(dated) < len(found),
    }
    return Calendar(name, fitting[0], unit, start, end), [note for note, applies in notes.items() if applies]
