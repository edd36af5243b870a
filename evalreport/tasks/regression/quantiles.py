"""Do the outcomes fall under each quantile as often as its level says?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalreport.analyses.baseline import beside_baseline, no_better
from evalreport.common.wording import amount, named, percent, plain, rough_percent, sentence, series
from evalreport.core import contrasts
from evalreport.core.analysis import Analysis, Measurements, Update
from evalreport.core.inference import Mover
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.page import Page, Row, between, in_order
from evalreport.core.passes import Question, one_pass, side_by_side
from evalreport.core.scoring import group_measures
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Measured, ModelScope, Parts, Probe, RunContext, Shortfall
from evalreport.report.document import Axis, Cell, Chart, Figures, Section, Series
from evalreport.result import Answer, Finding, Measure, ModelResult, Number, Part, Result
from evalreport.stats import estimators
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Array, View
from evalreport.tasks.regression.metrics import loss
from evalreport.tasks.regression.reading import UNKNOWN_STEP, levels_of, steps_of
from evalreport.tasks.shared import answer_by, asking


@dataclass(frozen=True)
class Quantile:
    """How one quantile of a forecast fares."""

    level: float
    pinball: float
    share_below: float  # of the outcomes, at or under the quantile
    low: Number
    high: Number
    off: bool = False


QUANTILE_SCORES = Part[tuple[Quantile, ...]]("quantiles", ())
# The share of the rows in which a higher level has a lower quantile.
CROSSING_SHARE = Part[Number]("crossing_share", None)
# For each level, the share of the outcomes at or under its quantile, and that strictly under it.
Shares = list[tuple[Measure, Measure]]


# --- The pinball loss (Koenker and Bassett, 1978), and the share of the outcomes under each quantile.


def _quantiles(view: View) -> Array:
    assert view.output.quantiles is not None
    return view.output.quantiles


def _losses(view: View, levels: Sequence[float]) -> Array:
    shortfall = view.y[:, None] - _quantiles(view)
    return np.asarray(shortfall * (np.array(levels) - (shortfall < 0)))


@dataclass(frozen=True)
class _MeanLoss:
    levels: tuple[float, ...]

    def __call__(self, view: View) -> Array:
        return np.asarray(_losses(view, self.levels).mean(axis=1))


def pinball(levels: Sequence[float]) -> Metric:
    """The mean over these levels."""
    term = _MeanLoss(tuple(levels))
    return loss(
        key="pinball",
        name="Pinball loss",
        also="quantile loss",
        meaning="The cost of the quantiles' misses, which is least when each is right for its level.",
        estimate=estimators.mean_of(term),
        terms=(term,),
        in_units=True,
        baseline="median",
        in_comparisons=True,
    )


def gap_that_matters(level: float) -> float:
    """A fifth of the tail beyond the quantile, and at most five points."""
    return min(0.2 * min(level, 1 - level), 0.05)


def _shares_under(context: RunContext, index: int, *, by_step: bool = False) -> Question[dict[int, Shares]]:
    """The shares of all the rows, under the key 0, or else of those of each step ahead."""

    def summarise(views: list[View]) -> list[list[GroupMeans]]:
        view = views[index]
        step = steps_of(view.rows) if by_step else np.zeros(len(view.y), np.intp)
        if step is None:
            return []
        steps = UNKNOWN_STEP + 1 if by_step else 1
        sides = [(view.y <= column, view.y < column) for column in _quantiles(view).T]
        return [[context.means(step, side, view.rows, steps) for side in both] for both in sides]

    found = yield summarise
    by_level = [[group_measures(side, context.level, are_rates=True) for side in both] for both in found]
    rows = found[0][0].observations[:UNKNOWN_STEP] if found else []
    steps = np.flatnonzero(np.asarray(rows) >= (EVENTS_FOR_A_VERDICT if by_step else 0)).tolist()
    return {step: [(most[step], least[step]) for most, least in by_level] for step in steps}


def _miss(context: RunContext, level: float, most: Measure, least: Measure) -> Mover:
    """The share less its level. Outcomes that equal the quantile, as counts do, may lie on either side."""
    if (most.value or 0) >= level >= (least.value or 0):
        return Mover(0)
    estimate = Mover.of(most if (most.value or 0) < level else least, context.level)
    return estimate - Mover(level) if estimate else Mover(0)


def _by_level(scope: ModelScope) -> Question[Update]:
    context, index, levels = scope.context, scope.index, levels_of(scope.context.options.quantile)

    def summarise(views: list[View]) -> tuple[Array, Array]:
        view = views[index]
        crosses = np.asarray((np.diff(_quantiles(view), axis=1) < 0).any(axis=1))
        return view.rows.total(_losses(view, levels)), view.rows.total(crosses)

    questions: list[Question[Any]] = [_shares_under(context, index), one_pass(summarise)]
    shares, (losses, crossing) = yield from side_by_side(questions)
    weight, table = scope.summary.outcomes.total, []
    for level, (most, least), lost in zip(levels, shares[0], losses.tolist(), strict=True):
        miss = _miss(context, level, most, least)
        matters = abs(miss.value) >= gap_that_matters(level)
        is_off = matters and miss.p_value < context.finding_alpha / len(levels)
        table.append(Quantile(level, lost / weight, most.value, most.low, most.high, is_off))
    crossing_share = float(crossing) / weight
    return lambda model: CROSSING_SHARE.into(QUANTILE_SCORES.into(model, tuple(table)), crossing_share)


# --- Quantiles that hold over all rows can be too narrow in one place, and too wide in the others.

MISS_IN_A_PLACE = 0.2  # of its outcomes


def _of_each_model(context: RunContext, _: Summaries, extent: Extent) -> Question[list[dict[int, Shares]]]:
    models = range(len(context.models))
    return side_by_side([_shares_under(context, index, by_step=extent == "all rows") for index in models])


# Of a slice or a period as a whole, and of all rows by step.
SHARES = Probe(_of_each_model, wanted=lambda options, extent: bool(options.quantile) and extent != "sample")


def _tests(context: RunContext, model: ModelResult, at: int, shares: Shares) -> Iterator[Shortfall]:
    """Test the share of the outcomes beyond the outermost quantiles, less any excess that all rows have.

    The two tails count together. A surprise that a period's rows share fills one and empties the other,
    and does so under sound quantiles too.
    """
    both = list(zip(QUANTILE_SCORES.of(model), shares, strict=True))
    tails = [end for end in both[:1] if end[0].level < 0.5] + [end for end in both[-1:] if end[0].level > 0.5]
    excess, sentences = Mover(0), []
    for quantile, (most, least) in tails:
        miss = _miss(context, quantile.level, most, least)
        of_all_rows = quantile.share_below - quantile.level if quantile.off else 0
        if quantile.level > 0.5:
            miss, of_all_rows = -miss, -of_all_rows
        excess -= Mover(max(of_all_rows, 0)) - miss
        sentences.append(coverage(replace(quantile, share_below=most.value or 0)))
    if tails:
        metric, matters = context.task.metric("pinball"), excess.value >= MISS_IN_A_PLACE
        yield Shortfall(at, metric, excess.p_value, matters, series(sentences))


def _shares_of(part: Measured, index: int) -> Shares | None:
    found = part.found(SHARES)
    return found[index][0] if found and part.outcomes.events >= EVENTS_FOR_A_VERDICT else None


def slice_tests(parts: Parts) -> Iterator[Shortfall]:
    """Test whether each slice's outcomes keep within the quantiles."""
    for at, part in parts.measured.items():
        if shares := _shares_of(part, parts.index):
            yield from _tests(parts.context, parts.overall.models[parts.index], at, shares)


