"""Check an expression before it runs, against the shapes of what it may read.

A shape is a JSON Schema, so a step's own schema serves as one. None is a shape that is not known.
"""

import ast
import keyword
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from agister.common.text import listing, shorten, suggest
from agister.plan.expressions import habits
from agister.plan.expressions.parser import (
    DoubleBraces,
    Expression,
    Malformed,
    parse,
    split,
    strings_in,
)
from agister.settings.problems import ODD_SPACE, ODD_SPACE_FIX, has_odd_space

Shape = dict[str, Any] | None
Scope = Mapping[str, Shape]
Fault = tuple[str, str]  # what is wrong, and the fix

TEXT: Shape = {"type": "string"}
INTEGER: Shape = {"type": "integer"}
BOOLEAN: Shape = {"type": "boolean"}
_NUMBER: Shape = {"type": "number"}
_LINES: Shape = {"type": "array", "items": TEXT}

UNREAD = "?"  # stands for a name that could not be read, and so might be any
CONSTANTS = {"true": True, "false": False, "null": None}
# The functions and text methods, each with the shape of its result.
FUNCTIONS: dict[str, Shape] = {
    "len": INTEGER,
    "any": BOOLEAN,
    "all": BOOLEAN,
    "min": None,
    "max": None,
    "sum": _NUMBER,
    "sorted": {"type": "array"},
    "range": {"type": "array", "items": INTEGER},
}
TEXT_METHODS: dict[str, Shape] = {
    **dict.fromkeys(("startswith", "endswith"), BOOLEAN),
    **dict.fromkeys(("strip", "lower", "upper", "join", "replace"), TEXT),
    **dict.fromkeys(("split", "splitlines"), _LINES),
}

_LITERALS: dict[type, Shape] = {str: TEXT, int: INTEGER, float: _NUMBER, bool: BOOLEAN}
_WORDS = {
    "string": "text",
    "array": "a list",
    "object": "a map",
    "integer": "a number",
    "number": "a number",
    "boolean": "true or false",
}
_PLAIN = (
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.IfExp, ast.List),
    *(ast.Tuple, ast.Dict, ast.Slice, ast.JoinedStr, ast.FormattedValue),
)
_MUSTACHE = re.compile(r"(?<!\$)(\{\{ ?([A-Za-z][\w.-]*) ?\}\})")
_COMPREHENSION = re.compile(r"\bfor \w+ in (?:(?:steps|param|value|loop)[.\[]|item\b|range\()")


def record(fields: Mapping[str, Shape], noun: str = "field", if_none: str = "") -> Shape:
    """Make a map's shape. `if_none` is the fix for an unknown name, if the map is empty."""
    return {"type": "object", "properties": dict(fields), "noun": noun, "if_none": if_none}


def named(names: Iterable[str], noun: str, if_none: str = "") -> Shape:
    return record(dict.fromkeys(names), noun, if_none)


def one_of(*words: str) -> Shape:
    return {"type": "string", "enum": words}


def of_schema(schema: Any, root: Any = None, depth: int = 0) -> Shape:
    """Return a JSON Schema's shape, following `$ref`. None if it allows several shapes."""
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
    words = [w for w in schema.get("enum", [schema.get("const")]) if w is not None]
    if words and all(isinstance(word, str) for word in words):
        return one_of(*words)
    kind = _sole_type(schema)
    is_closed = "properties" in schema and schema.get("additionalProperties", False) is False
    if kind == "object" and is_closed:
        return record({k: of_schema(v, root, depth + 1) for k, v in schema["properties"].items()})
    if kind == "array":
        return {"type": "array", "items": of_schema(schema.get("items"), root, depth + 1)}
    return {"type": kind} if kind in _WORDS else None


def _sole_type(schema: dict[str, Any]) -> str | None:
    """Return a schema's one type. Null does not count, since any step's output may be null."""
    kinds = schema.get("type", "object" if "properties" in schema else [])
    kinds = [kinds] if isinstance(kinds, str) else [kind for kind in kinds if kind != "null"]
    return kinds[0] if len(kinds) == 1 else None


