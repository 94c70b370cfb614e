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
_SCALES |= {"mn": 6, "mio": 6, "mln": 6, "millions": 6, "millionen": 6, "millones": 6}
_SCALES |= {"bln": 9, "mrd": 9, "billions": 9, "milliards": 9, "milliarden": 9, "t": 12}
_SCALES |= {"thousands": 3, "000": 3, "000s": 3, "trillions": 12}
_NUMBER = (
    r"(?P<digits>(?:(?<![\w.])\.)?[0-9]+(?:[.,][0-9]+|[\u00a0\u2009\u202f][0-9]{3}(?![0-9]))*)"
    r"(?:(?P<scale>\s(?i:thousand|[mb]illion|trillion)|[kKMB]|bn|tn)\b"
    r"|(?P<unit>\s?%|\s(?i:per ?cent)\b|[^\W\d_]{1,4}\b))?"
)
_IN_SOURCE = re.compile(_NUMBER)
_NO_FIGURES = re.compile(r"https?://[^\s,\"]+|T[0-9]{2}:[0-9]{2}:[0-9]{2}Z")
# As in `$3m` and `3 Mio.`, and the first number of `3 to 5 million`.
_LOOSELY_SCALED = re.compile(
    r"(?<![0-9.,])([0-9]+(?:[.,][0-9]+)*)(?:\s?(?:[-\u2013]|to|and)\s?[$€£¥]?[0-9.,]+)?"
    r"[\s-]?([A-Za-z]{1,10})\b"
)
# As a table's heading gives it: `in millions`, `Sales ($m)`, `gdp_bn`.
_STATED_SCALE = re.compile(
    r"(?i)(?:\bin\s|[(\[_|$€£¥]\s?|, |USD ?|EUR ?|GBP ?)"
    r"((?:thousand|[mb]illion|trillion)s?|[mbt]n)(?![a-z])"
    r"|(?:[$€£¥]|USD |EUR |GBP )([kmb])\b|['\u2019($](000s?)\b"
)
_QUANTITY = re.compile(r"[$€£¥]?[0-9.,]+ ?[A-Za-z%/]*")
# The first choices are no quantities: addresses, citations, figures' marks, and names such as C1.
_IN_DRAFT = re.compile(
    r"https?://\S+|\[[0-9]{1,3}(?:[-\u2013,] ?[0-9]{1,3})*\]|\{\{\w+:[\w:, ]+\}\}"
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

    def add(self, text: str, *, is_table: bool = False, without: str = "") -> None:
        """Add a text's numbers, but not those that `without` has too."""
        text = _NO_FIGURES.sub(" ", text)
        left_out = {_value(match["digits"]) for match in _IN_SOURCE.finditer(without)}
        stated = {_power("".join(words)) for words in _STATED_SCALE.findall(text)}
        found = {match.group("digits", "scale") for match in _IN_SOURCE.finditer(text)}
        loose = {pair for pair in _LOOSELY_SCALED.findall(text) if pair[1].lower() in _SCALES}
        for written, scale in found | loose:
            if _value(written) in left_out:
                continue
            for digits in _readings(written, is_table):
                (self._before_scale if scale else self._bare).add(_value(digits))
                powers = [_power(scale)] if scale else stated
                self._scaled.update(_value(digits, power) for power in powers)

    def holds(self, number: Number) -> bool:
        """`3 million` needs its scale in the source, beside the 3 or as a table's heading."""
        plain, whole = _value(number.digits), _value(number.digits, number.scale)
        if whole in self._bare or whole in self._scaled:
            return True
        if number.text[0].isdigit() and number.text[-1] in "kKMB":  # 64K may be 64 KiB
            return plain in self._bare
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
    """Yield the quantities that a reader sees in a line."""
    text = "".join(" " * len(span.text) if _is_program(span) else span.text for span in spans)
    section = _SECTION.match(text) if is_heading else None
    for match in _IN_DRAFT.finditer(text, section.end() if section else 0):
        digits = match["digits"]
        is_count = match[0] == digits and len(digits) < 3 and digits.isdigit()
        is_ordinal = match["unit"] in ("st", "nd", "rd", "th")
        if digits and not (is_ordinal or (is_count and int(digits) <= _LARGEST_COUNT)):
            yield _number(match)


def _is_program(span: TextRun) -> bool:
    return bool(
        span.code and re.search("[A-Za-z]", span.text) and not _QUANTITY.fullmatch(span.text)
    )


def _readings(digits: str, is_table: bool) -> list[str]:
    if re.fullmatch(r"[0-9.]+,[0-9]{1,2}", digits) and not is_table:  # a decimal comma
        return [digits, digits.replace(".", "").replace(",", ".")]
    if is_table or isinstance(_value(digits), str):  # the commas may lie between cells
        return [digits, *digits.split(",")]
    return [digits]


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
