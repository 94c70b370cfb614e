"""YAML into nodes, with YAML 1.2's scalars: `no`, `on` and `1:30` stay text.

It walks the parser's events rather than a composed tree, so the limits hold before anything deep
or vast is built.
"""

import re
from collections.abc import Iterator

import yaml
from msgspec import Struct, structs

from agister.common.files import MIB
from agister.settings.parse.nodes import MAX_DEPTH, MAX_NODES, TOO_DEEP, SettingsFile, SettingsNode
from agister.settings.problems import (
    ODD_SPACE,
    ODD_SPACE_FIX,
    Problem,
    UnreadableSettings,
    paste_fix,
)

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]{1,18}(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]{1,2})?")
_MAX_TEXT = 16 * MIB  # a few aliases of one long text would also exhaust memory
_ODD_SPACE = f" *{ODD_SPACE}"
_ODD_INDENT = ("is indented with a non-breaking or wide space", "indent with plain spaces")
_ODD_AFTER_COMMA = ("has a non-breaking or wide space before a name", "use a plain space")
_PLAIN_TAGS = {None, "!", *(f"tag:yaml.org,2002:{t}" for t in ("str", "map", "seq"))}


class _Built(Struct, gc=False):
    node: SettingsNode
    size: int = 1
    height: int = 0
    text: int = 0


def read_yaml(text: str, source: SettingsFile, problems: list[Problem]) -> SettingsNode:
    try:
        return _NodeBuilder(iter(_LOADER(text).get_event, None), source, problems).document()
    except yaml.YAMLError as error:
        raise UnreadableSettings(_syntax_problem(error, text, source)) from None


