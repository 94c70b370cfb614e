"""Find a quotation in a text. Only differences of layout and typography are forgiven."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

MIN_CHARACTERS, MAX_CHARACTERS = 12, 1000
_CONTEXT = 100  # characters on each side
_MAX_PLACES = 2000  # that have the right letters, and are looked at

# Not NFKC, which would also make 10² into 102.
_SAME = {
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f", '"'),
    **dict.fromkeys("\u2010\u2011", "-"),
    **dict.fromkeys("\u00ad\u200b\u2060\ufeff", ""),
    **{chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)},
}
_UNUSUAL = re.compile(f"[{''.join(_SAME)}]|[^\\S \n]")
_GAPS = " \n-"
_LINE_END = r" *\n\s*"
# Han, kana and Thai are written without spaces, so a line or a quotation may end anywhere.
_UNSPACED = "\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = re.compile(rf"{_LETTER}+|(?=\w)[{_UNSPACED}]")
# What a quotation's edge, written as NUL, may not cut: a word, a number, or a number's sign.
_CUT = re.compile(
    rf"{_LETTER}(?:\0{_LETTER}|\0-{_LETTER}|-\0{_LETTER}|-{_LINE_END}\0{_LETTER}|\0-{_LINE_END}\w)"
    rf"|n\0't|n'\0t|\d\0[.,]\d|\d[.,]\0\d|\d\0%|(?<![\w.])[-\u2212.]\0\d"
)
_LINK = re.compile(r"(?<![\w\])])!?\[(?![0-9, ]+\])([^\[\]\n]*)\]\([^()\s]*\)")
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}|_)(?=[^\s*_])([^*]{,200}?[^\s*])\1(?![\w*])")
_FOOTNOTE = re.compile(r"(?<=[a-z][.,;])(?:\[[0-9]{1,3}\])+")


class Passage(NamedTuple):
    line: int
    before: str
    after: str


def length_problem(quotation: str) -> str | None:
    """Say why a quotation is too short to mean anything, or too long."""
    text = " ".join(folded(quotation).split())
    if len(text) > MAX_CHARACTERS:
        return f"it is over {MAX_CHARACTERS:,} characters long"
    width = len(text) + len(re.findall(f"[{_UNSPACED}]", text))
    if width < MIN_CHARACTERS or len(_WORD.findall(text)) < 2:
        return f"it is too short: the least is two words and {MIN_CHARACTERS} characters"
    return None


def folded(text: str) -> str:
    text = unicodedata.normalize("NFC", text).replace("\u00ad\n", "-\n")
    return _UNUSUAL.sub(lambda match: _SAME.get(match[0], " "), text)


def without_markup(text: str, *, links: bool) -> str:
    """Drop Markdown's marks of emphasis and code, and the targets of links. Lines are kept."""
    text = _LINK.sub(r"\1", text) if links else text
    return _EMPHASIS.sub(r"\2", text).replace("`", "")


class Searchable:
    """A source's text, prepared once for all the quotations from it."""

    def __init__(self, text: str, *, is_table: bool = False) -> None:
        self._text = folded(text)
        self._letters = _without_gaps(self._text)
        self._is_table = is_table

    def find(self, quotation: str) -> Passage | None:
        """Look for it as it is, and then as a reader sees both texts."""
        return self._find(quotation) or self._as_read._find(without_markup(quotation, links=False))

    @cached_property
    def _as_read(self) -> "Searchable":
        text = _FOOTNOTE.sub("", without_markup(self._text, links=True))
        return Searchable(text, is_table=self._is_table)

    def _find(self, quotation: str) -> Passage | None:
        wanted = " ".join(folded(quotation).split())
        for start in islice(self._places(wanted), _MAX_PLACES):
            match = re.compile(_pattern(wanted)).match(self._text, start)
            if match and not (self._cuts(start) or self._cuts(match.end())):
                return self._passage(start, match.end())
        return None

    def _places(self, wanted: str) -> Iterator[int]:
        """Yield where the same letters start. A pattern alone could take quadratic time."""
        letters, text = _without_gaps(wanted), self._text
        lead = len(wanted) - len(wanted.lstrip(_GAPS))
        at, passed, found = 0, 0, -1
        while letters and (found := self._letters.find(letters, found + 1)) >= 0:
            while missing := found + 1 - passed:
                passed += len(_without_gaps(text[at : at + missing]))
                at += missing
            start = at - 1
            for _ in range(wanted.count("-", 0, lead)):  # a minus sign, or a list's bullet
                start = max(text.rfind("-", 0, start), 0)
            yield start

    def _cuts(self, at: int) -> bool:
        edge = f"{self._text[max(at - 8, 0) : at]}\0{self._text[at : at + 8]}"
        return bool(_CUT.search(edge.replace(",", " ") if self._is_table else edge))

    def _passage(self, start: int, end: int) -> Passage:
        text = self._text
        before, after = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
        if start > _CONTEXT:
            before = "…" + re.sub(r"^\S{,20}\s", "", before)
        if end + _CONTEXT < len(text):
            after = re.sub(r"\s\S{,20}\Z", "", after) + "…"
        before, after = (re.sub(r"\s+", " ", side) for side in (before, after))
        return Passage(text.count("\n", 0, start) + 1, before.lstrip(), after.rstrip())


def _without_gaps(text: str) -> str:
    for gap in _GAPS:
        text = text.replace(gap, "")
    return text


def _pattern(wanted: str) -> str:
    parts = []
    for this, following in pairwise(f"{wanted} "):
        parts.append(r"\s+" if this == " " else re.escape(this))
        if following == " " or this == " ":
            continue
        if re.search(f"[{_UNSPACED}]", this + following):
            parts.append(r"\s*")
        elif this == "-":
            parts.append(f"(?:{_LINE_END})?")
        elif this.isalpha() and following.isalpha():  # not digits: 10-20 is not 1020
            parts.append(f"(?:-{_LINE_END})?")
    return "".join(parts)
