"""What changed since earlier runs?"""

from collections.abc import Iterator, Sequence

from evalreport.analyses.comparison import cells, conclusion_of, main_differences
from evalreport.analyses.history import changes, pairing, trend
from evalreport.analyses.history.runs import name_of
from evalreport.common.wording import count, counted, named, sentence, series
from evalreport.core.analysis import Analysis
from evalreport.core.page import Page, Row, between, cell_of, sentences
from evalreport.report.document import Block, Cell, Figures, Section, Table, text
from evalreport.result import (
    Acceptance,
    Answer,
    AnswerTone,
    Conclusion,
    Difference,
    Measure,
    ModelResult,
    PastRun,
    Result,
    failed_checks,
    failed_gates,
)

# --- What the changes add up to, for the first screen and the section's lead.

_ANSWERS: dict[Conclusion | None, tuple[str, AnswerTone]] = {
    "better": ("Yes, it is better", "good"),
    "worse": ("No, it is worse", "bad"),
    "same": ("Yes, it is the same", "good"),
    "unclear": ("No clear change", "unknown"),
    None: ("Cannot tell", "unknown"),
}


def reference_name(page: Page) -> str:
    """What a sentence calls the run that this one was compared with."""
    then = page.result.previous
    return name_of(then.role, trend.day_of(then)) if then else "an earlier run"


def failing_since(result: Result) -> str | None:
    """The date from which every run has failed, this one too."""
    is_failing = failed_gates(result) or failed_checks(result)
    return result.failing_since[:10] if result.failing_since and is_failing else None


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Has it held up since the reference run?"""
    if not page.result.changes:
        return
    change = _main_change(page, model)
    conclusion, evidence = conclusion_of(change), _movement(page, model)
    word, tone = _ANSWERS[conclusion]
    if decline := page.finding("slow_decline", model):
        evidence += f". Over all runs, {decline.evidence}"
        word, tone = ("No, it is worse" if conclusion == "worse" else "No, slowly worse"), "bad"
    if since := failing_since(page.result):
        evidence += f". Runs have failed since {since}"
    question = f"Has it held up since {reference_name(page)}?"
    yield Answer(question, word, tone, evidence, measure=change.measure)


def _lead(page: Page, model: ModelResult) -> str:
    """The same conclusion in sentences."""
    change, said = _main_change(page, model), _movement(page, model)
    conclusion = conclusion_of(change)
    if conclusion == "same":
        said += f", which is the same to within {page.task.metric(change.metric).show(change.margin)}"
    elif conclusion == "unclear":
        said += ", which is within noise"
    elif conclusion and not change.reason:
        said += f", which is {conclusion} beyond noise"
    decline = page.finding("slow_decline", model)
    return page.about(model, f"{said}. {decline.text}" if decline else f"{said}.")


def _main_change(page: Page, model: ModelResult) -> Difference:
    wanted = (model.name, changes.judged_by(page.task, model, page.result.changes).key)
    return next(change for change in page.result.changes if (change.model, change.metric) == wanted)


def _movement(page: Page, model: ModelResult) -> str:
    change = _main_change(page, model)
    metric = page.task.metric(change.metric)
    if change.difference is None:
        return sentence(str(change.reason))
    before, now = metric.show_apart(change.reference_value, model.metrics[metric.key].value, most=3)
    said = f"{metric.name} went from {before} to {now}"
    return f"{said}; {change.reason}" if change.verdict and change.reason else said


# --- The section "Earlier runs".

MOST_RUNS_UNFOLDED = 12


def build_section(page: Page) -> Section:
    """The changes since the reference run, and the trend over all runs."""
    result = page.result
    blocks: list[Block] = []
    lead = "There is no earlier run to compare with."
    if result.history:
        lead = "No earlier run can serve as the reference."
    if result.previous:
        lead = page.each(_lead)
        blocks += [table for table in (_changes(page, result.previous), _since_the_start(page)) if table.rows]
    if result.history:
        charts, failed = trend.charts(page), failures(trend.with_this_run(page)[0])
        blocks += [Figures(charts)] if charts else []
        blocks += [table for table in (runs_table(page), failed) if table.rows]
    blocks += [text(each.text) for each in result.findings if each.section == "history" and not each.model]
    return Section("history", "Earlier runs", lead + _failures(page), blocks)


def runs_table(page: Page) -> Table:
    """Each run's headline metric and gates, the newest first."""
    metric, (runs, own) = page.headline(), trend.with_this_run(page)
    models = [model for model in page.models if page.headline(model) is metric]
    rows: list[Row] = []
    for at, run in enumerate(runs):
        remark = sentences(("this run", at == own), ("restated", run.restated))
        measures = [run.headline.get(model.name, Measure()) for model in models]
        scores = [cell_of(found, metric.show) for found in measures]
        rows.append([Cell(trend.day_of(run), remark), run.source, count(run.rows), *scores, outcome_of(run)])
    header = ["Date", "Input", "Rows", *(page.titled(model, metric.name) for model in models), "Gates"]
    align = "lln" + "n" * len(models) + "l"
    note = f"Under each value is its {page.interval}."
    return Table("The runs", header, align, rows[::-1], note, is_reference=len(rows) > MOST_RUNS_UNFOLDED)


