"""--where: which rows a rule keeps."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.common.wording import counted, named, series
from evalreport.options import Options
from evalreport.options.values import IN_WINDOW, NOT_AFTER, Condition
from evalreport.reading.dates import before, last_mature_day, read_calendar, read_format
from evalreport.reading.survey import Survey
from evalreport.reading.values import (
    EPOCH,
    MARKS,
    TRUTH,
    UNREADABLE,
    DateFormat,
    DateOrder,
    number_readings,
    parse_days,
    parse_numbers,
)
from evalreport.sources.cells import Batch, any_match, are_blank, as_text, id_texts, to_numpy
from evalreport.sources.source import Comparison, Filter, Filtered, Rules, Source
from evalreport.stats.rows import Array

# --- How cells are held against a rule's value. Each comparison travels to Spark's executors.

# There is no != here: it keeps what == does not, which takes in the blank cells.
_OPERATORS = {"==": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_TEXT_ORDERS = {"<": pc.less, "<=": pc.less_equal, ">": pc.greater, ">=": pc.greater_equal}


def plain_texts(column: pa.Array) -> pa.Array:
    """Text as people type it: in any case, with any spacing, and with 7 for 7.0."""
    if pa.types.is_dictionary(column.type):
        return plain_texts(column.dictionary).take(column.indices).fill_null("")
    texts = id_texts(column)
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "’", "'")
    return pc.utf8_lower(pc.replace_substring_regex(texts, r"\s\s+|\t", " "))


def is_among(texts: Sequence[str], column: pa.Array) -> Array:
    """Mark the cells that are one of these plain texts."""
    return to_numpy(pc.is_in(plain_texts(column), pa.array(texts)))


def one_of(texts: Sequence[str | None]) -> Comparison:
    """The comparison that holds for these texts, however they are typed."""
    return partial(is_among, plain_texts(pa.array(texts)).to_pylist())


def _in_text_order(operator: str, text: str, column: pa.Array) -> Array:
    """Mark the cells that come before or after a plain text."""
    return to_numpy(_TEXT_ORDERS[operator](plain_texts(column), text)) & ~are_blank(column)


@dataclass(frozen=True)
class NumberOrder:
    """The cell is a number that is under, at or over this one."""

    operator: str
    number: float
    mark: str

    def __call__(self, column: pa.Array) -> Array:
        """Mark the cells for which the comparison holds."""
        number = self.number
        if pa.types.is_float32(column.type):  # whose 0.3 is not quite the 0.3 that was typed
            number = float(np.float32(number))
        return np.asarray(_OPERATORS[self.operator](parse_numbers(column, self.mark).values, number))


@dataclass(frozen=True)
class DayOrder:
    """The cell is a date before, within or after a span of days, such as a month."""

    operator: str
    first: int
    last: int
    date_format: DateFormat

    def __call__(self, column: pa.Array) -> Array:
        """Mark the cells for which the comparison holds."""
        found = parse_days(column, self.date_format)
        if self.operator == "==":
            return (found >= self.first) & (found <= self.last)
        edge = self.first if self.operator in ("<", ">=") else self.last
        return np.asarray(_OPERATORS[self.operator](found, edge))


def is_empty(column: pa.Array) -> Array:
    """Mark the empty cells of a column of words, in which NA may be a name."""
    return to_numpy(pc.equal(as_text(column), ""))


def count_rows(source: Source, column: str, comparison: Comparison) -> int:
    """In how many rows of the table the comparison holds for this column."""
    return source.fold([column], partial(_hits, column, comparison)) or 0


def _hits(column: str, comparison: Comparison, batch: Batch) -> int:
    return int(comparison(batch[column]).sum())


# --- Leaves out the rows that fail --where, and says so.


def filtered(source: Source, rules: Rules) -> tuple[Source, int]:
    """The rows that pass, and how many did not. Refuses rules that keep nothing."""
    if not rules:
        return source, 0
    kept, left_out = kept_and_left_out(source, rules)
    if not kept:
        require_some_kept(source, rules)
    view = Filtered(source, rules)
    view.notes += notes_on(rules, kept, left_out)
    return view, left_out


def notes_on(rules: Sequence[Filter | Condition], kept: int, left_out: int) -> list[str]:
    """Says what the rules did. One of --where that did nothing may be mistyped."""
    shown = series([named(rule.text) for rule in rules], most=10)
    flags = list(dict.fromkeys(rule.flag for rule in rules))
    if left_out:
        return [f"{series(flags)} kept the {counted(kept, 'row')} with {shown}, and left out {left_out:,}."]
    return [f"Every row has {shown}, so --where left none out."] if "--where" in flags else []


def require_some_kept(source: Source, rules: Rules) -> None:
    """Refuse the first rule after which no row is left, and name the values that it had to choose from."""
    rows = "row"
    for rule in rules:
        kept, _ = kept_and_left_out(source, Rules([rule]))
        if not kept:
            raise InputError(
                f"{rule.flag} {quoted(rule.text)} keeps no {rows} of {source.name}: "
                f"{quoted(rule.column)} {_values(source, rule.column)}. Correct the rule."
            )
        source, rows = Filtered(source, Rules([rule])), "remaining row"


def kept_and_left_out(source: Source, rules: Rules) -> tuple[int, int]:
    """How many rows pass the rules, and how many do not."""
    source.as_written = {*source.as_written, *rules.as_written}
    return source.fold(rules.columns, partial(_kept_and_not, rules)) or (0, 0)


def _kept_and_not(rules: Rules, batch: Batch) -> tuple[int, int]:
    kept = rules(batch)
    return int(kept.sum()), int((~kept).sum())


def _values(source: Source, column: str) -> str:
    profile = Survey(source).profile(column)
    counts, numbers = profile.counts, profile.numbers
    if counts is not None and len(counts) <= 30:
        return f"holds {listed(sorted(counts))}"
    if numbers.are_scalars:
        return f"runs from {numbers.low:.10g} to {numbers.high:.10g}"
    if counts is None:
        return f"has many values, such as {listed(source.sample[column][:3].to_pylist())}"
    lowest, highest = min(filter(None, counts)), max(counts)
    commonest = sorted(counts, key=lambda text: -counts[text])[:10]
    return f"runs from {quoted(lowest)} to {quoted(highest)}, and most often holds {listed(commonest)}"


# --- Settles whether a rule compares numbers, dates or text, going by its value and by the whole column.

_ISO_SPAN = re.compile(r"[12]\d{3}(-\d\d(-\d\d)?)?")
_LOCAL_DATE = re.compile(r"\d+[/.]\d+[/.]\d+")


def read_rule(condition: Condition, source: Source, options: Options) -> Filter:
    """The rule as it applies to this table. Refuses one that cannot be judged on every row."""
    column = require_column(condition, source.columns)
    source.refuse_repeated_name(column)
    source.as_written = {*source.as_written, column}
    comparison = _RuleReader(condition, column, source, options).comparison()
    source.as_written = set(source.as_written) - {column}
    is_negated = condition.operator in ("!=", NOT_AFTER)
    needs_spelling = not isinstance(comparison, NumberOrder)
    return Filter(column, comparison, is_negated, needs_spelling, condition.text, condition.flag)


def require_column(condition: Condition, columns: Sequence[str]) -> str:
    """The column that the rule is on, as the table spells it."""
    return names.require(condition.column, columns, "--where" if condition.flag == "--where" else "--date")


class _RuleReader:
    def __init__(self, condition: Condition, column: str, source: Source, options: Options) -> None:
        self.condition, self.column, self.source, self.options = condition, column, source, options
        self.sample = source.sample[column]
        self.text: str = plain_texts(pa.array([condition.value]))[0].as_py()
        self.survey = Survey(source, options.decimal)

    def comparison(self) -> Comparison:
        if self.condition.operator == NOT_AFTER:
            return self._by_day(">")
        if self.condition.operator == IN_WINDOW:
            return self._window()
        return self.equality() if self.condition.operator in ("==", "!=") else self.order()

    def equality(self) -> Comparison:
        """Compare as text if a cell is written alike, so that the codes 007 and 7 stay apart."""
        same_text = partial(is_among, [self.text])
        if not self.text:
            return are_blank if self._holds_numbers() or self._looks_like_dates() else is_empty
        if _ISO_SPAN.fullmatch(self.text) and self._looks_like_dates():
            return self._by_day("==")
        if self.condition.is_quoted:
            return same_text
        number = self._number()
        written_alike = count_rows(self.source, self.column, same_text)
        if written_alike and (number is None or self.text.removeprefix("-").isdecimal()):
            return same_text
        if number is not None and abs(number) < 2**53 and self._holds_numbers():  # larger floats are inexact
            same_number = NumberOrder("==", number, self.survey[self.column].mark)
            if 0 < written_alike < count_rows(self.source, self.column, same_number):
                raise InputError(
                    f"--where {quoted(self.condition.text)}: {quoted(self.column)} writes that number in "
                    "several ways, which may be different codes, as the versions 1.1 and 1.10 are. Put the "
                    "value in quotes to match its spelling, or compare numbers with <= and >=."
                )
            return same_number
        if self.text in ("true", "false", "1", "0"):  # a flag's spelling depends on the file's format
            alike = [word for word, truth in TRUTH.items() if truth == TRUTH[self.text] and word != "-1"]
            return partial(is_among, alike)
        if _LOCAL_DATE.fullmatch(self.text) and any_match(as_text(self.sample), r"^\d{4}-\d\d-\d\d"):
            raise self._not_comparable()
        return same_text

    def order(self) -> Comparison:
        """Text is the last resort, since a mistyped number or date would be sorted without complaint."""
        operator, number = self.condition.operator, self._number()
        if grades := self._grades():
            place = grades.index(self.text)
            return partial(
                is_among, [grade for at, grade in enumerate(grades) if _OPERATORS[operator](at, place)]
            )
        is_span = bool(_ISO_SPAN.fullmatch(self.text))
        if is_span and (number is None or self._looks_like_dates()):
            return self._by_day(operator)
        if number is not None:
            mark = self.survey.profile(self.column, most_values=0).mark
            self.survey.require_scalars(self.column, "number for --where")
            return NumberOrder(operator, number, mark)
        if not self.text or self.text[0].isdigit() or any_match(as_text(self.sample), r"^[-+.]?\d"):
            raise self._not_comparable()
        return partial(_in_text_order, operator, self.text)

    def _not_comparable(self) -> InputError:
        return InputError(
            f"--where {quoted(self.condition.text)}: {quoted(self.condition.value)} is neither "
            "a number nor a date. Write a date as 2026-03-31, 2026-03 or 2026; rules compare whole days."
        )

    def _grades(self) -> list[str]:
        """The categories of a column that has an order of its own, if the rule's value is one of them."""
        is_ordered = getattr(self.sample.type, "ordered", False)
        grades = plain_texts(self.sample.dictionary).to_pylist() if is_ordered else []
        return grades if self.text in grades else []

    def _number(self) -> float | None:
        for mark in (self.options.decimal or ".", *MARKS):
            parsed = parse_numbers(pa.array([self.condition.value]), mark)
            if parsed.bad is None and parsed.values.ndim == 1 and np.isfinite(parsed.values[0]):
                return float(parsed.values[0])
        return None

    def _holds_numbers(self) -> bool:
        return self.survey.profile(self.column, most_values=0).numbers.are_scalars

    def _looks_like_dates(self) -> bool:
        """Outside --date, numbers are dates only to a value such as 2026-03, since 2026 may be a number."""
        if names.lookup(self.options.date or "", [self.column]):
            return True
        are_numbers = bool(number_readings(self.sample))
        if are_numbers and not are_blank(self.sample).all() and "-" not in self.text:
            return False
        found = np.concatenate([parse_days(self.sample, self._pattern() or order) for order in DateOrder])
        if np.isnan(found).all():
            return "-" in self.text
        return bool(np.isfinite(found).sum() > (found == UNREADABLE).sum() / 3)

    def _pattern(self) -> str | None:
        """--date-format is the --date column's, if there is one."""
        date = self.options.date
        if date and names.lookup(date, [self.column]) is None:
            return None
        return self.options.date_format

    def _window(self) -> DayOrder:
        """Only its start is a rule. Rows after its end are pending, or are left out by --as-of."""
        dates = read_calendar(self.source, self.column, replace(self.options, period="year"))
        eve = before(last_mature_day(self.options, dates), str(self.options.window), whole_months=True)
        if dates.last_day <= (eve - EPOCH).days:
            raise InputError(
                f"--window keeps no row: it starts after {eve}, and the newest in {self.source.name} "
                f"is dated {dates.newest}. Check the step that writes the rows, and --as-of."
            )
        return DayOrder(">", (eve - EPOCH).days, (eve - EPOCH).days, dates.date_format)

    def _by_day(self, operator: str) -> DayOrder:
        try:
            span = np.datetime64(self.text)
        except ValueError:
            raise InputError(
                f"--where {quoted(self.condition.text)}: there is no date {self.text}. "
                "Write it as year-month-day."
            ) from None
        first, after = (int(edge.astype("datetime64[D]").astype(int)) for edge in (span, span + 1))
        return DayOrder(operator, first, after - 1, read_format(self.source, self.column, self._pattern()))
