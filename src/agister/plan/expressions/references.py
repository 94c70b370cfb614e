"""Follow plain references, such as `steps.a.output`, through the values that are in scope."""

import ast
import json
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from agister.common.text import shorten, suggest
from agister.plan.expressions.parser import Expression

Names = Mapping[str, Any]


def field_of(value: Any, key: Any) -> Any:
    if isinstance(value, Mapping):
        if key not in value:
            known = (shorten(str(name), 80) for name in islice(value, 1000))
            fix = suggest(shorten(str(key), 80), known)
            raise LookupError(f"there is no field {shorten(repr(key), 80)}; {fix}")
        return value[key]
    if isinstance(key, str):
        raise LookupError(f"{preview(value, 60)} has no field {shorten(repr(key), 80)}")
    return value[key]


def preview(value: Any, length: int) -> str:
    """Return the start of a value as JSON, without encoding the rest, which may be huge."""
    text = ""
    for piece in json.JSONEncoder(ensure_ascii=False, default=str).iterencode(value):
        if len(text := text + piece[: length + 1]) > length:
            break
    return shorten(text, length)


def chain(node: ast.expr) -> list[Any] | None:
    """Split `a.b["c"]` into its name and keys. Return None for any other kind of node."""
    match node:
        case ast.Name(name):
            return [name]
        case ast.Attribute(inner, key) | ast.Subscript(inner, ast.Constant(key)):
            head = chain(inner)
            return head and [*head, key]
    return None


def values_named(expressions: Iterable[Expression]) -> set[str]:
    """Return the name of each `value.<name>` that the expressions read."""
    nodes = (node for expression in expressions for node in ast.walk(expression.tree))
    chains = (chain(node) or [] for node in nodes if isinstance(node, ast.expr))
    return {keys[1] for keys in chains if len(keys) == 2 and keys[0] == "value"}


def follow(keys: list[Any], names: Names) -> Any:
    value: Any = names
    for key in keys:
        value = field_of(value, key)
    return value


def values_read(expression: Expression, names: Names) -> dict[str, Any]:
    """Return the value of each reference in the expression, as far as it can be followed."""
    values: dict[str, Any] = {}
    pending: list[ast.AST] = [expression.tree]
    while pending:
        node = pending.pop(0)
        keys = chain(node) if isinstance(node, ast.expr) else None
        try:
            if keys and keys[0] in names:
                values[ast.unparse(node)] = follow(keys, names)
                continue
        except (LookupError, TypeError):
            pass
        pending += ast.iter_child_nodes(node)
    return values
