"""What a folder of settings would run on this machine, for a person to read before an install."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

from agister.common.secrets.redactor import Redactor, is_secret_name
from agister.common.secrets.shown_settings import redact_setting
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
    kind: str  # such as command, hook or env
    text: str


def what_runs(folder: Path) -> list[Runs]:
    found, redact = [], Redactor({}).redact_all
    for ref, place in scan(folder):
        if ref is None or ref.kind in (*WHOLE_SUFFIXES, "blocks", "layer", "test", "experiment"):
            continue
        try:
            node = parse(read_source(place, ""), [])
        except UnreadableSettings:
            continue  # the install's check refuses it
        path = str(Path(str(place)).relative_to(folder))
        value = Converter(partial=True).convert(node, TYPES[ref.kind])
        rows = [(kind, text) for kind, text in _within(value) if text]
        rows += _defaults(value, "\n".join(text for _, text in rows))
        found += [Runs(path, kind, redact(text)) for kind, text in rows]
    return found


def _defaults(document: object, listed: str) -> list[tuple[str, str]]:
    """List the default of each param that reaches a command, since it may be one itself."""
    inputs = getattr(document, "input", None)
    read = set(re.findall(r"""\bparam(?:\.|\[["'])([\w-]+)""", listed))
    return [
        ("param", _assignment(name, param.default))
        for name, param in (inputs.params if inputs else {}).items()
        if name in read and param and param.default is not None
    ]


def _assignment(name: str, value: object) -> str:
    return name if is_secret_name(name) else f"{name}={redact_setting(str(value))}"


def _within(value: object) -> Iterator[tuple[str, str | None]]:
    if isinstance(value, Struct):
        yield from _own(value)
        for field in ("sandbox", "setup_sandbox"):
            if getattr(value, field, None) is False:
                node = getattr(value, "node", None)
                yield "sandbox", f"{field} is false" + (f" in {node}" if node else "")
        if isinstance(env := getattr(value, "env", None), dict):
            yield from (("env", _assignment(name, text)) for name, text in env.items())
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
            yield "stdin", value.stdin
            yield "mcp", ", ".join(value.mcp)
        case Process():
            yield "mcp", ", ".join(value.mcp)
        case McpServer():
            yield "mcp", value.command and shlex.join([value.command, *value.args])
            yield "mcp", value.url and redact_setting(value.url)
        case Agent():
            yield "runtime", value.runtime
            yield "program", shlex.join(value.command or ())
            yield "inherit", ", ".join(value.inherit)
        case ExecPermission():
            yield "exec", value.level and f"permission.level is {value.level}"
        case Runtime():
            yield "adapter", value.adapter
