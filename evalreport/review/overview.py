"""`evalreport overview`: one page over many histories, the worst first."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path

from evalreport.analyses.history import runs_table, trend
from evalreport.analyses.history.runs import Entry, as_of, find_reference, places, unread_after
from evalreport.common.errors import InputError
from evalreport.common.files import write_together
from evalreport.common.wording import counted, named, sentence, series, shortened
from evalreport.core.analysis import Past
from evalreport.core.page import Page, Row, between
from evalreport.report import additions, html, pdf
from evalreport.report.document import (
    Alerts,
    Block,
    Cell,
    Document,
    Figures,
    Section,
    Table,
    Tone,
    made_printable,
    text,
)
from evalreport.report.drawings import Drawings
from evalreport.report.theme import Theme
from evalreport.result import Result
from evalreport.review.abridging import abridged
from evalreport.review.first_screen import alerts_of, facts, opening
from evalreport.review.pipeline import created
from evalreport.review.registry import LOADERS, page_of, task_of
from evalreport.version import __version__

# --- Where each history stands, going by its latest run.


class Health(IntEnum):
    """The worst first."""

    FAILING = 0
    UNREADABLE = 1
    PROBLEM = 2
    EMPTY = 3
    WARNING = 4
    UNMEASURED = 5
    UNJUDGED = 6
    PASSING = 7


@dataclass(frozen=True)
class History:
    """One folder. `latest` has the earlier runs as its `history`."""

    name: str
    status: Health
    latest: Result | None = None
    failing_since: str | None = None
    unreadable: Sequence[str] = ()  # each file's name, with the reason


def read_histories(folders: Sequence[str]) -> list[History]:
    """The worst first, and among failing ones, the one that has failed for longest."""
    for folder in folders:
        if not Path(folder).is_dir():
            raise InputError(f"There is no folder {folder}. Give the folders that --history has filled.")
    paths = list(dict.fromkeys(Path(os.path.abspath(folder)) for folder in folders))  # noqa: PTH100 (links keep their names)
    pasts = list(map(_past, paths))
    if not any(past.runs or past.unreadable for past in pasts):
        raise InputError(
            "None of these folders holds a run. Give each folder that --history has filled, as in: runs/*"
        )
    histories = [_history(name, past) for name, past in zip(_names(paths), pasts, strict=True)]
    return sorted(histories, key=lambda found: (found.status, found.failing_since or "", found.name))


def _past(folder: Path) -> Past:
    past = Past(LOADERS)
    past.add_folder(str(folder))
    while past.completed([_latest(past)]):  # if that proves damaged, another is the latest
        pass
    return past


def _latest(past: Past) -> Result | None:
    place_of = places(past.runs)
    in_order = sorted(past.runs, key=place_of.__getitem__)
    return past.runs[in_order[-1]] if in_order else None


def _names(paths: Sequence[Path]) -> list[str]:
    """As few of the last parts as tell them apart, since a full path tells of its owner's machine."""
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return ["/".join(path.parts[-depth:]) for path in paths]


def _history(name: str, past: Past) -> History:
    latest = _latest(past)
    reference = find_reference(latest, past) if latest else None
    unreadable = [f"{path.name} ({why})" for path, why in past.unreadable.items()]
    if latest is None or reference is None:
        return History(name, Health.UNREADABLE if unreadable else Health.EMPTY, unreadable=unreadable)
    entry = Entry(latest, reference.timeline.replaced)
    failing_since = None
    if entry.has_failed:
        failing_since = (reference.failing_since or as_of(latest) or latest.run.created)[:10]
    status = _status(entry, may_be_outdated=bool(unread_after(latest, latest, past)))
    earlier = trend.past_runs(task_of(latest), latest, reference.timeline)
    shown = replace(latest, history=earlier, gates=(*latest.gates, *entry.open_failures))
    return History(name, status, shown, failing_since, unreadable)


def _status(latest: Entry, *, may_be_outdated: bool) -> Health:
    run = latest.run
    severities = {finding.severity for finding in run.findings}
    signs = {
        Health.FAILING: latest.has_failed,
        Health.UNREADABLE: may_be_outdated,
        Health.PROBLEM: "problem" in severities,
        Health.WARNING: "warning" in severities,
        Health.UNMEASURED: not run.data.rows,
        Health.UNJUDGED: not any(gate.status == "pass" for gate in run.gates),
    }
    return next((status for status, holds in signs.items() if holds), Health.PASSING)


# --- The overview as a document: a table of the histories, and a section for each.

# Each as a cell, and as it follows a number in a sentence.
_STATUSES = {
    Health.FAILING: (Cell("✗ Failing", tone="bad"), "failing"),
    Health.UNREADABLE: (Cell("? Unknown", "the latest run may be unreadable", "bad"), "unreadable"),
    Health.PROBLEM: (Cell("✗ Has a problem", tone="bad"), "with a problem"),
    Health.EMPTY: (Cell("? No runs", tone="care"), "without runs"),
    Health.WARNING: (Cell("! Has a warning", tone="care"), "with a warning"),
    Health.UNMEASURED: (Cell("? No outcomes yet", tone="care"), "without outcomes"),
    Health.UNJUDGED: (Cell("No gate judged"), "without a judged gate"),
    Health.PASSING: (Cell("✓ Passing", tone="good"), "passing"),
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
    said, worst = f"Of {counted(len(histories), 'model')}: {series(counts, len(Health))}.", histories[0]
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
    answers = [answer for answer in page.result.answers if answer.section == "history"]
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
    if alerts := alerts_of(page, page.result.findings, []):
        blocks.append(Alerts(alerts))
    if page.result.history and (charts := trend.charts(page)[:2]):
        blocks.append(Figures(charts))
    for added in additions.sections(page.result.additions):
        blocks += [text(added.title, "heading"), *added.blocks]
    blocks.append(replace(runs_table(page), caption=f"The runs of {history.name}", is_reference=True))
    lead = opening(page)[1]
    if history.status == Health.UNREADABLE:
        lead = f"A newer run may be among the files that cannot be read. Of the latest that can: {lead}"
    return Section(name, history.name, lead, blocks)


def write(folders: Sequence[str], outputs: Sequence[str], title: str | None, template: str | None) -> None:
    """Each output in the format of its suffix. None is replaced unless all could be rendered."""
    theme, now = Theme(template), created()
    drawings = Drawings(theme.colours)
    document = made_printable(document_of(read_histories(folders), title or "Model overview", now))

    def render(path: Path) -> bytes:
        if path.suffix.lower() == ".pdf":
            return pdf.render(document, theme, drawings, now)
        return html.render(document, theme, drawings).encode()

    write_together({path: render(path) for path in map(Path, outputs)})
