"""A report's sections, and the one Markdown text that they make."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt
from msgspec import Struct

from agister.deliverables.parse_markdown import blocks_of
from agister.deliverables.tree import Heading

_MISSING = "*No member wrote this section.*"


class Depth(NamedTuple):
    fewest: int  # sections
    most: int
    words: int


DEPTHS = {"brief": Depth(2, 3, 600), "standard": Depth(4, 6, 1500), "extensive": Depth(7, 9, 3000)}


class Section(Struct, frozen=True):
    number: int  # 0 is the summary
    title: str
    brief: str = ""
    text: str = ""  # empty if nobody wrote it
    call: str | None = None  # the step that wrote it


def for_members(sections: Sequence[Section]) -> list[dict[str, int | str]]:
    return [
        {"number": s.number, "title": s.title, "brief": s.brief, "text": s.text} for s in sections
    ]


def text_faults(text: str) -> list[str]:
    """Say why a text cannot be a section, in words that its writer can act on."""
    if not text.strip():
        return ["`text` is empty"]
    if not isinstance(blocks_of(f"{text}\n\n# Next")[-1], Heading):
        return ["`text` would swallow the next section; close its code fence, or nest it less"]
    return []


def joined(sections: Sequence[Section]) -> str:
    """Put the sections together. A summary that nobody wrote is left out."""
    shown = (each for each in sections if each.number or each.text)
    return "\n\n".join(f"# {each.title}\n\n{_body(each) or _MISSING}" for each in shown) + "\n"


def _body(section: Section) -> str:
    """Drop a repeat of the section's title, and put its other headings below that."""
    lines = re.split(r"\r\n?|\n", section.text)
    tokens = MarkdownIt("js-default").parse(section.text)
    headings = [
        (int(token.tag[1]), token.map, tokens[at + 1].content.replace("\n", " "))
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    dropped = 0
    if headings and headings[0][1] == tokens[0].map and _is_same(headings[0][2], section.title):
        dropped = headings.pop(0)[1][1]
    shift = 2 - min((level for level, _, _ in headings), default=2)
    for level, (start, end), words in reversed(headings):
        lines[start:end] = [f"{'#' * min(level + shift, 6)} {words}"]
    return "\n".join(lines[dropped:]).strip("\n")


def _is_same(heading: str, title: str) -> bool:
    return (
        re.sub(r"^[\d.\s]+", "", heading).casefold() == re.sub(r"^[\d.\s]+", "", title).casefold()
    )
