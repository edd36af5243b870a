"""A user's Markdown as the blocks of a document. HTML in it stays text, and nothing is fetched."""

import base64
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.dollarmath import dollarmath_plugin

from evalreport.report.document import Block, Figures, Formula, Picture, Span, Table, Text
from evalreport.result import AddedImage

LARGEST_IMAGE = 10 << 20  # bytes
_KINDS: dict[str, Literal["png", "gif", "jpeg"]] = {"PNG": "png", "GIF": "gif"}
_FORMULAS = ("math_inline", "math_inline_double", "math_block")


def _parse(markdown: str) -> SyntaxTreeNode:
    """A dollar sign beside a space or a digit starts no formula, so "$5 or $10" are two prices."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.use(
        dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True
    )
    return SyntaxTreeNode(parser.parse(markdown))


# --- Pictures are copied into the result, and formulas are drawn as outlines.


def image_of(content: bytes, width: float | None = None) -> AddedImage | None:
    """The picture that these bytes hold, if every format can show it."""
    from PIL import Image

    if len(content) > LARGEST_IMAGE:
        return None
    if re.match(rb"\s*<[^\0]*?svg[\s>]", content[:2000]):
        return AddedImage("svg", content, width)
    try:
        with Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF"]) as picture:
            picture.load()
    except (OSError, Image.DecompressionBombError):
        return None
    return AddedImage(_KINDS.get(str(picture.format), "jpeg"), content, width or picture.width)


def _content_at(address: str, folder: Path, attachments: Mapping[str, bytes]) -> bytes:
    try:
        if address.startswith("data:"):
            return base64.b64decode(unquote(address.partition(",")[2]))
        if address.startswith("attachment:"):
            return attachments.get(unquote(address.removeprefix("attachment:")), b"")
        path = folder / unquote(address)
        return path.read_bytes() if path.is_file() and path.stat().st_size <= LARGEST_IMAGE else b""
    except (OSError, ValueError):
        return b""


def gather_images(
    markdown: str, folder: Path, attachments: Mapping[str, bytes]
) -> tuple[dict[str, AddedImage], list[str]]:
    """The pictures that this Markdown shows, by their addresses, and what a report cannot show of it."""
    images, left_out = {}, []
    for node in _parse(markdown).walk():
        if node.type == "image":
            address = str(node.attrs["src"])
            if image := image_of(_content_at(address, folder, attachments)):
                images[address] = image
            else:
                left_out.append(
                    f"the image {address[:60]}, which is no local PNG, JPEG, GIF or SVG under 10 MB"
                )
        elif node.type in _FORMULAS and not _draw(node.content):
            left_out.append(f"the formula {node.content.strip()[:40]}, which is shown as it was typed")
    return images, left_out


@lru_cache(maxsize=256)
def _draw(tex: str) -> Formula | None:
    """None for TeX that matplotlib's mathtext lacks, such as an environment."""
    from matplotlib.figure import Figure
    from matplotlib.font_manager import FontProperties
    from matplotlib.mathtext import MathTextParser

    from evalreport.report import svg

    em, line = 12, f"${' '.join(tex.split())}$"
    font = FontProperties(size=em, math_fontfamily="stix")
    try:
        width, height, depth, *_ = MathTextParser("path").parse(line, dpi=72, prop=font)
    except ValueError:
        return None
    figure = Figure(figsize=(max(width, 1) / 72, max(height, 1) / 72))
    figure.text(0, depth / max(height, 1), line, fontproperties=font, parse_math=True, usetex=False)
    drawn = svg.compact(svg.export(figure, "svg", text_as="path", transparent=True))
    return Formula(drawn, float(height) / em, float(depth) / em)


# --- From the parser's tree to blocks.


def blocks(markdown: str, images: Mapping[str, AddedImage]) -> list[Block]:
    """A picture stands under its paragraph. One that `images` lacks gives its description."""
    return list(_blocks(_parse(markdown), images, depth=0))


def _spans(node: SyntaxTreeNode, style: Span, images: Mapping[str, AddedImage]) -> Iterator[Span]:
    for child in node.children:
        if child.type in ("softbreak", "hardbreak"):
            yield replace(style, text=" ")
        elif child.type in ("text", "code_inline"):
            yield replace(style, text=child.content, code=child.type == "code_inline")
        elif child.type in _FORMULAS:
            yield _formula(child)
        elif child.attrs.get("src") not in images:
            link = str(child.attrs.get("href", ""))
            if not link.startswith(("https://", "http://", "mailto:")):
                link = style.link
            strong = style.strong or child.type == "strong"
            emphasis = style.emphasis or child.type == "em"
            yield from _spans(child, Span("", strong, emphasis, link=link), images)


def _formula(node: SyntaxTreeNode) -> Span:
    if drawn := _draw(node.content):
        return Span(node.content.strip(), formula=drawn)
    return Span(f"{node.markup}{node.content.strip()}{node.markup}")


def _words(node: SyntaxTreeNode) -> str:
    return Text(list(_spans(node, Span(""), {}))).plain


def _blocks(parent: SyntaxTreeNode, images: Mapping[str, AddedImage], depth: int) -> Iterator[Block]:
    for node in parent.children:
        if node.type == "paragraph":
            paragraph = Text(list(_spans(node, Span(""), images)))
            if paragraph.plain.strip():
                yield paragraph
            for child in node.walk():
                if image := images.get(str(child.attrs.get("src"))):
                    yield Figures([Picture(_words(child), image)])
        elif node.type == "heading":
            yield Text(list(_spans(node, Span(""), {})), "heading", depth=int(node.tag[1]))
        elif node.type == "math_block":
            yield Text([_formula(node)], "formula")
        elif node.type in ("fence", "code_block"):
            yield Text([Span(node.content)], "code")
        elif node.type == "table":
            yield _table(node)
        elif node.type.endswith("_list"):
            yield from _items(node, images, depth)
        else:
            yield from _blocks(node, images, depth)


def _table(node: SyntaxTreeNode) -> Table:
    header, *body = [row.children for part in node.children for row in part.children]
    align = "".join("n" if "right" in str(cell.attrs.get("style")) else "l" for cell in header)
    return Table("", list(map(_words, header)), align, [list(map(_words, row)) for row in body])


def _items(node: SyntaxTreeNode, images: Mapping[str, AddedImage], depth: int) -> Iterator[Block]:
    first = int(node.attrs.get("start", 1))
    for number, item in enumerate(node.children, first):
        marker = "•" if node.type == "bullet_list" else f"{number}."
        for at, block in enumerate(_blocks(item, images, depth + 1)):
            if at == 0 and isinstance(block, Text) and block.role == "body":
                yield Text(block.spans, "item", marker, depth)
            else:
                yield block
