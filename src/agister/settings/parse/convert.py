"""Turn nodes into typed documents, and report every problem rather than the first."""

from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from msgspec import Struct, structs

from agister.common.durations import parse_duration
from agister.common.errors import BadValue
from agister.common.text import closest, shorten, suggest
from agister.settings.formats.base import Argv, Duration, Expression, Pause
from agister.settings.formats.inputs import FromRevision, Param
from agister.settings.formats.retired import MISPLACED, OBSOLETE
from agister.settings.formats.workflow import Repeat
from agister.settings.parse.nodes import Path, SettingsNode
from agister.settings.problems import Problem

_REQUIRED: dict[tuple[type, str], str] = {
    (Repeat, "max"): "add max: <the most passes>, so that the loop ends"
}


@cache
def fields_of(kind: type[Struct]) -> dict[str, structs.FieldInfo]:
    return {info.encode_name: info for info in structs.fields(kind)}


@cache
def choices_of(kind: Any) -> list[Any]:
    """Return the members of a union, without None."""
    members = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    return [member for member in members if member is not NoneType]


@cache
def _parts(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(kind), get_args(kind)


def is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct)


def _placeholder(kind: Any) -> Any:
    """Make a dummy value of this type, for a required field that could not be read."""
    choices = choices_of(kind)
    kind = FromRevision if FromRevision in choices else choices[0]  # the source that needs nothing
    if is_struct(kind):
        required = (field for field in fields_of(kind).values() if field.required)
        return kind(**{field.name: _placeholder(field.type) for field in required})
    if get_origin(kind) in (list, dict):
        return get_origin(kind)()
    is_number = get_origin(kind) is Annotated and get_args(kind)[0] is not str
    return 1 if kind is Duration or is_number else ""