class _NodeBuilder:
    def __init__(self, events: Iterator[yaml.Event], source: SettingsFile, problems: list[Problem]):
        self._events = events
        self._source = source
        self._problems = problems
        self._anchors: dict[str, _Built] = {}
        self._count = 0
        self._text = 0

    def document(self) -> SettingsNode:
        root = None
        for event in self._events:
            if not isinstance(event, yaml.DocumentStartEvent):
                continue
            if root is not None:
                fix = "split it into one file for each document"
                raise self._stop(event, "must hold exactly one YAML document", fix)
            root = self._build(next(self._events), 1, "").node
        return root if root and root.value is not None else SettingsNode({}, self._source, 1)

    def _stop(
        self, event: yaml.Event, message: str, fix: str, field: str = ""
    ) -> UnreadableSettings:
        return self._source.unreadable(_line(event), message, fix, field)

    def _build(self, event: yaml.Event, depth: int, field: str) -> _Built:
        if isinstance(event, yaml.ScalarEvent) and not (event.anchor or event.tag):  # a fast path
            self._limit(event, 1, 0, len(event.value))
            return _Built(self._scalar(event), text=len(event.value))
        assert isinstance(event, yaml.NodeEvent)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                fix = "define the anchor above, or quote text that starts with *"
                raise self._stop(event, f"*{event.anchor} names no anchor", fix, field)
            built = self._anchors[event.anchor]
            self._limit(event, built.size, depth + built.height - 1, built.text)
            return built
        if (tag := getattr(event, "tag", None)) not in _PLAIN_TAGS:
            fix = "remove it, or quote text that starts with !"
            tag = str(tag).replace("tag:yaml.org,2002:", "!!")
            raise self._stop(event, f"the tag {tag} is not supported", fix, field)
        before, text_before = self._count, self._text
        if isinstance(event, yaml.ScalarEvent):
            self._limit(event, 1, 0, len(event.value))
            built = _Built(self._scalar(event), text=len(event.value))
        else:
            self._limit(event, 1, depth)
            is_map = isinstance(event, yaml.MappingStartEvent)
            is_flow = bool(getattr(event, "flow_style", False))
            value, height = self._map(depth, field, is_flow) if is_map else self._list(depth, field)
            node = SettingsNode(value, self._source, _line(event))
            built = _Built(node, self._count - before, height + 1, self._text - text_before)
        if event.anchor:
            self._anchors[event.anchor] = built
        return built

    def _limit(self, event: yaml.Event, nodes: int, depth: int, text: int = 0) -> None:
        self._count += nodes
        self._text += text
        if self._text > _MAX_TEXT:
            message = "is over the limit of 16 MiB of text, counting what aliases repeat"
            raise self._stop(event, message, "make it smaller")
        if self._count > MAX_NODES:
            message = f"is over the limit of {MAX_NODES:,} nodes, counting what aliases repeat"
            raise self._stop(event, message, "make it smaller")
        if depth > MAX_DEPTH:
            raise self._stop(event, *TOO_DEEP)

    def _scalar(self, event: yaml.ScalarEvent) -> SettingsNode:
        text = event.value
        value: str | int | float | bool | None = text
        if not event.style and event.tag is None:
            if text in _WORDS:
                value = _WORDS[text]
            elif text[0] not in "+-.0123456789":  # most texts need no regex
                pass
            elif _INTEGER.fullmatch(text):
                value = int(text)
            elif _FLOAT.fullmatch(text):
                value = float(text)
        return SettingsNode(
            value, self._source, _line(event), "" if isinstance(value, str) else text
        )

    def _list(self, depth: int, field: str) -> tuple[list[SettingsNode], int]:
        items: list[_Built] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            items.append(self._build(event, depth + 1, f"{field}[{len(items)}]"))
        return [item.node for item in items], max((item.height for item in items), default=0)

    def _map(self, depth: int, field: str, is_flow: bool) -> tuple[dict[str, SettingsNode], int]:
        own: dict[str, SettingsNode] = {}
        merged: dict[str, SettingsNode] = {}
        height = 0
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            name = self._build(event, depth + 1, field).node
            if isinstance(name.value, dict | list):
                fix = "quote a value that starts with { or [; an expression is ${...}, not {{ }}"
                raise self._stop(event, "a key must be text", fix, field)
            key = name.value if isinstance(name.value, str) else name.typed
            is_bare = not getattr(event, "style", None)
            if is_bare and not key.isascii() and re.match(_ODD_SPACE, key):
                raise self._stop(event, *(_ODD_AFTER_COMMA if is_flow else _ODD_INDENT))
            if is_bare and not key.isascii() and re.search(f":{ODD_SPACE}", key):
                raise self._stop(event, f"{key!r} is read as one name", ODD_SPACE_FIX, field)
            inner = f"{field}.{key}" if field else key
            built = self._build(next(self._events), depth + 1, inner)
            height = max(height, built.height)
            if key == "<<" and is_bare:
                merged = self._merged(event, built.node, inner) | merged
            elif key in own:
                message = f"is given twice (first on line {own[key].line})"
                self._problems.append(
                    Problem(self._source.path, name.line, inner, message, "keep one")
                )
            else:
                own[key] = structs.replace(built.node, line=_line(event))
        return merged | own, height

    def _merged(self, event: yaml.Event, node: SettingsNode, field: str) -> dict[str, SettingsNode]:
        maps = node.value if isinstance(node.value, list) else [node]
        if not all(isinstance(item.value, dict) for item in maps):
            raise self._stop(event, "a merge key takes maps", "name the anchor of a map", field)
        return {key: inner for item in reversed(maps) for key, inner in item.fields.items()}


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _line_of_odd_space(lines: list[str], noticed: int) -> int | None:
    """Find the line whose odd space broke the syntax. The parser may notice many lines later."""
    odd = [number for number, line in enumerate(lines[:noticed], 1) if re.search(ODD_SPACE, line)]
    if not odd:
        return None
    try:
        for count, _ in enumerate(
            iter(_LOADER(re.sub(ODD_SPACE, " ", "\n".join(lines))).get_event, None)
        ):
            if count > MAX_NODES:
                break
    except yaml.YAMLError:
        return None
    return odd[-1]


def _syntax_problem(error: yaml.YAMLError, text: str, source: SettingsFile) -> Problem:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        at = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        number = text.count("\n", 0, at.start()) + 1 if at else 1
        return Problem(source.path, number, "", "holds a control character", "remove it")
    lines = text.split("\n")
    number = min(mark.line + 1, len(text.rstrip("\n").split("\n")))
    line = lines[number - 1]
    message = f"is not valid YAML ({getattr(error, 'problem', error)})"
    if re.match(r"[ -]*\t", line):
        message, fix = "is indented with a tab, which YAML forbids", "indent with spaces"
    elif re.match(_ODD_SPACE, line):
        message, fix = _ODD_INDENT
    elif "nesting depth" in message:  # libyaml looks ahead, and so meets its own limit first
        message, fix = TOO_DEEP
    elif odd := _line_of_odd_space(lines, number):
        number, message, fix = odd, "is not valid YAML", ODD_SPACE_FIX
    elif pasted := paste_fix(text, number):
        fix = pasted
    elif "${{" in line:
        fix = "write ${...} with one pair of braces, and in quotes inside { } or [ ]"
    elif "${" in line:
        fix = 'quote a value that holds ${...} inside { } or [ ], as in "${param.brief}"'
    elif line.count(": ") > 1 and "{" not in line:
        fix = 'quote a value that holds ": "'
    else:
        fix = "check the indentation, quotes and brackets on this line and the one before"
    return Problem(source.path, number, "", message, fix)
