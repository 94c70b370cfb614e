"""Compute an expression, within an allowance of work and memory.

The syntax tree is first turned into nested functions, since a comprehension runs its parts up to a
million times. Plain references never come this far.
"""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NoReturn

from agister.common.text import shorten
from agister.plan.expressions.allowance import Allowance, check_result
from agister.plan.expressions.functions import FUNCTIONS, call_method, formatted
from agister.plan.expressions.operators import (
    BINARY,
    LISTS,
    TEXTS,
    UNARY,
    checked_number,
    map_of,
    memory_of,
    pay_for_key,
)
from agister.plan.expressions.references import Names, field_of
from agister.plan.expressions.typecheck import CONSTANTS, TEXT_METHODS

Part = Callable[[], Any]
Rounds = Callable[[], Iterator[None]]
Comprehension = ast.ListComp | ast.GeneratorExp | ast.DictComp


def compute(tree: ast.expr, names: Names, allowance: Allowance) -> Any:
    held = allowance.memory
    value = _Builder({**names, **CONSTANTS}, allowance).part(tree)()
    allowance.release(held, value)
    check_result(value)
    allowance.visit(value)
    return _as_json(value)


class _Builder(ast.NodeVisitor):
    def __init__(self, names: dict[str, Any], allowance: Allowance) -> None:
        self._names = names
        self._allowance = allowance

    def part(self, node: ast.expr) -> Part:
        """Return a function that gives the node's value."""
        part: Part = self.visit(node)
        return part

    def generic_visit(self, node: ast.AST) -> NoReturn:
        raise _not_allowed(node)

    def visit_Constant(self, node: ast.Constant) -> Part:
        value = checked_number(node.value)
        return lambda: value

    def visit_Name(self, node: ast.Name) -> Part:
        names, name = self._names, node.id

        def value() -> Any:
            try:
                return names[name]
            except KeyError:
                raise LookupError(f"{name!r} is not a known name") from None

        return value

    def visit_Attribute(self, node: ast.Attribute) -> Part:
        """Read a field or a text method. On a map, `.items` is the field and never the method."""
        owner, name = self.part(node.value), node.attr

        def value() -> Any:
            container = owner()
            if type(container) is dict and name in container:
                return container[name]
            if isinstance(container, str) and name in TEXT_METHODS:
                return partial(call_method, self._allowance, container, name)
            return field_of(container, name)

        return value

    def visit_Subscript(self, node: ast.Subscript) -> Part:
        owner, index, allowance = self.part(node.value), self.part(node.slice), self._allowance

        def value() -> Any:
            container, key = owner(), index()
            if isinstance(container, (*TEXTS, *LISTS)):
                if isinstance(key, slice):
                    share = len(range(len(container))[key]) / (len(container) or 1)
                    allowance.allocate(64 + int(memory_of(container) * share))
                    allowance.spend(len(container) * share / 32 if key.step else 2)
            elif isinstance(key, slice):
                raise TypeError("only a text or a list can be sliced")
            else:
                pay_for_key(allowance, key)
            return field_of(container, key)

        return value

    def visit_Slice(self, node: ast.Slice) -> Part:
        bounds = [self.part(b or ast.Constant(None)) for b in (node.lower, node.upper, node.step)]
        return lambda: slice(*[bound() for bound in bounds])

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Part:
        apply, operand = UNARY[type(node.op)], self.part(node.operand)
        if isinstance(node.op, ast.Not):
            return lambda: not operand()

        def value() -> Any:
            if isinstance(result := apply(operand()), int):
                self._allowance.allocate(result.bit_length() // 7)
            return result

        return value

    def visit_BinOp(self, node: ast.BinOp) -> Part:
        if (apply := BINARY.get(type(node.op))) is None:
            raise _not_allowed(node)
        left, right, allowance = self.part(node.left), self.part(node.right), self._allowance
        return lambda: apply(allowance, left(), right())

    def visit_BoolOp(self, node: ast.BoolOp) -> Part:
        operands, stops_at = list(map(self.part, node.values)), isinstance(node.op, ast.Or)

        def value() -> Any:
            for operand in operands:
                if bool(result := operand()) is stops_at:
                    break
            return result

        return value

    def visit_Compare(self, node: ast.Compare) -> Part:
        first, allowance = self.part(node.left), self._allowance
        pairs = zip(node.ops, node.comparators, strict=True)
        links = [(BINARY[type(operator)], self.part(side)) for operator, side in pairs]

        def value() -> Any:
            held, left = allowance.memory, first()
            for apply, side in links:
                if not (result := apply(allowance, left, left := side())):
                    break
            allowance.memory = held
            return result

        return value

    def visit_IfExp(self, node: ast.IfExp) -> Part:
        test, body, otherwise = map(self.part, (node.test, node.body, node.orelse))
        return lambda: body() if test() else otherwise()

    def visit_Call(self, node: ast.Call) -> Part:
        allowance, function = self._allowance, self._function(node.func)
        arguments = list(map(self.part, node.args))
        options = {keyword.arg or "**": self.part(keyword.value) for keyword in node.keywords}

        def value() -> Any:
            held = allowance.memory
            result = function()(*[a() for a in arguments], **{n: o() for n, o in options.items()})
            allowance.release(held, result)
            return result

        return value

    def _function(self, node: ast.expr) -> Part:
        if isinstance(node, ast.Attribute):
            return self.part(node)
        if not isinstance(node, ast.Name) or node.id not in FUNCTIONS:
            raise _not_allowed(node)
        function = partial(FUNCTIONS[node.id], self._allowance)
        return lambda: function

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Part:
        pieces = list(map(self.part, node.values))

        def value() -> str:
            texts = [piece() for piece in pieces]
            self._allowance.allocate(64 + 4 * sum(map(len, texts)))
            return "".join(texts)

        return value

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Part:
        """Format one part of an f-string. A conversion such as `!r` is ignored."""
        value, form = self.part(node.value), self.part(node.format_spec or ast.Constant(""))
        return lambda: formatted(self._allowance, value(), form())

    def visit_List(self, node: ast.List | ast.Tuple) -> Part:
        items, kind = list(map(self.part, node.elts)), list if isinstance(node, ast.List) else tuple

        def value() -> Any:
            self._allowance.allocate(64 + 40 * len(items))
            return kind([item() for item in items])

        return value

    def visit_Dict(self, node: ast.Dict) -> Part:
        written = zip(node.keys, node.values, strict=True)
        entries = [(key and self.part(key), self.part(item)) for key, item in written]

        def pairs() -> Iterator[Any]:
            for key, item in entries:
                if key:
                    yield key(), item()
                else:  # {**other}
                    other = item()
                    yield from other.items() if isinstance(other, Mapping) else other

        return lambda: map_of(self._allowance, pairs())

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Part:
        rounds, item = self._rounds(node.generators, [node.elt]), self._released(node.elt)
        return lambda: [item() for _ in rounds()]

    def visit_DictComp(self, node: ast.DictComp) -> Part:
        rounds = self._rounds(node.generators, [node.key, node.value])
        key, item = self._released(node.key), self._released(node.value)
        return lambda: map_of(self._allowance, ((key(), item()) for _ in rounds()))

    visit_Tuple, visit_GeneratorExp = visit_List, visit_ListComp

    def _released(self, node: ast.expr) -> Part:
        """Like `part`, but release the memory that was needed only to compute the value."""
        part, allowance = self.part(node), self._allowance

        def value() -> Any:
            held, result = allowance.memory, part()
            if allowance.memory != held:
                allowance.release(held, result)
            return result

        return value

    def _rounds(self, loops: list[ast.comprehension], results: list[ast.expr]) -> Rounds:
        """Make a generator that yields once for each result, with the loops' names set."""
        (loop, *later), names, allowance = loops, self._names, self._allowance
        source, tests = self.part(loop.iter), list(map(self.part, loop.ifs))
        inner = self._rounds(later, results) if later else lambda: (None,)
        each = 0.5 + _steps_of([loop.target, *loop.ifs])
        passing = _steps_of([later[0].iter]) + 4 if later else _steps_of(results)
        bound = [node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)]

        def rounds() -> Iterator[None]:
            items = iter(iterable := source())
            allowance.loop(len(iterable), each if tests else each + passing)
            outside = {name: names[name] for name in bound if name in names}
            for item in items:
                _bind(names, loop.target, item)
                held = allowance.memory
                for test in tests:
                    if not test():
                        allowance.memory = held
                        break
                else:
                    allowance.memory = held
                    if tests:
                        allowance.spend(passing)
                    yield from inner()
            for name in bound:
                names.pop(name, None)
            names.update(outside)

        return rounds