class Converter:
    """Converts nodes to a type. After `problems`, its result serves only to find more."""

    def __init__(self, *, partial: bool = False) -> None:
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.lost: dict[Path, Problem] = {}  # each field that was not read, and why
        self._partial = partial  # required fields may be missing

    def convert(self, node: SettingsNode, kind: Any, path: Path = ()) -> Any:
        if kind is str:
            return self._text(node, path)
        choices = choices_of(kind)
        if len(choices) > 1:
            return self._union(node, choices, path)
        kind = choices[0]
        origin, arguments = _parts(kind)
        if kind is Any:
            return node.plain()
        if is_struct(kind):
            return self._struct(node, kind, path)
        if origin is dict:
            if not isinstance(node.value, dict):
                return self._mismatch(node, path, "a map", "write it as name: value")
            return {k: self._entry(v, arguments[1], (*path, k)) for k, v in node.value.items()}
        if kind is Argv:
            if isinstance(node.value, list):
                return self.convert(node, list[str], path)
            return [self._text(node, path)]
        if origin is list:
            if not isinstance(node.value, list):
                return self._mismatch(node, path, "a list", "write it in [ ], or one - item a line")
            return [self._entry(v, arguments[0], (*path, i)) for i, v in enumerate(node.value)]
        return self._scalar(node, kind, path)

    def _entry(self, node: SettingsNode, kind: Any, path: Path) -> Any:
        """Convert an item of a list or map. A bad one gets a placeholder, to keep its place."""
        value = self.convert(node, kind, path)
        return _placeholder(kind) if path in self.lost else value

    def _scalar(self, node: SettingsNode, kind: Any, path: Path) -> Any:
        origin, arguments = _parts(kind)
        if origin is Annotated and arguments[0] is str:  # a text that cannot be empty
            if (text := self._text(node, path)) == "":
                self._add(node, path, "is empty", "write its text, or remove it")
            return text
        if origin is Annotated:
            return self._number(node, arguments[0], arguments[1], path)
        if kind is bool:
            if isinstance(node.value, bool):
                return node.value
            return self._mismatch(node, path, "true or false", "write it without quotes")
        if kind is Expression and isinstance(node.value, list | dict):
            taken = "a list" if isinstance(node.value, list) else "a map"
            message = f"is an expression, but YAML took it for {taken}"
            return self._add(node, path, message, "put the whole expression in quotes")
        text = self._text(node, path)
        if text is None or kind is str or kind is Expression:
            return text
        if kind is Duration or kind is Pause:
            return self._duration(node, text, path, may_be_zero=kind is Pause)
        assert origin is Literal
        if text not in arguments:
            self._add(node, path, f"cannot be {text!r}", suggest(text, arguments), unknown=True)
        return text

    def _text(self, node: SettingsNode, path: Path) -> Any:
        if isinstance(node.value, str):
            if "\0" in node.value:
                self._add(node, path, "holds a NUL character", "remove it")
            return node.value
        if isinstance(node.value, int | float):
            return node.typed
        if node.value is None:
            return self._mismatch(node, path, "text", 'give it a value, or "" for empty text')
        return self._mismatch(node, path, "text", "quote text that starts with [ or {")

    def _duration(self, node: SettingsNode, text: str, path: Path, *, may_be_zero: bool) -> Any:
        try:
            seconds = parse_duration(text)
        except BadValue as error:
            return self._add(node, path, error.cause, error.fix)
        if not seconds and not may_be_zero:
            self._add(node, path, "cannot be zero", "give a longer time, or leave it out")
        return seconds

    def _number(self, node: SettingsNode, kind: type, bounds: Any, path: Path) -> Any:
        value: Any = node.value
        if type(value) not in (int, kind):
            wanted = "a whole number" if kind is int else "a number"
            return self._mismatch(node, path, wanted, "write digits, with no quotes or unit")
        if bounds.ge is not None and value < bounds.ge:
            self._add(node, path, f"cannot be {node.typed}", f"give at least {bounds.ge}")
        if bounds.gt is not None and value <= bounds.gt:
            self._add(node, path, f"cannot be {node.typed}", f"give more than {bounds.gt}")
        if bounds.le is not None and value > bounds.le:
            self._add(node, path, f"cannot be {node.typed}", f"give at most {bounds.le}")
        return kind(value)

    def _union(self, node: SettingsNode, choices: list[Any], path: Path) -> Any:
        if str in choices:
            other = next(choice for choice in choices if choice is not str)
            return self.convert(node, other if isinstance(node.value, dict) else str, path)
        if bool in choices and get_origin(choices[-1]) is list:
            is_switch = str(node.value).lower() in ("true", "false")
            names = get_args(get_args(choices[-1])[0])
            if names and not is_switch and not isinstance(node.value, list):
                fix = f"write true for all, or some of [{', '.join(names)}]"
                return self._mismatch(node, path, "true, false or a list", fix)
            return self.convert(node, bool if is_switch else choices[-1], path)
        if bool in choices:  # beside a map
            return self.convert(node, choices[-1] if isinstance(node.value, dict) else bool, path)
        if Expression in choices:  # beside a number
            is_text = isinstance(node.value, str) and not node.value[:1].isdigit()
            return self.convert(node, Expression if is_text else choices[0], path)
        value = self._tagged(node, choices, path)
        if value is None and self.problems:
            self.lost[path] = self.problems[-1]
        return value

    def _tagged(self, node: SettingsNode, choices: list[Any], path: Path) -> Any:
        by_tag = {choice.__struct_config__.tag: choice for choice in choices}
        key = choices[0].__struct_config__.tag_field
        if not isinstance(node.value, dict):
            return self._mismatch(node, path, "a map", f"write it as {{{key}: ...}}")
        if key not in node.value:
            if not self._partial:
                self._add(node, (*path, key), "is missing", suggest("", by_tag))
            return None
        named = node.value[key]
        tag = self._text(named, (*path, key))
        if tag in by_tag:
            # A partial that changes the source sets the fields of the old one to null.
            fields = {name for choice in choices for name in fields_of(choice)}
            unset = (k for k, v in node.value.items() if v.value is None and k in fields)
            return self._struct(node.without(key, *unset), by_tag[tag], path)
        if tag == "prompt":
            fix = "name it in the process's prompt or guidance instead"
            self._add(named, (*path, key), "a prompt is not an input source", fix)
        elif tag is not None:
            message = f"{tag!r} is not a known {key}"
            self._add(named, (*path, key), message, suggest(tag, by_tag), unknown=True)
        return None

    def _struct(self, node: SettingsNode, kind: type[Struct], path: Path) -> Any:
        if node.value is None and kind is Param:
            return Param()
        if not isinstance(node.value, dict):
            example = next(iter(fields_of(kind)), "name")
            fix = f"write it as fields, such as {example}: ..."
            return self._mismatch(node, path, "a map", fix)
        known = fields_of(kind)
        values: dict[str, Any] = {}
        for key, child in node.value.items():
            if key not in known:
                values |= self._unknown_field(node, kind, (*path, key))
            elif child.value is not None:  # null leaves a field unset
                value = self._field(child, known[key], (*path, key))
                values |= {} if (*path, key) in self.lost else {known[key].name: value}
        partial = self._partial or ("extends",) in self.lost  # the base may have given the rest
        for key, info in known.items():
            if info.required and info.name not in values:
                values[info.name] = _placeholder(info.type)
                if not partial and (*path, key) not in self.lost:
                    fix = _REQUIRED.get((kind, key), f"add {key}: ...")
                    self._add(node, (*path, key), "is required", fix)
        return kind(**values)

    def _field(self, node: SettingsNode, info: structs.FieldInfo, path: Path) -> Any:
        """Convert a field. A param's number stays as typed, in a default and in `with`."""
        if info.encode_name == "default" and not is_struct(info.type):
            return node.as_typed()
        if info.encode_name == "with" and node.fields:
            return {name: value.as_typed() for name, value in node.fields.items()}
        return self.convert(node, info.type, path)

    def _unknown_field(self, owner: SettingsNode, kind: type[Struct], path: Path) -> dict[str, Any]:
        """Report an unknown field. A misspelt `node` still names its step for later ones."""
        key = str(path[-1])
        node = owner.fields[key]
        if why := OBSOLETE.get((kind, key)):
            self.warnings.append(node.problem(path, f"is obsolete and ignored: {why}", "remove it"))
            return {}
        from agister.settings.formats.habits import Habit, habit_of

        habit = habit_of(kind, key, node.value, {*owner.fields})
        known = Habit(None, MISPLACED[kind, key]) if (kind, key) in MISPLACED else habit
        meant, fix = known or (closest(key, fields_of(kind)), suggest(key, fields_of(kind)))
        self._add(node, path, "unknown field", fix, unknown=known is None)
        if meant is None or meant in owner.fields:
            return {}
        self.lost[*path[:-1], meant] = self.problems[-1]
        return {"node": node.value} if meant == "node" and isinstance(node.value, str) else {}

    def _mismatch(self, node: SettingsNode, path: Path, wanted: str, fix: str) -> Any:
        shapes = {dict: "a map", list: "a list", NoneType: "empty"}
        actual = shapes.get(type(node.value)) or shorten(node.typed or repr(node.value), 60)
        message = f"must be {wanted}, but is {actual}"
        return self._add(node, path, message, fix, unknown=node.value is not None)

    def _add(
        self, node: SettingsNode, path: Path, message: str, fix: str, *, unknown: bool = False
    ) -> Any:
        self.problems.append(node.problem(path, message, fix, unknown=unknown))
        self.lost[path] = self.problems[-1]