def _places(measurements: Measurements, index: int) -> Iterator[tuple[str, Shares | None]]:
    for piece in measurements.slices:
        if not piece.is_circular:
            yield f"for {piece.column} {named(piece.value)}", _shares_of(piece.measured, index)
    for name, period in measurements.periods.items():
        yield f"in {name}", _shares_of(period, index)
    for step, shares in (measurements.overall.found(SHARES) or [])[index].items():
        yield f"at step {step}", shares


def narrow_places(result: Result, measurements: Measurements) -> Result:
    """Name the slices, periods and steps in which far too many outcomes fall outside the range."""
    context, findings = measurements.context, list(result.findings)
    for index, model in enumerate(result.models):
        places = [(name, shares) for name, shares in _places(measurements, index) if shares]
        tests = [test for at, (_, own) in enumerate(places) for test in _tests(context, model, at, own)]
        if narrow := contrasts.weaknesses(tests, context.finding_alpha):
            names = [places[at][0] for at in narrow]
            evidence = f"{names[0]}, {next(iter(narrow.values())).evidence}"
            text = f"Far too many outcomes fall outside the range {series(names, 3)}. {sentence(evidence)}."
            advice = "Let its width follow what makes those rows harder to forecast."
            found = Finding("miscalibrated", "warning", text, advice, "quantiles", model.name, evidence)
            # Advice to narrow the range everywhere would make those places worse.
            kind = (found.code, found.section, found.model)
            findings = [
                replace(f, next_step=advice) if (f.code, f.section, f.model) == kind else f for f in findings
            ]
            findings.append(found)
    return replace(result, findings=tuple(findings))


# --- What is wrong with a forecast's quantiles, and its rows of the first screen.

QUESTION = "Do the ranges that it gives hold?"


def coverage(quantile: Quantile) -> str:
    """How many outcomes lie under it."""
    return f"{percent(quantile.share_below)} of outcomes are at or under the {plain(quantile.level)} quantile"


