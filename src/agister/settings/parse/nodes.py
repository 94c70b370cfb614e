"""A document as a tree in which every value knows its file and line."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, structs

from agister.common.files import digest
from agister.settings.problems import ODD_SPACE_FIX, Problem, UnreadableSettings, has_odd_space

MAX_DEPTH = 64
MAX_NODES = 100_000
# Each reader enforces the limits, so code that walks a document may recurse freely.
TOO_DEEP = f"is nested past the depth limit of {MAX_DEPTH}", "flatten it"
Path = tuple[str | int, ...]


class SettingsFile(Struct, frozen=True):
    """One settings file."""

    layer: str
    path: str
    data: bytes

    @property
    def digest(self) -> str:
        return digest(self.data)

    def unreadable(self, line: int, message: str, fix: str, field: str = "") -> UnreadableSettings:
        return UnreadableSettings(Problem(self.path, line, field, message, fix))


class SettingsNode(Struct, frozen=True, gc=False):
    value: "dict[str, SettingsNode] | list[SettingsNode] | str | int | float | bool | None"
    source: SettingsFile
    line: int
    typed: str = ""  # a number, boolean or null as it was typed
    base: str | None = None  # the process that it was inherited from

    @property
    def fields(self) -> "dict[str, SettingsNode]":
        return self.value if isinstance(self.value, dict) else {}

    @property
    def is_blank(self) -> bool:
        """A key with nothing after it, as opposed to a typed null."""
        return self.value is None and not self.typed

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    def as_typed(self) -> Any:
        """Like `plain`, but `1.10` or `007`, which would not survive being a number, is text."""
        if type(self.value) in (int, float) and str(self.value) != self.typed:
            return self.typed
        return self.plain()

    def nearest(self, path: Path) -> "SettingsNode":
        """Return the node at `path`, or the last one on the way there."""
        node = self
        for key in path:
            if isinstance(key, str) and key in node.fields:
                node = node.fields[key]
            elif isinstance(key, int) and isinstance(node.value, list) and key < len(node.value):
                node = node.value[key]
            else:
                break
        return node

    def problem(self, path: Path, message: str, fix: str = "", *, unknown: bool = False) -> Problem:
        if fix != ODD_SPACE_FIX and has_odd_space(f"{dotted(path[-1:])} {message}"):
            fix, unknown = f"{ODD_SPACE_FIX}; if it is meant, {fix or 'correct the rest'}", False
        return Problem(self.source.path, self.line, dotted(path), message, fix, unknown)

    def leaves(self, path: Path = ()) -> "Iterator[tuple[str, SettingsNode]]":
        """Yield each field that one layer gives whole: a scalar, a list or an empty map."""
        if path and not self.fields:
            yield dotted(path), self
        for key, node in self.fields.items():
            yield from node.leaves((*path, key))

    def without(self, *keys: str) -> "SettingsNode":
        return structs.replace(self, value={k: v for k, v in self.fields.items() if k not in keys})

    def inherited(self, base: str) -> "SettingsNode":
        fields = {key: node.inherited(base) for key, node in self.fields.items()}
        return structs.replace(self, value=fields or self.value, base=base)


def dotted(path: Path) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)[1:]
