"""The grammar of gates. Rules are parsed, never evaluated as code."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

from evalreport.common.errors import InputError, quoted

DATA_MEASURES = ("rows", "dropped_share")
OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?"
_RULE = re.compile(
    rf"""(?:(?P<model>.+):\s*)?(?P<metric>[\w-]+)(?:\.(?P<end>low|high))?
    (?:\s+not\s+worse\s+than\s+previous
      |\s*(?P<operator>[<>]=?)\s*
       (?:(?P<number>[+-]?{_NUMBER})|(?P<anchor>baseline|previous)(?:\s*(?P<offset>[+-]\s*{_NUMBER}))?))""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Rule:
    """One gate as it was written."""

    text: str
    model: str | None
    metric: str
    end: str  # value, low or high
    operator: str | None  # None means "not worse than previous"
    anchor: str | None  # baseline or previous; None compares with `offset` alone
    offset: float


def parse(text: str) -> Rule:
    """A rule from its text, which need not yet fit any task."""
    found = _RULE.fullmatch(text.strip())
    if not found:
        raise InputError(
            f"Cannot read the gate {quoted(text)}. Write it like 'roc_auc >= 0.75', "
            "'log_loss.high < baseline', 'mae <= previous + 5' or 'roc_auc not worse than previous'."
        )
    rule = Rule(
        text.strip(),
        found["model"] and found["model"].strip(),
        found["metric"].lower(),
        (found["end"] or "value").lower(),
        found["operator"],
        (found["anchor"] or "").lower() or (None if found["operator"] else "previous"),
        float("".join((found["number"] or found["offset"] or "0").split())),
    )
    if rule.metric in DATA_MEASURES and (
        rule.end != "value" or rule.anchor == "baseline" or not rule.operator
    ):
        raise InputError(
            f"The gate {quoted(text)} cannot work: {rule.metric} has no interval or baseline. "
            "Compare it with a number, as in 'rows >= 1000', or with 'previous'."
        )
    if not rule.operator and rule.end != "value":
        raise InputError(f"The gate {quoted(text)} already allows for noise. Remove '.{rule.end}'.")
    return rule
