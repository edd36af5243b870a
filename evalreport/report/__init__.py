"""From a result to a document, and from the document to each format."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from evalreport.common.errors import InputError, did_you_mean, listed
from evalreport.common.files import RECEIPT, write_together
from evalreport.options import REPORT_SUFFIXES, check_outputs
from evalreport.report import additions, html, junit, markdown, pdf, summary
from evalreport.report.document import Document, Section, made_printable
from evalreport.report.drawings import Drawings
from evalreport.report.page import Page
from evalreport.report.sections import (
    calibration,
    classes,
    comparison,
    costs,
    errors,
    gates,
    guide,
    history,
    method,
    periods,
    ranking,
    scores,
    slices,
    thresholds,
    withholding,
)
from evalreport.report.theme import Theme
from evalreport.result import Result, as_json, failed_gates

_BODY = (
    scores,
    ranking,
    classes,
    errors,
    calibration,
    thresholds,
    withholding,
    costs,
    comparison,
    slices,
    periods,
    history,
    gates,
)
_SECTIONS = (
    "summary", "findings", "metrics", "ranking", "classes", "errors", "calibration", "thresholds", "costs",
    "comparison", "slices", "periods", "history", "gates", "guide", "method",
)  # fmt: skip


class Shown:
    """Sections as a notebook displays them."""

    def __init__(self, report: "Report", sections: list[Section]) -> None:
        self._report, self._sections = report, sections

    def _repr_html_(self) -> str:
        report = self._report
        return "".join(
            html.render(report._document(), report._theme, report._drawings, part) for part in self._sections
        )

    def __repr__(self) -> str:
        return "\n".join(f"{section.title}: {section.lead}" for section in self._sections)


class Report:
    """The review of one result. `template` is a folder whose files replace the built-in ones."""

    def __init__(self, result: Result, *, template: str | os.PathLike[str] | None = None) -> None:
        self._result, self._page = result, Page(result)
        self._theme = Theme(os.fspath(template) if template else getattr(result, "_template", None))
        self._drawings = Drawings(self._theme.colours)
        body = [*summary.build(self._page), *filter(None, (module.build(self._page) for module in _BODY))]
        try:
            closing = [guide.build(self._page, self._theme.settings("guide.toml")), method.build(self._page)]
        except (KeyError, TypeError) as error:
            raise InputError(
                f"guide.toml is incomplete ({error}). Each question needs question, metric and also."
            ) from None
        self._sections: list[Section] = made_printable([*body, *closing])

    def add(self, title: str, content: Any) -> Shown:
        """Add Markdown, a DataFrame or a matplotlib figure. Additions with one title share a section."""
        title, blocks = made_printable(str(title)), made_printable(additions.blocks_of(str(title), content))
        own = next((s for s in self._sections if s.id.startswith("added") and s.title == title), None)
        if own:
            self._sections[self._sections.index(own)] = Section(own.id, title, "", [*own.blocks, *blocks])
        else:
            self._sections.insert(-2, Section(f"added-{len(self._sections)}", title, "", blocks))
        return Shown(self, [Section("", title, "", blocks)])

    def section(self, *names: str) -> Shown:
        """The named sections, for display in a notebook. Those that this report lacks show nothing."""
        for name in names:
            if name not in _SECTIONS:
                raise InputError(
                    f"There is no section {name!r}.{did_you_mean(name, _SECTIONS)} "
                    f"The sections are {listed(_SECTIONS)}."
                )
        return Shown(self, [section for section in self._sections if section.id in names])

    def to_markdown(self) -> str:
        """The whole report as Pandoc Markdown with its figures embedded, for Quarto."""
        return markdown.whole(self._document(), self._drawings)

    def save(self, *paths: str | os.PathLike[str]) -> None:
        """Write each file in the format of its suffix. None is replaced unless all could be rendered."""
        check_outputs([os.fspath(path) for path in paths], REPORT_SUFFIXES)
        write_together({path: self._render(path.suffix.lower()) for path in map(Path, paths)})
        if "ipykernel" in sys.modules and _in_kernel():
            from IPython.display import publish_display_data

            written = [str(Path(path).resolve()) for path in paths]
            receipt = {
                "written": written,
                "summary": summary.terminal_summary(self._result),
                "gates_passed": not failed_gates(self._result),
            }
            publish_display_data(
                {
                    "text/plain": f"Wrote {', '.join(map(str, paths)) or 'no file'}",
                    RECEIPT: json.dumps(receipt),
                }
            )

    def _document(self) -> Document:
        result = self._result
        footer = f"evalreport {result.run.version} · {result.run.created[:10]}"
        title, facts, footer = made_printable([result.title, summary.facts(self._page), footer])
        return Document(title, facts, footer, self._sections)

    def _render(self, suffix: str) -> bytes:
        if suffix == ".json":
            return as_json(self._result)
        if suffix == ".xml":
            return junit.render(self._result)
        if suffix == ".pdf":
            return pdf.render(self._document(), self._theme, self._drawings, self._result.run.created)
        if suffix == ".md":
            return markdown.summary(self._document(), self._theme).encode()
        return html.render(self._document(), self._theme, self._drawings).encode()

    def _repr_html_(self) -> str:
        return Shown(self, self._sections)._repr_html_()


def _in_kernel() -> bool:
    from IPython import get_ipython

    return hasattr(get_ipython(), "kernel")
