"""A tool is a function from one Struct to another. Its schemas are those of the two types."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, get_type_hints

import msgspec
from msgspec import Meta, Struct

from agister.common.errors import AgisterError, OptionNames
from agister.common.text import shorten
from agister.operations.errors import option_names
from agister.operations.scope import Scope
from agister.operations.start_body import FileTexts, InFork, InSandbox, Params
from agister.operations.workflows import checked_resolver
from agister.plan.resolver import Resolver
from agister.record.redact import redacted_json

Json = dict[str, Any]
RunName = Annotated[
    str, Meta(description="A run's id, a unique start or end of one, or `last`", max_length=64)
]

Offset = Annotated[int, Meta(ge=0, description="The last result's `next_offset`")]

MAX_BYTES = 64 * 1024
PAGE_BYTES = MAX_BYTES // 2
_CUTS = ((8000, 200), (2000, 100), (500, 50), (200, 20), (100, 5), (100, 1))  # characters, items
_MAX_FIELDS = 64  # more than any Struct has, so only a free mapping loses keys
_SHORTENED = {"type": "boolean", "description": "Long texts or lists were cut to fit the result"}


@dataclass(frozen=True)
class Served(Scope):
    allowed: tuple[str, ...]  # the workflows that may be started
    allows_goals: bool = False
    allows_tasks: bool = False

    def resolver(self) -> Resolver:
        return checked_resolver(self.default_project().settings)

    def run_id(self, name: str) -> str:
        if "/" in name:
            raise AgisterError("a run is not named by a path", "give its id, part of it, or `last`")
        return super().run_id(name)

    @property
    def options(self) -> OptionNames:
        """The options that advice may name: those of start_run, if this server has that tool."""
        return option_names(Starting.__struct_fields__ if self.allowed else ())


class Arguments(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Starting(Arguments, Struct):
    workflow: str
    params: Params = {}
    text: FileTexts = {}
    timeout: Annotated[str | None, Meta(description="Stop after this long, such as 10m")] = None
    max_cost_usd: Annotated[float | None, Meta(description="Start no turn past this")] = None
    allow_dirty: Annotated[bool, Meta(description="Start over uncommitted changes")] = False
    worktree: InFork = False
    sandbox: InSandbox = False
    label: str | None = None
    tags: list[str] = []
    metadata: dict[str, str] = {}


Tool = Callable[[Served, Any], Struct]  # its name and docstring are what a client sees


def input_schema(tool: Tool) -> Json:
    return _schema(get_type_hints(tool)["args"])


def output_schema(tool: Tool) -> Json:
    schema = _schema(get_type_hints(tool)["return"])
    schema["properties"]["shortened"] = _SHORTENED
    return schema


def call(tool: Tool, served: Served, arguments: Json, paged: str | None) -> Json:
    try:
        args = msgspec.convert(arguments, get_type_hints(tool)["args"])
    except msgspec.ValidationError as error:
        raise AgisterError(f"{error}; see the input schema of {tool.__name__}") from None
    return _bounded(redacted_json(tool(served, args)), paged)


def _schema(kind: type) -> Json:
    """Return a struct's schema with an object at the top, as MCP wants, and no reference."""
    schema = msgspec.json.schema(kind)
    definitions = schema["$defs"]
    top: Json = definitions.pop(schema["$ref"].rpartition("/")[2])
    return top | {"$defs": definitions} if definitions else top


def size_of(value: object) -> int:
    return len(msgspec.json.encode(value))


def part_from(text: str, offset: int) -> tuple[str, int | None]:
    """Return as much of a redacted text as a result holds, and where the rest starts."""
    part = text[offset : offset + PAGE_BYTES]
    while size_of(part) > PAGE_BYTES:
        part = part[: len(part) * 3 // 4]
    end = offset + len(part)
    return part, end if end < len(text) else None


def _bounded(result: Json, paged: str | None) -> Json:
    """Cut texts and lists ever shorter until the result is small enough. It keeps its schema."""
    if size_of(whole := result | {"shortened": False}) <= MAX_BYTES:
        return whole
    for cut in _CUTS:
        shorter = {k: v if k == paged else _cut(v, *cut) for k, v in result.items()}
        if size_of(shorter := shorter | {"shortened": True}) <= MAX_BYTES:
            return shorter
    raise AgisterError(f"the result is over {MAX_BYTES:,} bytes even when cut; ask for less")


def _cut(value: Any, characters: int, items: int) -> Any:
    if isinstance(value, str):
        return shorten(value, characters)
    if isinstance(value, list):
        return [_cut(item, characters, items) for item in value[:items]]
    if isinstance(value, dict):
        pairs = islice(value.items(), max(items, _MAX_FIELDS))
        return {shorten(key, characters): _cut(item, characters, items) for key, item in pairs}
    return value
