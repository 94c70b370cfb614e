"""Computes an expression with simpleeval. Plain references never come this far."""

import ast
from collections.abc import Mapping
from typing import Any

import simpleeval

from agister.plan.expressions import Names, field_of
from agister.plan.shapes import CONSTANTS, TEXT_METHODS

_MOST_ITEMS = 100_000


def _range(*bounds: int) -> list[int]:
    if len(numbers := range(*bounds)) > _MOST_ITEMS:
        raise ValueError(f"range is over the limit of {_MOST_ITEMS:,} items")
    return list(numbers)


_FUNCTIONS = {f.__name__: f for f in (len, any, all, min, max, sum, sorted)} | {"range": _range}


def compute(tree: ast.expr, names: Names) -> Any:
    evaluator = simpleeval.EvalWithCompoundTypes(
        functions=dict(_FUNCTIONS), names={**names, **CONSTANTS}
    )

    def attribute(node: ast.Attribute) -> Any:
        # A map shows only its fields, so `.items` is the field and never the method.
        value = evaluator._eval(node.value)
        if isinstance(value, str) and node.attr in TEXT_METHODS:
            return getattr(value, node.attr)
        return field_of(value, node.attr)

    def subscript(node: ast.Subscript) -> Any:
        return field_of(evaluator._eval(node.value), evaluator._eval(node.slice))

    evaluator.nodes |= {ast.Attribute: attribute, ast.Subscript: subscript}
    return _as_json(evaluator.eval("", previously_parsed=ast.Expr(tree)))


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if (
        value is None
        or isinstance(value, str | int)
        or (isinstance(value, float) and value - value == 0)
    ):
        return value
    raise TypeError(f"its value, a {type(value).__name__}, is not JSON")
