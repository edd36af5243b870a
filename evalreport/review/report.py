"""A result's document, as users add to it, show it and save it."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from evalreport.analyses.gates import junit_cases
from evalreport.common.errors import InputError, did_you_mean, listed, quoted, require_among
from evalreport.common.files import RECEIPT, SHOWN, write_together
from evalreport.common.stores import full_name, located
from evalreport.common.wording import for_terminal, printable, shortened
from evalreport.options.resolving import REPORT_SUFFIXES, check_outputs
from evalreport.report import additions, html, junit, markdown, pdf, quarto, spreadsheet
from evalreport.report.cells import Json
from evalreport.report.document import Chart, Document, Section, Table, figures_of, made_printable, reworded
from evalreport.report.drawings import Drawings
from evalreport.report.theme import Theme
from evalreport.result import Finding, Result, failed_gates
from evalreport.review import digest, first_screen, layout, registry, unfinished
from evalreport.review.amending import with_finding
from evalreport.review.first_screen import facts
from evalreport.review.naming import Vocabulary, about_the_model, abridged
from evalreport.storage import as_json
from evalreport.tasks import TASKS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WITH_A_SECTION = [analysis for task in TASKS for analysis in registry.analyses_of(task) if analysis.section]
SECTIONS = (*first_screen.SECTIONS, *dict.fromkeys(analysis.name for analysis in _WITH_A_SECTION))


class Shown:
    """Sections as a notebook displays them. `ids` also has those that were asked for and do not apply."""

    def __init__(self, report: "Report", sections: list[Section], ids: Sequence[str]) -> None:
        self._report, self._sections, self._ids = report, sections, list(ids)

    def _ipython_display_(self) -> None:
        """Quarto gets Markdown alone, which it can set in any format. A note says what was shown."""
        from IPython.display import publish_display_data

        report, is_quarto = self._report, "QUARTO_DOCUMENT_PATH" in os.environ
        note = {"run": report._result.run.id, "sections": self._ids}
        if "summary" in self._ids:
            note["result"], report._carried = as_json(report._result, indented=False).decode(), report._result
        forms = {SHOWN: json.dumps(note), "text/plain": repr(self)}
        if self._sections:
            if not is_quarto:
                forms["text/html"] = self._repr_html_()
            forms["text/markdown"] = quarto.sections(self._sections, report._drawings, as_pixels=is_quarto)
        if self._sections or not is_quarto:
            publish_display_data(forms)

    def _repr_html_(self) -> str:
        report = self._report
        report._drawings.order(figures_of(report._ours))  # later cells will show the others
        render = partial(html.render, report._document([]), report._theme, report._drawings)
        return "".join(map(render, self._sections))

    def __repr__(self) -> str:
        return "\n".join(f"{section.title}: {section.lead}" for section in self._sections)


class Report:
    """The document for one result, which you can add to, show in Jupyter and save.

    It is built from the result alone, so one from `Evaluation.load` needs no predictions. `template` is a
    folder whose files replace the built-in ones, as docs/customising.md describes.

    >>> import evalreport
    >>> result = evalreport.evaluate(([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8]))
    >>> report = evalreport.Report(result)
    >>> shown = report.add("Notes", "Scored on **March** applications.")
    >>> report.save("result.json")
    >>> evalreport.Evaluation.load("result.json") == result
    True
    """

    def __init__(self, result: Result, *, template: str | os.PathLike[str] | None = None) -> None:
        self._folder = os.fspath(template) if template else getattr(result, "_template", None)
        self._worst_rows: Table | None = getattr(result, "_worst_rows", None)
        self._theme = Theme(self._folder)
        self._drawings = Drawings(self._theme.colours)
        self._account: str | None = None  # of the notebook's layout, once the report follows one
        self._carried: Result | None = None  # as the output of the cell that showed the summary holds it
        self._restate(result)

    @property
    def result(self) -> Result:
        """The result with what was added to this report, and with any gate that an added problem failed."""
        return self._result

    def _restate(self, result: Result) -> None:
        """Build the sections from this result."""
        self._result = result
        self._page = registry.shown_page(result, self._folder)
        self._in_our_words = Vocabulary(result, self._page.task.words)
        analyses = sorted(registry.analyses_for(result), key=lambda analysis: not analysis.comes_first)
        told = (analysis.section(self._page) for analysis in analyses if analysis.section)
        sections = [section for section in told if section]
        self._ours: list[Section] = self._worded(list(first_screen.with_first_screen(self._page, sections)))

    def _worded(self, part: Any) -> Any:
        return reworded(part, lambda said: printable(self._in_our_words(said)))

    def _amend(self, result: Result) -> None:
        """Take a changed result, which is then also the one that a running notebook records."""
        if (result.findings, result.gates) == (self._result.findings, self._result.gates):
            self._result = result
        else:
            self._restate(result)
        if notebook := unfinished.current():
            notebook.amend(result)

    def _follow(self, cells: Sequence[Json], folder: Path) -> bool:
        """Take the layout of a notebook's cells, and say whether that changed the report."""
        earlier = self._result
        standard = [section.id for section in layout.arrange(replace(earlier, layout=()), self._ours)]
        followed, self._account = layout.follow(earlier, standard, cells, folder)
        self._amend(followed)
        return (followed.layout, followed.title) != (earlier.layout, earlier.title)

    def add(
        self, title: str, content: object, severity: Literal["warning", "problem"] | None = None
    ) -> Shown:
        """Add Markdown text, a DataFrame or a matplotlib figure, and return it for display in Jupyter.

        Additions with one title share a section. It stands where a notebook shows it, or else ahead of the
        guide. A JSON that this report saves keeps it, and the result that you passed in is not changed.
        Content of any other type raises `InputError`.

        With a `severity` it is also a finding, whose text is the title and any first paragraph. A problem
        fails the gate `no problems`.
        """
        if severity not in (None, "warning", "problem"):
            raise InputError(f'severity= takes "warning" or "problem", not {quoted(severity)}.')
        addition = additions.stored(str(title), content)
        result = replace(self._result, additions=(*self._result.additions, addition))
        name = additions.section_id(addition.title, result.additions)
        if severity:
            finding = Finding("own", severity, additions.in_a_sentence(addition), "", name)
            result = with_finding(result, finding)
        self._amend(result)
        if severity and (notebook := unfinished.current()) and (written := notebook.written_by(self)):
            self.save(*written)  # this cell may be the last, and the files must not stay green
        return Shown(self, made_printable(additions.sections([addition])), [name])

    def figure(self, name: str, ax: "Axes | None" = None) -> "Figure":
        """Draw one of the report's charts, such as "roc", on `ax` or a new figure, and return the figure.

        Where there is a chart for each model or column, the name alone gives the first, and a name such as
        "slices:region" chooses. Changing the figure does not change the report. A name that this report
        lacks raises `InputError`, which lists those that it has.
        """
        from evalreport.report import charts

        own = [chart for chart in figures_of(self._ours[1:]) if isinstance(chart, Chart)]
        kind, _, whose = name.partition(":")
        spellings = name, f"{kind}:{self._page.called(whose)}"
        for chart in own:
            if chart.name in spellings or chart.name.startswith(f"{name}:"):
                return charts.for_a_user(chart, self._theme.colours, ax)
        names = list(dict.fromkeys(chart.name for chart in own))
        raise InputError(
            f"This report has no chart {name!r}.{did_you_mean(name, names)} "
            f"It has {listed(names, 40) or 'none'}."
        )

    def section(self, *names: str) -> Shown:
        """Return the named sections, such as "summary" or "calibration", for display in Jupyter.

        They come in the order given, and one that this report lacks shows nothing. A name that no report
        has raises `InputError`, which lists the sections.
        """
        for name in names:
            require_among(name, SECTIONS, "section")
        by_id = {section.id: section for section in self._ours}
        return Shown(self, [by_id[name] for name in dict.fromkeys(names) if name in by_id], names)

    def to_markdown(self, *names: str) -> str:
        """Return the named sections, or the whole report, as Pandoc Markdown with its figures embedded.

        That is for Quarto. Saving to a `.md` file gives a short summary instead.
        """
        if names:
            return quarto.sections(self.section(*names)._sections, self._drawings)
        return quarto.whole(self._document(), self._drawings)

    def save(self, *paths: str | os.PathLike[str]) -> None:
        """Write each file in the format of its suffix. No file is replaced unless all could be rendered.

        `.html` and `.pdf` hold the whole report, `.json` the result, `.md` a summary for a pull request, and
        `.xml` the gates as JUnit tests. `.csv` holds the worst rows, and needs `worst` to have been passed to
        `evaluate`. Any other suffix raises `InputError`. A failed gate does not stop the files being written.

        Under `evalreport build`, the report follows the notebook. Anywhere else it is the standard one.
        """
        names = [os.fspath(path) for path in paths]
        check_outputs(names, REPORT_SUFFIXES)
        written, notebook = list(map(full_name, names)), unfinished.current()
        if notebook and notebook.executed and (self._account is not None or notebook.asks_for(written)):
            self._follow(*notebook.executed())

        write_together({path: self._render(path.suffix.lower()) for path in map(located, names)})
        if notebook:
            notebook.has_concluded = True
            notebook.saves.append((self, written))
        if _in_kernel():
            self._publish_receipt(names, written)

    def _publish_receipt(self, names: list[str], written: list[str]) -> None:
        from IPython.display import publish_display_data

        told = [digest.for_a_terminal(self._result), for_terminal(self._account or "")]
        receipt = {
            "run": self._result.run.id,
            "written": written,
            "summary": "\n\n".join(filter(None, told)),
            "gates": self._result.run.options.get("gate", []),
            "gates_passed": not failed_gates(self._result),
        }
        notebook, carried = unfinished.current(), self._carried
        is_unchanged = carried and (carried, carried.additions) == (self._result, self._result.additions)
        if not (notebook and is_unchanged):  # a large result is slow to send twice
            receipt["result"] = as_json(self._result, indented=False).decode()
        said = f"Wrote {', '.join(names) or 'no file'}"
        publish_display_data({"text/plain": said, RECEIPT: json.dumps(receipt)})

    def _document(self, sections: Sequence[Section] | None = None) -> Document:
        """With these sections, or else with those of the result's layout."""
        result = self._result
        if sections is None:
            ours = {section.id for section in self._ours}
            sections = [s if s.id in ours else made_printable(s) for s in layout.arrange(result, self._ours)]
        footer = f"evalreport {result.run.version} · {result.run.created[:10]}"
        title, about, footer = self._worded([shortened(result.title), facts(self._page), footer])
        given = [printable(f"{key}: {shortened(fact)}") for key, fact in about_the_model(result).items()]
        return Document(title, " · ".join([*given, about]), footer, sections)

    def _test_cases(self) -> list[junit.JunitCase]:
        """The gates. Without any, one case says so, since CI systems refuse a file that has no test."""
        said = f"No gate was set. {facts(self._page)}"
        built = junit.JunitCase("The review was built", "pass", said, said)
        return junit_cases(abridged(self._result)) or [built]

    def _render(self, suffix: str) -> bytes:
        if suffix == ".json":
            return as_json(self._result)
        if suffix == ".csv":
            if self._worst_rows is None:
                raise InputError(
                    "A result holds no rows. To list the worst ones, pass worst=100 to evaluate()."
                )
            return spreadsheet.of_rows(self._worst_rows).encode("utf-8", "backslashreplace")
        if suffix == ".xml":
            return junit.render(shortened(self._result.title), self._test_cases())
        if suffix == ".md":
            added = made_printable(additions.sections(self._result.additions))
            document, changes = self._document([*self._ours, *added]), self._worded(digest.table(self._page))
            return markdown.comment(document, changes, self._theme).encode()
        document = self._document()
        self._drawings.order(figures_of(document.sections))
        if suffix == ".pdf":
            return pdf.render(document, self._theme, self._drawings, self._result.run.created)
        return html.render(document, self._theme, self._drawings).encode()

    def _whole(self) -> Shown:
        document = self._document()
        return Shown(self, list(document.sections), document.ids)

    def _ipython_display_(self) -> None:
        self._whole()._ipython_display_()

    def _repr_html_(self) -> str:
        return self._whole()._repr_html_()


def of_a_notebook(path: str, template: str | None) -> tuple[Report, str]:
    """The report that an executed notebook lays out, and what the terminal says of that."""
    result, cells = layout.read_executed(path)
    report = Report(result, template=template)
    report._follow(cells, Path(path).parent)
    return report, report._account or ""


def _in_kernel() -> bool:
    if "ipykernel" not in sys.modules:
        return False
    from IPython import get_ipython

    return hasattr(get_ipython(), "kernel")
