"""Shaping text for messages and terminals."""

import re
from collections.abc import Iterable

_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def printable(text: str) -> str:
    """Spell out control characters, so that text from a model cannot drive a terminal."""
    if text.isprintable():
        return text
    return re.sub(_CONTROL, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def unbroken(text: str) -> str:
    """Spell out line breaks, so that a file's name cannot pass for a line of a report."""
    return text.replace("\n", "\\n")


def is_blank(text: str) -> bool:
    """Whether nothing in it can be seen: it has only white space, a BOM or zero-width marks."""
    return not re.search(r"[^\s\x00\xad\u200b-\u200f\u2060\ufeff]", text)


def is_model_name(name: str) -> bool:
    """Whether a text can follow a CLI's `--model`."""
    return bool(name) and name == name.strip() and name[0] != "-" and name.isprintable()


def tidy(text: str) -> str:
    """Drop the spaces at line ends, which nobody sees and editors add or remove."""
    return "\n".join(line.rstrip(" \t") for line in text.split("\n"))


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str, limit: int = 200) -> str:
    return shorten(" ".join(text[: limit * 8].split()), limit)


def ticks_around(text: str, least: int = 3) -> str:
    """Return a fence of more back quotes than the text has in a row, which it cannot close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code_span(text: str) -> str:
    """Quote text on one line of Markdown, so that nothing in it is markup, a link or a mention."""
    text = printable(" ".join(text.splitlines())) or " "
    ticks, pad = ticks_around(text, 1), " " if "`" in text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def code_block(text: str | None, language: str = "text") -> str:
    if not text:
        return ""
    ticks = ticks_around(text)
    return f"{ticks}{language}\n{printable(text).rstrip()}\n{ticks}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[str], max_names: int = 8) -> str:
    names = list(names)
    more = f" and {len(names) - max_names:,} more" if len(names) > max_names else ""
    return ", ".join(names[:max_names]) + more


def closest(name: str, known: Iterable[str]) -> str | None:
    """Return the known name that `name` may be a misspelling of."""
    import difflib

    return next(iter(difflib.get_close_matches(name.lower(), sorted(known), n=1)), None)


def suggest(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """Word the likely fix for a name that is not among `known`."""
    names = sorted(set(known))
    if close := closest(name, names):
        return f"did you mean {close}?"
    return otherwise or (f"use one of {listing(names, 20)}" if names else "there are none")
