"""Does the operating threshold treat groups alike?

Each rate has Wilson's interval, and pairs of them are combined after Zou and Donner, with Bonferroni's
correction. The finding also needs two groups to be clearly apart, after a further correction for the three
rates and the number of columns. Where a number is cut into ranges, up to 100 whole numbers in them are also
compared one by one, and such a value breaks a gate if its whole interval does. The share flagged counts
pending rows too.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from evalreport.common.wording import count, decimal, named, percent, plain, sentence, series
from evalreport.core.analysis import Analysis, Measurements
from evalreport.core.page import Page, Row, between, by_name, cell_of
from evalreport.core.passes import Question, one_pass
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Probe, RunContext
from evalreport.reading.slicing import FEWEST_ROWS_TO_NAME, Grouping, with_pooled
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Table, text
from evalreport.result import Answer, Fairness, Finding, Group, Measure, ModelResult, Result
from evalreport.stats import intervals
from evalreport.stats.intervals import Rate, level_for_each_pair
from evalreport.stats.merging import Additive
from evalreport.stats.noise import GroupMeans, Noise
from evalreport.stats.rows import Array, Rows, View

# --- Each group's rates at the operating threshold, with their noise.


@dataclass(frozen=True)
class Observed:
    """One rate of one group."""

    value: float
    noise: Noise
    trials: float

    def at(self, level: float) -> Rate:
        """With Wilson's interval. One cluster says nothing of the next, so its rate could be anything."""
        if self.noise.clustered and self.noise.units < 2:
            return Rate(self.value, 0.0, 1.0)
        low, high = intervals.rate(intervals.Evidence(self.value, self.noise, level, self.trials))
        return Rate(self.value, max(min(low, self.value), 0.0), min(max(high, self.value), 1.0))


@dataclass(frozen=True)
class RateSums(Additive):
    """The sums from which one model's rates in one column's groups follow."""

    flagged: GroupMeans
    flagged_by_outcome: GroupMeans
    outcome: GroupMeans
    outcome_by_flag: GroupMeans
    probability: Array | None

    @classmethod
    def of(cls, context: RunContext, view: View, group: Array, groups: int) -> "RateSums":
        """`group` numbers each row's group."""
        rows, flagged, group = view.rows, view.predicted, group.astype(np.intp)
        probability = None
        if view.model.gives_probabilities:
            probability = np.bincount(group, rows.weighted(view.probability), groups)
        return cls(
            context.means(group, flagged, rows, groups),
            context.means(2 * group + view.y, flagged, rows, 2 * groups),
            context.means(group, view.y, rows, groups),
            context.means(2 * group + flagged, view.y, rows, 2 * groups),
            probability,
        )

    def rates(self) -> dict[str, list[Observed | None]]:
        """By the rate's key and the group. None where the group has no row that the rate is of."""
        by_outcome = _observed(self.flagged_by_outcome)
        return {
            "flagged_share": _observed(self.flagged),
            "recall": by_outcome[1::2],
            "false_positive_rate": by_outcome[::2],
            "precision": _observed(self.outcome_by_flag)[1::2],
            "observed_rate": _observed(self.outcome),
        }


def _observed(found: GroupMeans) -> list[Observed | None]:
    each = zip(found.means.clip(0, 1).tolist(), found.noises(), found.trials.tolist(), strict=True)
    return [Observed(mean, noise, trials) if trials else None for mean, noise, trials in each]


# --- The groups of each column of --protected, the gaps between them, and the finding.

RATIO_THAT_MATTERS, GAP_THAT_MATTERS = 0.8, 0.05
# The rate that each disparity is of, and what a sentence says of that rate.
_DISPARITIES = {
    "selection_ratio": ("flagged_share", "it flags {} of the rows"),
    "recall_gap": ("recall", "it finds {} of the positives"),
    "false_positive_gap": ("false_positive_rate", "it flags {} of the negatives"),
}
_ADVICE = (
    "Different base rates alone can cause such gaps. Decide which rate must be equal here, then check the "
    "threshold, the inputs and the training rows of those groups."
)


def _numbered(context: RunContext, rows: Rows) -> list[tuple[Array, int]]:
    """For each column, the number of each row's group, and how many groups there are."""
    sizes = [len(grouping.names) for grouping in with_pooled(context.protected)]
    return list(zip(rows.protected, sizes, strict=True))


