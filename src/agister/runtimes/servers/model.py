"""An MCP server as an adapter is given it, and as a CLI's own configuration has it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agister.runtimes.coerce import Json, as_dict

TRANSPORTS = ("stdio", "http", "sse")


class ServerConnection(NamedTuple):
    """One server of one turn, with its variables filled in."""

    name: str  # of letters, digits, - and _
    transport: str
    peer: str  # its program or its address, with no secret
    grants: tuple[str, ...]
    is_required: bool  # if not, the turn goes on without it
    argv: tuple[str, ...]
    env: Mapping[str, str]
    cwd: Path
    url: str
    headers: Mapping[str, str]
    options: Mapping[str, Any]  # of an inherited server: settings that only its CLI knows
    socket: Path | None = None  # of Agister's own server: where the runner listens

    @property
    def code(self) -> list[str]:
        """Its program and its script. A later argument may name a file of credentials."""
        first = [word for word in self.argv[1:2] if not word.startswith("-")]
        return [str(self.cwd / word) for word in (*self.argv[:1], *first)]


class ConfiguredServer(NamedTuple):
    """A server of a CLI's own configuration."""

    name: str
    file: str  # from the worktree's root, or from ~
    entry: dict[str, Any]  # as `.mcp.json` would have it
    options: dict[str, Any]


def layered_servers(
    sources: Iterable[tuple[str, Json]],
    key: str,
    entry_of: Callable[[Json], Json],
    option_names: Iterable[str],
) -> Iterator[ConfiguredServer]:
    """Yield the enabled servers under `key` of these files, of which the later ones win."""
    merged: dict[str, tuple[str, Json]] = {}
    for file, values in sources:
        for name, value in as_dict(values.get(key)).items():
            table = as_dict(value)
            # A project may adjust a user's server, but not send its secrets somewhere else.
            adjusts = name in merged and not table.keys() & {"command", "url"}
            merged[name] = (file, merged[name][1] | table if adjusts else table)
    for name, (file, table) in merged.items():
        if table.get("enabled") is not False:
            options = {option: table[option] for option in option_names if option in table}
            yield ConfiguredServer(name, file, entry_of(table), options)


class ServerFiles(NamedTuple):
    """Where to look for a CLI's own configuration."""

    env: Mapping[str, str]
    root: Path | None  # of the user's checkout
    # Parses a file of the repository, which may be in a commit. An absent one has no values.
    project: Callable[[str, Callable[[str], Any]], dict[str, Any]]
    user: Callable[[Path, Callable[[str], Any]], dict[str, Any]]

    def folder(self, variable: str, default: str) -> Path:
        return Path(self.env.get(variable) or Path(self.env.get("HOME") or Path.home(), default))

    def label(self, path: Path) -> str:
        home = self.folder("HOME", "")
        return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)


class ServerSupport(NamedTuple):
    """What a runtime can do with MCP servers."""

    transports: tuple[str, ...] = TRANSPORTS
    reports_failures: bool = True  # it says when it could not connect to one
    # Lists its own, for `inherit`. Of two with one name, the later counts.
    configured: Callable[[ServerFiles], Iterable[ConfiguredServer]] | None = None


def literal(text: Any) -> Any:
    """Escape `${`, for a value from a file in which it names no variable."""
    return text.replace("${", "$${") if isinstance(text, str) else text
