"""What the trend keeps of each run, and its charts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from evalreport.analyses.history.runs import Entry, Timeline, as_of, counterpart
from evalreport.analyses.periods import class_shares, outcome_axis
from evalreport.common.wording import inline, named, plain, sentence
from evalreport.core.page import Page, in_order
from evalreport.core.task import Task
from evalreport.report.document import Axis, Chart, Series
from evalreport.result import Measure, PastRun, Result, largest_class

MOST_RUNS = 60


def mean_outcomes(task: Task, result: Result) -> dict[str, Measure]:
    """The positive rate or the mean, or else each class's share, by the class that it is about."""
    data = result.data
    if not data.rows:
        return {}
    if task.mean_outcome.measure:
        return {data.positive or "": data.outcome}
    trials = data.clusters or data.effective_rows
    return class_shares(data.classes, data.class_weights, trials, result.run.level)


def past_runs(task: Task, now: Result, timeline: Timeline) -> tuple[PastRun, ...]:
    """The runs nearest to this one, oldest first."""
    after = [replace(past_run(task, now, entry), later=True) for entry in timeline.after[: MOST_RUNS // 2]]
    before = [past_run(task, now, entry) for entry in timeline.before[len(after) - MOST_RUNS :]]
    return (*before, *after)


def past_run(task: Task, now: Result, entry: Entry) -> PastRun:
    """One run's figures, under the names that its models have now."""
    then, headline, calibration, psi = entry.run, {}, {}, {}
    for model in now.models:
        earlier = counterpart(model, now, then)
        if earlier is None:
            continue
        headline[model.name] = earlier.metrics.get(task.headline(model.metrics).key, Measure())
        key = task.mean_outcome.gap_metric
        calibration[model.name] = (earlier.metrics.get(key) if key else earlier.calibration_gap) or Measure()
        if earlier.stability:
            psi[model.name] = Measure(earlier.stability.psi, baseline=earlier.stability.noise)
    by_class = {name.casefold(): mean for name, mean in mean_outcomes(task, then).items()}
    return PastRun(
        then.run.created,
        then.data.source,
        then.data.rows,
        passed=not entry.has_failed,
        headline=headline,
        as_of=as_of(then),
        calibration=calibration,
        outcome=by_class.get(_followed_class(now).casefold()),
        psi=psi,
        restated=bool(entry.replaced),
        replaced_a_failure=entry.replaced_a_failure,
        had_gates=any(gate.status != "skipped" for gate in then.gates),
        failures=tuple(entry.failures),
        acceptances=tuple(entry.acceptances),
    )


def _followed_class(result: Result) -> str:
    """The positive class, or the largest of several. An amount has none."""
    data = result.data
    if data.positive or not data.class_weights:
        return data.positive or ""
    return largest_class(data)


def day_of(run: PastRun) -> str:
    """The date by which a reader knows a run of the trend."""
    return run.as_of or run.created[:10]


def with_this_run(page: Page) -> tuple[list[PastRun], int]:
    """All the runs, oldest first, and the place of this one."""
    before = [run for run in page.result.history if not run.later]
    own = past_run(page.task, page.result, Entry(page.result, []))
    return [*before, own, *page.result.history[len(before) :]], len(before)


def charts(page: Page) -> list[Chart]:
    """The headline metric, calibration, the mean outcome and PSI, as far as any run has them."""
    runs, own = with_this_run(page)
    names = list(map(day_of, runs))
    names[own] = runs[own].as_of or "this run"
    time = Axis("", names=names)
    drawn = [_headline(page, runs, time, own)]
    if any(run.calibration for run in page.result.history):  # the first release kept only the headline
        drawn += [_calibration(page, runs, time), _outcome(page, runs, time)]
    drawn.append(_psi(page, runs, time))
    return [chart for chart in drawn if _has_points(chart)]


def _tag(run: PastRun) -> str:
    if not run.passed:
        return "accepted" if run.acceptances else "failed"
    return "restated" if run.restated else ""


def _has_points(chart: Chart) -> bool:
    return any(y is not None for series in chart.series if series.style == "linked" for y in series.y)


def _by_model(
    page: Page, runs: Sequence[PastRun], read: Callable[[PastRun], Mapping[str, Measure]]
) -> Iterator[Series]:
    for model in page.models:
        measures = [read(run).get(model.name, Measure()) for run in runs]
        if any(measure.value is not None for measure in measures):
            yield page.linked(model, measures)


def _headline(page: Page, runs: Sequence[PastRun], time: Axis, own: int) -> Chart:
    metric, tags = page.headline(), [_tag(run) for run in runs]
    tags[own] = ""
    lines = [
        replace(line, tags=tags)
        for line in _by_model(page, runs, lambda run: run.headline)
        if page.headline(page.models[line.model or 0]) is metric
    ]
    if lines and runs[own].as_of:
        dot = Series([own], [lines[0].y[own]], "", lines[0].model, "dots", tags=["this run"], tags_below=True)
        lines.append(dot)
    caption = (
        f"Each stored run, with its {page.interval}. "
        "A run that failed is no reference while another has passed, unless it was accepted."
    )
    return Chart(f"{metric.name} by run", caption, x=time, y=Axis(metric.name), series=lines, name="history")


def _calibration(page: Page, runs: Sequence[PastRun], time: Axis) -> Chart:
    outcome = page.task.mean_outcome
    name, ideal = f"{outcome.observed_label} less {inline(outcome.predicted_label)}", 0.0
    if outcome.gap_metric:
        metric = page.task.metric(outcome.gap_metric)
        name, ideal = metric.name, metric.target or 0.0
    target = Series([-0.5, len(runs) - 0.5], [ideal, ideal], style="dashed")
    lines = [target, *_by_model(page, runs, lambda run: run.calibration)]
    caption = f"At {plain(ideal)}, the dashed line, the predictions are right on average."
    return Chart("Calibration by run", caption, time, Axis(name), lines, name="history_calibration")


def _outcome(page: Page, runs: Sequence[PastRun], time: Axis) -> Chart:
    outcome = page.task.mean_outcome
    line = in_order([run.outcome or Measure() for run in runs], "", None)
    title = f"{sentence(outcome.noun)} by run"
    caption = f"The {outcome.subject.format(named(_followed_class(page.result)))}, whatever the model says."
    return Chart(title, caption, time, outcome_axis(page), [line], name="history_outcome")


def _psi(page: Page, runs: Sequence[PastRun], time: Axis) -> Chart:
    noise = [max((psi.baseline or 0 for psi in run.psi.values()), default=None) for run in runs]
    lines = [Series(range(len(runs)), noise, style="dashed"), *_by_model(page, runs, lambda run: run.psi)]
    caption = (
        "How far the model's output is from that on the reference sample. It needs no outcomes. "
        "Chance alone stays under the dashed line."
    )
    return Chart("PSI by run", caption, time, Axis("PSI"), lines, name="history_psi")
