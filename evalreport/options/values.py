"""Readers of one option value. Each returns it tidied, or raises a `ValueError` that says what it takes."""

import codecs
import datetime as dt
import math
import os
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from evalreport.common.stores import located, require_local
from evalreport.options.addresses import SCIKIT_LEARN

# --- The grammar of --where.

_OPERATOR = "==|!=|<>|<=|>=|<|>|="
_QUOTED = r"""'.*'|".*"|`.*`|“.*”|‘.*’"""
_COLUMN = r"""'[^']*'|"[^"]*"|`[^`]*`|[^=!<>]+?"""
_RULE = re.compile(rf"({_COLUMN})\s*({_OPERATOR})\s*([^=<>\s].*)", re.DOTALL)
_SECOND_RULE = re.compile(rf"(\s(and|or)\s|[&|]).*(?:{_OPERATOR})", re.IGNORECASE)
IN_WINDOW = "in the window"  # the operator of --window
NOT_AFTER = "not after"  # the operator of --as-of, which unlike <= keeps a row without a date
_SPELLINGS = {"=": "==", "<>": "!="}


class Condition(NamedTuple):
    """One rule. A value in quotes is text, even if it looks like a number."""

    column: str
    operator: str
    value: str
    is_quoted: bool
    text: str
    flag: str = "--where"


def parse(text: str) -> Condition:
    """Raises a `ValueError` that says what a rule looks like."""
    found = _RULE.fullmatch(text.strip())
    if not found:
        raise ValueError(
            "COL OP VALUE with one of == != < <= > >=, such as 'region == east' "
            "or, for a blank, \"region == ''\""
        )
    column, operator, value = found.groups()
    is_quoted = bool(re.fullmatch(_QUOTED, value))
    is_one_quotation = is_quoted and value[0] not in value[1:-1]
    if not is_one_quotation and _SECOND_RULE.search(value):
        raise ValueError("one comparison (repeat --where for rules that must all hold)")
    if is_quoted:
        value = value[1:-1].replace(value[0] * 2, value[0])
    if re.fullmatch(_QUOTED, column):
        column = column[1:-1]
    return Condition(column, _SPELLINGS.get(operator, operator), value, is_quoted, text.strip())


_DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


def text(value: object) -> str:
    """One value as text, since papermill turns `-p positive 1` into a number."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise ValueError("one name or value")
    return str(value)


def word(value: object) -> str:
    """A word in either case."""
    return text(value).lower()


def path(value: object) -> str:
    """A path, in which ~ is the home folder. In a config file it is relative to that file."""
    written = os.fsdecode(value) if isinstance(value, os.PathLike) else text(value)
    return os.path.expanduser(written)  # noqa: PTH111 (Path would also rewrite a URL's slashes)


def location(value: object) -> str:
    """A path, or an address in an object store."""
    located(path(value))
    return path(value)


def local_path(value: object) -> str:
    """A path on this machine."""
    return require_local(path(value))


def one_or_more_paths(value: object) -> str | tuple[str, ...] | None:
    """One path stays text, which is what notebooks that were written for one expect."""
    if not isinstance(value, list | tuple):
        return path(value)
    paths = tuple(map(path, value))
    if len(paths) > 1:
        return paths
    return next(iter(paths), None)


def number_that(allowed: Callable[[float], bool], expected: str) -> Callable[[object], float]:
    """A reader of the finite numbers that are `allowed`, which `expected` describes."""

    def read(value: Any) -> float:
        try:
            found = float(value)
        except (TypeError, ValueError, OverflowError):
            raise ValueError(expected) from None
        if isinstance(value, bool) or not math.isfinite(found) or not allowed(found):
            raise ValueError(expected)
        return found

    return read


number = number_that(math.isfinite, "a number")
positive = number_that(lambda n: n > 0, "a number over 0")
level = number_that(lambda n: 0.5 <= n <= 0.9999, "a level from 0.5 to 0.9999, such as 0.95")
share = number_that(lambda n: 1e-9 <= n <= 1, "a share above 0 and up to 1, such as 0.1")


def switch(value: object) -> bool:
    """True or false, also in the forms that papermill and Quarto pass on from a command line."""
    written = word(value).strip()
    if written in ("true", "yes", "1"):
        return True
    if written in ("false", "no", "0"):
        return False
    raise ValueError("true or false")


def bins(value: object) -> int:
    """A number of calibration bins."""
    read = number_that(lambda n: n in range(2, 101), "a whole number from 2 to 100")
    return int(read(value))


def volume(value: object) -> str:
    """A count of rows, a share of them with a percent sign, or a count for each day, week or month."""
    written = text(value).strip()
    expected = "a count such as 500, a share such as 10%, or a count such as 30/day, /week or /month"
    if each := re.fullmatch(r"([^%/]+)/\s*(day|week|month)", written.lower()):
        return f"{volume(each[1])}/{each[2]}"
    if written.endswith("%"):
        read_share = number_that(lambda n: 0 < n <= 100, expected)
        return f"{read_share(written[:-1]):.10g}%"
    read_count = number_that(lambda n: n >= 1 and n.is_integer(), expected)
    return str(int(read_count(written)))


def _or_column(read_number: Callable[[object], float]) -> Callable[[object], float | str]:
    """A reader of one number for all rows, or of the column that has one for each."""

    def read(value: object) -> float | str:
        names_a_column = isinstance(value, str) and not re.fullmatch(r"[-+\d.,eE\s]*\d[.%\s]*|inf|nan", value)
        return str(value) if names_a_column else read_number(value)

    return read


price = _or_column(number_that(lambda n: 1e-30 < n < 1e30, "a number above 0 or a column"))
number_or_column = _or_column(number_that(math.isfinite, "a number or a column"))


def cutoff(value: object) -> int:
    """How many of a ranked list's first entries count."""
    read = number_that(lambda n: n.is_integer() and 1 <= n <= 100_000, "a whole number from 1 to 100,000")
    return int(read(value))


