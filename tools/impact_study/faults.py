"""Seeded one-line faults in Python source."""

import ast
import copy
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_OPPOSITE: dict[type, type] = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Lt: ast.GtE,
    ast.GtE: ast.Lt,
    ast.Gt: ast.LtE,
    ast.LtE: ast.Gt,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
}


class Fault(NamedTuple):
    path: str
    line: int
    start: int  # in bytes, as `ast` counts
    end: int
    text: str


def draw_faults(root: Path, source: str, seed: int, number: int) -> list[Fault]:
    """Draw lines of functions at random, each with one fault."""
    by_line: dict[tuple[str, int], list[Fault]] = {}
    for file in sorted((root / source).rglob("*.py")):
        path = file.relative_to(root).as_posix()
        for node, wrong in _changes(ast.parse(file.read_bytes()), in_function=False):
            if node.lineno == node.end_lineno and node.end_col_offset:
                text = f"({ast.unparse(wrong)})"
                fault = Fault(path, node.lineno, node.col_offset, node.end_col_offset, text)
                by_line.setdefault((path, node.lineno), []).append(fault)
    draw = random.Random(seed)
    lines = draw.sample(sorted(by_line), min(number, len(by_line)))
    return [draw.choice(by_line[line]) for line in lines]


def _changes(node: ast.AST, *, in_function: bool) -> Iterator[tuple[ast.expr, ast.expr]]:
    if isinstance(node, ast.JoinedStr | ast.pattern):
        return
    if in_function:
        yield from _changes_of(node)
    for child in ast.iter_child_nodes(node):
        is_body = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and child in node.body
        yield from _changes(child, in_function=in_function or is_body)


def _changes_of(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    match node:
        case ast.Compare(ops=[op]):
            yield node, ast.Compare(node.left, [_OPPOSITE[type(op)]()], node.comparators)
        case ast.BoolOp() | ast.BinOp() if type(node.op) in _OPPOSITE:
            wrong = copy.copy(node)
            wrong.op = _OPPOSITE[type(node.op)]()
            yield node, wrong
        case ast.If(test=test) | ast.IfExp(test=test):
            yield test, ast.UnaryOp(ast.Not(), test)
        case ast.Constant(value=bool(value)):
            yield node, ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield node, ast.Constant(value + 1)
        case ast.Return(value=ast.Call() | ast.Name() | ast.Attribute() as value):
            yield value, ast.Constant(None)


def with_probe(root: Path, fault: Fault, number: int) -> Fault:
    """Return an edit that keeps the line's meaning, and notes that it was reached."""
    line = (root / fault.path).read_bytes().splitlines()[fault.line - 1]
    own = line[fault.start : fault.end].decode()
    return fault._replace(text=f"(__import__('fault_probe').reached({number}) or ({own}))")
