"""Which of many models is the best, and which others may be as good?"""

from collections.abc import Iterator
from dataclasses import replace

from evalreport.analyses.baseline import main_metrics, with_a_baseline
from evalreport.analyses.comparison import conclusion_of, held_against, signed
from evalreport.common.errors import InputError, did_you_mean, quoted
from evalreport.common.wording import UNDEFINED, counted, named, series
from evalreport.core import subgroup_tables
from evalreport.core.analysis import Analysis, Measurements
from evalreport.core.metric import Metric
from evalreport.core.page import VERDICT_CELLS, Page, Row, between, description
from evalreport.core.scoring import best_first
from evalreport.core.task import RunContext
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, Table, text
from evalreport.result import Answer, ModelResult, Result, Standing

# --- Ranks the models, and holds each against the best on the same rows.

FEWEST_TO_RANK = 3


def check_before_measuring(context: RunContext) -> None:
    """--rank-by must name a metric of this task that has a better direction."""
    key = context.options.rank_by
    if key is None:
        return
    keys = [metric.key for metric in context.task.metrics if metric.sign and not metric.lacks_direction]
    if key not in keys:
        raise InputError(
            f"--rank-by cannot judge {context.task.name} models by {quoted(key)}.{did_you_mean(key, keys)} "
            f"Choose one of {', '.join(keys)}."
        )


def conclude(result: Result, measurements: Measurements) -> Result:
    """A model is tied with the best unless it is shown to trail it, by enough to matter."""
    metric = measurements.context.task.metric(str(result.headline))
    values = [model.metrics[metric.key].value for model in result.models]
    has_values = any(value is not None for value in values)
    if measurements.context.options.rank_by and not has_values:
        why = result.models[0].metrics[metric.key].reason
        raise InputError(f"--rank-by: no model has {metric.key}, because {why}. Choose another metric.")
    if not has_values or len(result.models) < FEWEST_TO_RANK:
        return result
    ranked = [result.models[at] for at in best_first(metric, values)]
    in_order = [model.metrics[metric.key].value for model in ranked]
    best, *others = (model.name for model in ranked)
    # The best of many leads partly by luck, which Holm's correction over the others allows for.
    behind = held_against(best, others, metric, result, measurements)
    standings = []
    for model in ranked:
        measure, gap = model.metrics[metric.key], behind.get(model.name)
        is_behind = gap and gap.conclusion == "worse" and abs(gap.difference or 0) > (gap.margin or 0)
        is_tied = measure.value is not None and not is_behind
        rank = in_order.index(measure.value) + 1  # equal scores share the higher place
        standings.append(
            Standing(model.name, rank, metric.key, measure.value, measure.low, measure.high, is_tied, gap)
        )
    return replace(result, leaderboard=tuple(standings))


# --- The section "Leaderboard", and its row of the first screen.

MOST_IN_CHART = 20
MOST_METRICS = 6


def _tied(page: Page) -> list[str]:
    return [named(found.model) for found in page.result.leaderboard[1:] if found.tied_with_best]


def _baseline(page: Page, metric: Metric) -> float | None:
    return with_a_baseline(metric, page.result.models).baseline


def conclusion(page: Page) -> str:
    """Who leads, and whether the lead is known."""
    best, metric = page.result.leaderboard[0], page.ranking_metric
    among = f"{len(page.result.models):,} models on {metric.inline}"
    if tied := _tied(page):
        verb = "is" if len(tied) == 1 else "are"
        return f"{named(best.model)} leads {among}, but {series(tied, 3)} {verb} tied with it."
    return f"{named(best.model)} is clearly the best of {among}."


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Which model is best? It is told once, as the leader's answer."""
    if not page.result.leaderboard or model.name != page.result.leaderboard[0].model:
        return
    tied, metric = _tied(page), page.ranking_metric
    word = f"{named(model.name)}, tied with {counted(len(tied), 'other')}" if tied else named(model.name)
    yield description("Which model is best?", word, page.evidence(metric.key, model), chart="leaderboard")


