"""The PDF, typeset by Typst. Users' text reaches it only as JSON data, never as markup."""

import datetime as dt
import json
import logging
import re
import shutil
import unicodedata
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

from evalreport.common.errors import InputError
from evalreport.common.files import temporary_folder
from evalreport.report.document import Chart, Document, Explorer, Picture, Section, Table, figures_of, text
from evalreport.report.drawings import Drawings
from evalreport.report.theme import Theme

BODY_FONT = "Libertinus Serif"  # comes with Typst


def _as_data(part: object, files: dict[int, str]) -> object:
    if isinstance(part, Chart | Picture):
        return {
            "title": part.title,
            "caption": part.caption,
            "file": files[id(part)],
            "own": isinstance(part, Picture),
            "width": part.image.width if isinstance(part, Picture) else None,
        }
    if is_dataclass(part):
        own = {field.name: _as_data(getattr(part, field.name), files) for field in fields(part)}
        return {"kind": getattr(part, "kind", None)} | own
    if isinstance(part, list | tuple):
        return [_as_data(item, files) for item in part if not isinstance(item, Explorer)]
    return part


def _covered(characters: set[str], path: Path) -> set[str]:
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(str(path))
    except (RuntimeError, OSError):
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}


def _in_body_font(svg: str) -> str:
    """A chart's text in the font of the page, which runs smaller and so is enlarged."""
    svg = svg.replace('font-family="sans-serif"', f"font-family=\"'{BODY_FONT}', 'DejaVu Sans'\"", 1)
    return re.sub(r'(<text font-size=")([\d.]+)', lambda size: f"{size[1]}{float(size[2]) * 1.15:g}", svg)


def _with_appendix(document: Document) -> Document:
    """Reference tables move to the back, and their sections say so.

    The method stays last and whole, so that no page ends up with just one small table.
    """
    sections, appendix = [], list[Table]()
    closing = [section for section in document.sections[-1:] if section.id == "method"]
    for section in document.sections[: len(document.sections) - len(closing)]:
        moved = [block for block in section.blocks if isinstance(block, Table) and block.is_reference]
        kept = [block for block in section.blocks if block not in moved]
        if moved:
            captions = "; ".join(table.caption for table in moved)
            kept.append(text(f"In the appendix: {captions}.", "small"))
        sections.append(replace(section, blocks=kept))
        appendix += moved
    if appendix:
        sections.append(Section("appendix", "Appendix", "", appendix))
    return replace(document, sections=[*sections, *closing])


def _copy_fonts(words: str, folder: Path) -> None:
    """Only the fonts that the text needs are offered, so that what else is installed changes no byte."""
    import matplotlib.font_manager

    bundled = Path(matplotlib.get_data_path(), "fonts", "ttf")
    needed = {bundled / "DejaVuSans.ttf", bundled / "DejaVuSans-Bold.ttf"}
    lacking = {c for c in set(words) if ord(c) > 0x17F and unicodedata.category(c) not in ("Cf", "Mn", "Zs")}
    lacking -= _covered(lacking, bundled / "DejaVuSans.ttf")
    installed = matplotlib.font_manager.findSystemFonts() if lacking else []
    for name in sorted(installed, key=lambda name: ("Regular" not in name, name)):
        if covered := _covered(lacking, Path(name)):
            needed.add(Path(name))
            lacking -= covered
    folder.mkdir()
    for path in needed:
        shutil.copyfile(path, folder / path.name)
    if lacking:
        logging.getLogger("evalreport").warning(
            "Warning: no font has %s, so the PDF shows boxes instead. Install one that does, such as Noto.",
            ", ".join(f"{character} (U+{ord(character):04X})" for character in sorted(lacking)[:8]),
        )


def render(document: Document, theme: Theme, drawings: Drawings, created: str) -> bytes:
    """The PDF's bytes, dated with the ISO time `created`."""
    import typst

    document = _with_appendix(document)
    with temporary_folder() as folder:
        files = {}
        words = ""
        for number, chart in enumerate(figures_of(document.sections)):
            image = drawings.image(chart)
            content = image.content
            if isinstance(chart, Chart):
                content = _in_body_font(content.decode()).encode()
            files[id(chart)] = f"figure-{number}.{image.kind}"
            (folder / files[id(chart)]).write_bytes(content)
            words += content.decode(errors="ignore") if image.kind == "svg" else ""
        data = json.dumps(_as_data(document, files), ensure_ascii=False)
        (folder / "report.json").write_text(data, "utf-8")
        (folder / "report.typ").write_text(theme.render("report.typ.j2", document=document), "utf-8")
        if theme.logo:
            shutil.copyfile(theme.logo, folder / theme.logo.name)
        _copy_fonts(data + words, folder / "fonts")
        try:
            return typst.compile(
                str(folder / "report.typ"),
                root=str(folder),
                font_paths=[str(folder / "fonts")],
                ignore_system_fonts=True,
                timestamp=int(dt.datetime.fromisoformat(created).timestamp()),
            )
        except typst.TypstError as error:
            raise InputError(
                f"Typst could not set the PDF: {error}. Check report.typ.j2 and the logo in --template."
            ) from None
