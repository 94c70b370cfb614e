"""Find a server's definition: in `mcp/<name>.yaml`, `.mcp.json` or a CLI's own configuration."""

import ipaddress
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from agister.common.jsonvalues import as_text
from agister.common.text import listing, suggest
from agister.plan.cursor import Cursor
from agister.plan.servers.model import ResolvedServer, host_and_port, references, texts_of
from agister.runtimes.coerce import Json, as_dict
from agister.runtimes.config import files
from agister.runtimes.protocol import Capabilities
from agister.runtimes.servers.model import ServerFiles
from agister.runtimes.servers.names import server_key
from agister.settings.files import Ref, read_source, text_of
from agister.settings.formats.mcp_server import McpServer
from agister.settings.problems import UnreadableSettings

MCP_JSON = ".mcp.json"
_FIELDS = ("type", "command", "args", "env", "cwd", "url", "headers")
_HARMLESS = ("description", "disabled")
_HTTP = ("streamable-http", "streamable_http", "streamableHttp")


def _faults(server: McpServer) -> Iterator[tuple[str, str, str]]:
    """Yield each field that is wrong, with the cause and the fix."""
    is_stdio = server.type == "stdio" if server.type else server.url is None
    needed = "command" if is_stdio else "url"
    if not getattr(server, needed):
        yield needed, "is required", "give a command to start, or a url to connect to"
    for field in ("url", "headers") if is_stdio else ("command", "args", "env", "cwd"):
        if getattr(server, field):
            yield field, f"is of no use beside a {needed}", "remove it"
    if server.url and not any(references(server.url)) and not host_and_port(server.url):
        yield "url", "is no HTTP address", "write it as https://host/path"
    for field, form in (("env", r"[A-Za-z_]\w*"), ("headers", r"[\w!#$%&'*+.^`|~-]+")):
        for name in getattr(server, field):
            if not re.fullmatch(form, name, re.ASCII):
                yield field, f"cannot have the name {name!r}", "use letters, digits and _"
    if any("\0" in text for text in texts_of(server)):
        yield needed, "has a NUL character in its settings", "remove it"


def _only_declares(server: McpServer) -> bool:
    return not any(getattr(server, field) for field in _FIELDS)


def check_server(top: Cursor) -> None:
    server: McpServer = top.document.value
    top.at("grants").check_permissions(server.grants)
    if not _only_declares(server) and not top.document.problems:
        for field, message, fix in _faults(server):
            top.at(field).refuse(message, fix)


def _declaration(here: Cursor, name: str) -> McpServer | None:
    ref = Ref("mcp", name)
    server: McpServer | None = None
    if here.resolver.settings.get(ref):
        server, resolution = here.resolver.resolve(ref)
        here.resolution.absorb(resolution)
    return server


def _project_file(here: Cursor, name: str, parse: Callable[[str], Any]) -> Json:
    root = here.resolver.settings.workplace
    if root is None or not (root / name).is_file():
        return {}
    try:
        text = text_of(read_source(root / name, "repository"))
        return as_dict(parse(text)) if text.strip() else {}
    except (UnreadableSettings, ValueError, RecursionError) as error:
        why = error.problem.message if isinstance(error, UnreadableSettings) else error
        here.refuse(f"{name} cannot be read ({why})", "mend that file")
        return {}


def _assumed_grants(here: Cursor, server: McpServer) -> list[str]:
    """Return what a server that declares nothing could do: anything, if it is on this machine."""
    url = server.url or ""
    host = (host_and_port(url) or ("", 0))[0]
    try:
        is_remote = ipaddress.ip_address(host).is_global
    except ValueError:
        is_remote = "." in host and "$" not in host and not host.endswith(".localhost")
    return [name for name in here.service.permissions if name == "network" or not is_remote]


