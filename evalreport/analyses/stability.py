"""Is the model's output spread as it was on the reference sample?

Deciles hide the ends. So the output has also shifted when the share of the reference's highest or lowest
hundredth is shown to have doubled or halved. That end gets a bin of its own if this raises the index by a
quarter, so that a gate sees it.

For predicted classes the bins are the classes. A multiclass model with scores gets whichever index is further
beyond its noise: that of its predicted classes, or that of its confidence.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from evalreport.analyses import mix
from evalreport.common.errors import InputError
from evalreport.common.wording import Numeral, amount, decimal, digits_to_tell, percent, period_name, sentence
from evalreport.core.analysis import Analysis, Measurements, Sample
from evalreport.core.first_pass import CLASSES, Distributions, aspects, distributions
from evalreport.core.page import Page, Row
from evalreport.core.passes import one_pass
from evalreport.core.summaries import Key
from evalreport.core.task import RunContext
from evalreport.engines import Engine
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series
from evalreport.result import (
    Answer,
    Finding,
    Histogram,
    ModelResult,
    PeriodShift,
    Result,
    ShareBin,
    Stability,
)
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.intervals import critical, wilson
from evalreport.stats.merging import Keyed
from evalreport.stats.rows import Array, Model, Rows
from evalreport.stats.stability import Shares, critical_psi, decile_edges, psi, shares_between

# --- Deciles hide a change in the few rows that people act on, so the two ends are looked at apart.

END = 0.01
FACTOR = 2  # by which an end's share must be shown to have grown or shrunk


def _edges_of_the_ends(reference: ScoreHistogram) -> Array:
    """Halfway between two scores, so that storing them in another precision moves no row."""
    lowest, highest = (reference.reaching(share * reference.weight) for share in (END, 1 - END))
    under = reference.high[lowest - 1] if lowest else reference.low[0] - _a_little(reference.low[0])
    is_last = highest + 1 == len(reference)
    over = reference.high[-1] + _a_little(reference.high[-1]) if is_last else reference.low[highest + 1]
    return np.array([(under + reference.low[lowest]) / 2, (reference.high[highest] + over) / 2])


def _a_little(score: float) -> float:
    return 1e-5 * abs(score) + 1e-300


def _moved_ends(
    model: Model, histograms: list[ScoreHistogram], effective_rows: list[float], level: float
) -> dict[float, ShareBin]:
    """Find the ends that have clearly moved, keyed by the edge that parts each from the other rows."""
    edges, z, moved = _edges_of_the_ends(histograms[0]), critical(level), {}
    then, now = (shares_between(histogram, edges).tolist() for histogram in histograms)
    for end in (-1, 0):  # the high one first
        then_low, then_high = wilson(then[end], effective_rows[0], z)
        now_low, now_high = wilson(now[end], effective_rows[1], z)
        if now_low > FACTOR * max(then_high, END) or then_low > FACTOR * now_high:
            moved[float(edges[end])] = ShareBin(_range_names(model, edges)[end], then[end], now[end])
    return moved


# --- Holds each model's output on one set of rows against that on another.

SHIFT_THAT_MATTERS = 0.02  # beyond the noise
HIDDEN = 1.25  # times the PSI of the deciles, with bins for the ends
DRAWN_BINS = 30


def compare(context: RunContext, reference: Distributions, now: Distributions) -> list[Stability]:
    """For each model, the aspect of its output that has moved furthest beyond its noise."""
    edges = {
        key: np.arange(len(context.classes) - 1) + 0.5 if key[1] == CLASSES else decile_edges(histogram)
        for key, histogram in reference.histograms.items()
    }
    deciles = _compared(context, reference, now, edges)
    # Deciles hide a change in the few rows that people act on, so an end that has moved gets its own bin.
    with_ends = {key: np.union1d(edges[key], ends) for key, (_, ends) in deciles.items() if ends}
    finer = _compared(context, reference, now, with_ends) if with_ends else {}
    # An end that only moved along with its decile adds little, and then the index stays the customary one.
    found = deciles | {key: own for key, own in finer.items() if own[0].psi > HIDDEN * deciles[key][0].psi}

    def of_aspects(index: int) -> Iterator[Stability]:
        for aspect in aspects(context, index):
            yield replace(found[index, aspect][0], extreme=deciles[index, aspect][0].extreme)

    def size_of_move(found: Stability) -> tuple[bool, float]:
        return found.shifted or found.extreme is not None, found.psi - found.noise

    return [max(of_aspects(index), key=size_of_move) for index in range(len(context.models))]


def _compared(
    context: RunContext, reference: Distributions, now: Distributions, edges: Mapping[Key, Array]
) -> dict[Key, tuple[Stability, list[float]]]:
    sides = [(side, _by_cluster(context, side, edges)) for side in (reference, now)]
    return {key: _stability(context, key, own, sides) for key, own in edges.items()}


def _stability(
    context: RunContext, key: Key, edges: Array, sides: Sequence[tuple[Distributions, Mapping[Key, Keyed]]]
) -> tuple[Stability, list[float]]:
    """The stability over these bins, and the edges of any ends that have moved."""
    histograms = [found.histograms[key] for found, _ in sides]
    shares = [shares_between(histogram, edges) for histogram in histograms]
    is_used = shares[0] + shares[1] > 0
    then, now = (
        Shares(own[is_used], found.size.effective_rows, clusters[key].sums[is_used] if clusters else None)
        for own, (found, clusters) in zip(shares, sides, strict=True)
    )
    model, are_classes = context.models[key[0]], key[1] == CLASSES
    names = context.classes if are_classes else _range_names(model, edges)
    bins = [ShareBin(names[at], float(shares[0][at]), float(shares[1][at])) for at in np.flatnonzero(is_used)]
    index, noise = psi(then, now), critical_psi(then, now, context.level)
    extremes_moved: dict[float, ShareBin] = {}
    if not are_classes:
        # Clusters leave as much less evidence in the ends as they do in the deciles.
        independent = critical_psi(
            replace(then, by_cluster=None), replace(now, by_cluster=None), context.level
        )
        rows = [side.effective_rows * (independent / noise if noise else 1) for side in (then, now)]
        extremes_moved = _moved_ends(model, histograms, rows, context.level)
    stability = Stability(
        index,
        noise,
        shifted=index > noise + SHIFT_THAT_MATTERS,
        bins=tuple(bins if are_classes else bins[:: model.sign]),
        of=_what(context, key),
        distributions=None if are_classes else _drawn(model, histograms),
        extreme=next(iter(extremes_moved.values()), None),
    )
    return stability, list(extremes_moved)


def _what(context: RunContext, key: Key) -> str:
    if key[1] == CLASSES:
        return CLASSES
    if not context.classes:
        return "predictions"
    return "scores" if context.task.mean_outcome.measure else "confidences"


def _by_cluster(context: RunContext, side: Distributions, edges: Mapping[Key, Array]) -> dict[Key, Keyed]:
    """Each cluster's weight in each bin. Empty for rows that have no clusters."""
    if not context.options.cluster:
        return {}
    most_cells = side.engine.budget(len(edges), 1).cluster_sums

    def summarise(rows: Rows) -> dict[Key, Keyed]:
        found: dict[Key, Keyed] = {}
        if rows.cluster is None:
            return found
        views = context.views(rows)
        for (index, aspect), own in edges.items():
            bins = np.searchsorted(own, aspects(context, index)[aspect](views[index]))
            columns = (rows.weighted(bins == at) for at in range(len(own) + 1))
            found[index, aspect] = Keyed.of(rows.cluster, columns, most_cells)
        return found

    return side.engine.run({side.subset: one_pass(summarise)})[side.subset]


