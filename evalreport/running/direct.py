"""The commands' work without a notebook. Each function loads the heavy libraries where it is called."""

from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Any

from evalreport.common.importing import quick_imports
from evalreport.report import drawer
from evalreport.running.notebook import Receipt


def build(keywords: dict[str, Any]) -> Receipt:
    """Evaluate with these options, which name the outputs."""
    is_drawn = any(name.lower().endswith((".html", ".pdf")) for name in keywords["output"])
    with closing(drawer.start()) if is_drawn else nullcontext():
        with quick_imports():
            from evalreport.api import evaluate
            from evalreport.result import failed_gates
            from evalreport.review.report import terminal_summary

        result = evaluate(**keywords)
    return Receipt(terminal_summary(result), not failed_gates(result))


def render(path: str, outputs: list[str], title: str | None, template: str | None) -> None:
    """Write the stored result at `path` in other formats."""
    from evalreport.review.registry import load_result
    from evalreport.review.report import Report

    stored = load_result(path)
    titled = replace(stored, title=title or stored.title)
    Report(titled, template=template).save(*outputs)


def overview(folders: list[str], outputs: list[str], title: str | None, template: str | None) -> None:
    """Write one page over these histories."""
    from evalreport.review.overview import write

    write(folders, outputs, title, template)
