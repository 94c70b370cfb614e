"""The format of an MCP server."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Literal

from agister.settings.formats.base import Header


class McpServer(Header, frozen=True, kw_only=True):
    """An MCP server that a process or an ask may name, and the permissions that it grants."""

    grants: list[str]
    type: Literal["stdio", "http", "sse"] | None = None
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