def outcome_of(run: PastRun) -> Cell:
    """How a run fared. An acceptance does not change that."""
    if not run.passed:
        return Cell("Failed", "accepted" if run.acceptances else "", "bad")
    if run.had_gates is None:  # the first release did not store it
        return Cell("None failed")
    return Cell("Passed", tone="good") if run.had_gates else Cell("None judged")


def in_words(acceptance: Acceptance) -> str:
    """Who accepted a run, when and why."""
    return f"Accepted by {named(acceptance.by)} on {acceptance.created[:10]}: “{acceptance.reason}”"


def failures(runs: Sequence[PastRun]) -> Table:
    """Every failure and acceptance among these runs, the newest first."""
    rows: list[Row] = []
    for run in reversed(runs):
        if run.failures or run.acceptances:
            since = "Put right by a later version or a rerun" if run.passed else "Not accepted"
            what = " ".join(f"{sentence(reason)}." for reason in run.failures) or "No gate"
            rows.append([trend.day_of(run), what, ". ".join(map(in_words, run.acceptances)) or since])
    return Table("Failures and acceptances", ["Date", "What failed", "Since then"], "lpp", rows)


def _failures(page: Page) -> str:
    """Those that go on, and those that a restatement took out of the trend."""
    said = ""
    if since := failing_since(page.result):
        said += f" Runs have failed since {since}."
    if dates := [str(run.as_of) for run in page.result.history if run.replaced_a_failure]:
        said += f" The trend has {series(dates)} as restated, after an earlier version failed its gates."
    return said


def _how_compared(page: Page) -> str:
    if any(change.paired for change in page.result.changes):
        return "The two runs have the same rows, so their differences are paired."
    said = "The two runs are treated as independent samples."
    if "id" not in page.options:
        said += " If they share their rows, give both an --id: a paired test sees far smaller changes."
    return said


def _since_the_start(page: Page) -> Table:
    def rows(model: ModelResult) -> Iterator[Row]:
        for found in page.result.since_start:
            if found.model == model.name:
                metric = page.task.metric(found.metric)
                start, now = metric.show(found.reference_value), metric.show(model.metrics[metric.key].value)
                moved = metric.show(found.difference), between(found.low, found.high, metric.show)
                yield [metric.name, Cell(start, changes.runs_in(found)), now, *moved]

    header = ["Metric", "At the start", "Now", "Change", f"{changes.LEVEL:.1%} interval"]
    note = (
        "Where several runs are named, it is their mean. "
        "The interval is wide because every run repeats this test."
    )
    return page.by_model("Change since the history began", header, "lnnnn", rows, note)


def _changes(page: Page, then: PastRun) -> Table:
    def rows(model: ModelResult) -> Iterator[Row]:
        for change in main_differences(page, page.result.changes, model):
            metric = page.task.metric(change.metric)
            before, now = metric.show(change.reference_value), metric.show(model.metrics[metric.key].value)
            yield [metric.name, before, now, *cells(page, change)]

    name = reference_name(page)
    note = f"{sentence(name)} read {counted(then.rows, 'row')} of {then.source}. {_how_compared(page)}"
    header = ["Metric", "Then", "Now", "Change", page.interval, "p-value", "Conclusion"]
    return page.by_model(f"Change since {name}", header, "lnnnnnl", rows, note)


# --- The question as a whole.

# Any run may one day be compared with, so every run stores what pairing needs.
PAIRING = Analysis(name="pairing", probes=(pairing.ROWS_AND_SIGNS,), conclude=pairing.with_pairing)
ANALYSIS = Analysis(
    name="history",
    applies=lambda result: "previous" in result.run.options or "history" in result.run.options,
    needs_outcomes=False,
    conclude=changes.conclude,
    answers=answers,
    section=build_section,
)