def _source_of(node: ast.expr) -> str:
    return shorten(ast.unparse(node), 80)


class _Checker:
    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self._tails: set[str] = set()  # the b of `steps.a-b`, which Python reads as a name

    def shape(self, node: ast.expr, scope: Scope) -> Shape:
        match node:
            case ast.Constant(value):
                return _LITERALS.get(type(value))
            case ast.Name(name):
                return self._name(name, scope)
            case ast.Attribute(inner, key) | ast.Subscript(inner, ast.Constant(str(key))):
                return self._field(self.shape(inner, scope), key, inner)
            case ast.Subscript(inner, index):
                return self._element(inner, index, scope)
            case ast.ListComp() | ast.GeneratorExp():
                return {"type": "array", "items": self.shape(node.elt, self._loops(node, scope))}
            case ast.DictComp():
                inside = self._loops(node, scope)
                self.shape(node.key, inside)
                self.shape(node.value, inside)
                return {"type": "object"}
            case ast.Call():
                return self._call(node, scope)
            case ast.Compare():
                return self._compare(node, scope)
        return self._plain(node, scope)

    def _plain(self, node: ast.expr, scope: Scope) -> Shape:
        if not isinstance(node, _PLAIN):
            self.faults.append((f"`{_source_of(node)}` is not allowed", "write it more simply"))
            return None
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.shape(child, scope)
        match node:
            case ast.List() | ast.Tuple():
                return {"type": "array"}
            case ast.Dict():
                return {"type": "object"}
            case ast.JoinedStr():
                return TEXT
            case ast.UnaryOp(operator):
                return BOOLEAN if isinstance(operator, ast.Not) else _NUMBER
        return None

    def _name(self, name: str, scope: Scope) -> Shape:
        if name in scope or name in CONSTANTS or name in self._tails:
            return scope.get(name)
        if name.isupper():
            instead = f"pass it as a param, or write $${{{name}}} for the text ${{{name}}} itself"
            fix = f"environment variables are not expanded here, so {instead}"
        elif (root := habits.ROOTS.get(name)) in scope:
            fix = f"write {root} in its place"
        elif name in (scope.get("param") or {}).get("properties", ()):
            fix = f'write param.{name}; text goes in quotes, as "{name}"'
        elif name in ("env", "secrets"):
            fix = "pass it as a param; a command also reads the environment, as $NAME"
        else:
            roots = f'start with one of {listing(scope)}; text goes in quotes, as "{name}"'
            fix = suggest(name, scope, roots)
        self.faults.append((f"{name!r} is not a known name", fix))
        return None

    def _field(self, shape: Shape, key: str, owner: ast.expr) -> Shape:
        if shape and shape["type"] != "object":
            kind, source, fix = _WORDS[shape["type"]], _source_of(owner), "leave the field off"
            if kind == "text" and source.endswith("output"):
                fix = "give the step a JSON output with a schema"
            self.faults.append((f"{source} is {kind} and has no field {key!r}", fix))
        if shape is None or "properties" not in shape:
            return None
        fields: Mapping[str, Shape] = shape["properties"]
        if key not in fields and UNREAD not in fields:
            noun, source = shape["noun"], _source_of(owner)
            message = f"{source} has no field" if noun == "field" else f"there is no {noun}"
            fix = suggest(key, fields, "" if fields else shape.get("if_none", ""))
            if (meant := habits.FIELDS.get(key)) in fields:
                fix = f"write {meant} in its place"
            if hyphenated := next((name for name in fields if name.startswith(f"{key}-")), None):
                fix = f'write {source}["{hyphenated}"]'
                self._tails.update(hyphenated.split("-"))
            self.faults.append((f"{message} {key!r}", fix))
        return fields.get(key)

    def _element(self, inner: ast.expr, index: ast.expr, scope: Scope) -> Shape:
        whole, key = self.shape(inner, scope) or {}, self.shape(index, scope)
        if whole.get("type") == "object" and key == INTEGER:
            fix = f'give the name in quotes, as {_source_of(inner)}["1"]'
            self.faults.append((f"{_source_of(inner)} is a map, which takes no number", fix))
        if whole.get("type") == "string":
            return TEXT
        return (whole or None) if isinstance(index, ast.Slice) else whole.get("items")

    def _compare(self, node: ast.Compare, scope: Scope) -> Shape:
        sides = [(side, self.shape(side, scope)) for side in (node.left, *node.comparators)]
        for operator, (left, one), (right, other) in zip(node.ops, sides, sides[1:], strict=False):
            if not isinstance(operator, ast.In | ast.NotIn):
                self._can_be(_source_of(left), one, right)
                self._can_be(_source_of(right), other, left)
            elif isinstance(right, ast.List | ast.Tuple):
                for element in right.elts:
                    self._can_be(_source_of(left), one, element)
            elif other:
                self._can_be(f"an item of {_source_of(right)}", other.get("items"), left)
        return BOOLEAN

    def _can_be(self, what: str, shape: Shape, literal: ast.expr) -> None:
        """Report a comparison that can never hold, since it would silently switch a check off."""
        if shape is None or not isinstance(literal, ast.Constant) or literal.value is None:
            return
        value, is_text = literal.value, shape["type"] == "string"
        if isinstance(value, str) != is_text:
            message = f"{what} is {_WORDS[shape['type']]}, so it is never {value!r}"
            fixes = {
                "string": "put the value in quotes",
                "object": "compare one of its fields",
                "array": "use in, or len()",
            }
            self.faults.append((message, fixes.get(shape["type"], "leave out the quotes")))
        elif value not in (words := shape.get("enum", [value])):
            self.faults.append((f"{what} is never {value!r}", suggest(str(value), words)))

    def _loops(self, node: ast.ListComp | ast.GeneratorExp | ast.DictComp, scope: Scope) -> Scope:
        for loop in node.generators:
            item = (self.shape(loop.iter, scope) or {}).get("items")
            targets = [n.id for n in ast.walk(loop.target) if isinstance(n, ast.Name)]
            scope = {**scope, **dict.fromkeys(targets, item if len(targets) == 1 else None)}
            for condition in loop.ifs:
                self.shape(condition, scope)
        return scope

    def _call(self, node: ast.Call, scope: Scope) -> Shape:
        arguments = [self.shape(a, scope) for a in (*node.args, *(k.value for k in node.keywords))]
        if isinstance(node.func, ast.Attribute) and node.func.attr in TEXT_METHODS:
            self.shape(node.func.value, scope)
            return TEXT_METHODS[node.func.attr]
        if (name := _source_of(node.func)) not in FUNCTIONS:
            fix = habits.FUNCTIONS.get(name) or suggest(name, FUNCTIONS)
            self.faults.append((f"{name!r} is not a known function", fix))
        if name == "sorted" and arguments and arguments[0]:
            return {"type": "array", "items": arguments[0].get("items")}
        return FUNCTIONS.get(name)


