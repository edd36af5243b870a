"""The report that a notebook lays out: our sections in the order shown, among cells of its own."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evalreport.common.errors import InputError
from evalreport.common.files import RECEIPT, SHOWN
from evalreport.common.stores import located
from evalreport.common.wording import counted, series
from evalreport.report import additions
from evalreport.report.cells import Json, content_of, notes_in
from evalreport.report.document import Alerts, Block, Section, Text
from evalreport.result import Addition, Result, failed_checks, failed_gates
from evalreport.review.registry import load_result

_CLOSING_SECTIONS = ("guide", "method")

# --- From a notebook's cells to the layout that a result stores.


def follow(
    result: Result, standard: Sequence[str], cells: Sequence[Json], folder: Path
) -> tuple[Result, str]:
    """Take the layout from the cells that have run. `standard` has the ids of the sections without it.

    A first heading of level 1 is the title. The layout stays empty where it would give the standard report.
    Beside the result comes what the terminal says of that.
    """
    layout, left_out, own_cells, title = list[str | Addition](), list[str](), 0, None
    written = [cell for cell in cells if "injected-parameters" not in cell["metadata"].get("tags", ())]
    for number, cell in enumerate(written, 1):
        content = content_of(cell, result.run.id, folder)
        if not layout and title is None:
            title, content.parts = _without_title(content.parts)
        layout += content.parts
        own_cells += any(isinstance(part, Addition) for part in content.parts)
        left_out += [f"Left out of cell {number}: {what}." for what in dict.fromkeys(content.left_out)]

    shown = [part for part in layout if part in standard]
    if not own_cells and shown in ([], list(standard)):
        layout = []
    account = []
    if own_cells:
        account.append(f"{counted(own_cells, 'cell')} of the notebook's own went into the report.")
    hidden = [name for name in standard if name not in shown and not name.startswith(additions.ID)]
    if layout and hidden and _shows_ours(layout):
        account.append(f"The notebook does not show {series(hidden, most=len(hidden))}.")
    title = result.run.options.get("title") or title or result.title
    return replace(result, layout=tuple(layout), title=title), "\n".join(account + left_out)


def _without_title(parts: list[str | Addition]) -> tuple[str | None, list[str | Addition]]:
    first = parts[0] if parts else None
    if not (isinstance(first, Addition) and (heading := re.match(r"# +(.+)\s*", first.markdown or ""))):
        return None, parts
    rest = heading.string[heading.end() :]
    title = re.sub(r"[*`]", "", heading[1]).strip()
    return title, [replace(first, markdown=rest), *parts[1:]] if rest else parts[1:]


def _shows_ours(layout: Sequence[str | Addition]) -> bool:
    return any(isinstance(part, str) and not part.startswith(additions.ID) for part in layout)


def read_executed(path: str) -> tuple[Result, list[Json]]:
    """The result that an executed notebook carries, and its cells as far as they ran."""
    import nbformat

    try:
        cells = nbformat.reads(located(path).read_bytes().decode("utf-8-sig"), as_version=4).cells
    except Exception as error:  # nbformat raises many types
        raise InputError(f"Cannot read the notebook {path}: {error}. Check the path.") from None
    errors = [
        (at, output["ename"])
        for at, cell in enumerate(cells)
        for output in cell.get("outputs", ())
        if output["output_type"] == "error"
    ]
    cells = cells[: errors[0][0] + 1] if errors else cells
    shown = [note for cell in cells for note in notes_in(cell, SHOWN)]
    saved = [note for cell in cells for note in notes_in(cell, RECEIPT)]
    carried = [note for note in (*shown, *saved) if "result" in note]
    if not carried:
        raise InputError(
            f"{path} holds no result. Run it with a cell that calls report.save() or shows "
            'report.section("summary"), and save it with its outputs.'
        )
    of_the_sections = [note for note in carried if shown and note["run"] == shown[0]["run"]]
    result = load_result(path, (of_the_sections or carried)[-1]["result"])
    is_unfinished = any(cell["metadata"].get("papermill", {}).get("status") == "running" for cell in cells)
    if is_unfinished or (errors and not (errors[0][1] == "GateError" and failed_gates(result))):
        cause = f" with a {errors[0][1]}" if errors else ""
        raise InputError(f"{path} stopped{cause} before its end. Mend the cause, and run it again.")
    return result, cells


# --- From a stored layout to the document's sections.


def arrange(result: Result, ours: Sequence[Section]) -> list[Section]:
    """Our sections and the added ones, as the result's layout has them. Bad news always comes first."""
    added = additions.sections(result.additions)
    by_id = {section.id: section for section in (*ours, *added)}
    layout = list(result.layout)
    if not _shows_ours(layout):  # then the notebook only adds to the standard report
        closing = [section.id for section in ours if section.id in _CLOSING_SECTIONS]
        layout = [*(section.id for section in ours if section.id not in closing), *layout, *closing]
    if failed_gates(result) or failed_checks(result):
        if "summary" not in layout:
            alerts = [block for block in by_id["summary"].blocks if isinstance(block, Alerts)]
            by_id["summary"] = replace(by_id["summary"], blocks=alerts)
        layout.insert(0, "summary")
    _place_additions(layout, [section.id for section in added])

    sections: list[Section] = []
    own: list[Block] | None = None  # the blocks of the last section, if that is the notebook's
    for part in layout:
        if isinstance(part, str):
            if part in by_id:
                sections.append(by_id.pop(part))
                own = None
            continue
        for block in additions.blocks(part):
            is_title = isinstance(block, Text) and block.role == "heading" and block.depth <= 2
            if is_title or own is None:
                own, title = [], block.plain if is_title and isinstance(block, Text) else ""
                sections.append(Section(f"own-{len(sections) + 1}", title, "", own))
            if not is_title:
                own.append(block)
    return sections


def _place_additions(layout: list[str | Addition], ids: Sequence[str]) -> None:
    """One that no cell showed stands before the next that was shown, or else ahead of the guide."""
    for at, name in enumerate(ids):
        if name not in layout:
            later = [other for other in (*ids[at:], *_CLOSING_SECTIONS) if other in layout]
            layout.insert(layout.index(later[0]) if later else len(layout), name)
