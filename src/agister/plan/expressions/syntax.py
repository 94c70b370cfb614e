"""Expressions, a safe subset of Python, and text that embeds them as `${...}`."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from agister.common.errors import RunError
from agister.common.jsonvalues import as_text
from agister.common.text import shorten, suggest
from agister.plan.expressions.allowance import Allowance, OverLimit, check_length, check_result

Names = Mapping[str, Any]
_REFERENCE = re.compile(r"(param|value)\.([A-Za-z_]\w*(?:-[A-Za-z]\w*)*)")
_MARK = re.compile(r"\$\$\{|\$\{")
_LONGEST = 10_000
_MOST_SHOWN = 20


class Text(str):
    """A file's text, given where its path would be."""


class Malformed(ValueError):
    pass


class Expression(NamedTuple):
    source: str
    tree: ast.expr


@lru_cache(maxsize=4096)
def parse(source: str) -> Expression:
    """A bare expression; `${...}` around it is fine."""
    source = code = source.strip()
    if source.startswith("${") and source.endswith("}"):
        return parse(source[2:-1])
    if reference := _REFERENCE.fullmatch(source):  # so that a name may be `from` or `pull-request`
        code = f"{reference[1]}[{reference[2]!r}]"
    if len(code) > _LONGEST:
        raise Malformed(f"an expression is over the limit of {_LONGEST:,} characters")
    try:
        return Expression(source, ast.parse(f"({code or '?'}\n)", mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise Malformed(f"{shorten(source, 80)!r} is not a valid expression") from None


@lru_cache(maxsize=4096)
def split(text: str) -> tuple[str | Expression, ...]:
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
    for token in re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|[{}]""").finditer(
        text, start
    ):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth < 0:
            return token.start()
    raise Malformed(f"{shorten(text[start - 2 :], 40)!r} has no closing brace")


def strings_in(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[Any, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings_in(item, (*path, key))


def render(template: Any, names: Names) -> Any:
    """Fill each `${...}`, at any depth. A string that is exactly one keeps the value's type."""
    try:
        value = _fill(template, names, Allowance())
        if isinstance(template, dict | list):
            check_result(value)
    except OverLimit as error:
        raise RunError(
            "expression", f"`{shorten(as_text(template), 200)}` failed: {error}"
        ) from None
    return value


def _fill(template: Any, names: Names, allowance: Allowance) -> Any:
    """The expressions of one field share an allowance, or many of them would have no limit."""
    if isinstance(template, dict):
        return {key: _fill(item, names, allowance) for key, item in template.items()}
    if isinstance(template, list):
        return [_fill(item, names, allowance) for item in template]
    if not isinstance(template, str):
        return template
    values = [p if isinstance(p, str) else evaluate(p, names, allowance) for p in split(template)]
    if len(values) == 1:
        return values[0]
    items, characters = allowance.visit(values)
    check_length(characters)
    allowance.allocate(characters + 8 * items)
    return "".join(map(as_text, values))


def render_text(template: str, names: Names) -> str:
    return as_text(render(template, names))


def as_param(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() == {"text"}:
        return Text(as_text(value["text"]))
    return value


def field_of(value: Any, key: Any) -> Any:
    if isinstance(value, Mapping):
        if key not in value:
            known = (shorten(str(name), 80) for name in islice(value, 1000))
            fix = suggest(shorten(str(key), 80), known)
            raise LookupError(f"there is no field {shorten(repr(key), 80)}; {fix}")
        return value[key]
    if isinstance(key, str):
        raise LookupError(f"{_preview(value, 60)} has no field {shorten(repr(key), 80)}")
    return value[key]


def _preview(value: Any, length: int) -> str:
    """The start of a value as JSON. The rest is never written, as it may be endless."""
    text = ""
    for piece in json.JSONEncoder(ensure_ascii=False, default=str).iterencode(value):
        if len(text := text + piece[: length + 1]) > length:
            break
    return shorten(text, length)


def chain(node: ast.expr) -> list[Any] | None:
    """`a.b["c"]` as its name and keys, or None if the node is anything more."""
    match node:
        case ast.Name(name):
            return [name]
        case ast.Attribute(inner, key) | ast.Subscript(inner, ast.Constant(key)):
            head = chain(inner)
            return head and [*head, key]
    return None


def _follow(keys: list[Any], names: Names) -> Any:
    value: Any = names
    for key in keys:
        value = field_of(value, key)
    return value


def values_read(expression: Expression, names: Names) -> dict[str, Any]:
    """What each reference in the expression stands for, as far as it can be followed."""
    found: dict[str, Any] = {}
    pending: list[ast.AST] = [expression.tree]
    while pending:
        node = pending.pop(0)
        keys = chain(node) if isinstance(node, ast.expr) else None
        try:
            if keys and keys[0] in names:
                found[ast.unparse(node)] = _follow(keys, names)
                continue
        except (LookupError, TypeError):
            pass
        pending += ast.iter_child_nodes(node)
    return found


def _failure(expression: Expression, names: Names, problem: str) -> RunError:
    read = islice(values_read(expression, names).items(), _MOST_SHOWN)
    shown = ", ".join(f"{name} = {_preview(value, 200)}" for name, value in read)
    return RunError(
        "expression", f"`{expression.source}` {problem}" + (shown and f" (with {shown})")
    )


def evaluate(expression: Expression, names: Names, allowance: Allowance | None = None) -> Any:
    try:
        if (keys := chain(expression.tree)) and keys[0] in names:
            return _follow(keys, names)
        from agister.plan.expressions.evaluate import compute

        return compute(expression.tree, names, allowance or Allowance())
    except (RecursionError, MemoryError):
        raise _failure(expression, names, "failed: it is too deep or too large") from None
    except Exception as error:  # whatever an operator raises is the expression's fault
        raise _failure(expression, names, f"failed: {error}") from None


def holds(expression: Expression, names: Names) -> bool:
    value = evaluate(expression, names)
    if not isinstance(value, bool):
        said = f"must give true or false, but gave {_preview(value, 60)}"
        raise _failure(expression, names, said)
    return value
