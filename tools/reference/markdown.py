"""The little Markdown that the pages need."""

import re
from collections.abc import Iterable, Sequence


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [_row(head), "|---" * len(head) + "|", *map(_row, rows)]
    return "\n".join(lines)


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def prose(text: str) -> str:
    """Plain text on one line, with flags and `<placeholders>` quoted so that they show as typed."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"(?<![\w-])--[a-z-]+|\S*<\w+>[\w/]*", r"`\g<0>`", p) for p in parts[::2]]
    return "`".join(parts)


def link(title: str) -> str:
    """A link to the heading with this title, on the same page."""
    anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
    return f"[{title}](#{anchor})"
