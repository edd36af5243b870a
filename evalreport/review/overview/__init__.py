"""`evalreport overview`: one page over many histories, the worst first."""

from collections.abc import Sequence
from pathlib import Path

from evalreport.common.files import write_together
from evalreport.report import html, pdf
from evalreport.report.document import made_printable
from evalreport.report.drawings import Drawings
from evalreport.report.theme import Theme
from evalreport.review.concluding import created
from evalreport.review.overview.histories import read_histories
from evalreport.review.overview.pages import document_of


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
