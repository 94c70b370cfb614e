"""Mistral Vibe, through `vibe -p --output streaming` and the export that it writes at exit."""

import re
from collections.abc import Iterator

from agister.runtimes import protocol
from agister.runtimes.coerce import Json, as_dict, as_dicts, as_float, as_str, parse_event
from agister.runtimes.config import vibe as config
from agister.runtimes.protocol import Send, Signal, TurnFault, TurnReport, TurnRequest, Usage
from agister.runtimes.sandbox.other_clis import vibe_needs

CAPABILITIES = protocol.Capabilities(
    command=("vibe",),
    install="uv tool install mistral-vibe",
    sandbox_needs=vibe_needs,
    reports_tools=False,
    takes_effort=False,
    shortfalls=("It adds a file that the message names as @path, whatever the plan.",),
    instructions=(("AGENTS.md",), ("CLAUDE.md", ".claude/CLAUDE.md")),
    left_out=config.left_out,
)

_NO_KEY = r"Missing \w+ environment variable for |Can't read \w+ from the system keyring"
_TOOLS = {
    "read": ("read_file",),
    "edit": ("read_file", "write_file", "edit"),
    "shell": ("read_file", "write_file", "edit", "bash"),
}
# As variables, these also win over those that the user has set.
_FIXED = {
    "VIBE_ENABLE_MCP": "false",
    "VIBE_ENABLE_CONNECTORS": "false",
    "VIBE_ENABLE_SUBAGENTS": "false",
    "VIBE_ENABLE_BACKGROUND_PROCESSES": "false",
    "VIBE_ENABLE_UPDATE_CHECKS": "false",
    "VIBE_ENABLE_AUTO_UPDATE": "false",
    "VIBE_TOOL_PATHS": "[]",
    "VIBE_AGENT_PATHS": "[]",
    "VIBE_API_RETRY_MAX_ELAPSED_TIME": "5",  # it would retry in silence for five minutes
    "VIBE_SESSION_LOGGING__ENABLED": "true",
}


def start(turn: TurnRequest) -> protocol.Exchange:
    return VibeExchange(turn)


class VibeExchange(protocol.Exchange):
    def __init__(self, turn: TurnRequest) -> None:
        self.opening = Send.only(turn.message)
        self._turn = turn
        self._export = turn.scratch / "out" / "export.json"
        self.env = _FIXED | config.private_home(turn)
        if turn.model:
            self.env["VIBE_ACTIVE_MODEL"] = turn.model
        self.argv = [
            *(*turn.command, "-p", "--output", "streaming", "--workdir", str(turn.cwd)),
            *("--output-dir", str(self._export.parent), "--agent", "ask", "--auto-approve"),
        ]
        tools = {tool for name in turn.primitives for tool in _TOOLS.get(name, (name,))}
        for tool in sorted(tools) or ["no_tool"]:  # an empty list would enable them all
            self.argv += ["--enabled-tools", tool]
        if turn.max_cost_usd is not None and not turn.session:  # it counts the whole session
            self.argv += ["--max-price", str(turn.max_cost_usd)]
        self.argv += protocol.option_words({"--resume": turn.session})
        self._answer = self._earlier = ""

    def read(self, output: bytes) -> Iterator[Signal]:
        event = parse_event(output)
        if session := as_str(event.get("sessionId")):
            yield protocol.SessionSeen(session, self._turn.model)
        self._earlier = self._answer.strip() or self._earlier
        if event.get("type") == "message" and event.get("role") == "assistant":
            parts = as_dicts(event.get("content"))
            self._answer = "".join(as_str(part.get("text")) for part in parts)
        elif event.get("type") == "effect":
            self._answer = ""
            yield from _effect(event)

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        try:
            export = parse_event(self._export.read_bytes())
        except OSError:
            export = {}
        if not as_str(export.get("outcome")):
            return TurnReport(self._answer, protocol.no_result("Vibe", exit_code, stderr))
        usd = as_float(export.get("cost_usd")) or None  # 0 is a model with no prices
        usage = protocol.token_usage(as_dict(export.get("usage")), usd) or Usage()
        if export["outcome"] == "finished":
            return TurnReport(self._answer, None, usage, earlier=self._earlier)
        return TurnReport(self._answer, _fault(export), usage)


def _effect(event: Json) -> Iterator[Signal]:
    detail, state = as_dict(event.get("detail")), as_dict(event.get("state"))
    call, arguments = as_str(event.get("id")), as_dict(detail.get("input"))
    tool = as_str(detail.get("toolName")).rpartition(".")[2]
    path = as_str(arguments.get("filePath"))
    failed = state.get("status") != "completed"
    yield protocol.ToolStarted(call, tool, path or as_str(arguments.get("command")), arguments)
    denied = as_dict(state.get("error")).get("code") == "tool_denied"
    writes = [path] if detail.get("kind") in ("file_write", "file_edit") else []
    yield from protocol.tool_ended(call, tool, arguments, failed, denied, writes)


def _fault(export: Json) -> TurnFault:
    error = as_dict(export.get("error"))
    code, message = as_str(error.get("code")), as_str(error.get("message")) or export["outcome"]
    if code == "invalid_api_key" or re.match(_NO_KEY, message):
        fix = "run `vibe --setup`, or set the provider's key"
        return TurnFault("auth", f"Vibe has no key, or its key was refused ({message}); {fix}")
    if code == "rate_limit" or re.match(r"Server error '(?:503|529)", message):
        return TurnFault("capacity", f"Vibe's provider is at capacity: {message}")
    if export["outcome"] == "price_limit":
        return TurnFault("budget", "Vibe stopped at the cost limit")
    return TurnFault("provider", f"Vibe failed: {message}")
