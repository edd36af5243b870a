"""Writes an overview as one file, or as a static site with every run's report, linked both ways."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from evalreport.analyses.history import outcome_of, trend
from evalreport.analyses.history.runs import Entry, date_of, digest, places
from evalreport.common.errors import InputError
from evalreport.common.files import write_together
from evalreport.common.stores import Location, files_in, located, names_a_folder
from evalreport.common.wording import count
from evalreport.core.page import Row
from evalreport.report import html, pdf
from evalreport.report.document import Cell, Document, Section, Span, Table, made_printable
from evalreport.report.drawings import Drawings
from evalreport.report.theme import Theme
from evalreport.result import Result
from evalreport.review import overview
from evalreport.review.clock import created
from evalreport.review.portfolio import History, as_it_stood, read_histories
from evalreport.review.registry import task_of
from evalreport.review.report import Report
from evalreport.version import __version__

_BUILT = ".built.json"  # what each page was made from, so that a rebuild renders only what has changed
_HOME = Span("All models", link="../index.html")
# A file in a model's folder, a hash of all that it shows, and the way to make it.
SitePage = tuple[str, str, Callable[[], bytes]]


def write(folders: Sequence[str], outputs: Sequence[str], title: str | None, template: str | None) -> None:
    """Each output in the format of its suffix, or as a site if it names a folder."""
    theme, now, histories = Theme(template), created(), read_histories(folders)
    contents = {}
    for name in outputs:
        path, links = located(name), list[str]()
        if names_a_folder(name):
            links = _write_models(histories, path, theme, template)
            path /= "index.html"
        document = overview.document_of(histories, title or "Model overview", now[:10], links)
        contents[path] = _rendered(document, theme, as_pdf=path.suffix.lower() == ".pdf")
    write_together(contents)


def _rendered(document: Document, theme: Theme, *, as_pdf: bool = False) -> bytes:
    if as_pdf:
        return pdf.render(made_printable(document), theme, Drawings(theme.colours), created())
    return html.render(made_printable(document), theme, Drawings(theme.colours)).encode()


def _write_models(
    histories: Sequence[History], site: Location, theme: Theme, template: str | None
) -> list[str]:
    """A folder of pages for each model. Returns the link to each."""
    built: dict[str, str] = {}
    with suppress(FileNotFoundError, ValueError):
        built = dict(json.loads((site / _BUILT).read_bytes()))
    files = sorted(file for folder in theme.folders for file in folder.rglob("*") if file.is_file())
    look = digest([__version__, *(file.read_bytes().hex() for file in files)])
    slugs = [_slug(history.name) for history in histories]
    for history, slug in zip(histories, slugs, strict=True):
        present = {file.name for file in files_in(site / slug, ".html")}
        for name, shows, render in _pages(history, theme, template):
            key, made_from = f"{slug}/{name}", look + shows
            if name not in present or built.get(key) != made_from:
                write_together({site / slug / name: render()})
                built[key] = made_from
    write_together({site / _BUILT: json.dumps(built, indent=0, sort_keys=True).encode()})
    return [f"{slug}/index.html" for slug in slugs]


def _slug(name: str) -> str:
    """A name that any host and file system takes, and that no other history shares."""
    plain = re.sub(r"[^a-z\d_-]+", "-", name.lower()).strip("-")[:40]
    return name if plain == name else f"{plain}-{digest(name)[:6]}".lstrip("-")


def _file_of(path: Location, run: Result) -> str:
    return f"{date_of(run)}-{digest(path.name)[:6]}.html"


def _pages(history: History, theme: Theme, template: str | None) -> Iterator[SitePage]:
    """A report shows the runs that were stored before it, so its hash takes in theirs."""
    trail = [_HOME, Span(overview.title_of(history), link="index.html")]

    def report(path: Location) -> bytes:
        try:
            made = Report(as_it_stood(path, history.past), template=template)
        except InputError as error:  # only its outline has been read so far
            said = Section("summary", "Summary", str(error).replace(str(path), path.name), tone="bad")
            return _rendered(Document(overview.title_of(history), "", "", [said], trail), theme)
        document = replace(made._document(), trail=made_printable(trail))
        return html.render(document, theme, Drawings(theme.colours)).encode()

    so_far = overview.title_of(history)
    for path, run in history.past.runs.items():
        so_far = digest([so_far, repr(run.run), repr(run.gates), repr(run.checks), run.title])
        yield _file_of(path, run), so_far, partial(report, path)
    yield "index.html", digest([so_far, history.unreadable]), partial(_model_page, history, theme)


def _model_page(history: History, theme: Theme) -> bytes:
    section = overview.section_of(history, "summary", _reports(history))
    return _rendered(Document(section.title, "", f"evalreport {__version__}", [section], [_HOME]), theme)


def _reports(history: History) -> Table:
    """Every stored run, the newest first, with the versions that a later one replaced."""
    runs, place_of, rows = history.past.runs, places(history.past.runs), list[Row]()
    current = {place_of[path]: path for path in runs}
    for path in sorted(runs, key=place_of.__getitem__):
        run, task = runs[path], task_of(runs[path])
        replaced = [other for key, other in runs.items() if place_of[key] == place_of[path] and key != path]
        is_current = current[place_of[path]] == path
        metric = task.headline(run.models[0].metrics)
        scores = ", ".join(metric.show(model.metrics[metric.key].value) for model in run.models[:3])
        outcome = outcome_of(trend.past_run(task, run, Entry(run, replaced if is_current else [])))
        date = Cell(date_of(run), "" if is_current else "replaced", link=_file_of(path, run))
        rows.append([date, count(run.data.rows), Cell(scores, metric.name), outcome])
    return Table("Every report", ["Date", "Rows", "Score", "Gates"], "lnnl", rows[::-1])
