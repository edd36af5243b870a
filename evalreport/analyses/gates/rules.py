"""The grammar of gates. Rules are parsed, never evaluated as code."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, cast

from evalreport.common.errors import InputError, quoted
from evalreport.core.margins import Amount

DATA_MEASURES = ("rows", "dropped_share")
PSI = "psi"
WITHOUT_INTERVALS = (*DATA_MEASURES, PSI)
DISPARITIES = ("selection_ratio", "recall_gap", "false_positive_gap")
NOT_METRICS = (*WITHOUT_INTERVALS, *DISPARITIES)
OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
Anchor = Literal["baseline", "previous"]
End = Literal["value", "low", "high"]
Demand = Literal["not worse", "within", "better"]

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?"
_AMOUNT = rf"{_NUMBER}%?"
_MODEL = r"(?:(?P<model>.+):\s*)?"
_METRIC = rf"{_MODEL}(?P<metric>[\w-]+)(?:\.(?P<end>low|high))?"
_TARGET = rf"(?:(?P<number>[+-]?{_AMOUNT})|(?P<anchor>baseline|previous)(?:\s*(?P<offset>[+-]\s*{_NUMBER}))?)"
_LIMIT = rf"{_METRIC}\s*(?P<operator>[<>]=?)\s*{_TARGET}(?: in every (?P<column>.+))?"
_CONTESTS: dict[Demand, str] = {
    "not worse": rf"{_METRIC} not worse than (?P<other>.+?)(?: by (?P<amount>{_AMOUNT}))?",
    "within": rf"{_METRIC} within (?P<amount>{_AMOUNT}) of (?P<other>.+)",
    "better": rf"{_METRIC} better than (?P<other>.+)",
}


@dataclass(frozen=True)
class Limit:
    """METRIC OP TARGET, on all rows or in every slice of a column."""

    text: str
    model: str | None
    metric: str
    end: End
    operator: str
    anchor: Anchor | None  # None compares with `offset` alone
    offset: float
    column: str | None


@dataclass(frozen=True)
class Contest:
    """A metric against that of the baseline, the previous run or another model, allowing for noise."""

    text: str
    model: str | None
    metric: str
    demand: Demand
    anchor: Anchor | None
    rival: str | None  # the other model, if there is no anchor
    allowance: Amount


@dataclass(frozen=True)
class NoProblems:
    """No finding may be a problem."""

    text: str
    model: str | None


Rule = Limit | Contest | NoProblems


def parse(text: str) -> Rule:
    """A rule from its text, which need not yet fit any task."""
    text = text.strip()
    if found := _match(f"{_MODEL}no problems", text):
        return NoProblems(text, _model(found))
    if found := _match(_LIMIT, text):
        return _limit(text, found)
    for demand, pattern in _CONTESTS.items():
        if found := _match(pattern, text):
            return _contest(text, demand, found)
    raise InputError(
        f"Cannot read the gate {quoted(text)}. Write it like 'roc_auc >= 0.75', 'log_loss.high < baseline', "
        "'recall >= 0.6 in every region', 'roc_auc not worse than previous by 0.01', "
        "'new: mae within 2% of old', 'new: roc_auc better than old' or 'no problems'."
    )


def _match(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern.replace(" ", r"\s+"), text, re.IGNORECASE)


def _model(found: re.Match[str]) -> str | None:
    return found["model"].strip() if found["model"] else None


def _limit(text: str, found: re.Match[str]) -> Limit:
    number = "".join((found["number"] or found["offset"] or "0").split())
    rule = Limit(
        text,
        _model(found),
        metric=found["metric"].lower(),
        end=cast(End, (found["end"] or "value").lower()),
        operator=found["operator"],
        anchor=cast(Anchor, found["anchor"].lower()) if found["anchor"] else None,
        offset=Amount.parse(number).size,
        column=found["column"],
    )
    gate = f"The gate {quoted(text)}"
    if number.endswith("%") and rule.metric != "dropped_share":
        raise InputError(
            f"{gate} has a percentage. Write the number on the metric's own scale, such as 0.75."
        )
    if rule.metric in WITHOUT_INTERVALS and (rule.end != "value" or rule.anchor == "baseline"):
        raise _has_no_interval(text, rule.metric)
    if rule.metric in DISPARITIES and (rule.anchor == "baseline" or rule.column):
        raise _is_a_disparity(text, rule.metric)
    if rule.metric == "dropped_share" and rule.column:
        raise InputError(f"{gate} cannot work: dropped rows belong to no slice. Remove 'in every'.")
    if rule.metric == PSI and rule.column:
        raise InputError(f"{gate} cannot work: PSI is measured on all rows. Remove 'in every'.")
    if rule.metric == "dropped_share" and abs(rule.offset) > 1:
        raise InputError(
            f"{gate} compares a share with {rule.offset:g}, which is {rule.offset:.0%}. "
            f"Write {rule.offset:g}% or {rule.offset / 100:g}."
        )
    return rule


def _contest(text: str, demand: Demand, found: re.Match[str]) -> Contest:
    metric, other, gate = found["metric"].lower(), found["other"], f"The gate {quoted(text)}"
    if metric in WITHOUT_INTERVALS:
        raise _has_no_interval(text, metric)
    if metric in DISPARITIES:
        raise _is_a_disparity(text, metric)
    if found["end"]:
        raise InputError(f"{gate} already allows for noise. Remove '.{found['end']}'.")
    if _match(".* in every .+", other):
        raise InputError(
            f"{gate} cannot work: 'in every' goes with a limit, "
            "as in 'roc_auc.low > baseline in every region'."
        )
    anchor = cast(Anchor, other.lower()) if other.lower() in ("baseline", "previous") else None
    # Quotes mark a model whose name is one of the two anchors.
    rival = None if anchor else re.sub(r"""^(["'])(.+)\1$""", r"\2", other)
    allowance = Amount.parse(found.groupdict().get("amount") or "0")
    return Contest(text, _model(found), metric, demand, anchor, rival, allowance)


def _has_no_interval(text: str, metric: str) -> InputError:
    return InputError(
        f"The gate {quoted(text)} cannot work: {metric} has no interval or baseline. "
        "Compare it with a number, as in 'rows >= 1000' or 'psi < 0.25', or with 'previous'."
    )


def _is_a_disparity(text: str, metric: str) -> InputError:
    return InputError(
        f"The gate {quoted(text)} cannot work: {metric} is of all the groups, and has no baseline. "
        "Compare it with a number or with 'previous', "
        "as in 'selection_ratio >= 0.8' or 'recall_gap.low < 0.05'."
    )