def _steps_of(nodes: Iterable[ast.AST]) -> float:
    """Return the cost of computing the nodes once, less the rounds of comprehensions."""
    steps, pending = 0.0, list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, Comprehension):
            steps += 4 + _steps_of([node.generators[0].target])
            pending.append(node.generators[0].iter)
            continue
        if isinstance(node, ast.Constant | ast.Name | ast.Attribute):
            steps += 0.25
        elif isinstance(node, ast.Call | ast.Dict | ast.Subscript | ast.FormattedValue):
            steps += 3
        elif isinstance(node, ast.expr | ast.cmpop):
            steps += 1
        pending += ast.iter_child_nodes(node)
    return steps


def _bind(names: dict[str, Any], target: ast.expr, value: Any) -> None:
    if isinstance(target, ast.Name):
        names[target.id] = value
        return
    if not isinstance(target, ast.Tuple | ast.List) or len(target.elts) != len(value):
        raise ValueError(f"an item does not fit {ast.unparse(target)}")
    for inner, item in zip(target.elts, value, strict=True):
        _bind(names, inner, item)


def _not_allowed(node: ast.AST) -> ValueError:
    return ValueError(f"`{shorten(ast.unparse(node), 80)}` is not allowed")


def _as_json(value: Any) -> Any:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int) or (isinstance(value, float) and value - value == 0):
        return checked_number(value)
    if isinstance(value, LISTS):
        return [_as_json(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    kind = "method" if callable(value) else type(value).__name__
    raise TypeError(f"its value, a {kind}, is not JSON")
