"""A document as every writer gets it. No node holds markup, so a writer escapes all text."""

import re

from msgspec import Struct

# Controls, marks that reorder a line, and what XML cannot hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class TextRun(Struct, frozen=True):
    text: str  # a newline, never in a heading, breaks the line
    bold: bool = False
    italic: bool = False
    code: bool = False
    link: str | None = None
    breakable: bool = False  # set by paging, on a word that is wider than its line


class Heading(Struct, frozen=True, tag=True):
    level: int  # 1 and 2 are never a model's
    spans: list[TextRun]


class Paragraph(Struct, frozen=True, tag=True):
    spans: list[TextRun]
    is_caption: bool = False  # it stays on the page of the next block


class SigningStatus(Struct, frozen=True, tag=True):
    """Whether the council signed. No Markdown parses to this, so a model cannot forge it."""

    signed: bool
    spans: list[TextRun]


class Code(Struct, frozen=True, tag=True):
    text: str
    language: str = ""


class Quote(Struct, frozen=True, tag=True):
    blocks: "list[Block]"


class Items(Struct, frozen=True, tag=True):
    items: "list[list[Block]]"
    start: int | None = None  # None for bullets

    def marker(self, index: int, bullet: str) -> str:
        return bullet if self.start is None else f"{self.start + index}."


class Table(Struct, frozen=True, tag=True):
    rows: list[list[list[TextRun]]]  # the first is the header
    shares: list[float] = []  # set by paging: each column's part of the width
    font_size: int = 11


class Chart(Struct, frozen=True, tag=True):
    """A dataset as code draws it. No Markdown parses to this. Text formats show its table."""

    number: int
    kind: str  # bar or line
    title: str
    table: Table
    values: list[list[float | None]]  # of the table's cells, below its header


class Divider(Struct, frozen=True, tag=True):
    pass


Block = Heading | Paragraph | SigningStatus | Code | Quote | Items | Table | Chart | Divider


class DocumentTree(Struct, frozen=True):
    title: str
    blocks: list[Block]
    warning: str = ""  # for the top of every page


def printable_text(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def plain(text: str, *, bold: bool = False, italic: bool = False) -> TextRun:
    return TextRun(printable_text(re.sub(r"[\t\r\n]+", " ", text)), bold, italic)


def words_of(spans: list[TextRun]) -> str:
    return "".join(span.text for span in spans)


def quoted(text: str) -> list[TextRun]:
    """Quote a text letter for letter, in marks that it lacks, so it cannot seem to end early."""
    opening, closing = "“", "”"
    if opening in text or closing in text:
        count = 1 + max(map(len, re.findall("[«»]+", text)), default=0)
        opening, closing = "«" * count, "»" * count
    lines = re.split(r"[\r\n]+", f"{opening}{text.strip()}{closing}")
    return [span for line in lines for span in (TextRun("\n"), plain(line))][1:]
