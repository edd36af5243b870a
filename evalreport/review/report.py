"""A result's document, as users add to it, show it and save it."""

import json
import os
import sys
from pathlib import Path

from evalreport.analyses.gates.section import junit_cases
from evalreport.common.errors import InputError, did_you_mean, listed
from evalreport.common.files import RECEIPT, write_together
from evalreport.common.wording import shortened
from evalreport.options import REPORT_SUFFIXES, check_outputs
from evalreport.report import additions, html, junit, markdown, pdf
from evalreport.report.document import Document, Section, Table, made_printable
from evalreport.report.drawings import Drawings
from evalreport.report.spreadsheet import as_csv
from evalreport.report.theme import Theme
from evalreport.result import Result, failed_gates
from evalreport.review import first_screen, registry, unfinished
from evalreport.review.abridging import abridged
from evalreport.storage import as_json
from evalreport.tasks import TASKS

_WITH_A_SECTION = [analysis for task in TASKS for analysis in registry.analyses_of(task) if analysis.section]
SECTIONS = (*first_screen.SECTIONS, *dict.fromkeys(analysis.name for analysis in _WITH_A_SECTION))
_CLOSING_SECTIONS = ("guide", "method")


class Shown:
    """Sections as a notebook displays them."""

    def __init__(self, report: "Report", sections: list[Section]) -> None:
        self._report, self._sections = report, sections

    def _repr_html_(self) -> str:
        report = self._report
        document = report._document()
        return "".join(
            html.render(document, report._theme, report._drawings, part) for part in self._sections
        )

    def __repr__(self) -> str:
        return "\n".join(f"{section.title}: {section.lead}" for section in self._sections)


class Report:
    """The review of one result. `template` is a folder whose files replace the built-in ones."""

    def __init__(self, result: Result, *, template: str | os.PathLike[str] | None = None) -> None:
        self._folder = os.fspath(template) if template else getattr(result, "_template", None)
        self._worst_rows: Table | None = getattr(result, "_worst_rows", None)
        self._theme = Theme(self._folder)
        self._drawings = Drawings(self._theme.colours)
        self._sections: list[Section] = []
        self._restate(result)

    def _restate(self, result: Result) -> None:
        """Build the sections from this result, and keep those that were added."""
        self._result = result
        self._page = registry.page_of(abridged(result), self._folder)
        sections = list(first_screen.sections(self._page))
        for analysis in registry.analyses_for(result):
            if analysis.section and (section := analysis.section(self._page)):
                sections.append(section)
        added = [section for section in self._sections if section.id.startswith("added")]
        self._sections = made_printable(sections)
        self._insert(added)

    def _insert(self, sections: list[Section]) -> None:
        at = next(at for at, section in enumerate(self._sections) if section.id in _CLOSING_SECTIONS)
        self._sections[at:at] = sections

    def add(self, title: str, content: object) -> Shown:
        """Add Markdown, a DataFrame or a matplotlib figure. Additions with one title share a section."""
        title = made_printable(shortened(str(title)))
        blocks = made_printable(additions.blocks_of(title, content))
        for at, section in enumerate(self._sections):
            if section.id.startswith("added") and section.title == title:
                self._sections[at] = Section(section.id, title, "", [*section.blocks, *blocks])
                break
        else:
            self._insert([Section(f"added-{len(self._sections)}", title, "", blocks)])
        return Shown(self, [Section("", title, "", blocks)])

    def section(self, *names: str) -> Shown:
        """The named sections, for display in a notebook. Those that this report lacks show nothing."""
        for name in names:
            if name not in SECTIONS:
                raise InputError(
                    f"There is no section {name!r}.{did_you_mean(name, SECTIONS)} "
                    f"The sections are {listed(SECTIONS)}."
                )
        return Shown(self, [section for section in self._sections if section.id in names])

    def to_markdown(self) -> str:
        """The whole report as Pandoc Markdown with its figures embedded, for Quarto."""
        return markdown.whole(self._document(), self._drawings)

    def save(self, *paths: str | os.PathLike[str]) -> None:
        """Write each file in the format of its suffix. None is replaced unless all could be rendered."""
        names = [os.fspath(path) for path in paths]
        check_outputs(names, REPORT_SUFFIXES)
        write_together({path: self._render(path.suffix.lower()) for path in map(Path, names)})
        if notebook := unfinished.current():
            notebook.saves.append((self, [str(Path(name).resolve()) for name in names]))
        if _in_kernel():
            self._publish_receipt(names)

    def _publish_receipt(self, names: list[str]) -> None:
        from IPython.display import publish_display_data

        receipt = {
            "written": [str(Path(name).resolve()) for name in names],
            "summary": first_screen.terminal_summary(self._page.result),
            "gates_passed": not failed_gates(self._result),
        }
        publish_display_data(
            {"text/plain": f"Wrote {', '.join(names) or 'no file'}", RECEIPT: json.dumps(receipt)}
        )

    def _document(self) -> Document:
        result = self._page.result
        footer = f"evalreport {result.run.version} · {result.run.created[:10]}"
        title, facts, footer = made_printable([result.title, first_screen.facts(self._page), footer])
        return Document(title, facts, footer, self._sections)

    def _test_cases(self) -> list[junit.Case]:
        """The gates. Without any, one case says so, since CI systems refuse a file that has no test."""
        said = f"No gate was set. {first_screen.facts(self._page)}"
        return junit_cases(self._page.result) or [junit.Case("The review was built", "pass", said, said)]

    def _render(self, suffix: str) -> bytes:
        if suffix == ".json":
            return as_json(self._result)
        if suffix == ".csv":
            if self._worst_rows is None:
                raise InputError(
                    "A result holds no rows. To list the worst ones, pass worst=100 to evaluate()."
                )
            return as_csv(self._worst_rows, groups_digits=False).encode("utf-8", "backslashreplace")
        if suffix == ".xml":
            return junit.render(self._page.result.title, self._test_cases())
        if suffix == ".pdf":
            return pdf.render(self._document(), self._theme, self._drawings, self._result.run.created)
        if suffix == ".md":
            return markdown.summary(self._document(), self._theme).encode()
        return html.render(self._document(), self._theme, self._drawings).encode()

    def _repr_html_(self) -> str:
        return Shown(self, self._sections)._repr_html_()


def terminal_summary(result: Result) -> str:
    """The first screen as plain text."""
    return first_screen.terminal_summary(abridged(result))


def _in_kernel() -> bool:
    if "ipykernel" not in sys.modules:
        return False
    from IPython import get_ipython

    return hasattr(get_ipython(), "kernel")
