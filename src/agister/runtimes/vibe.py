"""Mistral Vibe, through `vibe -p --output streaming` and the export that it writes at exit."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agister.common.errors import RunError
from agister.common.text import listing
from agister.runtimes import base
from agister.runtimes.base import (
    Ending,
    Facts,
    Fault,
    Json,
    Send,
    Signal,
    Turn,
    Usage,
    as_toml,
    mapping,
    text,
)

FACTS = Facts(
    command=("vibe",),
    install="uv tool install mistral-vibe",
    reports_tools=False,
    takes_effort=False,
    shortfalls=("It adds a file that the message names as @path, whatever the plan.",),
    instructions=(("AGENTS.md",), ("CLAUDE.md", ".claude/CLAUDE.md")),
)

_BUILT_IN_MODEL = "mistral-medium-3.5"
_NO_KEY = r"Missing \w+ environment variable for |Can't read \w+ from the system keyring"
_TOOLS = {
    "read": ("read_file",),
    "edit": ("read_file", "write_file", "edit"),
    "shell": ("read_file", "write_file", "edit", "bash"),
}
# What is taken from the user's configuration: how to reach a model, and what not to report.
_CARRIED = (
    *("active_model", "providers", "models", "allowed_models", "compaction_model"),
    *("vision_model", "utility_models", "auto_compact_threshold", "api_timeout"),
    *("api_stream_idle_timeout", "enable_system_trust_store", "enable_telemetry"),
    *("console_base_url", "vibe_base_url", "experiments"),
)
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


def takes_schema(schema: Any) -> bool:
    return False


def start(turn: Turn) -> "Exchange":
    return Exchange(turn)


def _check_model(model: str, settings: Json, path: Path) -> None:
    """Given an alias that it does not know, Vibe sends the work to its hosted default."""
    models = settings.get("models")
    aliases = [text(entry.get("alias") or entry.get("name")) for entry in base.mappings(models)]
    known = dict.fromkeys([*aliases, *mapping(models), _BUILT_IN_MODEL])
    if model not in known:
        fix = f"use one of {listing(known)}, or add it to {path}"
        raise RunError("runtime", f"Vibe has no model with the alias {model}; {fix}")


def _private_home(turn: Turn) -> dict[str, str]:
    """No flag switches off hooks, plugins or a trusted folder's files, so Vibe must find none."""
    import tomllib  # `check` loads every adapter, and takes no turn

    user = Path(turn.env.get("HOME", "/"))
    named = turn.env.get("VIBE_HOME") or "~/.vibe"
    real = turn.cwd / (user / named[2:] if named.startswith("~/") else named)
    try:
        settings = tomllib.loads((real / "config.toml").read_text())
    except FileNotFoundError:
        settings = {}
    except (OSError, ValueError) as error:
        said = f"cannot read {real / 'config.toml'} ({error})"
        raise RunError("runtime", f"{said}; correct it, so that Vibe can start") from None
    if turn.model:
        _check_model(turn.model, settings, real / "config.toml")
    home = turn.scratch / "home"
    home.mkdir()
    lines = [f"{key} = {as_toml(settings[key])}\n" for key in _CARRIED if key in settings]
    (home / "config.toml").write_text("".join(lines))
    if (real / ".env").exists():
        (home / ".env").symlink_to(real / ".env")
    return {"VIBE_HOME": str(home), "VIBE_SESSION_LOGGING__SAVE_DIR": str(real / "logs/session")}


class Exchange:
    def __init__(self, turn: Turn) -> None:
        self.opening = Send.whole(turn.message)
        self._turn = turn
        self._export = turn.scratch / "out" / "export.json"
        self.env = _FIXED | _private_home(turn)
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
        if turn.session:
            self.argv += ["--resume", turn.session]
        self._answer = ""

    def read(self, output: bytes) -> Iterator[Signal]:
        event = base.event_in(output)
        if session := text(event.get("sessionId")):
            yield base.Session(session, self._turn.model)
        if event.get("type") == "message" and event.get("role") == "assistant":
            parts = base.mappings(event.get("content"))
            self._answer = "".join(text(part.get("text")) for part in parts)
        elif event.get("type") == "effect":
            self._answer = ""
            yield from _effect(event)

    def finish(self, exit_code: int | None, stderr: str) -> Ending:
        try:
            export = base.event_in(self._export.read_bytes())
        except OSError:
            export = {}
        if not text(export.get("outcome")):
            return Ending(fault=base.no_result("Vibe", exit_code, stderr))
        if export["outcome"] == "finished":
            return Ending(self._answer, None, _usage(export))
        return Ending(None, _fault(export), _usage(export))


def _effect(event: Json) -> Iterator[Signal]:
    detail, state = mapping(event.get("detail")), mapping(event.get("state"))
    call, given = text(event.get("id")), mapping(detail.get("input"))
    tool, path = text(detail.get("toolName")).rpartition(".")[2], text(given.get("filePath"))
    failed = state.get("status") != "completed"
    yield base.ToolStarted(call, tool, path or text(given.get("command")), given)
    if mapping(state.get("error")).get("code") == "tool_denied":
        yield base.Denied(tool, given)
    if path and not failed and detail.get("kind") in ("file_write", "file_edit"):
        yield base.Touched(call, tool, path)
    yield base.ToolEnded(call, failed)


def _usage(export: Json) -> Usage:
    usage = mapping(export.get("usage"))
    if "input_tokens" not in usage:
        return Usage()
    cached = base.whole(usage.get("cached_input_tokens"))
    fresh = max(base.whole(usage["input_tokens"]) - cached, 0)
    usd = base.amount(export.get("cost_usd")) or None  # 0 is a model with no prices
    return Usage(usd, fresh, cached, base.whole(usage.get("output_tokens")))


def _fault(export: Json) -> Fault:
    error = mapping(export.get("error"))
    code, said = text(error.get("code")), text(error.get("message")) or export["outcome"]
    if code == "invalid_api_key" or re.match(_NO_KEY, said):
        fix = "run `vibe --setup`, or set the provider's key"
        return Fault("auth", f"Vibe has no key, or its key was refused ({said}); {fix}")
    if code == "rate_limit" or re.match(r"Server error '(?:503|529)", said):
        return Fault("capacity", f"Vibe's provider is at capacity: {said}")
    if export["outcome"] == "price_limit":
        return Fault("budget", "Vibe stopped at the cost limit")
    return Fault("provider", f"Vibe failed: {said}")