def _check(tree: ast.expr, scope: Scope) -> tuple[Shape, list[Fault]]:
    checker = _Checker()
    try:
        return checker.shape(tree, scope), checker.faults
    except RecursionError:  # Python's parser takes a longer chain of operators than can be walked
        return None, [("the expression is nested too deeply", "write it more simply")]


def shape_of(tree: ast.expr, scope: Scope) -> Shape:
    return _check(tree, scope)[0]


def expression_faults(expression: Expression, scope: Scope) -> list[Fault]:
    return _check(expression.tree, scope)[1]


def condition_faults(expression: Expression, scope: Scope) -> list[Fault]:
    """Check an expression that must give true or false, such as an `if` or an `until`."""
    if faults := expression_faults(expression, scope):
        return faults
    for node in _results(expression.tree, {True, False}):
        shape, shown = shape_of(node, scope), _source_of(node)
        if shape and shape != BOOLEAN:
            message = f"a condition must give true or false, but {shown} is {_WORDS[shape['type']]}"
            examples = {
                "array": f"len({shown}) > 0",
                "object": f"{shown} != null",
                "string": f'{shown} == "..."',
            }
            example = examples.get(shape["type"], f"{shown} > 0")
            faults.append((message, f"compare it, as in {example}"))
    return faults


def _results(node: ast.expr, truths: set[bool]) -> Iterator[ast.expr]:
    """Yield the parts whose value can be the whole's, when its truth is one of `truths`."""
    if isinstance(node, ast.IfExp):
        yield from _results(node.body, truths)
        yield from _results(node.orelse, truths)
    elif isinstance(node, ast.BoolOp):
        for operand in node.values[:-1]:  # `or` stops at a true one, and `and` at a false one
            yield from _results(operand, truths & {isinstance(node.op, ast.Or)})
        yield from _results(node.values[-1], truths)
    elif truths:
        yield node


