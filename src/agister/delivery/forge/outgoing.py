"""Make text safe to post. A forge acts on what it reads: it notifies, closes issues and merges.

An invisible word joiner keeps it from seeing a mention, a closing keyword or a quick action.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from markdown_it import MarkdownIt

from agister.common.exact_text import readable
from agister.common.secrets.redactor import Redactor
from agister.common.text import code_block, printable, shorten

MAX_BODY = 65_000  # characters in one body or comment. GitHub takes 65,536, and GitLab more

_JOINER = "\u2060"
_MENTION = re.compile(r"(?<![A-Za-z0-9])(@|&#0*64;|&#x0*40;|&commat;)(?=[^\s\u2060])", re.I)
_QUICK_ACTION = re.compile(r"^([ \t]*)(?=/[A-Za-z_]+(?:\s|$))", re.MULTILINE)
# Also in code: GitLab looks there, and a squash merge can copy the body into a commit's message.
_CLOSING = re.compile(
    r"(?<![A-Za-z0-9])"
    r"((?i:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?))"
    r"(?=[\s:*_\[(`\\]{1,40}(?i:issues?\s+)?"
    r"(?:[\w./-]{0,200}(?:#|&num;)\w|https?://|(?i:gh-\d|issue:\d)|[A-Z][A-Z0-9_]+-\d))"
)
_REFERENCE = re.compile(r"[\w./-]*#\d+|https?://\S+/(?:issues|work_items)/\d+|\b(?i:gh)-\d+")
_MARKER = re.compile(r"<!--(?=\s*/?agister)")
_CODE_SPAN = re.compile(r"(?<![`\\])(`+)(?!`).+?(?<!`)\1(?!`)")


def safe_text(text: str, limit: int = MAX_BODY, roots: Iterable[Path | str] = ()) -> str:
    """Return Markdown of at most `limit` characters that only shows text, and leaves nothing open.

    Paths under `roots` become relative. Put it at the start of a line, between blank lines.
    """
    text, size = _without_private(text, roots).strip("\n"), limit
    while len(safe := _inert_markdown(shorten(text, max(size, 1)))) > limit and size > 1:
        size = min(size, len(text)) * limit // len(safe) - 1
    return safe


def safe_line(text: str, limit: int = 200, roots: Iterable[Path | str] = ()) -> str:
    """Like `safe_text`, for part of a line. `limit` counts the text before it is escaped."""
    line = _without_commands(_one_line(text, limit, roots))
    escaped = _escaped_outside_code(line)
    if _acts(f"x {escaped}") or "`" in _CODE_SPAN.sub("", line):  # it could pair with a later one
        return _escaped(line).replace("`", "&#96;")
    return escaped


def safe_title(text: str, limit: int = 200, roots: Iterable[Path | str] = ()) -> str:
    """Like `safe_line`, for a title or a code span, in which an escape would show."""
    return without_actions(_one_line(text, limit, roots))


def without_actions(markdown: str) -> str:
    """Disable mentions, quick actions and closing keywords, and leave all markup as it is."""
    return _without_calls(_without_commands(markdown))


def closed_issues(message: str) -> list[str]:
    """List the issues that follow a closing keyword on its line. GitLab closes a whole list."""
    rests = (
        message[m.end() : m.end() + 500].partition("\n")[0] for m in _CLOSING.finditer(message)
    )
    return list(dict.fromkeys(each for rest in rests for each in _REFERENCE.findall(rest)))


def _one_line(text: str, limit: int, roots: Iterable[Path | str]) -> str:
    return shorten(" ".join(_without_private(text, roots).split()), limit)


def _without_private(text: str, roots: Iterable[Path | str]) -> str:
    text = printable(Redactor(os.environ).redact_tokens(readable(text)))
    folders = {Path.home(): "~", **{Path(root): "." for root in roots}}
    shown = {str(p): name for folder, name in folders.items() for p in (folder, folder.resolve())}
    for path in sorted(filter(lambda path: Path(path).name, shown), key=len, reverse=True):
        start = rf"(?<![\w.~-]){re.escape(path)}"
        if shown[path] == ".":
            text = re.sub(rf"{start}/(?=[\w.])", "", text)
        text = re.sub(rf"{start}(?![\w-])", shown[path], text)
    return text


def _without_commands(text: str) -> str:
    """Disable what counts in code too: closing keywords, and the comments that mark our text."""
    return _MARKER.sub(f"<!{_JOINER}--", _CLOSING.sub(rf"\1{_JOINER}", text))


def _without_calls(text: str) -> str:
    return _QUICK_ACTION.sub(rf"\1{_JOINER}", _MENTION.sub(rf"\1{_JOINER}", text))


def _escaped(prose: str) -> str:
    """An image becomes a link: showing it would call an address that the text chose."""
    prose = _without_calls(prose).replace("<", "&lt;").replace("![](", "![image](")
    return prose.replace("![", f"!{_JOINER}[")


def _escaped_outside_code(line: str) -> str:
    parts, start = [], 0
    for span in _CODE_SPAN.finditer(line):
        parts += [_escaped(line[start : span.start()]), span[0]]
        start = span.end()
    return "".join([*parts, _escaped(line[start:])])


def _inert_markdown(text: str) -> str:
    text = _without_commands(text)
    lines = text.split("\n")
    result = list(map(_escaped_outside_code, lines))
    for token in reversed(MarkdownIt("commonmark", {"html": False}).parse(text)):
        if token.type in ("fence", "code_block") and token.map:
            block = slice(*token.map)
            if token.type == "fence" and token.level == 0:  # written again, as it may be open
                result[block] = [_fenced(token.content, re.split(r"[^\w+-]", token.info)[0])]
            else:
                result[block] = lines[block]
    markdown = "\n".join(result)
    return _fenced(text, "text") if _acts(markdown) else markdown


def _fenced(code: str, language: str) -> str:
    """A quick action starts in the first column, and Markdown takes a fence's indent off again."""
    block = code_block(code, language)
    return " " + block.replace("\n", "\n ") if _QUICK_ACTION.search(block) else block


def _acts(markdown: str) -> bool:
    """Whether HTML, an image or a mention is left, as when back quotes pair across lines."""
    blocks = MarkdownIt("commonmark").enable("table").parse(markdown)
    return any(
        token.type in ("html_block", "html_inline", "image")
        or (token.type == "text" and _MENTION.search(token.content))
        for block in blocks
        for token in (block, *(block.children or ()))
    )