def missed_levels(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Names the quantiles that are off, and whether together they make the range too narrow."""
    off = [quantile for quantile in QUANTILE_SCORES.of(model) if quantile.off]
    if not off or overall.outcomes.events < EVENTS_FOR_A_VERDICT:
        return
    evidence = series([coverage(quantile) for quantile in off], 3)
    lowest, highest = off[0], off[-1]
    first, last = QUANTILE_SCORES.of(model)[0], QUANTILE_SCORES.of(model)[-1]
    text, advice = f"The quantiles miss their levels: {evidence}.", "Move them by their recent errors."
    lies_high, lies_low = lowest.share_below > lowest.level, highest.share_below < highest.level
    if lowest.level < 0.5 < highest.level and lies_high == lies_low:
        held = f"{'only ' * lies_high}{rough_percent(max(last.share_below - first.share_below, 0))}"
        text = f"Its {rough_percent(last.level - first.level)} range held {held} of the outcomes."
        advice = "Widen it." if lies_high else "Narrow it."
    yield Finding("miscalibrated", "warning", text, advice, "quantiles", model.name, evidence)


def crossing(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """No distribution has a lower quantile at a higher level."""
    if share := CROSSING_SHARE.of(model):
        text = f"The quantiles cross in {percent(share)} of the rows: a higher level has a lower value."
        advice = "Sort each row's quantiles, which cannot raise the pinball loss."
        if share > 0.5:
            advice = "Check that each --quantile has the right column."
        yield Finding("quantiles_cross", "warning", text, advice, "quantiles", model.name)


def skill(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """A good median must not hide quantiles that a baseline beats."""
    if model.metrics["pinball"].verdict == "worse" and model.metrics["mae"].verdict == "better":
        evidence = beside_baseline(context.task.metric("pinball"), model)
        text = f"The quantiles are worse than those of {context.task.words.baseline}: {evidence}."
        advice = "Use the point forecast alone, until the quantiles are mended."
        yield replace(no_better(model, text, advice), section="quantiles")


def is_pinned_down(model: ModelResult) -> bool:
    """Finding no fault is only reassuring if a large one would have shown."""
    return all(
        quantile.low is not None
        and quantile.high is not None
        and quantile.high - quantile.low <= 4 * gap_that_matters(quantile.level)
        for quantile in QUANTILE_SCORES.of(model)
    )


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Do they beat the baseline's, and do they hold?"""
    yield answer_by(page, model, "pinball", "Are its quantiles better than the baseline's?")
    worst = max(QUANTILE_SCORES.of(model), key=lambda each: abs(each.share_below - each.level))
    furthest = coverage(worst)
    if finding := page.finding("miscalibrated", model, "quantiles"):
        yield Answer(QUESTION, "No", "bad", sentence(str(finding.evidence)), chart="quantiles")
    elif is_pinned_down(model):
        evidence = f"At the furthest, {furthest}"
        if abs(worst.share_below - worst.level) > 2 * gap_that_matters(worst.level):
            evidence += ", since many equal it"
        yield Answer(QUESTION, "Yes", "good", evidence, chart="quantiles")
    else:
        yield Answer(QUESTION, "Cannot tell yet", "unknown", furthest, chart="quantiles")


# --- The section "Quantiles".


def build_section(page: Page) -> Section:
    """The coverage plot, and each level's figures."""
    header = ["Level", "At or under it", page.interval, "Pinball loss", "Clear gap"]
    note = (
        "A clear gap is both beyond noise and large enough to matter. "
        "Outcomes that equal a quantile count on whichever side is kinder to it."
    )
    table = page.by_model("Each quantile", header, "lnnnl", _rows, note)
    return Section("quantiles", "Quantiles", page.each(_lead), [Figures([_coverage(page)]), table])


def _lead(page: Page, model: ModelResult) -> str:
    if findings := page.findings("quantiles", model):
        return page.about(model, " ".join(found.text for found in findings))
    if is_pinned_down(model):
        return page.about(model, "The outcomes fall under each quantile about as often as its level says.")
    return page.about(model, "No quantile clearly misses its level, but these rows cannot rule that out.")


def _rows(model: ModelResult) -> Iterator[Row]:
    for found in QUANTILE_SCORES.of(model):
        gap = Cell("Runs high" if found.share_below > found.level else "Runs low", tone="care")
        share = [percent(found.share_below), between(found.low, found.high, percent)]
        yield [plain(found.level), *share, amount(found.pinball), gap if found.off else Cell("")]


def _coverage(page: Page) -> Chart:
    dots = []
    for index, model in enumerate(page.models):
        quantiles = QUANTILE_SCORES.of(model)
        shares = [Measure(each.share_below, each.low, each.high) for each in quantiles]
        dots.append(replace(in_order(shares, page.label(model), index), x=[each.level for each in quantiles]))
    return Chart(
        "Coverage",
        "Quantiles that hold lie on the dashed line. A flatter line means that they are too close together.",
        x=Axis("Level", percent=True, limits=(0, 1)),
        y=Axis("Outcomes at or under it", percent=True, limits=(0, 1)),
        series=[Series([0, 1], [0, 1], style="dashed"), *dots],
        name="quantiles",
    )


# --- The question as a whole.

ANALYSIS = Analysis(
    name="quantiles",
    ask=asking(_by_level, given="quantile"),
    probes=(SHARES,),
    applies=lambda result: "quantile" in result.run.options,
    checks=(missed_levels, crossing, skill),
    conclude=narrow_places,
    answers=answers,
    section=build_section,
)