def list_faults(expression: Expression, scope: Scope) -> list[Fault]:
    shape, faults = _check(expression.tree, scope)
    if not faults and shape and shape["type"] != "array":
        message = f"must give a list, but gives {_WORDS[shape['type']]}"
        return [(message, "name a list, such as a command's output.lines")]
    return faults


def number_faults(expression: Expression, scope: Scope) -> list[Fault]:
    """Check an expression that must give a whole number, or text that holds one."""
    shape, faults = _check(expression.tree, scope)
    if not faults and shape and shape["type"] in ("array", "object", "boolean"):
        message = f"must give a number, but gives {_WORDS[shape['type']]}"
        return [(message, "write a number, or name a param that holds one")]
    return faults


def syntax_fix(source: str, error: Malformed) -> str:
    if isinstance(error, DoubleBraces):
        return f"write {habits.translated(error.source)}"
    if has_odd_space(source):
        return ODD_SPACE_FIX
    if "${" in re.sub(r"(?s)^\s*\$\{(.*)\}\s*$", r"\1", source):
        return "write one bare expression, with no ${ } around its parts"
    return _keyword_fix(source) or "write it as in Python, with ==, and, or and not"


def _keyword_fix(source: str) -> str | None:
    word = next(filter(keyword.iskeyword, re.findall(r"(?<=[\w\]])\.(\w+)", source)), None)
    return word and f'{word} is a word of Python, so write ["{word}"] in place of .{word}'


def _template_fix(error: Malformed) -> str:
    if isinstance(error, DoubleBraces):
        return f"write ${{{habits.translated(error.source)}}}, or $${{{{ for the text itself"
    if has_odd_space(error.source):
        return ODD_SPACE_FIX
    return _keyword_fix(error.source) or "correct it, or write $${ for a literal ${"


def text_warnings(template: Any, scope: Scope) -> Iterator[tuple[Any, str, str]]:
    """Yield each `{{ name }}` that names something in scope, but is only text.

    Also yield each odd space that turns a lone expression into text.
    """
    for path, text in strings_in(template):
        if re.fullmatch(rf"\$\{{[^$]*\}}{ODD_SPACE}+", text):
            yield path, "is text, since a space follows the expression", ODD_SPACE_FIX
        for written, source in _MUSTACHE.findall(text):
            meant = habits.translated(
                source if "." in source or source in scope else f"param.{source}"
            )
            with suppress(Malformed):
                if not expression_faults(parse(meant), scope):
                    yield path, f"{written} is not filled in", f"write ${{{meant}}}"


def template_faults(template: Any, scope: Scope) -> Iterator[tuple[Any, str, str]]:
    """Yield each fault of a template, with the path to its string."""
    for path, text in strings_in(template):
        if path and isinstance(path[-1], int) and "${" not in text and _COMPREHENSION.search(text):
            fix = 'write it in quotes, as "${[...]}"'
            yield path[:-1], "YAML read this expression as a list", fix
        try:
            parts = split(text)
        except Malformed as error:
            yield path, str(error), _template_fix(error)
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
        return shape_of(parts[0].tree, scope)
    return TEXT
