"""Parse expressions, a safe subset of Python, and templates, which embed them as `${...}`."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from agister.common.text import shorten

_REFERENCE = re.compile(r"(param|value)\.([A-Za-z_]\w*(?:-[A-Za-z]\w*)*)")
_MARK = re.compile(r"\$\$\{|\$\{")
_STRING_OR_BRACE = re.compile(r"""'(?>\\.|[^'\\])*+'|"(?>\\.|[^"\\])*+"|[{}]""")
_IN_BRACES = re.compile(r"\{([^{}:]*)\}")  # a colon would make it a map
_MAX_LENGTH = 10_000


class Malformed(ValueError):
    def __init__(self, message: str, source: str = "") -> None:
        super().__init__(message)
        self.source = source


class DoubleBraces(Malformed):
    """An expression in `${{ }}`. Its `source` is what the braces hold."""


class Expression(NamedTuple):
    source: str
    tree: ast.expr


@lru_cache(maxsize=4096)
def parse(source: str) -> Expression:
    """Parse one expression, with or without `${...}` around it."""
    source = code = source.strip()
    if source.startswith("${") and source.endswith("}"):
        return parse(source[2:-1])
    if reference := _REFERENCE.fullmatch(source):  # so that a name may be `from` or `pull-request`
        code = f"{reference[1]}[{reference[2]!r}]"
    if len(code) > _MAX_LENGTH:
        raise Malformed(f"an expression is over the limit of {_MAX_LENGTH:,} characters")
    try:
        tree = ast.parse(f"({code or '?'}\n)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        tree = None
    if not isinstance(tree, ast.Dict) and (inner := _IN_BRACES.fullmatch(source)):
        raise DoubleBraces(f"{shorten(f'${{{source}}}', 80)!r} has two pairs of braces", inner[1])
    if tree is None:
        raise Malformed(f"{shorten(source, 80)!r} is not a valid expression", source)
    return Expression(source, tree)


@lru_cache(maxsize=4096)
def split(text: str) -> tuple[str | Expression, ...]:
    """Split a template into its literal texts and its expressions."""
    parts: list[str | Expression] = []
    at = 0
    while mark := _MARK.search(text, at):
        parts.append(text[at : mark.start()])
        if mark[0] == "$${":
            parts.append("${")
            at = mark.end()
        else:
            at = _closing_brace(text, mark.end()) + 1
            parts.append(parse(text[mark.end() : at - 1]))
    return tuple(part for part in (*parts, text[at:]) if part)


def _closing_brace(text: str, start: int) -> int:
    depth = 0
    for token in _STRING_OR_BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth < 0:
            return token.start()
    raise Malformed(f"{shorten(text[start - 2 :], 40)!r} has no closing brace")


def expressions_in(*templates: Any) -> list[Expression]:
    parts = (part for _, text in strings_in([*templates]) for part in split(text))
    return [part for part in parts if isinstance(part, Expression)]


def strings_in(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[Any, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings_in(item, (*path, key))