def _rates(context: RunContext, summaries: Summaries, extent: Extent) -> Question[list[list[RateSums]]]:
    def of_model(view: View) -> list[RateSums]:
        return [RateSums.of(context, view, group, size) for group, size in _numbered(context, view.rows)]

    return one_pass(lambda views: list(map(of_model, views)))


# By model and column.
RATES = Probe(_rates, wanted=lambda options, extent: bool(options.protected) and extent == "all rows")


@dataclass(frozen=True)
class _Column:
    """One model on one column's groups. Those that are too small to show have no rates."""

    name: str
    groups: list[Group]
    rates: Mapping[str, Mapping[str, Observed]]  # by key and group

    @classmethod
    def of(cls, grouping: Grouping, sums: RateSums, level: float) -> "_Column":
        every, groups = sums.rates(), []
        rates: dict[str, dict[str, Observed]] = {key: {} for key in every}
        for at, (value, kind) in enumerate(grouping.names):
            name, rows = "(other)" if kind == "other" else value, int(sums.flagged.observations[at])
            own = {key: found for key, by_group in every.items() if (found := by_group[at])}
            has_outcomes = sums.outcome.observations[at] >= FEWEST_ROWS_TO_NAME and sums.outcome.weight[at]
            if not has_outcomes:
                own = {key: found for key, found in own.items() if key == "flagged_share"}
            if own and rows >= FEWEST_ROWS_TO_NAME:
                predicted = None
                if has_outcomes and sums.probability is not None:
                    predicted = sums.probability[at] / sums.outcome.weight[at]
                groups.append(_group(name, rows, own, predicted, level))
                for key, found in own.items():
                    rates[key][name] = found
            elif rows:
                groups.append(Group(name, rows, reason="too few rows"))
        return cls(grouping.column, groups, rates)

    def disparity(self, key: str, alpha: float) -> Measure:
        """Measure a disparity, with an interval that holds for all pairs of groups together."""
        observed = list(self.rates[_DISPARITIES[key][0]].values())
        if len(observed) < 2:
            return Measure(reason="fewer than two groups have the rows for it")
        if {found.value for found in self.rates["flagged_share"].values()} in ({0}, {1}):
            return Measure(reason="the threshold flags no row, or every row")
        level = level_for_each_pair(alpha, len(observed))
        combine = intervals.ratio if key == "selection_ratio" else intervals.gap
        return Measure(*combine([found.at(level) for found in observed]))

    def named_disparities(self, alpha: float) -> dict[str, Measure]:
        """Those that have a value, each with the two groups that are furthest apart as its reason."""
        found = {}
        for key, (rate, _) in _DISPARITIES.items():
            measure = self.disparity(key, alpha)
            if measure.value is not None:
                in_order = sorted(self.rates[rate], key=lambda name: self.rates[rate][name].value)
                pair = f"{self.name} {named(in_order[0])} and {named(in_order[-1])}"
                found[key] = replace(measure, reason=pair)
        return found


def _group(name: str, rows: int, own: Mapping[str, Observed], predicted: float | None, level: float) -> Group:
    values = {key: found.value for key, found in own.items()}
    return Group(
        name,
        rows,
        **values,
        mean_predicted=None if predicted is None else float(predicted),
        intervals={key: found.at(level)[1:] for key, found in own.items()},
        reason=None if len(own) == 5 else "it has no positives, no negatives or no flags among its outcomes",
    )


def _with_pending_rows(measurements: Measurements, known: list[list[RateSums]]) -> list[list[RateSums]]:
    """The share flagged needs no outcome, and outcomes often come only for the rows that were let through."""
    if not measurements.ledger.pending:
        return known
    engine = measurements.own.scored_rows()
    context = replace(measurements.context, budget=engine.budget(1, 1))

    def flagged(rows: Rows) -> list[list[GroupMeans]]:
        return [
            [context.means(group, view.predicted, rows, size) for group, size in _numbered(context, rows)]
            for view in context.views(rows)
        ]

    by_model = zip(known, engine.run({None: one_pass(flagged)})[None], strict=True)
    return [
        [replace(sums, flagged=of_all) for sums, of_all in zip(*model, strict=True)] for model in by_model
    ]


