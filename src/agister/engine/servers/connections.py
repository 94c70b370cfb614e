"""Fill in the variables of a call's MCP servers, and find their programs."""

import os
from collections.abc import Iterator
from pathlib import Path

from agister.common.errors import RunError
from agister.common.text import listing
from agister.engine.programs import Programs
from agister.engine.recorder import Recorder
from agister.plan.resolved import AgentBinding
from agister.plan.servers.model import (
    ROOT_VARIABLES,
    ResolvedServer,
    expanded,
    host_and_port,
    is_secret,
    references,
    texts_of,
)
from agister.runtimes.servers.model import ServerConnection
from agister.runtimes.servers.names import server_key
from agister.settings.formats.mcp_server import McpServer


def connections(
    binding: AgentBinding, programs: Programs, recorder: Recorder
) -> tuple[ServerConnection, ...]:
    """Return the servers for a turn. Raises RunError if one that the process names cannot start."""
    if binding.profile.agent.script:  # a scripted agent calls no tool
        return ()
    # Not the process's env, which may hold a model's output and so would choose the program.
    env = programs.agent_env(binding.profile.agent.env)
    env |= dict.fromkeys(ROOT_VARIABLES, str(programs.root))
    found = []
    for server in binding.servers:
        filled = expanded(server.definition, env)
        for secret in _secrets(server.definition, filled, env):
            recorder.learn_secrets({"SECRET": secret})
        try:
            _require_variables(server, env)
            found.append(_connection(server, filled, env, programs))
        except RunError as error:
            if not server.is_inherited:
                raise
            recorder.warn_once(f"{error.cause}, so it is left out")
    return tuple(found)


def _secrets(written: McpServer, filled: McpServer, env: dict[str, str]) -> Iterator[str]:
    yield from (value for name, value in filled.env.items() if is_secret(name))
    for name, value in filled.headers.items():
        if is_secret(name):
            yield from (value, value.rpartition(" ")[2])  # the token after `Bearer`
        yield from (env.get(variable, "") for variable, _ in references(written.headers[name]))
    if filled.url:  # all but its host
        after_host = (written.url or "").partition("//")[2].partition("/")[2]
        yield from (env.get(variable, "") for variable, _ in references(after_host))
        for name, _, value in (p.partition("=") for p in filled.url.partition("?")[2].split("&")):
            if is_secret(name):
                yield value


def _require_variables(server: ResolvedServer, env: dict[str, str]) -> None:
    named = (pair for text in texts_of(server.definition) for pair in references(text))
    missing = [*dict.fromkeys(n for n, default in named if default is None and n not in env)]
    if missing:
        cause = f"{_subject(server)} needs {listing(missing)}, which the environment lacks"
        fix = f"set it, or give it a default, as in ${{{missing[0]}:-value}}"
        raise RunError("input", cause, fix)


def _subject(server: ResolvedServer) -> str:
    return f"the MCP server {server.name} in {server.source}"


def _connection(
    server: ResolvedServer, filled: McpServer, env: dict[str, str], programs: Programs
) -> ServerConnection:
    cwd = programs.root / os.path.expanduser(filled.cwd or ".")  # noqa: PTH111
    argv: list[str] = []
    if server.transport == "stdio":
        argv = [_program(server, filled, cwd, env, programs)]
        argv += (_from_users_checkout(word, cwd, programs) for word in filled.args)
    elif host_and_port(filled.url or "") is None:
        raise RunError("input", f"{_subject(server)} has no HTTP address", "correct its url")
    if any(char in value for value in filled.headers.values() for char in "\r\n"):
        cause = f"{_subject(server)} has a line break in a header"
        raise RunError("input", cause, "remove it from the header or its variable")
    return ServerConnection(
        name=server_key(server.name),
        transport=server.transport,
        peer=server.peer,
        grants=tuple(filled.grants),
        is_required=not server.is_inherited,
        argv=tuple(argv),
        env=filled.env,
        cwd=cwd,
        url=filled.url or "",
        headers={name: value for name, value in filled.headers.items() if value},
        options=server.options,
    )


def _program(
    server: ResolvedServer, filled: McpServer, cwd: Path, env: dict[str, str], programs: Programs
) -> str:
    command = os.path.expanduser(filled.command or "")  # noqa: PTH111 (Path would drop "./")
    if os.sep in command:
        command = str(cwd / _from_users_checkout(command, cwd, programs))
    if path := command and programs.executor.locate(command, env | filled.env):
        return path
    cause = f"{_subject(server)} runs `{server.peer}`, which is missing or not executable"
    fix = "install it, or correct the command"
    if " " in command and not filled.args:
        fix = "give the program alone as command, and its arguments as args"
    raise RunError("runtime", cause, fix)


def _from_users_checkout(word: str, cwd: Path, programs: Programs) -> str:
    """Take a file from the user's checkout, if a fork lacks it as it is ignored."""
    path = Path(os.path.normpath(cwd / word))
    if not programs.own_code or os.sep not in word or not path.is_relative_to(programs.root):
        return word
    twin = programs.own_code.users_root / path.relative_to(programs.root)
    return str(twin) if not os.path.lexists(path) and os.path.isfile(twin) else word  # noqa: PTH113
