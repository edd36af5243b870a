"""What a forecast changes: its baseline is a column, and its error is told for each horizon."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from evalreport.common.wording import amount, count, named, series
from evalreport.core.analysis import Analysis, ReviewedTask, Update
from evalreport.core.contrasts import loses
from evalreport.core.inference import Mover, verdict
from evalreport.core.metric import EVENTS_FOR_A_VERDICT
from evalreport.core.page import VERDICT_CELLS, Page, Row, between, in_order
from evalreport.core.passes import Question
from evalreport.core.scoring import group_measures
from evalreport.core.task import Measured, ModelScope, RunContext, Setup
from evalreport.report.document import Axis, Chart, Figures, Section, Series
from evalreport.result import Answer, AnswerTone, Finding, Measure, ModelResult, Part, Verdict
from evalreport.stats import estimators
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import View
from evalreport.tasks.regression.calibration import CALIBRATION, RECALIBRATION
from evalreport.tasks.regression.metrics import MAE, MAPE, RELATIVE_MAE
from evalreport.tasks.regression.quantiles import pinball
from evalreport.tasks.regression.reading import UNKNOWN_STEP, columns_by_level, steps_of
from evalreport.tasks.shared import asking, with_losses_corrected


@dataclass(frozen=True)
class HorizonStep:
    """The forecasts that were made this many steps ahead."""

    horizon: int
    rows: int
    mae: Measure


HORIZONS = Part[tuple[HorizonStep, ...]]("horizons", ())


def suit(task: ReviewedTask, setup: Setup) -> ReviewedTask:
    """The task with the metrics and the words that its options call for."""
    column, by_level = setup.options.get("baseline"), columns_by_level(setup.options.get("quantile", []))
    if isinstance(column, str):
        metrics = [replace(MAPE, verdict="always") if metric is MAPE else metric for metric in task.metrics]
        words = replace(task.words, baseline=f"the baseline {named(column)}", guide="forecast")
        task = replace(task, metrics=(*metrics, RELATIVE_MAE), words=words, baseline_is_a_rival=True)
    if not by_level:
        return task
    words = replace(task.words, guide="forecast")
    task = replace(task, metrics=(*task.metrics, pinball(list(by_level))), words=words)
    points = setup.options.get("prediction") or setup.options.get("score")
    if 0.5 in by_level and points in (None, by_level[0.5]):
        # A median of skewed outcomes is meant to miss their mean, so its bias is no fault.
        kept = [analysis for analysis in task.analyses if analysis not in (CALIBRATION, RECALIBRATION)]
        return replace(task, analyses=(*kept, Analysis(name="mean", derive=CALIBRATION.derive)))
    return task


# --- MAE at each step ahead, beside the baseline's on the same rows.

FEWEST_ROWS_FOR_FIGURES = 3


def _by_step(scope: ModelScope) -> Question[Update]:
    """The pass also finds out whether the rows have a horizon."""
    context, index, baselines = scope.context, scope.index, scope.summaries.baselines
    of_baseline = (baselines.get("given median") or baselines["median"]).on_rows(estimators.absolute_error)

    def summarise(views: list[View]) -> list[GroupMeans] | None:
        view = views[index]
        step = steps_of(view.rows)
        if step is None:
            return None
        errors = view.once(estimators.absolute_error)
        both = (errors, errors - of_baseline(view))
        return [context.means(step, values, view.rows, UNKNOWN_STEP + 1, with_skew=True) for values in both]

    found = yield summarise
    if found is None:
        return lambda model: model
    errors, gaps = (group_measures(means, context.level, are_rates=False) for means in found)
    rows = found[0].observations.astype(int).tolist()
    steps = [
        at
        for at in range(UNKNOWN_STEP)
        if rows[at] >= FEWEST_ROWS_FOR_FIGURES and errors[at].value is not None
    ]
    tests = [Mover.of(gaps[at], context.level) for at in steps]
    maes = with_losses_corrected(context, [_judged(errors[at], gaps[at], rows[at]) for at in steps], tests)
    table = [HorizonStep(at, rows[at], mae) for at, mae in zip(steps, maes, strict=True)]
    return lambda model: HORIZONS.into(model, tuple(table))


def _judged(error: Measure, gap: Measure, rows: int) -> Measure:
    assert error.value is not None and gap.value is not None
    measure = replace(error, low=error.low and max(error.low, 0), baseline=error.value - gap.value)
    if rows < EVENTS_FOR_A_VERDICT or gap.low is None or gap.high is None:
        return measure
    return replace(measure, verdict=verdict(gap.low, gap.high, MAE.sign))


def steps_judged(model: ModelResult, judged: Verdict) -> list[HorizonStep]:
    """The steps that have this verdict against the baseline."""
    return [step for step in HORIZONS.of(model) if step.mae.verdict == judged]


def spans(steps: Sequence[HorizonStep]) -> str:
    """Name the steps, as in "steps 1 to 3 and 7"."""
    runs = [
        [step.horizon for _, step in run]
        for _, run in groupby(enumerate(steps), lambda pair: pair[1].horizon - pair[0])
    ]
    parts = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"step{'s' * (len(steps) > 1)} {series(parts)}"


def weak_horizons(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """A forecast can win over all, and lose where it is needed."""
    lost = [step for step in steps_judged(model, "worse") if loses(MAE, step.mae)]
    if lost and model.metrics["mae"].verdict != "worse":
        text = f"The model is clearly worse than {context.task.words.baseline} at {spans(lost)}."
        advice = f"Use {context.task.words.baseline} instead at {spans(lost)} ahead"
        if won := steps_judged(model, "better"):
            advice += f", and expect a gain only at {spans(won)}"
        yield Finding("weak_horizon", "warning", text, f"{advice}.", "horizons", model.name)


# --- The section "By horizon", and its row of the first screen.

MOST_ROWS = 60


def _standing(model: ModelResult) -> tuple[str, AnswerTone]:
    won, lost = steps_judged(model, "better"), steps_judged(model, "worse")
    if len(won) == len(HORIZONS.of(model)):
        return "At every step", "good"
    if won:
        return f"At {spans(won)}", "mixed"
    return ("At no step", "bad") if lost else ("Cannot tell yet", "unknown")


def _growth(model: ModelResult) -> str:
    first, last = HORIZONS.of(model)[0], HORIZONS.of(model)[-1]
    return (
        f"MAE goes from {amount(first.mae.value)} at step {first.horizon} "
        f"to {amount(last.mae.value)} at step {last.horizon}"
    )


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """At which steps does it beat the baseline?"""
    evidence = _growth(model)
    if lost := steps_judged(model, "worse"):
        evidence += f". It is worse at {spans(lost)}"
    yield Answer("How far ahead does it beat the baseline?", *_standing(model), evidence)


def build_section(page: Page) -> Section:
    """A line for each model, and a table."""
    note = "A verdict of worse has Holm's correction for the number of steps."
    if len(HORIZONS.of(page.models[0])) > MOST_ROWS:
        note += f" These are the first {MOST_ROWS}; the result JSON has all."
    header = ["Step", "Rows", "MAE", page.interval, "Baseline", "Verdict"]
    table = page.by_model("Each step ahead", header, "lnnnnl", _rows, note)
    return Section("horizons", "By horizon", page.each(_lead), [Figures([_chart(page)]), table])


def _lead(page: Page, model: ModelResult) -> str:
    finding = page.finding("weak_horizon", model)
    return page.about(model, f"{_growth(model)}. {finding.text}" if finding else f"{_growth(model)}.")


def _rows(model: ModelResult) -> Iterator[Row]:
    for step in HORIZONS.of(model)[:MOST_ROWS]:
        mae = step.mae
        figures = [amount(mae.value), between(mae.low, mae.high, amount), amount(mae.baseline)]
        yield [str(step.horizon), count(step.rows), *figures, VERDICT_CELLS[mae.verdict]]


def _chart(page: Page) -> Chart:
    first = HORIZONS.of(page.models[0])
    steps = [step.horizon for step in first]
    lines = [Series(steps, [step.mae.baseline for step in first], "Baseline", style="dashed")]
    for index, model in enumerate(page.models):
        line = in_order([step.mae for step in HORIZONS.of(model)], page.label(model, "This model"), index)
        lines.append(replace(line, x=steps))
    caption = f"With its {page.interval}. Lower is better."
    return Chart("MAE by horizon", caption, Axis("Steps ahead"), Axis("MAE"), lines, name="horizons")


# --- How far ahead is the forecast of any use?

ANALYSIS = Analysis(
    name="horizons",
    ask=asking(_by_step),
    applies=lambda result: bool(HORIZONS.of(result.models[0])),
    checks=(weak_horizons,),
    answers=answers,
    section=build_section,
)