def conclude(result: Result, measurements: Measurements) -> Result:
    """Give each model its groups, and a finding for each column with a clear gap."""
    context, models, findings = measurements.context, [], list(result.findings)
    by_model = _with_pending_rows(measurements, measurements.overall.found(RATES) or [])
    alpha = context.alpha / len(_DISPARITIES) / len(context.protected)
    for model, by_column in zip(result.models, by_model, strict=True):
        fairness = []
        groupings = with_pooled(context.protected)
        columns = [_Column.of(*pair, context.level) for pair in zip(groupings, by_column, strict=True)]
        pooled = {column.name: column for column in columns[len(context.protected) :]}
        for column in columns[: len(context.protected)]:
            selection, recall, false_positives = (
                column.disparity(key, context.alpha) for key in _DISPARITIES
            )
            fairness.append(Fairness(column.name, tuple(column.groups), selection, recall, false_positives))
            gaps = list(_clear_gaps(column, alpha))
            if single := pooled.get(column.name):
                fairness[-1] = replace(fairness[-1], single_values=single.named_disparities(context.alpha))
                gaps = gaps or list(_clear_gaps(single, alpha))
            if gaps:
                text = (
                    f"The threshold treats the groups of {named(column.name)} differently: {'; '.join(gaps)}."
                )
                findings.append(Finding("group_gap", "warning", text, _ADVICE, "groups", model.name, gaps[0]))
        models.append(replace(model, fairness=tuple(fairness)))
    return replace(result, models=tuple(models), findings=tuple(findings))


def _clear_gaps(column: _Column, alpha: float) -> Iterator[str]:
    """For each rate, the two groups that are most clearly apart, which a tiny group's extreme rate is not."""
    for key, (rate, words) in _DISPARITIES.items():
        observed = column.rates[rate]
        level = level_for_each_pair(alpha, len(observed))
        rates = {name: found.at(level) for name, found in observed.items()}
        pairs = [(low, high) for low in rates for high in rates if _matters(key, rates[low], rates[high])]
        shown = {pair: intervals.gap([rates[name] for name in pair]).low for pair in pairs}
        if shown and max(shown.values()) > 0:
            low, high = max(shown, key=shown.__getitem__)
            first = f"{words.format(percent(rates[low].value))} in {named(low)}"
            yield series([first, f"{percent(rates[high].value)} in {named(high)}"])


def _matters(key: str, low: Rate, high: Rate) -> bool:
    if key == "selection_ratio":
        return low.value < RATIO_THAT_MATTERS * high.value
    return high.value - low.value >= GAP_THAT_MATTERS


# --- The section "Groups", and its line on the first screen.

QUESTION = "Does it treat the groups alike?"
_DRAWN_AT_EACH_END = 11
_LARGE_GAP = 3 * GAP_THAT_MATTERS
_RATES = {
    "flagged_share": "Flagged",
    "recall": "Recall",
    "false_positive_rate": "False positive rate",
    "precision": "Precision",
    "observed_rate": "Base rate",
}
_CAUTION = (
    "These are measurements, and no legal test. Where base rates differ, no useful model can make every rate "
    "equal. The selection ratio is of the flagged rows, whether a flag is a benefit or a refusal."
)


def _rules_out_a_large_gap(found: Fairness) -> bool:
    highs = [found.recall_gap.high, found.false_positive_gap.high]
    gaps_are_small = all(high is not None and high <= _LARGE_GAP for high in highs)
    return gaps_are_small and (found.selection_ratio.low or 0) >= RATIO_THAT_MATTERS


