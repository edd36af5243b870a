"""`evalreport overview`: one page over many histories, the worst first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from evalreport.analyses.history import failures, in_words, runs_table, trend
from evalreport.analyses.history.runs import date_of
from evalreport.common.wording import counted, named, series, shortened
from evalreport.core.page import Page, Row
from evalreport.report import additions
from evalreport.report.document import Alerts, Block, Cell, Document, Figures, Section, Table, reworded, text
from evalreport.review.first_screen import alerts_of, facts, opening, preferred
from evalreport.review.naming import Vocabulary, about_the_model
from evalreport.review.portfolio import Health, History
from evalreport.review.registry import shown_page
from evalreport.version import __version__

RUNS_IN_A_TREND = 24
_METHOD = (
    "Each row tells of a model's latest review. Failing means that it broke a limit which its team requires, "
    "or that its data was unsound, and that nobody has accepted this. "
    "Passing means that it kept those limits and raised no warning. "
    "A model is overdue when its latest review is older than twice its usual gap "
    f"between reviews. The small line is its score in up to {RUNS_IN_A_TREND} reviews."
)


def document_of(histories: Sequence[History], title: str, today: str, links: Sequence[str] = ()) -> Document:
    """In the order given. A row leads to its page among `links`, or else to a section of this one."""
    rows, sections = list[Row](), list[Section]()
    for at, history in enumerate(histories):
        name, *rest = _row(history)
        if links:
            rows.append([replace(name, link=links[at]), *rest])
        else:
            sections.append(section_of(history, f"history-{at + 1}"))
            rows.append([replace(name, section=sections[-1].id), *rest])
    table = Table("", ["Model", "Status", "Why", "Latest review", "Score"], "llpln", rows)
    is_bad = histories[0].status.cell.tone == "bad"
    summary = Section("summary", "Overview", _lead(histories), [table], "bad" if is_bad else "")
    closing = Section("method", "How to read this page", "", [text(_METHOD)])
    about = f"{counted(len(histories), 'model')} · as they stood on {today}"
    footer = f"evalreport {__version__} · {today}"
    return Document(shortened(title), about, footer, [summary, *sections, closing])


def title_of(history: History) -> str:
    """The model's own title, or else its folder's name."""
    is_titled = history.latest and history.latest.title != "Model review"
    return shortened(history.latest.title if history.latest and is_titled else history.name)


def _lead(histories: Sequence[History]) -> str:
    tally = Counter(history.status for history in histories)
    counts = [f"{number:,} {status.phrase}" for status, number in tally.items()]
    said, worst = f"Of {counted(len(histories), 'model')}: {series(counts, len(Health))}.", histories[0]
    overdue = sum(history.is_overdue for history in histories)
    if overdue > tally[Health.OVERDUE]:
        said += f" In all, {overdue:,} {'is' if overdue == 1 else 'are'} overdue."
    if worst.failing_since:
        return f"{named(title_of(worst))} has been failing since {worst.failing_since}. {said}"
    return said


def _row(history: History) -> list[Cell]:
    status, latest, title = history.status.cell, history.latest, title_of(history)
    if latest is None:
        return [Cell(title), status, Cell("The folder holds no run that can be read."), Cell(""), Cell("")]
    notes = [status.note, f"since {history.failing_since}" if history.failing_since else ""]
    notes += ["Overdue too"] if history.is_overdue and history.status != Health.OVERDUE else []
    owners = [shortened(fact) for key, fact in about_the_model(latest).items() if key.casefold() == "owner"]
    page = shown_page(latest)
    metric = page.headline(preferred(page))
    score = metric.show(preferred(page).metrics[metric.key].value)
    return [
        Cell(title, " · ".join(owners or [history.name] * (title != history.name))),
        replace(status, note=" · ".join(filter(None, notes))),
        Cell(_why(history, page, Vocabulary(latest, page.task.words))),
        Cell(date_of(latest), f"{counted(history.age, 'day')} ago" if history.age > 0 else ""),
        Cell(score, metric.name, trend=_heights(history)),
    ]


def _why(history: History, page: Page, in_our_words: Vocabulary) -> str:
    said = in_our_words(opening(page)[1])
    if history.status == Health.UNREADABLE:
        return f"A newer run may be among the files that cannot be read. Of the latest that can: {said}"
    if history.status == Health.OVERDUE:
        gap = counted(round(history.usual_gap or 0), "day")
        return f"A review was due about every {gap}. The last said: {said}"
    if history.status == Health.ACCEPTED:
        return f"{in_words(history.runs[-1].acceptances[-1])}."
    if history.status in (Health.PROBLEM, Health.WARNING):
        gravest = page.result.findings[0]
        return f"{said} {in_our_words(page.about(gravest.model, gravest.text))}"
    return said


def _heights(history: History) -> list[float]:
    """From 0 to 1. The scale spans the intervals too, so that chance does not look like a trend."""
    assert history.latest and history.latest.recommendation
    model = history.latest.recommendation.model
    measures = [run.headline.get(model) for run in history.runs[-RUNS_IN_A_TREND:]]
    values = [each.value for each in measures if each and each.value is not None]
    ends = [*values, *(end for each in measures if each for end in (each.low, each.high) if end is not None)]
    span = max(ends, default=0) - min(ends, default=0)
    return [(value - min(ends)) / span if span else 0.5 for value in values] if values[1:] else []


def section_of(history: History, name: str, runs: Table | None = None) -> Section:
    """A model's latest findings, its trend, every failure and acceptance, and its runs."""
    blocks: list[Block] = []
    if history.unreadable:
        blocks.append(text(f"Could not be read: {series(history.unreadable)}."))
    if history.latest is None:
        return Section(name, title_of(history), "The folder holds no run that can be read.", blocks)
    page = shown_page(history.latest)
    given = [f"{key}: {fact}" for key, fact in about_the_model(history.latest).items()]
    blocks.append(text(" · ".join([*given, facts(page)]), "small"))
    if alerts := alerts_of(page, page.result.findings, []):
        blocks.append(Alerts(alerts))
    if page.result.history and (charts := trend.charts(page)[:2]):
        blocks.append(Figures(charts))
    blocks += [table for table in [failures(history.runs)] if table.rows]
    in_our_words = Vocabulary(history.latest, page.task.words)
    blocks = reworded(blocks, in_our_words)
    for added in additions.sections(page.result.additions):
        blocks += [text(added.title, "heading"), *added.blocks]
    blocks.append(runs or replace(runs_table(page), caption=f"The runs of {history.name}", is_reference=True))
    return Section(name, title_of(history), in_our_words(opening(page)[1]), blocks)
