"""What a folder of settings would run on this machine, for a person to read before an install."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

from agister.common.secrets.redactor import Redactor
from agister.settings.files import WHOLE_SUFFIXES, parse, read_source, scan
from agister.settings.formats.agent import Agent
from agister.settings.formats.exec import ExecPermission
from agister.settings.formats.goals import Goals
from agister.settings.formats.kinds import TYPES
from agister.settings.formats.mcp_server import McpServer
from agister.settings.formats.process import Hooks, Process, Verification
from agister.settings.formats.runtime import Runtime
from agister.settings.formats.workflow import Step
from agister.settings.parse.convert import Converter
from agister.settings.problems import UnreadableSettings


class Runs(NamedTuple):
    path: str
    kind: str  # command, hook, program, mcp, script, env, runtime, adapter, inherit or exec
    text: str


def what_runs(folder: Path) -> list[Runs]:
    found, redact = [], Redactor({}).redact_all
    for ref, place in scan(folder):
        if ref is None or ref.kind in (*WHOLE_SUFFIXES, "blocks", "layer", "test"):
            continue
        try:
            node = parse(read_source(place, ""), [])
        except UnreadableSettings:
            continue  # the install's check refuses it
        path = str(Path(str(place)).relative_to(folder))
        value = Converter(partial=True).convert(node, TYPES[ref.kind])
        found += [Runs(path, kind, redact(text)) for kind, text in _within(value) if text]
    return found


def _within(value: object) -> Iterator[tuple[str, str | None]]:
    if isinstance(value, Struct):
        yield from _own(value)
        yield "env", ", ".join(env) if isinstance(env := getattr(value, "env", None), dict) else ""
        value = structs.astuple(value)
    elif isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for inner in value:
            yield from _within(inner)


def _own(value: Struct) -> Iterator[tuple[str, str | None]]:
    match value:
        case Verification():
            yield "command", value.command
        case Goals():
            yield "command", value.setup
        case Hooks():
            yield from (("hook", command) for command in (*value.before, *value.after))
        case Step():
            yield "command", value.run
            yield "mcp", ", ".join(value.mcp)
        case Process():
            yield "mcp", ", ".join(value.mcp)
        case McpServer():
            yield "mcp", value.command and shlex.join([value.command, *value.args])
            yield "mcp", value.url
        case Agent():
            yield "runtime", value.runtime
            yield "program", shlex.join(value.command or ())
            yield "inherit", ", ".join(value.inherit)
        case ExecPermission():
            yield "exec", value.level and f"permission.level is {value.level}"
        case Runtime():
            yield "adapter", value.adapter
