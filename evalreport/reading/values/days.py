"""Dates in the spellings that exports use, as days since 1970 in UTC."""

import datetime as dt
import re
from contextlib import suppress
from enum import Enum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.sources.cells import MISSING, is_text, to_numpy, translate
from evalreport.stats.rows import Array

UNREADABLE = np.inf
EPOCH = dt.date(1970, 1, 1)
_EXCEL_EPOCH = dt.date(1899, 12, 30)
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)\w*,? ")
_CLOCK = r"(?:[T ]|, )\s*(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::\d\d(?:[.,]\d+)?)?\s*(?P<half>[AaPp][Mm])?"
_OFFSET = r"(?P<sign>[+-])(?P<offset_hours>\d\d):?(?P<offset_minutes>\d\d)?"
_TIME = re.compile(rf"{_CLOCK}\s*(?:Z|UTC|GMT)?\s*(?:{_OFFSET})?$")


class Order(Enum):
    """What comes first in a date such as 01/02/2024."""

    DAY_FIRST = "day first"
    MONTH_FIRST = "month first"
    YEAR_FIRST = "year first"  # never assumed for a year of two digits


DateFormat = Order | str  # a string is a strptime pattern


def parse(column: pa.Array, date_format: DateFormat) -> Array:
    """Each row's day: NaN where there is no date, and `UNREADABLE` where the cell is none."""
    if is_text(column) and isinstance(date_format, Order):
        column = _as_timestamps_or_dates(column)
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        dates = to_numpy(column).astype("datetime64[D]")
        return np.where(np.isnat(dates), np.nan, dates.astype(float))
    return translate(column, lambda text: _day(text, date_format), float)


def _as_timestamps_or_dates(texts: pa.Array) -> pa.Array:
    """ISO times as timestamps. Other text loses its time of day, which leaves few different values."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            texts.slice(0, 8).cast(kind)  # failing on a whole column is slow
            return texts.cast(kind)
    return pc.replace_substring_regex(texts, _CLOCK + "$", "")


def _day(text: str, date_format: DateFormat) -> float:
    if text.lower() in MISSING:
        return np.nan
    try:
        return (_date_in_utc(text, date_format) - EPOCH).days
    except (ValueError, IndexError, OverflowError, re.error):
        return UNREADABLE


def _date_in_utc(text: str, date_format: DateFormat) -> dt.date:
    if isinstance(date_format, str) and re.search("%[HIT]", date_format):
        moment = dt.datetime.strptime(text, date_format)
        if moment.tzinfo:
            moment = moment.astimezone(dt.UTC)
        return moment.date()
    shift = dt.timedelta()
    if time := _TIME.search(text):
        text = text[: time.start()]
        shift = _shift_to_utc(time)
    if isinstance(date_format, str):
        return dt.datetime.strptime(text, date_format).date() + shift
    return _calendar_date(text.lower(), date_format) + shift


def _shift_to_utc(time: re.Match[str]) -> dt.timedelta:
    """The whole days by which this time's date in UTC differs from the one written."""
    if not time["sign"]:
        return dt.timedelta()
    hour = int(time["hour"])
    if time["half"]:
        hour = hour % 12 + {"am": 0, "pm": 12}[time["half"].lower()]
    offset = dt.timedelta(hours=int(time["offset_hours"]), minutes=int(time["offset_minutes"] or 0))
    if time["sign"] == "-":
        offset = -offset
    since_midnight = dt.timedelta(hours=hour, minutes=int(time["minute"])) - offset
    return dt.timedelta(days=since_midnight.days)


def _calendar_date(text: str, order: Order) -> dt.date:
    """The date of lower-case text without a time. A month, quarter or week gives its first day."""
    if re.fullmatch(r"\d{5,}(\.\d+)?|\d{4}(\.0)?", text):
        return _from_number(float(text))
    if found := re.fullmatch(r"(\d{4})[- ]?q([1-4])|q([1-4])[- ](\d{4})", text):
        quarter = int(found[2] or found[3])
        return dt.date(int(found[1] or found[4]), 3 * quarter - 2, 1)
    if found := re.fullmatch(r"(\d{4})-?w(\d\d)", text):
        return dt.date.fromisocalendar(int(found[1]), int(found[2]), 1)
    parts = re.split(r"[-/.,\s]+", _WEEKDAY.sub("", text))
    if not all(part.isdecimal() for part in parts):
        return _with_spelled_month(parts, order)
    if len(parts) == 2 and len(parts[0]) == 4:
        return dt.date(int(parts[0]), int(parts[1]), 1)
    if len(parts) == 2 and len(parts[1]) == 4:
        return dt.date(int(parts[1]), int(parts[0]), 1)
    if len(parts[0]) == 4 or order is Order.YEAR_FIRST:
        year, month, day = parts
    elif order is Order.DAY_FIRST:
        day, month, year = parts
    else:
        month, day, year = parts
    return dt.date(_year(year), int(month), int(day))


def _with_spelled_month(parts: list[str], order: Order) -> dt.date:
    digits = [part for part in parts if part.isdecimal()]
    (word,) = (part for part in parts if not part.isdecimal())
    (month,) = (n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(word) and len(word) > 2)
    if len(digits[0]) == 4 or order is Order.YEAR_FIRST:
        digits.reverse()
    if len(digits) == 1:
        digits.insert(0, "1")
    day, year = digits
    return dt.date(_year(year), month, int(day))


def _year(text: str) -> int:
    if len(text) == 4:
        return int(text)
    if len(text) != 2:
        raise ValueError(text)
    century = 2000 if int(text) < 69 else 1900  # as strptime has it
    return century + int(text)


def _from_number(number: float) -> dt.date:
    """A year, an Excel serial, YYYYMM, YYYYMMDD or a Unix time: their ranges do not overlap."""
    whole = int(number)
    if whole == number and 1000 <= whole <= 2999:
        return dt.date(whole, 1, 1)
    if 10_000 <= number < 100_000:
        return _EXCEL_EPOCH + dt.timedelta(whole)
    if 190_001 <= whole <= 219_912:
        return dt.date(whole // 100, whole % 100, 1)
    if 19_000_101 <= whole <= 21_991_231:
        return dt.date(whole // 10_000, whole // 100 % 100, whole % 100)
    for per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 <= number / per_second < 5e9:
            return EPOCH + dt.timedelta(number / per_second // 86_400)
    raise ValueError(number)
