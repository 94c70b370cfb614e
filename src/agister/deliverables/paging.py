"""Fit a document to A4: size each table, and mark the words that are wider than their line.

Widths are in ems, and are upper estimates for the fonts of the PDF and of LaTeX.
"""

import re
import unicodedata
from itertools import groupby
from math import ceil

from msgspec.structs import replace

from agister.deliverables import tree
from agister.deliverables.tree import Block, TextRun, plain

_LINE, _INDENT, _PADDING = 450, 28, 12  # in points: the text, one level of a list, and a cell's
_BODY, _SMALLEST = 11, 8  # font sizes
_HEADING = {1: 21, 2: 15}
_TALLEST_ROW = 30  # lines. LaTeX cannot break a row across pages.
_LONGEST_NAME = 48  # characters. A longer word, such as an address, does not widen its column.
_NARROW_COLUMN = 10
_WIDTHS = dict.fromkeys("fijlt.,:;'!|()[]- ", 0.4) | dict.fromkeys("mwMW@%#&", 1.05)


class Pager:
    def __init__(self, non_latin: float = 1.1) -> None:
        """`non_latin` is the width of a character outside the Latin alphabets."""
        self._non_latin = non_latin

    def fitted(self, blocks: list[Block], room: float = _LINE) -> list[Block]:
        return [self._block(block, room) for block in blocks]

    def _block(self, block: Block, room: float) -> Block:
        inner = max(room - _INDENT, _LINE / 3)
        match block:
            case tree.Heading(level, spans):
                size = _HEADING.get(level, 13)
                return replace(block, spans=self.marked(spans, room / size, bold=True))
            case tree.Paragraph(spans) | tree.SigningStatus(_, spans):
                return replace(block, spans=self.marked(spans, inner / _BODY))
            case tree.Quote(blocks):
                return tree.Quote(self.fitted(blocks, inner))
            case tree.Items(items):
                return replace(block, items=[self.fitted(item, inner) for item in items])
            case tree.Table():
                return self._table(block, room) or self._block(_as_list(block), room)
        return block

    def _table(self, table: tree.Table, room: float) -> tree.Table | None:
        """Size a table, in a font small enough to keep its names whole. None if it cannot fit."""
        columns = list(zip(*table.rows, strict=True))
        least = [max(self._least(cell, n == 0) for n, cell in enumerate(c)) for c in columns]
        most = [max(min(self._width(cell, False), 40) for cell in c) + 1 for c in columns]
        text = room - _PADDING * len(columns)
        if sum(least) * _SMALLEST > text:
            return None
        easy = sum(max(a, min(b, _NARROW_COLUMN)) for a, b in zip(least, most, strict=True))
        size = max(min(int(text / easy), _BODY), _SMALLEST)
        wants = [max(high - low, 1) for low, high in zip(least, most, strict=True)]
        spare = (text / size - sum(least)) / sum(wants)
        widths = [low + want * spare for low, want in zip(least, wants, strict=True)]
        rows = []
        for number, row in enumerate(table.rows):
            cells = list(zip(row, widths, strict=True))
            if max(self._lines(*cell) for cell in cells) > _TALLEST_ROW / (1 if number else 3):
                return None
            rows.append([self.marked(*cell, bold=number == 0) for cell in cells])
        return tree.Table(rows, [(width * size + _PADDING) / room for width in widths], size)

    def _least(self, cell: list[TextRun], bold: bool) -> float:
        """Return the width that a cell needs for its names to stay whole."""
        widths = [2.0]
        for word in _words(cell):
            text, width = tree.words_of(word), self._width(word, bold)
            is_name = len(text) <= _LONGEST_NAME and not any(map(_is_wide, text))
            widths.append(width if is_name else min(width, _NARROW_COLUMN))
        return max(widths)

    def _lines(self, cell: list[TextRun], room: float) -> int:
        lines, used = 1, 0.0
        for word in _words(cell):
            width = self._width(word, False)
            if used + width > room or word[0].text == "\n":
                lines, used = lines + max(ceil(width / room), 1), 0
            used += width % room
        return lines

    def marked(self, spans: list[TextRun], room: float, *, bold: bool = False) -> list[TextRun]:
        """Make each word that is wider than `room` breakable."""
        parts = []
        for word in _words(spans):
            is_long = self._width(word, bold) > room and not word[0].text.isspace()
            parts += [replace(part, breakable=is_long) for part in word]
        alike = groupby(parts, lambda part: replace(part, text=""))
        return [replace(style, text=tree.words_of(list(same))) for style, same in alike]

    def _width(self, spans: list[TextRun], bold: bool) -> float:
        return sum(
            sum(self._character(c, span.code) for c in span.text) * (1.17 if is_bold else 1)
            for span in spans
            for is_bold in [bold or span.bold]
        )

    def _character(self, character: str, is_code: bool) -> float:
        if not character.isascii():
            is_latin = character <= "\u017f" or character in "“”‘’–—…"  # noqa: RUF001
            return 1 if is_latin else self._non_latin
        if is_code:
            return 0.55
        return _WIDTHS.get(character, 0.55 if character.islower() or character.isdigit() else 0.8)


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


def _words(spans: list[TextRun]) -> list[list[TextRun]]:
    """Split spans into words and the gaps between them. A word may change its style midway."""
    parts = (replace(s, text=text) for s in spans for text in re.findall(r"\n| +|[^ \n]+", s.text))
    kinds = groupby(parts, lambda part: part.text[0] if part.text[0] in " \n" else "")
    return [list(word) for _, word in kinds]


def _as_list(table: tree.Table) -> tree.Items:
    """Turn a table into a list with an item for each row, and in it a line for each cell."""
    head, *rows = table.rows
    if not rows:
        return tree.Items([[tree.Paragraph(cell)] for cell in head])
    labels = [[replace(s, bold=True) for s in (*c, plain(": "))] if c else [] for c in head]
    return tree.Items(
        [[tree.Paragraph([*a, *b]) for a, b in zip(labels, row, strict=True)] for row in rows]
    )
