"""An MCP server's definition, with its variables not yet filled in."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct, structs, to_builtins

from agister.common.files import digest
from agister.common.secrets.redactor import MARK, is_secret_name
from agister.record.model import PlannedServer
from agister.settings.formats.mcp_server import McpServer

# `${NAME}`, `${NAME:-default}`, or `$${`, which stands for a plain `${`.
_REFERENCE = re.compile(r"\$\$\{|\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}")
_NOT_DIGESTED = ("schema", "name", "description", "grants")
ROOT_VARIABLES = ("PWD", "CLAUDE_PROJECT_DIR", "workspaceFolder")


class ResolvedServer(Struct, frozen=True, kw_only=True):
    name: str
    source: str  # the file that defines it
    definition: McpServer
    is_declared: bool  # if not, its grants are assumed
    is_inherited: bool = False
    options: dict[str, Any] = {}

    @property
    def transport(self) -> str:
        return self.definition.type or ("http" if self.definition.url else "stdio")

    @property
    def peer(self) -> str:
        """Its program, or its address without the login, path and query, which may hold a key."""
        if self.definition.url is None:
            return self.definition.command or ""
        url = _REFERENCE.sub(lambda found: f"${{{found[1]}}}", self.definition.url)
        origin = re.match(r"(\w+://)?(?:[^/]*@)?([^/?#]*)", url)
        return "".join(origin.groups("")) if origin else ""

    def planned(self) -> PlannedServer:
        fields = to_builtins(self.definition) | dict.fromkeys(_NOT_DIGESTED)
        for part in ("env", "headers"):  # a new key is no new server
            fields[part] = {k: MARK if is_secret(k) else v for k, v in fields[part].items()}
        return PlannedServer(
            name=self.name,
            transport=self.transport,
            peer=self.peer,
            grants=self.definition.grants,
            source=self.source,
            digest=digest(json.dumps([fields, self.options], sort_keys=True, default=str)),
            inherited=self.is_inherited,
        )


def is_secret(name: str) -> bool:
    """Tell whether a variable or a header holds a secret, by its name."""
    return is_secret_name(name.replace("-", "_")) or "auth" in re.split("[-_]", name.lower())


def references(text: str) -> Iterator[tuple[str, str | None]]:
    """Yield each variable that a text names, with its default."""
    return ((found[1], found[2]) for found in _REFERENCE.finditer(text) if found[1])


def texts_of(server: McpServer) -> list[str]:
    single = filter(None, (server.command, server.cwd, server.url))
    return [*single, *server.args, *server.env.values(), *server.headers.values()]


def expanded(server: McpServer, env: Mapping[str, str]) -> McpServer:
    """Fill in a server's variables. One that is unset or empty gives its default."""

    def fill(text: str) -> str:
        return _REFERENCE.sub(lambda m: (env.get(m[1]) or m[2] or "") if m[1] else "${", text)

    return structs.replace(
        server,
        command=server.command and fill(server.command),
        args=[*map(fill, server.args)],
        env={name: fill(value) for name, value in server.env.items()},
        cwd=server.cwd and fill(server.cwd),
        url=server.url and fill(server.url),
        headers={name: fill(value) for name, value in server.headers.items()},
    )


def host_and_port(url: str) -> tuple[str, int] | None:
    """Return where an address leads, or None if it is no HTTP address."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return None
    is_http = parts.scheme in ("http", "https")
    return (parts.hostname, port) if is_http and parts.hostname and port else None
