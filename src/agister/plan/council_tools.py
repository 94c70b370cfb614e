"""The names of a council's tools, and which of them a seat has."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from agister.common.text import suggest

READING = ("read_board", "read_source")
DEBATE = ("claim", "challenge", "answer")
HELPERS = ("spawn_agents", "await_agents")
KNOWLEDGE = ("knowledge_search", "knowledge_read", "memory_search", "graph_query")
CHAIR = ("add_step", "subcouncil")
WEB = ("web_fetch", "web_search", "news_search", "market_data")
NETWORK = (*WEB, "remote_agent")  # all that leave the machine

_SCRIBE = (*READING, "post_note", "save_dataset", *KNOWLEDGE, "memory_write")
_MEMBER = (*_SCRIBE, *DEBATE, *HELPERS)
NAMES = (*_MEMBER, *CHAIR, *NETWORK)

SILENT_ROLES = ("scribe", "overseer")  # they do not debate
# A role that is not listed has the tools of `member`.
ROLES: dict[str, tuple[str, ...]] = {
    "chair": (*_MEMBER, *CHAIR, *NETWORK),
    "scribe": _SCRIBE,
    "overseer": READING,
    "researcher": (*_MEMBER, *NETWORK),
    "analyst": (*_MEMBER, *WEB),
    "critic": (*_MEMBER, *WEB),
    "coder": _MEMBER,
    "tester": _MEMBER,
    "member": (*_MEMBER, *WEB),
}


def default_tools(role: str, mode: str) -> list[str]:
    """List a role's tools. Those that use the network are a default only in research mode."""
    tools = ROLES.get(role.lower(), ROLES["member"])
    return [name for name in tools if mode == "research" or name not in NETWORK]


def matching(patterns: Iterable[str]) -> list[str]:
    """List the tools that these names, or patterns such as `memory_*`, stand for."""
    patterns = list(patterns)
    return [name for name in NAMES if any(fnmatchcase(name, each) for each in patterns)]


def seat_tools(role: str, mode: str, own: list[str] | None, *, chairs: bool) -> list[str]:
    """List a seat's tools: its own if it names any, or else its role's and the chair's."""
    if own is None:
        own = default_tools(role, mode) + (default_tools("chair", mode) if chairs else [])
    named = matching(own)
    if "spawn_agents" in named:  # helpers are of no use without their results
        named = matching([*named, "await_agents"])
    return [name for name in named if role not in SILENT_ROLES or name not in DEBATE]


def unknown_tool(pattern: str) -> tuple[str, str] | None:
    """Return the cause and the fix, if a name or pattern stands for no tool."""
    if matching([pattern]):
        return None
    return f"a council has no tool {pattern[:60]!r}", suggest(pattern[:60], NAMES)
