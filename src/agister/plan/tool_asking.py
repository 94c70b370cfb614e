"""Check `tools.ask` and `tools.hooks`, and whether an agent's runtime can honour them."""

from collections.abc import Iterator
from contextlib import suppress

from agister.common.errors import AgisterError
from agister.common.text import listing, suggest
from agister.plan.cursor import Cursor
from agister.plan.resolved import ResolvedAgent
from agister.policy.tool_calls import DESTRUCTIVE, MCP_PREFIX, names_tool
from agister.record.model import Permissions
from agister.runtimes import adapter_named
from agister.runtimes.protocol import Adapter
from agister.settings.files import Ref
from agister.settings.formats.process import Process, Tools
from agister.settings.formats.runtime import Runtime
from agister.settings.formats.service import Service

# A CLI runs these beside Agister's own hook, or after it, and takes their edit of a call.
_EDITING_HOOKS = ("PreToolUse", "PermissionRequest")


def decides_calls(tools: Tools) -> bool:
    return bool(tools.ask or tools.hooks.before or tools.hooks.after)


def _tool_names(mapping: Runtime, adapter: Adapter) -> list[str]:
    asking = adapter.CAPABILITIES.asking
    own = [*asking.shells, *asking.tools] if asking else []
    are_tools = mapping.primitives.select == "any"  # otherwise they are modes
    return list(dict.fromkeys([*(mapping.primitives.items if are_tools else ()), *own]))


def _tools_of_any_runtime(here: Cursor) -> Iterator[str]:
    settings = here.resolver.settings
    for name in settings.names("runtime"):
        document = settings.get(Ref("runtime", name))
        if document and isinstance(document.value, Runtime):
            with suppress(AgisterError):  # the runtime has its own problem
                yield from _tool_names(document.value, adapter_named(document.value.adapter))


def check_asking(here: Cursor, process: Process) -> None:
    """Refuse unknown names in `tools.ask`, and hooks that cannot run. `here` is at `tools`."""
    general = [*here.service.permissions, DESTRUCTIVE]
    servers = [f"{MCP_PREFIX}{name}" for name in process.mcp]
    for index, name in enumerate(process.tools.ask):
        if name in general or any(names_tool(server, name) for server in servers):
            continue
        if name.startswith(MCP_PREFIX):
            fix = suggest(name, servers, "add its server to mcp")
            here.at("ask", index).refuse(f"{name!r} belongs to no server that mcp lists", fix)
        elif name not in (tools := list(_tools_of_any_runtime(here))):
            fix = suggest(name, [*general, *servers, *dict.fromkeys(tools)])
            here.at("ask", index).refuse(f"{name!r} is not a permission or a tool", fix)
    hooks = process.tools.hooks
    for when, commands in (("before", hooks.before), ("after", hooks.after)):
        for index, command in enumerate(commands):
            if not command.strip():
                here.at("hooks", when, index).refuse("is empty", "give a shell command")
    if hooks.before or hooks.after:
        here.at("hooks", "timeout").check_timeout(hooks.timeout)


def asking_problems(
    tools: Tools, agent: ResolvedAgent, service: Service
) -> Iterator[tuple[str, str]]:
    """Yield each reason, with its fix, why calls that are to be decided would run undecided."""
    facts, runtime = agent.adapter.CAPABILITIES, agent.agent.runtime
    if not decides_calls(tools):
        return
    editing = [event for event in _EDITING_HOOKS if agent.inherited.hooks.get(event)]
    if editing and (tools.ask or tools.hooks.before):
        field = "tools.ask" if tools.ask else "tools.hooks.before"
        cause = f"its inherited {listing(editing)} hooks could edit a call that {field} has passed"
        yield (
            cause,
            "take hooks out of the agent's inherit, and do their work in tools.hooks.before",
        )
    if facts.asking is None:
        field = "tools.ask" if tools.ask else "tools.hooks"
        fix = f"bind an agent on claude-code, codex or acp, or remove {field}"
        yield f"{runtime} cannot ask before a tool call, which {field} needs", fix
    elif facts.is_model:  # a script stands in for any runtime
        own = _tool_names(agent.mapping, agent.adapter)
        for name in tools.ask:
            if name not in (*service.permissions, DESTRUCTIVE, *own) and MCP_PREFIX not in name:
                fix = f"name a permission, or one of its tools ({listing(own, 20)})"
                yield f"{runtime} has no tool {name!r}, which tools.ask lists", fix


def asking_warnings(
    tools: Tools, agent: ResolvedAgent, permissions: Permissions
) -> Iterator[tuple[str, str]]:
    asking, runtime = agent.adapter.CAPABILITIES.asking, agent.agent.runtime
    if asking is None or not decides_calls(tools):
        return
    if asking.shortfall:
        yield f"{runtime} {asking.shortfall}", "configure the agent to ask before every call"
    if asking.unasked_search and "network" in permissions.granted:
        message = f"{runtime} cannot ask before a web search, so its web search is turned off"
        if stops_search(tools):
            yield message, "bind another agent if the step needs it"


def stops_search(tools: Tools) -> bool:
    """Tell whether a web search would have to wait for a decision."""
    return "network" in tools.ask or bool(tools.hooks.before)
