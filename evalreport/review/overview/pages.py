"""The overview as a document: a table of the histories, and a section for each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from evalreport.analyses.history import trend
from evalreport.analyses.history.section import runs_table
from evalreport.analyses.history.timeline import as_of
from evalreport.common.wording import counted, named, sentence, series, shortened
from evalreport.core.page import Page, Row
from evalreport.core.phrases import between
from evalreport.report import additions
from evalreport.report.document import Alerts, Block, Cell, Document, Figures, Section, Table, Tone, text
from evalreport.review.abridging import abridged
from evalreport.review.first_screen import actions, headline, questions
from evalreport.review.first_screen.facts import facts
from evalreport.review.overview.histories import History, Status
from evalreport.review.registry import page_of
from evalreport.version import __version__

# Each as a cell, and as it follows a number in a sentence.
_STATUSES = {
    Status.FAILING: (Cell("✗ Failing", tone="bad"), "failing"),
    Status.UNREADABLE: (Cell("? Unknown", "the latest run may be unreadable", "bad"), "unreadable"),
    Status.PROBLEM: (Cell("✗ Has a problem", tone="bad"), "with a problem"),
    Status.EMPTY: (Cell("? No runs", tone="care"), "without runs"),
    Status.WARNING: (Cell("! Has a warning", tone="care"), "with a warning"),
    Status.UNMEASURED: (Cell("? No outcomes yet", tone="care"), "without outcomes"),
    Status.UNJUDGED: (Cell("No gate judged"), "without a judged gate"),
    Status.PASSING: (Cell("✓ Passing", tone="good"), "passing"),
}
_NOTE = (
    "The status is that of the latest run, whose date says how fresh it is. "
    "The trend is its comparison with the earlier runs."
)
_METHOD = (
    "Nothing is measured again here: each figure is that of a stored run. A model is failing when its latest "
    "run did not pass a gate, and the date is that of the first failure since it last passed. Passing means "
    "that the gates which its team chose held, and that no check raised a warning. "
    "It says nothing of the time since that run. "
    "For a run's whole report, give its file to evalreport render."
)


def document_of(histories: Sequence[History], title: str, created: str) -> Document:
    """In the order given."""
    rows: list[Row] = []
    sections = []
    for number, history in enumerate(histories, 1):
        page = page_of(abridged(history.latest)) if history.latest else None
        sections.append(_section(f"history-{number}", history, page))
        rows.append(_row(history, page, sections[-1]))
    header = ["Model", "Status", "Latest run", "Score", "Trend", "Findings"]
    table = Table("", header, "lllnpl", rows, _NOTE)
    summary = Section("summary", "Overview", _lead(histories), [table], _tone(histories[0]))
    closing = Section("method", "How to read this page", _METHOD)
    about = f"{counted(len(histories), 'history', 'histories')} · as they stood on {created[:10]}"
    return Document(
        shortened(title), about, f"evalreport {__version__} · {created[:10]}", [summary, *sections, closing]
    )


def _tone(history: History) -> Tone:
    return "bad" if _STATUSES[history.status][0].tone == "bad" else ""


def _lead(histories: Sequence[History]) -> str:
    tally = Counter(history.status for history in histories)
    counts = [f"{number:,} {_STATUSES[status][1]}" for status, number in tally.items()]
    said, worst = f"Of {counted(len(histories), 'model')}: {series(counts, len(Status))}.", histories[0]
    if worst.failing_since:
        return f"{named(worst.name)} has been failing since {worst.failing_since}. {said}"
    return said


def _row(history: History, page: Page | None, section: Section) -> Row:
    status = _STATUSES[history.status][0]
    if history.failing_since:
        status = replace(status, note=f"since {history.failing_since}")
    if page is None:
        return [Cell(history.name, section=section.id), status, "", "", "", ""]
    result, model = page.result, page.best_of(page.featured)
    metric = page.headline(model)
    measure = model.metrics[metric.key]
    what = f"{metric.name} of {model.name}" if page.several else metric.name
    severities = Counter(finding.severity for finding in result.findings)
    return [
        Cell(history.name, result.title, section=section.id),
        status,
        as_of(result) or result.run.created[:10],
        Cell(metric.show(measure.value), f"{between(measure.low, measure.high, metric.show)} · {what}"),
        _trend(page),
        ", ".join(counted(number, severity) for severity, number in severities.items()) or "None",
    ]


def _trend(page: Page) -> Cell:
    """The worst that the latest run said of any featured model."""
    by_model = questions.answers_by_model(page).values()
    answers = [answer for own in by_model for answer in own.values() if answer.section == "history"]
    if not answers:
        return Cell("Not compared")
    worst = max(answers, key=lambda answer: (answer.tone == "bad", answer.tone != "good"))
    word = sentence(worst.answer.removeprefix("Yes, ").removeprefix("No, "))
    return Cell(word, page.about(worst.model, worst.evidence), "bad" if worst.tone == "bad" else "")


def _section(name: str, history: History, page: Page | None) -> Section:
    blocks: list[Block] = []
    if history.unreadable:
        blocks.append(text(f"Could not be read: {series(history.unreadable)}."))
    if page is None:
        return Section(name, history.name, "The folder holds no run that can be read.", blocks)
    blocks.append(text(f"{page.result.title} · {facts(page)}", "small"))
    if alerts := actions.every_alert(page):
        blocks.append(Alerts(alerts))
    if page.result.history and (charts := trend.charts(page)[:2]):
        blocks.append(Figures(charts))
    for added in additions.sections(page.result.additions):
        blocks += [text(added.title, "heading"), *added.blocks]
    blocks.append(replace(runs_table(page), caption=f"The runs of {history.name}", is_reference=True))
    lead = headline.opening(page).headline
    if history.status == Status.UNREADABLE:
        lead = f"A newer run may be among the files that cannot be read. Of the latest that can: {lead}"
    return Section(name, history.name, lead, blocks)
