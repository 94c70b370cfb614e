"""Check an expression before it runs, against the shapes of what it may read.

A shape is a JSON Schema, so a step's own schema serves as one. None is a shape that is not known.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agister.common.text import suggest
from agister.plan.expressions import Expression, Malformed, split, strings_in

Shape = dict[str, Any] | None
Scope = Mapping[str, Shape]

CONSTANTS = {"true": True, "false": False, "null": None}
FUNCTIONS = ("len", "any", "all", "min", "max", "sum", "sorted", "range")
TEXT_METHODS = (
    "startswith",
    "endswith",
    "strip",
    "split",
    "splitlines",
    "lower",
    "upper",
    "join",
    "replace",
)
TEXT: Shape = {"type": "string"}

_PLAIN = (
    *(ast.Constant, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.List),
    *(ast.Tuple, ast.Dict, ast.Slice, ast.JoinedStr, ast.FormattedValue),
)


def record(fields: Mapping[str, Shape], noun: str = "field") -> Shape:
    return {"type": "object", "properties": dict(fields), "noun": noun}


def named(names: Iterable[str], noun: str) -> Shape:
    return record(dict.fromkeys(names), noun)


def of_schema(schema: Any, root: Any = None, depth: int = 0) -> Shape:
    """Follows references, and gives up where a schema allows more than one shape."""
    root = root or schema
    if not isinstance(schema, dict) or depth > 8:
        return None
    if isinstance(reference := schema.get("$ref"), str):
        target = root
        for part in reference.split("/")[1:]:
            target = target.get(part) if isinstance(target, dict) else None
        return of_schema(target, root, depth + 1) if reference.startswith("#") else None
    if schema.keys() & {"anyOf", "oneOf", "allOf", "if", "patternProperties", "prefixItems"}:
        return None
    if "properties" in schema and not schema.get("additionalProperties"):
        return record({k: of_schema(v, root, depth + 1) for k, v in schema["properties"].items()})
    if schema.get("type") == "array":
        return {"type": "array", "items": of_schema(schema.get("items"), root, depth + 1)}
    return (
        {"type": schema["type"]}
        if schema.get("type") in ("string", "number", "integer", "boolean")
        else None
    )


class Checker:
    def __init__(self) -> None:
        self.faults: list[tuple[str, str]] = []  # what is wrong, and the fix

    def shape(self, node: ast.expr, scope: Scope) -> Shape:
        match node:
            case ast.Name(name):
                return self._name(name, scope)
            case ast.Attribute(inner, key) | ast.Subscript(inner, ast.Constant(str(key))):
                return self._field(self.shape(inner, scope), key, ast.unparse(inner))
            case ast.Subscript(inner, index):
                whole = self.shape(inner, scope)
                self.shape(index, scope)
                return whole if isinstance(index, ast.Slice) else (whole or {}).get("items")
            case ast.ListComp() | ast.GeneratorExp():
                return {"type": "array", "items": self.shape(node.elt, self._loops(node, scope))}
            case ast.DictComp():
                inside = self._loops(node, scope)
                self.shape(node.key, inside)
                self.shape(node.value, inside)
            case ast.Call():
                self._call(node, scope)
            case _ if isinstance(node, _PLAIN):
                for child in ast.iter_child_nodes(node):
                    if isinstance(child, ast.expr):
                        self.shape(child, scope)
            case _:
                self.faults.append(
                    (f"`{ast.unparse(node)}` is not allowed", "write it more simply")
                )
        return None

    def _name(self, name: str, scope: Scope) -> Shape:
        if name not in scope and name not in CONSTANTS:
            roots = f"read {', '.join(scope)}, quote text, or write $${{ for a literal ${{"
            self.faults.append((f"{name!r} is not a known name", suggest(name, scope, roots)))
        return scope.get(name)

    def _field(self, shape: Shape, key: str, owner: str) -> Shape:
        if shape is None:
            return None
        if "properties" not in shape:
            kind = {"string": "text", "array": "a list"}.get(shape["type"], f"a {shape['type']}")
            fix = (
                "give the step a JSON output with a schema"
                if kind == "text"
                else "leave the field off"
            )
            self.faults.append((f"{owner} is {kind} and has no field {key!r}", fix))
            return None
        fields: dict[str, Shape] = shape["properties"]
        if key not in fields:
            hyphenated = next((name for name in fields if name.startswith(f"{key}-")), None)
            fix = f'write {owner}["{hyphenated}"]' if hyphenated else suggest(key, fields)
            said = (
                f"{owner} has no field"
                if shape["noun"] == "field"
                else f"there is no {shape['noun']}"
            )
            self.faults.append((f"{said} {key!r}", fix))
        return fields.get(key)

    def _loops(self, node: ast.ListComp | ast.GeneratorExp | ast.DictComp, scope: Scope) -> Scope:
        for loop in node.generators:
            item = (self.shape(loop.iter, scope) or {}).get("items")
            targets = [n.id for n in ast.walk(loop.target) if isinstance(n, ast.Name)]
            scope = {**scope, **dict.fromkeys(targets, item if len(targets) == 1 else None)}
            for condition in loop.ifs:
                self.shape(condition, scope)
        return scope

    def _call(self, node: ast.Call, scope: Scope) -> None:
        if isinstance(node.func, ast.Attribute) and node.func.attr in TEXT_METHODS:
            self.shape(node.func.value, scope)
        elif (name := ast.unparse(node.func)) not in FUNCTIONS:
            self.faults.append((f"{name!r} is not a known function", suggest(name, FUNCTIONS)))
        for argument in (*node.args, *(keyword.value for keyword in node.keywords)):
            self.shape(argument, scope)


def expression_faults(expression: Expression, scope: Scope) -> list[tuple[str, str]]:
    checker = Checker()
    try:
        checker.shape(expression.tree, scope)
    except RecursionError:
        return [("the expression is nested too deeply", "write it more simply")]
    return checker.faults


def template_faults(template: Any, scope: Scope) -> Iterator[tuple[Any, str, str]]:
    """Each fault with the path to its string."""
    for path, text in strings_in(template):
        try:
            parts = split(text)
        except Malformed as error:
            yield path, str(error), "correct it, or write $${ for a literal ${"
            continue
        for part in parts:
            if isinstance(part, Expression):
                yield from ((path, *fault) for fault in expression_faults(part, scope))


def template_shape(template: Any, scope: Scope) -> Shape:
    if isinstance(template, dict):
        return record({key: template_shape(item, scope) for key, item in template.items()})
    if not isinstance(template, str) or any(template_faults(template, scope)):
        return None
    parts = split(template)
    if len(parts) == 1 and isinstance(parts[0], Expression):
        return Checker().shape(parts[0].tree, scope)
    return TEXT
