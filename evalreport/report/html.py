"""One self-contained HTML file, and its sections as notebook outputs."""

import base64
import re
from itertools import count
from urllib.parse import quote

from markupsafe import Markup, escape

from evalreport.report.document import Chart, Document, Explorer, Picture, Section, Table
from evalreport.report.drawings import Drawings
from evalreport.report.spreadsheet import of_figures
from evalreport.report.theme import LOGO_TYPES, Theme
from evalreport.result import AddedImage

CHARACTERS_ON_A_PHONE = 47


def data_uri(kind: str, content: bytes) -> str:
    """A link that holds its content, whose MIME type is `kind`."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def image_uri(image: AddedImage) -> str:
    """A link that holds a picture."""
    return data_uri("image/svg+xml" if image.kind == "svg" else f"image/{image.kind}", image.content)


def csv_link(table: Table) -> str:
    """A link that holds the table as CSV."""
    return "data:text/csv;charset=utf-8," + quote(of_figures(table), safe=",:/=+()")


def stacks_on_a_phone(table: Table) -> bool:
    """Whether each row must become a block of labelled values. A shaded matrix scrolls instead."""
    if any(cell.shade for row in table.cells for cell in row):
        return False

    def characters(at: int) -> float:
        texts = [row[at].text for row in table.cells]
        notes = [line for row in table.cells for line in row[at].note.split(" · ")]
        if table.align[at] == "l":  # which can wrap
            texts, notes = " ".join(texts).split(), " ".join(notes).split()
        return 1 + max(map(len, ["", *table.header[at].split(), *texts, *notes]))

    return "p" in table.align or sum(map(characters, range(len(table.header)))) > CHARACTERS_ON_A_PHONE


def _explorer_data(explorer: Explorer) -> list[dict[str, object]]:
    def short(value: float) -> float:
        return int(value) if value == int(value) else float(f"{value:.10g}")

    return [
        {
            "t": curve.threshold,
            "tp": list(map(short, curve.tp)),
            "fp": list(map(short, curve.fp)),
            "p": short(curve.positives),
            "n": short(curve.negatives),
            "start": start,
        }
        for curve, start in zip(explorer.curves, explorer.starts, strict=True)
    ]


def render(document: Document, theme: Theme, drawings: Drawings, alone: Section | None = None) -> str:
    """The page, or for a notebook, one section."""
    serial = count(1)

    def figure(chart: Chart | Picture) -> Markup:
        description = escape(". ".join(filter(None, [chart.title, chart.caption])))
        # Jupyter strips inline SVG from untrusted notebooks, and a user's figure may hold anything.
        if alone or isinstance(chart, Picture):
            image = drawings.image(chart)
            width = f' style="width: {image.width:.0f}px"' if image.width else ""
            return Markup(f'<img alt="{description}"{width} src="{image_uri(image)}">')
        svg, own = drawings.svg(chart), f"c{next(serial)}-"
        svg = re.sub(r"<[^<>]+>", lambda tag: re.sub(r'( id="|url\(#|href="#)', rf"\1{own}", tag[0]), svg)
        return Markup(svg.replace("<svg ", f'<svg role="img" aria-label="{description}" ', 1))

    return theme.render(
        "section.html.j2" if alone else "report.html.j2",
        document=document,
        alone=alone,
        logo=theme.logo and data_uri(LOGO_TYPES[theme.logo.name], theme.logo.read_bytes()),
        figure=figure,
        svg_uri=lambda svg: image_uri(AddedImage("svg", svg.encode())),
        csv_link=csv_link,
        stacks_on_a_phone=stacks_on_a_phone,
        explorer_data=_explorer_data,
    )