def _range_names(model: Model, stored_edges: Array) -> list[str]:
    """In the score's own units. The two edges around a tie print alike, and that bin goes by its value."""
    edges = np.sort(model.as_thresholds(stored_edges))
    rounded = [float(f"{edge:.5g}") if abs(edge) > 1e-200 else 0.0 for edge in edges.tolist()]
    if len(set(rounded)) < len(rounded) / 2:  # amounts far from zero
        rounded = edges.tolist()
    extra = digits_to_tell(amount, *rounded)
    ends = [amount(edge, extra) for edge in rounded]
    inner = [low if low == high else f"{low} to {high}" for low, high in pairwise(ends)]
    if model.sign < 0:
        return [f"under {ends[0]}", *inner, f"{ends[-1]} and over"][::-1]
    return [f"up to {ends[0]}", *inner, f"over {ends[-1]}"]


def _drawn(model: Model, histograms: list[ScoreHistogram]) -> Histogram | None:
    """Even steps over nearly all of both samples. The two ends take in what lies beyond them."""
    low = min(histogram.quantile(0.005) for histogram in histograms)
    high = max(histogram.quantile(0.995) for histogram in histograms)
    if low == high:
        return None
    low, high = sorted(model.as_thresholds(np.array([low, high])).tolist())
    shown = np.linspace(low, high, DRAWN_BINS + 1)
    inner = np.sort([model.cut(edge) for edge in shown[1:-1].tolist()])
    counts = [tuple(shares_between(histogram, inner)[:: model.sign].tolist()) for histogram in histograms]
    return Histogram(tuple(shown.tolist()), tuple(counts))