def quantile(value: object) -> str:
    """A level and a column, as in 0.9=q90, or else the column that holds the levels."""
    if "=" not in text(value) and not re.fullmatch(r"[\d.,\s]*", text(value)):
        return text(value)
    level, _, column = map(str.strip, text(value).partition("="))
    read = number_that(lambda n: 0 < n < 1 and column != "", "a level under 1 and a column, such as 0.9=q90")
    return f"{read(level):.10g}={column}"


def function(value: object) -> object:
    """A function, or a file and the name of one. In a config file the path is relative to that file."""
    if callable(value):
        return value
    if not re.fullmatch(rf"(.+\.py|{SCIKIT_LEARN}):\w+", path(value)):
        raise ValueError(f"a file and a function in it, such as own.py:top_half or {SCIKIT_LEARN}:f1_score")
    return path(value)


def target(value: object) -> str:
    """A rate that a threshold must reach, as in precision >= 0.9."""
    expected = "precision, recall or specificity, then >= and a rate under 1, such as 'precision >= 0.9'"
    found = re.fullmatch(r"(precision|recall|specificity)(?:>=?|≥)([^%]+)(%?)", "".join(word(value).split()))
    if not found:
        raise ValueError(expected)
    whole = 100 if found[3] else 1
    rate = number_that(lambda n: 0 < n < whole, expected)(found[2]) / whole
    return f"{found[1]} >= {rate:.10g}"


def one_of(*choices: str) -> Callable[[object], str]:
    """A reader of these words, in either case."""

    def read(value: object) -> str:
        if word(value) not in choices:
            raise ValueError("one of " + ", ".join(map(repr, choices)))
        return word(value)

    return read


def delimiter(value: object) -> str:
    """A field separator, as itself or by name."""
    written = text(value)
    character = _DELIMITERS.get(written.lower(), written)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise ValueError("one character, or one of tab, comma, semicolon, pipe and space")
    return character


def encoding(value: object) -> str:
    """Python's own name for a text encoding."""
    name = text(value)
    try:
        "".encode(name)  # refuses codecs that are not for text, such as hex
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError("the name of an encoding, such as utf-8, cp1252 or shift_jis") from None


def date_format(value: object) -> str:
    """A strptime pattern that has a year."""
    pattern = text(value).replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")  # Python lacks C's shorthands
    if "%y" not in pattern.lower():
        raise ValueError("a strptime pattern with a year, such as %d/%m/%Y")
    return pattern


def gate(value: object) -> str:
    """A rule as it was written. The gates check it, since only they know their grammar."""
    return text(value).strip()


def condition(value: object) -> str:
    """A rule of --where, as it was written."""
    return parse(text(value)).text


def margin(value: object) -> str:
    """A metric's key and an amount, or a share with a percent sign."""
    key, _, size = "".join(word(value).split()).partition("=")
    read = number_that(lambda n: n >= 0 and key != "", "METRIC=N, such as roc_auc=0.01 or mae=2%")
    read(size.removesuffix("%"))
    return f"{key}={size}"


def day(value: object) -> str:
    """A date, as YYYY-MM-DD. A scheduler's timestamp stands for its day."""
    try:
        return dt.datetime.fromisoformat(text(value).strip()).date().isoformat()
    except ValueError:
        raise ValueError("a date such as 2026-03-31") from None


def duration(value: object) -> str:
    """A number of days, weeks, months or years, such as 30d. A bare number is days."""
    found = re.fullmatch(r"(\d{1,4}) ?(d|days?|w|weeks?|m|months?|y|years?|)", word(value).strip())
    if not found:
        raise ValueError("a time such as 30d, 6w, 3m or 1y")
    return f"{int(found[1])}{found[2][:1] or 'd'}"


def pair(value: object) -> str:
    """A key and a text, as in rows=customers."""
    key, _, said = map(str.strip, text(value).partition("="))
    if not (key and said):
        raise ValueError("KEY=TEXT, with something on each side")
    return f"{key}={said}"


def pairs(given: Iterable[str]) -> dict[str, str]:
    """Such pairs as a dict."""
    return {key: said for key, _, said in (each.partition("=") for each in given)}
