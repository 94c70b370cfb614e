"""Match paths against patterns that read as in .gitignore, and may have `{a,b}`."""

import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache

_PIECE = re.compile(r"(?<![^/])\*\*/|(?<![^/])\*\*$|\*+|\?|\[!?[\w.-]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:[^/]+/)*", "?": "[^/]"}
_CHOICES = re.compile(r"\{([^{},]*,[^{}]*)\}")
_MAX_ALTERNATIVES = 256


def matches(patterns: Iterable[str], path: str) -> bool:
    """Whether a pattern fits the file or a folder above it. A bare name fits at any depth."""
    return bool(_compiled(tuple(patterns)).match(path))


def exactly(path: str) -> str:
    """Return the pattern that fits this path, whatever characters it has."""
    return "/" + re.sub(r"[*?\[]|\{(?=[^{}]*,)", "?", path)


@lru_cache(256)
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    spelt = (each for pattern in patterns for each in _alternatives(pattern))
    return re.compile("|".join(["(?!)", *map(_expression, spelt)]))


def _alternatives(pattern: str) -> list[str]:
    """Spell out `*.{ts,tsx}`. The pattern itself stays, since a file's name may hold braces."""
    spelt = [""]
    for index, part in enumerate(_CHOICES.split(pattern)):
        choices = [choice.strip() for choice in part.split(",")] if index % 2 else [part]
        spelt = [start + choice for start in spelt for choice in choices][:_MAX_ALTERNATIVES]
    return [*dict.fromkeys((pattern, *filter(None, spelt)))]


def _expression(pattern: str) -> str:
    if (path := posixpath.normpath(pattern.lstrip("/"))) == ".":
        return ""  # the root, which holds every file
    start = "" if "/" in pattern.rstrip("/") else _WILDCARDS["**/"]
    body = "".join(map(_translated, _PIECE.findall(path)))
    return start + body + ("/" if pattern.endswith("/") else r"(?:/|\Z)")


def _translated(piece: str) -> str:
    if piece in _WILDCARDS:
        return _WILDCARDS[piece]
    if piece.startswith("*"):
        return "[^/]*"
    if len(piece) == 1:
        return re.escape(piece)
    choice = piece.replace("[!", "[^/")
    try:
        re.compile(choice)
    except re.error:  # a range that runs backwards
        return re.escape(piece)
    return choice