# --- What the stability comes to, for the first screen and the section's lead.

# With more noise than this, a shift of the size that is customarily called large could go unseen.
MOST_NOISE = 0.1


def newest_that_tells(stability: Stability, limit: float) -> PeriodShift | None:
    """The newest period with enough rows: chance gives under half the limit, or it is clearly past it."""
    telling = (
        each for each in stability.periods[::-1] if each.noise < limit / 2 or each.psi > limit + each.noise
    )
    return next(telling, None)


def _shifted_lately(stability: Stability) -> PeriodShift | None:
    newest = newest_that_tells(stability, MOST_NOISE)
    return newest if newest and newest.shifted else None


def evidence(stability: Stability) -> str:
    """For a shift, the bin that has moved most. Otherwise how little has moved."""
    index = f"(PSI {decimal(stability.psi)})"
    moved = mix.by_move(stability.bins)[0] if stability.shifted else stability.extreme
    if moved:
        return f"{mix.move_of(moved)} {index}"
    if stability.psi > stability.noise:
        return f"The {stability.of} have moved a little, too little to matter {index}"
    return f"The {stability.of} have moved no more than chance would move them {index}"


def _reading(page: Page, stability: Stability) -> tuple[Answer, str]:
    """Whether the output has shifted: as an answer, and as one sentence without numbers."""
    question, numbers = "Is its output as it was in development?", evidence(stability)
    those = f"those of {page.data.reference}"
    shifted = f"the {stability.of} have shifted from {those}"
    if stability.shifted:
        return Answer(question, "No, it has shifted", "bad", numbers), sentence(shifted)
    if stability.extreme:
        return Answer(question, "Not at one end", "bad", numbers), f"At one end, {shifted}"
    if newest := _shifted_lately(stability):
        period, numbers = period_name(newest.period), f"PSI {decimal(newest.psi)} there"
        return Answer(question, f"Not in {period}", "bad", numbers), f"In {period}, {shifted}"
    if stability.noise > MOST_NOISE:
        said = f"There are too few rows to tell whether the {stability.of} differ from {those}"
        return Answer(question, "Too few to tell", "unknown", numbers), said
    return Answer(question, "Yes", "good", numbers), f"The {stability.of} are much like {those}"


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Is its output like that on the reference?"""
    if model.stability:
        yield _reading(page, model.stability)[0]


# --- Every scored row, pending or not, against the reference's.

_AFTER_OVERFITTING = (
    "Overfitting alone can do this. To see whether the population has changed, "
    "give held-out rows as --reference."
)
_FIRST = "Find out whether the population or an input has changed."


def conclude(result: Result, measurements: Measurements) -> Result:
    """Give each model its stability, and a finding if it has shifted."""
    context, reference = measurements.context, measurements.reference
    assert reference
    then, now = _side(context, reference), _side(context, measurements.own)
    found, by_period = compare(context, then, now), _by_period(context, then, now.engine)
    models, findings = [], list(result.findings)
    for model, pooled, periods in zip(result.models, found, by_period, strict=True):
        stability = replace(pooled, periods=tuple(periods))
        psi_of = {each.period: each.psi for each in periods}
        with_psi = tuple(replace(each, psi=psi_of.get(each.period)) for each in model.periods)
        models.append(replace(model, stability=stability, periods=with_psi))
        findings += _score_shift(result, reference, model.name, stability)
    columns = mix.compare(context, measurements.own.watched, then, now)
    findings += mix.findings(columns, reference.name)
    return replace(
        result, data=replace(result.data, stability=columns), models=tuple(models), findings=tuple(findings)
    )


def _score_shift(result: Result, reference: Sample, model: str, stability: Stability) -> Iterator[Finding]:
    newest, those = _shifted_lately(stability), f"those of {reference.name}"
    advice = f"{_FIRST} The metrics show whether it has hurt."
    if not result.data.rows:
        advice = f"{_FIRST} Until outcomes arrive, do not rely on the reference's metrics."
    if stability.shifted or stability.extreme:
        numbers, where = evidence(stability), "" if stability.shifted else " at one end"
        text = f"The {stability.of} have shifted{where} from {those}: {numbers}."
        if newest and newest.psi > 2 * stability.psi:
            text += f" In {newest.period} alone, PSI is {decimal(newest.psi)}."
        is_overfit = any((found.code, found.model) == ("overfit", model) for found in result.findings)
        if is_overfit and reference.stage is not None:
            advice = _AFTER_OVERFITTING
        yield Finding("score_shift", "warning", text, advice, "stability", model, numbers)
    elif newest:
        numbers = f"PSI {decimal(newest.psi)}, against {decimal(stability.psi)} for all periods together"
        text = f"In {newest.period}, the {stability.of} have shifted from {those} ({numbers})."
        yield Finding("score_shift", "warning", text, advice, "stability", model, numbers)


def _by_period(context: RunContext, reference: Distributions, engine: Engine) -> list[list[PeriodShift]]:
    """For each model, each period that has a scored row."""
    names = context.calendar.names if context.calendar else []
    found = distributions(context, engine, [(1, at) for at in range(len(names))]) if names else {}
    shifts: list[list[PeriodShift]] = [[] for _ in context.models]
    for at, name in enumerate(names):
        if rows := found.get((1, at)):
            for own, stability in zip(shifts, compare(context, reference, rows), strict=True):
                own.append(PeriodShift(name, stability.psi, stability.noise, stability.shifted))
    return shifts


def _side(context: RunContext, sample: Sample) -> Distributions:
    found = distributions(context, sample.scored_rows(), [None]).get(None)
    if found is None:
        raise InputError(f"No row of {sample.name} has both a weight and every model's output. Check it.")
    return found


# --- The section "Stability".

MOST_CLASSES_DRAWN = 15
_NOTE = (
    "PSI sums (a - b) ln(a/b) over the rows of this table, which for a score are the reference's deciles. "
    f"A shift needs {SHIFT_THAT_MATTERS} more than chance alone gives. Pending rows count too. "
    "A shift says that the rows have changed, and not that the model is wrong about them."
)


def build_section(page: Page) -> Section:
    """The two distributions, and their shares of each bin."""
    charts = [
        _chart(page, index, model.stability)
        for index, model in enumerate(page.models)
        if model.stability and model in page.featured
    ]
    if any(model.stability and model.stability.periods[1:] for model in page.models):
        charts.append(_by_period_chart(page))
    header = ["Output", "Reference", "Now", "Change"]
    shares = page.by_model("Shares of the rows", header, "lnnn", _rows, _NOTE, is_reference=True)
    blocks: list[Block] = [Figures(charts), *mix.tables(page), shares]
    return Section("stability", "Stability", page.each(_lead), blocks)


def _by_period_chart(page: Page) -> Chart:
    periods = [model.stability.periods if model.stability else () for model in page.models]
    places = range(len(periods[0]))
    noise = [max(each.noise for each in same) for same in zip(*periods, strict=True)]
    lines = [
        Series(places, [each.psi for each in own], page.label(model), index, "linked")
        for index, (model, own) in enumerate(zip(page.models, periods, strict=True))
        if model in page.featured
    ]
    return Chart(
        f"PSI by {page.data.period}",
        "Each period against the reference, pending rows included. Chance alone stays under the dashed line.",
        Axis("", names=[each.period for each in periods[0]]),
        Axis("PSI"),
        [Series(places, noise, style="dashed"), *lines],
        name="periods_psi",
    )


def _lead(page: Page, model: ModelResult) -> str:
    assert model.stability
    _, said = _reading(page, model.stability)
    return page.about(model, f"{said}. {evidence(model.stability)}.")


def _rows(model: ModelResult) -> Iterator[Row]:
    for found in model.stability.bins if model.stability else ():
        moved = found.share - found.reference_share
        change = Numeral.of(f"{100 * moved:+.1f} points", {"": moved})
        yield [found.name, percent(found.reference_share), percent(found.share), change]


def _chart(page: Page, index: int, stability: Stability) -> Chart:
    title = page.titled(page.models[index], f"{sentence(stability.of)} then and now")
    name = f"stability:{page.models[index].name}"
    share = Axis("Share of rows", percent=True)
    if drawn := stability.distributions:
        then, now = ([counts[0], *counts] for counts in drawn.counts)
        series = [
            Series(drawn.edges, then, "Reference", style="area"),
            Series(drawn.edges, now, "Now", model=index, style="area"),
        ]
        caption = f"The reference is {page.data.reference}. The two end bins include what lies beyond them."
        return Chart(title, caption, Axis(sentence(stability.of)), share, series, name=name)
    bins = mix.by_move(stability.bins)[:MOST_CLASSES_DRAWN]
    places = range(len(bins))
    series = [
        Series([found.reference_share for found in bins], places, "Reference", style="dots"),
        Series([found.share for found in bins], places, "Now", model=index, style="dots"),
    ]
    caption = f"The reference is {page.data.reference}. What has moved most comes first."
    classes = Axis("", names=[found.name for found in bins], is_ranked=True)
    return Chart(title, caption, share, classes, series, name=name)


# --- The question as a whole.

ANALYSIS = Analysis(
    name="stability",
    applies=lambda result: result.data.reference is not None,
    needs_outcomes=False,
    conclude=conclude,
    answers=answers,
    section=build_section,
)
