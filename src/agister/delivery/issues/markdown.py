"""Find the parts of Markdown that its page does not show, and the images that it does.

Whether `<!--` hides text depends on where it stands: in code it is shown. So each doubtful place
gets a mark with its offset, the text is rendered, and the page tells what became of each mark.
"""

import os
import re
from collections.abc import Iterable
from html.parser import HTMLParser
from itertools import accumulate, pairwise
from typing import Any

from markdown_it import MarkdownIt

Span = tuple[int, int]

_MARKDOWN = MarkdownIt("commonmark", {"store_labels": True}).enable("table")
_MARK = f"m{os.urandom(6).hex()}x"
_COMMENT = re.compile(rf"<!--{_MARK}(\d+)x.*?(?:{_MARK}(\d+)x(--!?>)|\Z)", re.DOTALL)
_DOUBTFUL = re.compile(
    r"""
      !\[([^\]]{1,5000})(?=\])                                  # an image's description
    | \]\([^\s()]{0,2000}\s+(?:"([^"]+)"|'([^']+)'|\(([^()]+)\))  # a link's title
    | ^\ {0,3}\[[^\]\n]+\]:\s*\S+\s+(?:"([^"]+)"|'([^']+)'|\(([^()]+)\))
    | (?<=\s)(?!(?:src|href)\s*=)[\w-]+\s*=\s*(?:"([^"]+)"|'([^']+)')  # a tag's attribute
    | ^[ >]*(?:`{3,}|~{3,})\ *[^\s`~]+[ \t]([^`\n]+)$          # words after a fence's language
    | <(?:\?|!\[CDATA\[|![A-Za-z])([^<>]+)                     # what HTML skips like a comment
    """,
    re.VERBOSE | re.MULTILINE,
)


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
    for find in (_comments, _unshown_words, _unused_definitions):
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


def _unshown_words(text: str) -> list[Span]:
    spans = [match.span(match.lastindex or 0) for match in _DOUBTFUL.finditer(text)]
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
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    lines = sorted(each["map"] for each in (*unused, *found.get("duplicate_refs", ())))
    return [(offsets[first], offsets[after]) for first, after in lines]


def _marked(text: str, offsets: Iterable[int]) -> str:
    cuts = [*sorted(offsets), len(text)]
    rest = (f"{_MARK}{start}x{text[start:end]}" for start, end in pairwise(cuts))
    return text[: cuts[0]] + "".join(rest)


def _without(text: str, spans: Iterable[Span]) -> str:
    cuts = [0, *(offset for span in spans for offset in span), len(text)]
    return "".join(text[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))
