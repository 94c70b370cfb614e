"""Read the numbers in a draft and in its sources, so that the two can be compared by value."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from agister.deliverables import tree
from agister.deliverables.parse_markdown import blocks_of
from agister.deliverables.tree import Block, TextRun

_SCALES = {"thousand": 3, "k": 3, "million": 6, "m": 6, "billion": 9, "bn": 9, "b": 9}
_SCALES |= {"trillion": 12, "tn": 12}
_NUMBER = (
    r"(?P<digits>(?:(?<![\w.])\.)?[0-9]+(?:[.,][0-9]+|[\u00a0\u2009\u202f][0-9]{3}(?![0-9]))*)"
    r"(?:(?P<scale>\s(?i:thousand|[mb]illion|trillion)|[kKMB]|bn|tn)\b"
    r"|(?P<unit>\s?%|\s(?i:per ?cent)\b|[^\W\d_]{1,4}\b))?"
)
_IN_SOURCE = re.compile(_NUMBER)
# The first choices are no quantities: addresses, citations, figures' marks, and names such as C1.
_IN_DRAFT = re.compile(
    r"https?://\S+|\[[0-9]{1,4}(?:[-\u2013,] ?[0-9]{1,4})*\]|\{\{\w+:[\w:, ]+\}\}"
    r"|\b[A-Z]{2,}[-/][0-9][\w.]*|(?<![A-Za-z_])(?!USD|EUR|GBP)[A-Za-z_]+[0-9][\w.]*"
    rf"|(?P<currency>[$€£¥])?{_NUMBER}",
)
_SECTION = re.compile(r"[0-9]{1,2}(?:(?:\.[0-9]{1,2})+\.?|[.)])\s")
_LARGEST_COUNT = 10  # a bare whole number up to this counts the text's own points, as a rule
_LONGEST = 40


class Number(NamedTuple):
    text: str  # as it is written, with its currency, scale or unit
    end: int
    digits: str
    scale: int  # a power of ten


class HeldNumbers:
    """The numbers of some texts. Signs and units are not compared, but scales are."""

    def __init__(self) -> None:
        self._bare: set[Decimal | str] = set()
        self._before_scale: set[Decimal | str] = set()
        self._scaled: set[Decimal | str] = set()

    def add(self, text: str, *, is_table: bool = False) -> None:
        for digits, scale in {
            match.group("digits", "scale") for match in _IN_SOURCE.finditer(text)
        }:
            if scale:
                self._before_scale.add(_value(digits))
                self._scaled.add(_value(digits, _power(scale)))
                continue
            self._bare.add(value := _value(digits))
            if re.fullmatch(r"[0-9.]+,[0-9]{1,2}", digits) and not is_table:  # a decimal comma
                self._bare.add(_value(digits.replace(".", "").replace(",", ".")))
            elif is_table or isinstance(value, str):  # the commas may lie between cells
                self._bare.update(map(_value, digits.split(",")))

    def holds(self, number: Number) -> bool:
        """A scale may be missing on one side, as a table gives it once, in its heading."""
        plain, whole = _value(number.digits), _value(number.digits, number.scale)
        if plain in self._bare or whole in self._bare or whole in self._scaled:
            return True
        return not number.scale and plain in self._before_scale

    def holds_cell(self, cell: str | float) -> bool:
        """Say whether each number in a dataset's cell is held, however small it is."""
        text = format(Decimal(str(cell)), "f") if isinstance(cell, float | int) else cell
        return all(self.holds(_number(match)) for match in _IN_SOURCE.finditer(text))


def numbers_in_markdown(text: str) -> Iterator[Number]:
    for block in blocks_of(text):
        for spans, is_heading in _lines(block):
            yield from numbers_in(spans, is_heading=is_heading)


def numbers_in(spans: list[TextRun], *, is_heading: bool = False) -> Iterator[Number]:
    """Yield the quantities that a reader sees in a line. Code counts only if it has no letter."""
    text = "".join(
        " " * len(span.text) if span.code and re.search("[A-Za-z]", span.text) else span.text
        for span in spans
    )
    section = _SECTION.match(text) if is_heading else None
    for match in _IN_DRAFT.finditer(text, section.end() if section else 0):
        digits = match["digits"]
        is_count = match[0] == digits and len(digits) < 3 and digits.isdigit()
        is_ordinal = match["unit"] in ("st", "nd", "rd", "th")
        if digits and not (is_ordinal or (is_count and int(digits) <= _LARGEST_COUNT)):
            yield _number(match)


def _lines(block: Block) -> Iterator[tuple[list[TextRun], bool]]:
    match block:
        case tree.Heading(_, spans) | tree.Paragraph(spans):
            yield spans, isinstance(block, tree.Heading)
        case tree.Quote(blocks):
            yield from (line for inner in blocks for line in _lines(inner))
        case tree.Items(items):
            yield from (line for item in items for inner in item for line in _lines(inner))
        case tree.Table(rows):
            yield from ((cell, False) for row in rows for cell in row)


def _number(match: re.Match[str]) -> Number:
    return Number(match[0], match.end(), match["digits"], _power(match["scale"]))


def _power(scale: str | None) -> int:
    return _SCALES.get(scale.strip().lower(), 0) if scale else 0


def _value(digits: str, power: int = 0) -> Decimal | str:
    """Return a number's value. One that has none, such as a version, stands for itself."""
    if re.fullmatch(r"[0-9]{1,3}(?:[,\s][0-9]{3})+(?:\.[0-9]+)?", digits):
        digits = re.sub(r"[,\s]", "", digits)
    if len(digits) > _LONGEST or not re.fullmatch(r"[0-9]*\.?[0-9]+", digits):
        return f"{digits}e{power}"
    return Decimal(f"{digits}e{power}")