def build_section(page: Page) -> Section | None:
    """Every model in order, beside the baseline."""
    if not page.result.leaderboard:
        return None
    blocks: list[Block] = [Figures([_chart(page)]), _standings(page), _other_metrics(page)]
    if len(page.models) < len(page.result.models):
        shown = series([named(model.name) for model in page.models])
        said = (
            f"The other sections detail {shown}: the reference, and the best of the rest. "
            "The calibration and the thresholds of the others are in tables of their own there."
        )
        blocks.append(text(said, "small"))
    return Section("leaderboard", "Leaderboard", conclusion(page), blocks)


def _chart(page: Page) -> Chart:
    metric, shown = page.ranking_metric, page.result.leaderboard[:MOST_IN_CHART]
    dots = []
    for at, found in enumerate(shown):
        number = page.number_of(found.model)
        dots.append(Series([found.value], [at], "", number, "dots", low=[found.low], high=[found.high]))
    caption = (
        f"With {page.interval}s. {subgroup_tables.direction(metric)} "
        "Two may overlap and still differ clearly on the same rows."
    )
    if (baseline := _baseline(page, metric)) is not None:
        dots.append(Series([baseline] * 2, [-0.6, len(shown)], "Baseline", style="dashed"))
    models = Axis("", names=[found.model for found in shown], is_ranked=True)
    return Chart(f"{metric.name} by model", caption, Axis(metric.name), models, dots, name="leaderboard")


def _standings(page: Page) -> Table:
    metric, reference = page.ranking_metric, page.models[0].name
    changes = {found.model: found for found in page.result.comparisons if found.metric == metric.key}
    rows: list[Row] = []
    for found in page.result.leaderboard:
        against = Cell("The reference")
        if change := changes.get(found.model):
            concluded = conclusion_of(change)
            against = Cell("The same") if concluded == "same" else VERDICT_CELLS[concluded]
        score = Cell(metric.show(found.value), between(found.low, found.high, metric.show))
        rows.append([found.model, str(found.rank), score, _gap(metric, found), _place(found), against])
    header = ["Model", "Rank", metric.name, "Minus the best", "Standing", f"Against {reference}"]
    note = (
        f"Under each value is its {page.interval}. "
        "A model is tied unless a paired test, with Holm's correction, shows it behind by enough to matter. "
        "The best of many scores flatters its model, so confirm the choice on new rows."
    )
    if (baseline := _baseline(page, metric)) is not None:
        note = f"The baseline scores {metric.show(baseline)}. {note}"
    return Table("Leaderboard", header, "lnnnll", rows, note)


def _gap(metric: Metric, found: Standing) -> Cell:
    if found.behind is None or found.behind.difference is None:
        return Cell("")
    gap, show = found.behind, signed(metric)
    return Cell(show(gap.difference), between(gap.low, gap.high, show))


def _place(found: Standing) -> Cell:
    if found.value is None:
        return Cell(UNDEFINED)
    if found.behind is None:
        return Cell("Best", tone="good")
    return Cell("Tied with the best", tone="good") if found.tied_with_best else Cell("Behind")


def _other_metrics(page: Page) -> Table:
    metrics = main_metrics(page)[:MOST_METRICS]
    rows: list[Row] = [["Baseline", *(metric.show(_baseline(page, metric)) for metric in metrics)]]
    for model in page.ranked:
        rows.append([model.name, *(metric.show(model.metrics[metric.key].value) for metric in metrics)])
    header = ["Model", *(metric.name for metric in metrics)]
    return Table("Every model on the main metrics", header, "l" + "n" * len(metrics), rows, is_reference=True)


# --- The question as a whole.

ANALYSIS = Analysis(
    name="leaderboard", conclude=conclude, answers=answers, section=build_section, comes_first=True
)
