"""A matplotlib figure as a file, and its SVG as an element of a page."""

import io
import re
import warnings
from typing import Any, Literal

import matplotlib
from matplotlib.figure import Figure


def export(figure: Figure, kind: str, text_as: Literal["none", "path"] = "none", **settings: Any) -> bytes:
    """The same bytes on every run. An SVG's text stays text, unless it is wanted as paths."""
    buffer = io.BytesIO()
    if kind == "svg":
        blank, dpi = dict.fromkeys(["Date", "Creator", "Format", "Type"]), 144
    else:
        blank, dpi = dict.fromkeys(["Software"]), 200
    repeatable = matplotlib.rc_context({"svg.hashsalt": "evalreport", "svg.fonttype": text_as})
    with repeatable, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # text stays text, and the viewer's fonts draw it
        figure.savefig(buffer, format=kind, metadata=blank, dpi=dpi, **settings)
    return buffer.getvalue()


def compact(svg: bytes) -> str:
    """An SVG element without its prologue, its global style rule or needless digits."""
    text = svg.decode()
    text = re.sub(r"<style.*?</style>", "", text[text.index("<svg") :], count=1, flags=re.DOTALL)

    def rounded(path: re.Match[str]) -> str:
        return ' d="' + " ".join(re.sub(r"(\.\d\d)\d+", r"\1", path[1]).split()) + '"'

    text = re.sub(r' d="([^"]*)"', rounded, text)
    return re.sub(r">\s*\n\s*<", "><", text).replace("<svg ", '<svg stroke-linejoin="round" ', 1)


def with_attributes(svg: str) -> str:
    """Styles as presentation attributes, which a content security policy such as Jenkins' leaves alone."""

    def attributes(style: re.Match[str]) -> str:
        rules = (rule.partition(":") for rule in style[1].split(";"))
        return "".join(
            f' {name.strip()}="{value.strip()}"' for name, _, value in rules if name.strip() != "font-family"
        )

    svg = re.sub(r"<[^<>]+>", lambda tag: re.sub(r' style="([^"]+)"', attributes, tag[0]), svg)
    return svg.replace("<svg ", '<svg font-family="sans-serif" ', 1)