def _from_entry(here: Cursor, name: str, file: str, entry: Json) -> ResolvedServer | str:
    """Read an entry of the form that `.mcp.json` has. Return the server, or what is wrong."""
    fields = {key: entry[key] for key in _FIELDS if entry.get(key) is not None}
    if fields.get("type") in _HTTP:
        fields["type"] = "http"
    for key in ("env", "headers"):
        if isinstance(fields.get(key), dict):
            fields[key] = {name: as_text(value) for name, value in fields[key].items()}
    try:
        server = msgspec.convert({**fields, "grants": []}, McpServer)
    except msgspec.ValidationError as error:
        return f"{name!r} in {file} is not a server ({error})"
    if fault := next(_faults(server), None):
        return f"{fault[0]} of {name!r} in {file} {fault[1]}"
    if unused := [key for key in entry if key not in (*_FIELDS, *_HARMLESS)]:
        here.warn(f"{listing(unused)} of {name!r} in {file} is left out", "do without it")
    own = here.resolver.settings.get(Ref("mcp", name))
    defines_another = own and own.value and not _only_declares(own.value)
    declared = None if defines_another else _declaration(here, name)
    grants = declared.grants if declared else _assumed_grants(here, server)
    definition = structs.replace(server, grants=grants)
    return ResolvedServer(name=name, source=file, definition=definition, is_declared=bool(declared))


def _named(here: Cursor, name: str) -> ResolvedServer | None:
    ref, settings = Ref("mcp", name), here.resolver.settings
    own = _declaration(here, name)
    if own and not _only_declares(own):
        return ResolvedServer(name=name, source=ref.file_name, definition=own, is_declared=True)
    if own is None and settings.get(ref):
        return None  # its problems refuse the run
    found = len(here.resolution.findings)
    entries = as_dict(_project_file(here, MCP_JSON, files.parse_jsonc).get("mcpServers"))
    if name in entries:
        server = _from_entry(here, name, MCP_JSON, as_dict(entries[name]))
        if not isinstance(server, str):
            return server
        here.refuse(server, "mend that entry")
    elif len(here.resolution.findings) > found:
        return None
    elif own:
        message = f"{ref.file_name} has no command or url, and {MCP_JSON} has no server {name!r}"
        here.refuse(message, "give it one of the two")
    else:
        create = f"create {ref.file_name} in a layer, or add it to {MCP_JSON}"
        fix = suggest(name, [*settings.names("mcp"), *entries], create)
        here.refuse(f"there is no MCP server {name!r}", fix)
    return None


def named_servers(here: Cursor, names: list[str]) -> list[ResolvedServer]:
    """Resolve the `mcp` field of a process."""
    servers: dict[str, ResolvedServer] = {}
    for index, name in enumerate(names):
        if server := _named(here.at(index), name.removeprefix("mcp:")):
            other = servers.setdefault(server_key(server.name), server)
            if other.name != server.name:
                message = f"would give its tools the same names as {other.name!r}"
                here.at(index).refuse(message, "rename one of the two")
    return list(servers.values())


def inherited_servers(here: Cursor, able: Capabilities) -> list[ResolvedServer]:
    """Resolve the servers of an agent's own CLI. `here` is the agent's `inherit`."""
    agent = here.document.value
    if not (able.servers and able.servers.configured):
        message = f"{agent.runtime} cannot inherit mcp"
        fix = "name the servers in a process's mcp" if able.servers else "remove it from the list"
        here.warn(message, fix)
        return []

    def user_file(path: Path, parse: Callable[[str], Any]) -> Json:
        file = files.read(path, parse)
        if file.problem:
            here.warn(f"no server is inherited from {path} ({file.problem})", "mend that file")
        return file.values

    root = here.resolver.settings.workplace
    place = ServerFiles(
        os.environ | agent.env,
        root if isinstance(root, Path) else None,
        lambda name, parse: _project_file(here, name, parse),
        user_file,
    )
    servers = []
    for found in {server_key(s.name): s for s in able.servers.configured(place)}.values():
        server = _from_entry(here, found.name, found.file, found.entry)
        if isinstance(server, str):
            here.warn(f"{server}, so it is left out", "mend that entry")
        elif not found.entry.get("disabled"):
            servers.append(structs.replace(server, is_inherited=True, options=found.options))
    return servers
