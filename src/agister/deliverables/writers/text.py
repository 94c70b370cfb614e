"""Plain text. Only the title, the verdict and the headings that code writes touch the margin."""

import textwrap
from itertools import groupby

from agister.deliverables import tree
from agister.deliverables.tree import Block, TextRun

_WIDTH = 88


def write(document: tree.DocumentTree) -> bytes:
    return ("\n\n".join(map(_outermost, document.blocks)) + "\n").encode()


def _outermost(block: Block) -> str:
    match block:
        case tree.Heading(level, spans) if level <= 2:
            text = _words(spans)
            return f"{text}\n{'=-'[level - 1] * min(len(text), _WIDTH)}"
        case tree.SigningStatus(_, spans):
            return _filled(spans, _WIDTH)
    return textwrap.indent(_block(block, _WIDTH - 2), "  ")


def _blocks(blocks: list[Block], width: int) -> str:
    return "\n\n".join(_block(block, max(width, 30)) for block in blocks)


def _block(block: Block, width: int) -> str:
    match block:
        case tree.Heading(_, spans):
            return f"{_filled(spans, width)}\n{'~' * min(len(_words(spans)), width)}"
        case tree.Paragraph(spans):
            return _filled(spans, width)
        case tree.Code(text):
            return textwrap.indent(text, "    ")
        case tree.Quote(blocks):
            return textwrap.indent(_blocks(blocks, width - 2), "> ")
        case tree.Items(items):
            return "\n".join(_item(block.marker(n, "-"), x, width) for n, x in enumerate(items))
        case tree.Chart():
            return _block(block.table, width)
        case tree.Table(rows):
            return _table([[_words(cell).replace("\n", " ") for cell in row] for row in rows])
    return "* * *"


def _item(marker: str, blocks: list[Block], width: int) -> str:
    margin = " " * (len(marker) + 1)
    text = textwrap.indent(_blocks(blocks, width - len(margin)), margin)
    return f"{marker} {text.removeprefix(margin)}"


def _table(rows: list[list[str]]) -> str:
    widths = [min(max(map(len, column)), 40) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _filled(spans: list[TextRun], width: int) -> str:
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, _words(spans).split("\n")))


def _words(spans: list[TextRun]) -> str:
    runs = ((link, tree.words_of(list(same))) for link, same in groupby(spans, lambda s: s.link))
    return "".join(text if link in (None, text) else f"{text} ({link})" for link, text in runs)