def _ratio(model: ModelResult) -> str:
    defined = [column for column in model.fairness if column.selection_ratio.value is not None]
    found = min(defined or model.fairness, key=lambda column: column.selection_ratio.value or 0)
    ratio = found.selection_ratio
    if ratio.value is None:
        return sentence(str(ratio.reason))
    interval = between(ratio.low, ratio.high, decimal)
    return f"Selection ratio {decimal(ratio.value)} ({interval}) by {found.column}"


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it treat the groups alike?"""
    if findings := page.findings("groups", model):
        yield Answer(QUESTION, "No", "bad", sentence(str(findings[0].evidence)))
    elif all(map(_rules_out_a_large_gap, model.fairness)):
        yield Answer(QUESTION, "No large gap", "good", _ratio(model))
    else:
        yield Answer(QUESTION, "Cannot tell yet", "unknown", f"{_ratio(model)}; a large gap is not ruled out")


def _lead(page: Page, model: ModelResult) -> str:
    said = " ".join(found.text for found in page.findings("groups", model))
    if not said and all(map(_rules_out_a_large_gap, model.fairness)):
        said = "The threshold leaves no large gap between the groups."
    return page.about(model, said or "No gap between the groups is clear, but a large one is not ruled out.")


def build_section(page: Page) -> Section:
    """The gaps, and for each column a chart and a table."""
    columns = range(len(page.models[0].fairness))
    blocks: list[Block] = [Figures([_chart(page, at) for at in columns]), _gaps(page)]
    blocks += [_table(page, at) for at in columns]
    return Section("groups", "Groups", page.each(_lead), [*blocks, text(_CAUTION, "small")])


def _gaps(page: Page) -> Table:
    def rows(model: ModelResult) -> Iterator[Row]:
        for found in model.fairness:
            gaps = (found.selection_ratio, found.recall_gap, found.false_positive_gap)
            yield [found.column, *(cell_of(gap, decimal) for gap in gaps)]

    note = (
        "The ratio is the lowest share flagged over the highest, and a gap is the highest rate less the "
        f"lowest. Each {page.interval} allows for picking those two groups."
    )
    header = ["Column", "Selection ratio", "Recall gap", "False positive gap"]
    return page.by_model("How far apart the groups are", header, "lnnn", rows, note)


def _rate(group: Group, key: str) -> Measure:
    low, high = group.intervals.get(key, (None, None))
    return Measure(getattr(group, key), low, high)


def _table(page: Page, at: int) -> Table:
    def rows(model: ModelResult) -> Iterator[Row]:
        for group in model.fairness[at].groups:
            rates = [Cell("too few rows")] * len(_RATES)
            if group.intervals:
                rates = [cell_of(_rate(group, key), decimal) for key in _RATES]
            yield [group.value, count(group.rows), *rates, decimal(group.mean_predicted)]

    name = page.models[0].fairness[at].column
    note = f"Under each rate is its {page.interval}. A calibrated model predicts each group's base rate."
    if page.data.rows_pending:
        note += " The rows and the share flagged include pending rows."
    header = [name, "Rows", *_RATES.values(), "Predicted"]
    return page.by_model(f"The groups of {name}", header, "l" + "n" * 7, rows, note)


def _chart(page: Page, at: int) -> Chart:
    first = page.models[0].fairness[at]
    shown = [place for place, group in enumerate(first.groups) if group.intervals]
    are_many = len(shown) > 2 * _DRAWN_AT_EACH_END
    if are_many:
        shown.sort(key=lambda place: first.groups[place].flagged_share or 0)
        del shown[_DRAWN_AT_EACH_END:-_DRAWN_AT_EACH_END]
    dots = []
    for index, model in enumerate(page.models):
        groups = [model.fairness[at].groups[place] for place in shown]
        dots.append(by_name([_rate(group, "flagged_share") for group in groups], page.label(model), index))
    highest = max((high or 0 for series in dots for high in series.high), default=1)
    threshold, *others = set(map(page.task.operating_threshold, page.models))
    where = "the operating threshold" if others or threshold is None else f"a threshold of {plain(threshold)}"
    return Chart(
        f"Share flagged by {first.column}",
        f"At {where}, with {page.interval}s. A flag is a prediction of {page.positive}."
        + " Only the groups at either end are drawn." * are_many,
        x=Axis("Share of the group's rows flagged", percent=True, limits=(0, min(1.1 * highest, 1))),
        y=Axis("", names=[first.groups[place].value for place in shown]),
        series=dots,
        name=f"groups:{first.column}",
    )


# --- The question as a whole.

ANALYSIS = Analysis(
    name="groups",
    probes=(RATES,),
    applies=lambda result: "protected" in result.run.options,
    conclude=conclude,
    answers=answers,
    section=build_section,
)
