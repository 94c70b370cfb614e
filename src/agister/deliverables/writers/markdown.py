"""Markdown, written anew from the tree: every fence is closed, and every tag is escaped."""

import re
from itertools import groupby
from urllib.parse import quote

from msgspec.structs import replace

from agister.common.text import ticks_around
from agister.deliverables import tree
from agister.deliverables.tree import Block, TextRun

# A citation such as [1] is left readable, where it cannot begin a link or a definition.
_SPECIAL = re.compile(r"(\[\d+\](?![(:])|(?<=[^\W_])_(?=[^\W_]))|[\\`*_\[\]~$]|&(?=#?\w+;)|!$")
_BLOCK_START = re.compile(r"(?m)^(\d+(?=[.)](?:\s|$))|(?=[#>+=|:-]))")


def write(document: tree.DocumentTree) -> bytes:
    return f"{_blocks(document.blocks)}\n".encode()


def _blocks(blocks: list[Block]) -> str:
    return "\n\n".join(map(_block, blocks))


def _block(block: Block) -> str:
    match block:
        case tree.Heading(level, spans):
            return f"{'#' * level} " + re.sub(r"#$", r"\\#", _spans(spans).strip())
        case tree.Paragraph(spans) | tree.SigningStatus(_, spans):
            lines = (line.strip() for line in _spans(spans).split("\n"))
            return _BLOCK_START.sub(r"\1\\", "\\\n".join(filter(None, lines)))
        case tree.Code(text, language):
            fence = ticks_around(text, 3)
            return f"{fence}{language}\n{text}\n{fence}"
        case tree.Quote(blocks):
            return "\n".join(f"> {line}".rstrip() for line in _blocks(blocks).split("\n"))
        case tree.Items(items):
            return "\n".join(_item(block.marker(n, "-"), item) for n, item in enumerate(items))
        case tree.Chart():
            return _block(block.table)
        case tree.Table(rows):
            cells = [list(map(_cell, row)) for row in rows]
            cells.insert(1, ["---"] * len(rows[0]))
            return "\n".join(f"| {' | '.join(row)} |" for row in cells)
    return "***"


def _cell(spans: list[TextRun]) -> str:
    return _spans(spans).replace("|", "\\|").replace("\n", " ")


def _item(marker: str, blocks: list[Block]) -> str:
    return f"{marker} " + re.sub(r"\n(?=.)", "\n" + " " * (len(marker) + 1), _blocks(blocks))


def _spans(spans: list[TextRun]) -> str:
    parts = []
    for link, group in groupby(spans, lambda span: span.link):
        alike = groupby(group, lambda span: replace(span, text=""))
        text = "".join(_styled(style, tree.words_of(list(same))) for style, same in alike)
        parts.append(f"[{text}]({quote(link, safe='%/:?#@&=+,;')})" if link else text)
    return "".join(parts)


def _styled(style: TextRun, text: str) -> str:
    if not (core := text.strip()):
        return text
    if style.code:
        ticks, pad = ticks_around(core, 1), " " if "`" in core else ""
        body = f"{ticks}{pad}{core}{pad}{ticks}"
    else:
        body = _SPECIAL.sub(lambda match: match[1] or f"\\{match[0]}", core).replace("<", "&lt;")
    marks = ("**" if style.bold else "") + ("*" if style.italic else "")
    before, _, after = text.partition(core)
    return f"{before}{marks}{body}{marks}{after}"
