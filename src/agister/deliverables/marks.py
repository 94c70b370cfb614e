"""Mark in a draft the quotations that code did not find, and the numbers that no source holds.

Marks go into the parsed text, so no Markdown around them can hide or restyle them.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from agister.deliverables import tree
from agister.deliverables.numbers import numbers_in
from agister.deliverables.tree import Block, TextRun, plain
from agister.record.council import Citation, Council

NOT_FOUND, NO_SOURCE = "[quotation not found]", "[in no source]"
_IMITATED = re.compile(r"(?i)\[\W*(?:quotation\W+(?:not\W+)?found|in\W+no\W+source)\W*\]")
_SHORTEST = 12  # characters. Fewer could stand anywhere in the text by chance.


def not_found(citations: list[Citation]) -> list[Citation]:
    return [citation for citation in citations if not citation.found]


def mark(words: str) -> list[TextRun]:
    return [plain(" "), plain(words, bold=True)]


def marked(blocks: list[Block], council: Council) -> list[Block]:
    """Mark the blocks of the council's last draft."""
    if council.procedure == 1 or not council.drafts:
        return blocks
    return _Marker(council).blocks(blocks)


def _doubted(council: Council) -> Iterator[str]:
    """Yield each false quotation, and each claim that rests on one, as a draft may repeat them."""
    of_claims = (citation for claim in council.claims for citation in claim.citations)
    others = [*council.citations, *of_claims]
    own = council.drafts[-1].citations
    found = {citation.quotation for citation in (*others, *own) if citation.found}
    yield from (each.quotation for each in not_found(own))
    yield from (each.quotation for each in not_found(others) if each.quotation not in found)
    yield from (claim.text for claim in council.claims if not_found(claim.citations))


def _pattern(text: str) -> re.Pattern[str] | None:
    """Match the same words, whatever their case and the marks between them."""
    words = re.findall(r"[^\W_]+", text)
    if len(text) < _SHORTEST or not words:
        return None
    same = r"[\W_]+".join(words)
    return re.compile(rf'(?<![0-9a-z]){same}(?![0-9a-z])%?(?:[.,]?["\u201d])?', re.IGNORECASE)


class _Marker:
    def __init__(self, council: Council) -> None:
        self._numbers = set(council.drafts[-1].unsourced)
        self._patterns = list(filter(None, map(_pattern, set(_doubted(council)))))

    def blocks(self, blocks: list[Block]) -> list[Block]:
        return [self._block(block) for block in blocks]

    def _block(self, block: Block) -> Block:
        match block:
            case tree.Heading(_, spans) | tree.Paragraph(spans):
                return replace(block, spans=self._spans(spans, isinstance(block, tree.Heading)))
            case tree.Quote(blocks):
                return tree.Quote(self.blocks(blocks))
            case tree.Items(items):
                return replace(block, items=[self.blocks(item) for item in items])
            case tree.Table(rows):
                return replace(block, rows=[[self._spans(c, False) for c in row] for row in rows])
        return block

    def _spans(self, spans: list[TextRun], is_heading: bool) -> list[TextRun]:
        text, numbers = tree.words_of(spans), numbers_in(spans, is_heading=is_heading)
        places = {(each.end, NO_SOURCE) for each in numbers if each.text in self._numbers}
        places |= {(m.end(), NOT_FOUND) for each in self._patterns for m in each.finditer(text)}
        added = [(at, mark(words)) for at, words in sorted(places)]
        added += [(m.end(), [plain(" (in the writer's words)")]) for m in _IMITATED.finditer(text)]
        return list(_inserted(spans, sorted(added, key=lambda pair: pair[0])))


def _inserted(spans: list[TextRun], added: list[tuple[int, list[TextRun]]]) -> Iterator[TextRun]:
    """Put each addition after that many characters of the spans."""
    waiting, start = added[::-1], 0
    for span in spans:
        done = 0
        while waiting and waiting[-1][0] <= start + len(span.text):
            at, addition = waiting.pop()
            if part := span.text[done : at - start]:
                yield replace(span, text=part)
            yield from addition
            done = at - start
        if rest := span.text[done:]:
            yield replace(span, text=rest)
        start += len(span.text)
