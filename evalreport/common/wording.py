"""How numbers and lists are written in sentences and tables."""

import hashlib
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Concatenate, ParamSpec

UNDEFINED = "n/a"
LONGEST_NAME = 120
_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October",
    "November", "December",
)  # fmt: skip
# In a sentence, a name is known by its quotes, or by being far longer than any word or path.
_LONG_NAME = re.compile(rf"(?<=“)[^“”]{{{LONGEST_NAME + 1},}}(?=”)|(?<![^\s“”])[^\s“”]{{500,}}")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


class Numeral(str):
    """Numbers as they are shown, which still know their values. A table's CSV is written from those."""

    values: Mapping[str, float]  # by what each adds to its column's title, such as "low"

    @classmethod
    def of(cls, text: str, values: Mapping[str, float | None]) -> "Numeral":
        """The text, with those of the values that are defined."""
        numeral = cls(text)
        numeral.values = {part: float(value) for part, value in values.items() if value is not None}
        return numeral


_Digits = ParamSpec("_Digits")


def _as_numeral(
    show: Callable[Concatenate[float, _Digits], str],
) -> Callable[Concatenate[float | None, _Digits], str]:
    """Have a way of writing numbers keep each one's value, and write `UNDEFINED` for None."""

    @wraps(show)
    def shown(value: float | None, /, *args: _Digits.args, **keywords: _Digits.kwargs) -> str:
        text = UNDEFINED if value is None else show(value, *args, **keywords)
        return Numeral.of(text, {"": value})

    return shown


def values_of(text: str) -> Mapping[str, float]:
    """The numbers that a text shows, if it is made of nothing else."""
    return text.values if isinstance(text, Numeral) else {}


def labelled(label: str, number: str) -> str:
    """A number after the word for it, as in "baseline 0.5"."""
    return Numeral.of(f"{label} {number}", {label: values_of(number).get("")})


@_as_numeral
def decimal(value: float, extra: int = 0) -> str:
    """A unitless score: three decimals, more for small values and for those that would round to 1."""
    size = abs(value)
    if size < 1e-12:
        return f"{0:.{3 + extra}f}"
    if size < 1e-5 or size >= 100:
        return amount(value, extra)
    places = 3 + extra
    if size < 0.01:
        places = 1 - math.floor(math.log10(size)) + extra
    elif 1e-7 < 1 - size < 0.001:
        places = max(places, -math.floor(math.log10(1 - size)))
    return f"{value:.{places}f}"


@_as_numeral
def amount(value: float, extra: int = 0) -> str:
    """A number in the outcome's units, of any size: at least three significant digits."""
    if value == 0:
        return "0"
    power = math.floor(math.log10(abs(value)))
    if not -4 <= power < 12:
        return f"{value:.{2 + extra}e}".replace("e+", "e").replace("e-0", "e-")
    return f"{value:,.{max(0, 2 - power + extra)}f}"


@_as_numeral
def percent(share: float, extra: int = 0) -> str:
    """A share, never rounded to a false 0% or 100%."""
    gap = min(abs(share), abs(1 - share))
    places = 1
    if 1e-9 <= gap < 0.005:
        places = -1 - math.floor(math.log10(gap))
    return f"{share * 100:,.{places + extra}f}%"


def rough_percent(share: float | None) -> str:
    """A share for a sentence of the first screen: whole percent, unless it is near 0% or 100%."""
    is_rough = share is not None and (0.095 <= share <= 0.985 or share in (0, 1))
    return f"{share:.0%}" if is_rough else percent(share)


def period_name(period: str) -> str:
    """A month such as 2013-09 in words. Any other period stays as it is."""
    month = re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])", period)
    return f"{_MONTHS[int(month[2]) - 1]} {month[1]}" if month else period


def digits_to_tell(show: Callable[[float, int], str], *values: float | None) -> int:
    """How many extra digits keep these values from looking equal when they are not."""
    distinct = {float(f"{value:.12g}") for value in values if value is not None}
    negligible = 1e-9 * max(map(abs, distinct), default=0)
    distinct = {0.0 if abs(value) < negligible else value for value in distinct}
    for extra in range(9):
        if len({show(value, extra) for value in distinct}) == len(distinct):
            return extra
    return 9


@_as_numeral
def count(value: float) -> str:
    """Rows, or a sum of weights, which may be fractional."""
    if abs(value - round(value)) < 1e-9 or abs(value) >= 100:
        return f"{round(value):,}"
    return amount(value)


@_as_numeral
def plain(value: float) -> str:
    """A number that somebody chose, such as a threshold, without padding."""
    return f"{value:,.10g}"


@_as_numeral
def p_value(value: float) -> str:
    """A p-value to three decimals, never shown as zero."""
    if value < 0.001:
        return "<0.001"
    return f"{value:.3f}"


def counted(number: float, noun: str, plural: str = "") -> str:
    """A number with its noun, as in "1 row" or "2 rows"."""
    if number != 1:
        noun = plural or noun + "s"
    return f"{count(number)} {noun}"


def named(name: object) -> str:
    """A user's name for something, in typographic quotes."""
    return f"“{name}”"


def shortened(name: str) -> str:
    """A long name's start and end, with a checksum that tells it from others which share them."""
    if len(name) <= LONGEST_NAME:
        return name
    checksum = hashlib.sha256(name.encode("utf-8", "surrogatepass")).hexdigest()
    return f"{name[:40]}…{name[-16:]} [{checksum[:8]}]"


def with_short_names(text: str) -> str:
    """A sentence, with the long names that can be recognised in it shortened."""
    return _LONG_NAME.sub(lambda name: shortened(name[0]), text)


def series(items: Sequence[str], most: int = 4) -> str:
    """Join as "a, b and c", closing with a count when there are too many."""
    shown = list(items)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(items) - most + 1:,} more"]
    halves = [", ".join(shown[:-1]), *shown[-1:]]
    return " and ".join(half for half in halves if half)


def sentence(text: str) -> str:
    """The text with a capital first letter, unless it starts with a name such as nDCG."""
    if re.match("[a-z][A-Z]{2}", text):
        return text
    return text[:1].upper() + text[1:]


def inline(text: str) -> str:
    """The start of a sentence or a name, as it is written inside a sentence."""
    if re.match(r"Brier|Gini|Poisson|Tweedie|.[A-Z\d²]", text):  # a proper name or an abbreviation
        return text
    return text[:1].lower() + text[1:]


def printable(text: str) -> str:
    """Spell out control characters, which would corrupt XML, steer a terminal or reorder a line."""
    return _CONTROL.sub(_spelled_out, text)


def for_terminal(message: str) -> str:
    """A message of any number of lines, with no control character and no long name."""
    return "\n".join(map(printable, with_short_names(message).splitlines()))


def _spelled_out(control: re.Match[str]) -> str:
    if control[0] in "\t\n\r":
        return " "
    return ascii(control[0])[1:-1]
