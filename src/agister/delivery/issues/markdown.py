"""Find the parts of Markdown that its page does not show, and the images that it does.

Whether `<!--` hides text depends on where it stands: in code it is shown. So each doubtful place
gets a mark with its offset, the text is rendered, and the page tells what became of each mark.
"""

import os
import re
from collections.abc import Iterable, Iterator
from html.parser import HTMLParser
from itertools import accumulate, pairwise
from typing import Any

from markdown_it import MarkdownIt

Span = tuple[int, int]

_MARKDOWN = MarkdownIt("commonmark", {"store_labels": True}).enable("table")
_MARK = f"m{os.urandom(6).hex()}x"
_COMMENT = re.compile(rf"<!--{_MARK}(\d+)x.*?(?:{_MARK}(\d+)x(--!?>)|\Z)", re.DOTALL)
_TITLE = r"""(?:"((?:\\.|[^"\\])+)"|'((?:\\.|[^'\\])+)'|\(((?:\\.|[^()\\])+)\))"""
_ADDRESS = r"(?:<[^<>\n]*>|(?:[^\s()]|\([^\s()]*\)){0,2000})"
_LINE_START = r"^[ \t>*+\-.)0-9]*"  # with the markers of quotes and lists
# Each is searched by itself, since a match that proves to be shown may span one that is not.
_DOUBTFUL = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"<(?:\?|!\[CDATA\[|![A-Za-z])([^<>]+)",  # what HTML skips like a comment
        r"!\[((?:\\.|[^\[\]\\]|\[[^\[\]]*\])+)(?=\])",  # an image's description
        rf"\]\(\s*+{_ADDRESS}\s+{_TITLE}",  # a link's title
        rf"{_LINE_START}\[[^\]\n]+\]:\s*+{_ADDRESS}\s+{_TITLE}",
        r"""(?<=\s)(?!(?i:src|href)\s*=)[\w-]+\s*=\s*(?:"([^"]+)"|'([^']+)')""",  # an attribute
        r"""(?<=\s)(?!(?i:src|href)=)[\w-]+=([^\s"'=<>`]+)(?=[\s>])""",
        rf"{_LINE_START}(?:`{{3,}}+|~{{3,}}+) *[^\s`~]+[ \t]([^`\n]+)$",  # after a fence's language
    )
]
_FOOTNOTE_LABEL = r"\[\^[^\[\]\s]+\]"
_FOOTNOTE = re.compile(rf"{_LINE_START}({_FOOTNOTE_LABEL}):", re.MULTILINE)


class _Page(HTMLParser):
    def __init__(self, markdown: str) -> None:
        super().__init__()
        self.texts: list[str] = []
        self.images: list[str] = []
        # Versions of HTMLParser differ over `<![`, and some raise. To a browser it is a comment.
        self.feed(_MARKDOWN.render(markdown).replace("<![", "<!x"))

    def handle_data(self, data: str) -> None:
        self.texts.append(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "img" and (source := dict(attrs).get("src")):
            self.images.append(source)


def without_hidden(text: str) -> str:
    text = _without(text, _comments(text))
    for pattern in _DOUBTFUL:
        text = _without(text, _unshown_words(text, pattern))
    for find in (_unused_definitions, _unused_footnotes, _spare_cells):
        text = _without(text, find(text))
    return text


def image_addresses(text: str) -> list[str]:
    return list(dict.fromkeys(_Page(text).images))


def _comments(text: str) -> list[Span]:
    if "<!--" not in text:
        return []
    starts = [match.end() for match in re.finditer("<!--(?!-?>)", text)]
    ends = [match.start() for match in re.finditer("(?<!<!)(?<!<!-)--!?>", text)]
    page = _MARKDOWN.render(_marked(text, [*starts, *ends]))
    return [
        (int(start) - len("<!--"), int(end) + len(closer) if end else len(text))
        for start, end, closer in _COMMENT.findall(page)
    ]


def _unshown_words(text: str, pattern: re.Pattern[str]) -> list[Span]:
    spans = [match.span(match.lastindex or 0) for match in pattern.finditer(text)]
    if not spans:
        return []
    page = _Page(_marked(text, (start for start, _ in spans)))
    shown = {int(offset) for offset in re.findall(rf"{_MARK}(\d+)x", "".join(page.texts))}
    return [span for span in spans if span[0] not in shown]


def _unused_definitions(text: str) -> list[Span]:
    """Find each `[label]: address` that no link uses, which is Markdown's own way to comment."""
    if "]:" not in text:
        return []
    found: dict[str, Any] = {}
    blocks = _MARKDOWN.parse(text, found)
    used = {token.meta.get("label") for block in blocks for token in block.children or ()}
    unused = [each for label, each in found.get("references", {}).items() if label not in used]
    offsets = _line_offsets(text)
    lines = sorted(each["map"] for each in (*unused, *found.get("duplicate_refs", ())))
    return [(offsets[first], offsets[after]) for first, after in lines]


def _unused_footnotes(text: str) -> Iterator[Span]:
    """Find each `[^label]: text` that nothing refers to, up to the end of its paragraph."""
    if "[^" not in text:
        return
    used = set(re.findall(_FOOTNOTE_LABEL, _FOOTNOTE.sub("", text).casefold()))
    lines, offsets = text.split("\n"), _line_offsets(text)
    for block in _MARKDOWN.parse(text):
        is_unused = False
        for row in range(*block.map) if block.map and block.type == "paragraph_open" else ():
            if note := _FOOTNOTE.match(lines[row]):
                is_unused = note[1].casefold() not in used
            if is_unused:
                yield offsets[row], offsets[row + 1]


def _spare_cells(text: str) -> Iterator[Span]:
    """Find the cells of a table's row that are past its header's last column."""
    if "|" not in text:
        return
    lines, offsets, columns = text.split("\n"), _line_offsets(text), 0
    for block in _MARKDOWN.parse(text):
        if block.type == "table_open":
            columns = 0
        elif block.type == "th_open":
            columns += 1
        elif block.type == "tr_open" and columns and block.map:
            row = block.map[0]
            if shown := re.match(rf"(?>[\s>]*\|?)(?>.*?(?<!\\)\|){{{columns}}}", lines[row]):
                yield offsets[row] + shown.end(), offsets[row] + len(lines[row])


def _line_offsets(text: str) -> list[int]:
    return [0, *accumulate(len(line) + 1 for line in text.split("\n"))]


def _marked(text: str, offsets: Iterable[int]) -> str:
    cuts = [*sorted(offsets), len(text)]
    rest = (f"{_MARK}{start}x{text[start:end]}" for start, end in pairwise(cuts))
    return text[: cuts[0]] + "".join(rest)


def _without(text: str, spans: Iterable[Span]) -> str:
    cuts = [0, *(offset for span in spans for offset in span), len(text)]
    return "".join(text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))
