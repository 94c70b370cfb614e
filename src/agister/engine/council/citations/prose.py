"""Find the quotations that a member's prose attributes to a source by its number."""

import re
from collections.abc import Iterator

from agister.engine.council.citations.quotations import (
    MAX_CHARACTERS,
    length_problem,
    without_markup,
)
from agister.engine.council.citations.schema import Cited

_NUMBERS = r"\(?((?:\[[0-9]{1,4}(?:, ?[0-9]{1,4}){,9}\] ?){1,10})(?<! )(?!\()"
_WORDS = rf'(?!\s)([^“”"«»]{{1,{MAX_CHARACTERS}}})'
_IN_MARKS = re.compile(rf'[“"«]{_WORDS}[”"»][.,]?\s?{_NUMBERS}')
_BLOCK = re.compile(r"(?m)^(?:>.*\n?)+")
_IN_BLOCK = re.compile(rf"{_WORDS}(?<!\]){_NUMBERS}\)?\.?")
_OMISSION = re.compile(r"…|\.\.\.|\[[^\]]*\]|\n\s*>")
_FEWEST_WORDS = 4  # fewer, in quotation marks, are more often a term than a passage


class Quoted(Cited, frozen=True, kw_only=True):
    in_prose: bool = False
    or_in: tuple[int, ...] = ()  # the other sources that the prose names for it

    def alternatives(self) -> list[Cited]:
        """List what else would do. Prose fits a quotation's first letter to its own sentence."""
        if not self.in_prose:
            return []
        words = self.quotation
        spellings = [words, words[0].swapcase() + words[1:]] if words[1].islower() else [words]
        sources = (self.source, *self.or_in)
        return [Cited(source=n, quotation=each) for n in sources for each in spellings][1:]


def quoted_in(text: str) -> Iterator[Quoted]:
    found = _IN_MARKS.findall(without_markup(text, links=True))
    for block in _BLOCK.findall(text):
        words = " ".join(re.sub(r"(?m)^[> ]+", "", block).split())
        match = _IN_BLOCK.fullmatch(without_markup(words, links=True))
        # One that begins in bold is the writer's own remark, as a rule.
        if match and not words.startswith("**") and not re.search(r"\[[0-9, ]+\]", match[1]):
            found.append(match.groups())
    for words, numbers in found:
        first, *others = map(int, re.findall("[0-9]+", numbers))
        pieces = [piece.strip(" \n.,;:\u2014") for piece in _OMISSION.split(words)]
        if len(" ".join(pieces).split()) >= _FEWEST_WORDS:
            for piece in (each for each in pieces if not length_problem(each)):
                yield Quoted(source=first, quotation=piece, in_prose=True, or_in=tuple(others))
