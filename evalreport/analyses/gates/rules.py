"""The grammar of gates. Rules are parsed, never evaluated as code."""

import operator
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal, cast

from evalreport.common import names
from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.core.gaps import Amount, given_margins
from evalreport.core.task import RunContext
from evalreport.options import Options
from evalreport.result import Finding, Gate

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
_TARGET = rf"(?:(?P<number>[+-]?{_AMOUNT})|(?P<anchor>baseline|previous)(?:\s*(?P<offset>[+-]\s*{_AMOUNT}))?)"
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
    offset: Amount
    column: str | None

    def target(self, anchor: float = 0.0) -> float:
        """The number to compare with, given the baseline's or the previous run's."""
        return anchor + self.offset.of(anchor) if self.anchor else self.offset.size

    @property
    def is_floor(self) -> bool:
        """Whether the figure must stay over the target, and not under it."""
        return ">" in self.operator

    def holds(self, observed: float, target: float) -> bool:
        """Whether the figure is on the right side of the target."""
        return OPERATORS[self.operator](observed, target)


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


OWN_RULE = "notebook check"  # the rule of a gate that a cell failed


def is_on_problems(gate: Gate) -> bool:
    """Whether the gate's rule is `no problems`."""
    return gate.rule != OWN_RULE and isinstance(parse(gate.rule), NoProblems)


def blamed_for(gate: Gate, findings: Sequence[Finding]) -> list[str | None]:
    """The models that broke a gate, or None for them all. A rival's problem is no fault of a sound model."""
    faulty = list(dict.fromkeys(found.model for found in findings if found.severity == "problem"))
    is_traced = gate.model is None and is_on_problems(gate) and faulty and None not in faulty
    return faulty if is_traced else [gate.model]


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
        offset=Amount.parse(number),
        column=found["column"],
    )
    gate = f"The gate {quoted(text)}"
    if number.endswith("%") and rule.metric == "dropped_share" and rule.anchor:
        raise InputError(f"{gate} may mean points or a share of the share. Write a number, such as 0.01.")
    if number.endswith("%") and rule.metric != "dropped_share" and not rule.anchor:
        raise InputError(
            f"{gate} has a percentage. Write the number on the metric's own scale, such as 0.75."
        )
    lacks_an_interval = rule.metric in WITHOUT_INTERVALS and rule.end != "value"
    lacks_slices = rule.metric in DISPARITIES and rule.column
    if lacks_an_interval or lacks_slices or rule.anchor == "baseline":
        _require_a_metric(gate, rule.metric)
    if rule.metric == "dropped_share" and rule.column:
        raise InputError(f"{gate} cannot work: dropped rows belong to no slice. Remove 'in every'.")
    if rule.metric == PSI and rule.column:
        raise InputError(f"{gate} cannot work: PSI is measured on all rows. Remove 'in every'.")
    if rule.metric == "dropped_share" and abs(size := rule.offset.size) > 1:
        raise InputError(
            f"{gate} compares a share with {size:g}, which is {size:.0%}. Write {size:g}% or {size / 100:g}."
        )
    return rule


def _contest(text: str, demand: Demand, found: re.Match[str]) -> Contest:
    metric, other, gate = found["metric"].lower(), found["other"], f"The gate {quoted(text)}"
    _require_a_metric(gate, metric)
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


def _require_a_metric(gate: str, measure: str) -> None:
    """Only a metric has all of an interval, a baseline and slices."""
    if measure in WITHOUT_INTERVALS:
        raise InputError(
            f"{gate} cannot work: {measure} has no interval or baseline. "
            "Compare it with a number, as in 'rows >= 1000' or 'psi < 0.25', or with 'previous'."
        )
    if measure in DISPARITIES:
        raise InputError(
            f"{gate} cannot work: {measure} is of all the groups, and has no baseline. "
            "Compare it with a number or with 'previous', "
            "as in 'selection_ratio >= 0.8' or 'recall_gap.low < 0.05'."
        )


# --- Refuses rules that could never be judged, as early as that can be known.


def check_before_reading(options: Options, known_metrics: Collection[str]) -> None:
    """Each rule must parse, name a metric of some task, and have the run or the slices that it needs."""
    known = [*known_metrics, *NOT_METRICS]
    for rule in map(parse, options.limits):
        if isinstance(rule, NoProblems):
            continue
        gate = f"The gate {quoted(rule.text)}"
        if rule.metric not in known:
            hint = did_you_mean(rule.metric, known) or f" The metrics are {', '.join(known)}."
            raise InputError(f"{gate} names an unknown metric, {quoted(rule.metric)}.{hint}")
        if rule.anchor == "previous" and not (options.previous or options.history):
            raise InputError(f"{gate} needs an earlier run. Add --previous or --history.")
        if rule.metric == PSI and not (options.reference or options.split):
            raise InputError(f"{gate} needs a sample to compare with. Add --reference or --split.")
        if rule.metric in DISPARITIES and not options.protected:
            raise InputError(f"{gate} needs groups to compare. Add --protected.")
        if isinstance(rule, Limit) and rule.column and not names.lookup(rule.column, options.by):
            raise InputError(f"{gate} needs that column's slices. Add --by {rule.column}.")


def check_before_measuring(context: RunContext) -> None:
    """Each rule and margin must fit the task and the models that the file turned out to have."""
    given_margins(context)
    keys = [metric.key for metric in context.task.metrics]
    for key in set(keys) & set(NOT_METRICS):
        raise InputError(f"--metric: {quoted(key)} already means something in a gate. Rename your function.")
    models = [model.name for model in context.models]
    for rule in map(parse, context.options.limits):
        gate = f"The gate {quoted(rule.text)}"
        if not isinstance(rule, NoProblems) and rule.metric not in (*keys, *NOT_METRICS):
            raise InputError(
                f"{gate} does not fit a {context.task.name} task. Its metrics are {', '.join(keys)}."
            )
        _require_model(gate, rule.model, models)
        if isinstance(rule, Contest):
            _check_contest(gate, rule, models)
            rule.allowance.check(context.task.metric(rule.metric), gate)


def rivals(context: RunContext) -> tuple[int, ...]:
    """The models that others must be compared with: the first, and those that rules name."""
    named = {rule.rival for rule in map(parse, context.options.limits) if isinstance(rule, Contest)}
    return tuple(index for index, model in enumerate(context.models) if not index or model.name in named)


def _require_model(gate: str, name: str | None, models: list[str]) -> None:
    if name is not None and name not in models:
        raise InputError(f"{gate} names no model of this run: {listed(models)}.{did_you_mean(name, models)}")


def _check_contest(gate: str, rule: Contest, models: list[str]) -> None:
    _require_model(gate, rule.rival, models)
    if rule.rival is not None and (rule.model == rule.rival or len(models) == 1):
        raise InputError(
            f"{gate} compares {quoted(rule.rival)} with itself. Give both models, and name the other one."
        )
    twin = next((name for name in models if name.lower() == "baseline" and name != rule.model), None)
    if rule.anchor == "baseline" and twin and len(models) > 1:
        raise InputError(
            f"{gate} may mean the constant guess or the model {quoted(twin)}. "
            f'For the model write "{twin}" in double quotes. '
            "For the constant use a limit, as in 'roc_auc.low > baseline'."
        )
