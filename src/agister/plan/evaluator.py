"""Computes an expression with simpleeval. Plain references never come this far."""

import ast
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import simpleeval

from agister.common.files import MIB
from agister.plan.expressions import Names, field_of
from agister.plan.shapes import CONSTANTS, TEXT_METHODS

_MOST_ITEMS = 100_000
_MOST_ROUNDS = 1_000_000
_LONGEST = 16 * MIB
_MOST_BITS = 10_000


def _range(*bounds: int) -> list[int]:
    if len(numbers := range(*bounds)) > _MOST_ITEMS:
        raise ValueError(f"range is over the limit of {_MOST_ITEMS:,} items")
    return list(numbers)


def _add(left: Any, right: Any) -> Any:
    if isinstance(left, Sized) and isinstance(right, Sized) and len(left) + len(right) > _LONGEST:
        raise ValueError("the sum is over the limit of 16 MiB")
    return left + right


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and base.bit_length() * exponent > _MOST_BITS:
        raise ValueError("the power is too large")
    return base**exponent


_FUNCTIONS = {f.__name__: f for f in (len, any, all, min, max, sum, sorted)} | {"range": _range}
_OPERATORS = simpleeval.DEFAULT_OPERATORS | {ast.Add: _add, ast.Pow: _power}


class _Evaluator:
    """simpleeval, with fields in place of attributes, and limits that fit real outputs."""

    def __init__(self, names: Names) -> None:
        self._rounds = 0
        self._simple = simple = simpleeval.EvalWithCompoundTypes(_OPERATORS, names=names)
        simple.functions = _FUNCTIONS
        simple.expr = ""  # which its errors quote
        # It would search each value for modules at every node. Only JSON is within reach here.
        simple._check_disallowed_items = lambda value: None
        self.value = simple._eval
        simple.nodes |= {
            ast.Attribute: self._attribute,
            ast.Subscript: lambda node: field_of(self.value(node.value), self.value(node.slice)),
            ast.ListComp: self._list,
            ast.GeneratorExp: self._list,
            ast.DictComp: self._map,
        }

    def _attribute(self, node: ast.Attribute) -> Any:
        """A map shows only its fields, so `.items` is the field and never the method."""
        value = self.value(node.value)
        if isinstance(value, str) and node.attr in TEXT_METHODS:
            return getattr(value, node.attr)
        return field_of(value, node.attr)

    def _list(self, node: ast.ListComp | ast.GeneratorExp) -> list[Any]:
        return [self.value(node.elt) for _ in self._loop(node.generators)]

    def _map(self, node: ast.DictComp) -> dict[Any, Any]:
        return {self.value(node.key): self.value(node.value) for _ in self._loop(node.generators)}

    def _loop(self, loops: list[ast.comprehension]) -> Iterator[None]:
        """Yields once for each result, with the loops' names set."""
        loop, *inner = loops
        outside = self._simple.names
        for item in self.value(loop.iter):
            self._rounds += 1
            if self._rounds > _MOST_ROUNDS:
                raise ValueError(f"its comprehensions are over the limit of {_MOST_ROUNDS:,} items")
            self._simple.names = {**outside, **_unpacked(loop.target, item)}
            if all(map(self.value, loop.ifs)):
                yield from self._loop(inner) if inner else [None]
        self._simple.names = outside


def _unpacked(target: ast.expr, value: Any) -> dict[str, Any]:
    if isinstance(target, ast.Name):
        return {target.id: value}
    if not isinstance(target, ast.Tuple | ast.List) or len(target.elts) != len(value):
        raise ValueError(f"an item does not fit {ast.unparse(target)}")
    pairs = zip(target.elts, value, strict=True)
    return {name: item for pair in pairs for name, item in _unpacked(*pair).items()}


def compute(tree: ast.expr, names: Names) -> Any:
    return _as_json(_Evaluator({**names, **CONSTANTS}).value(tree))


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
