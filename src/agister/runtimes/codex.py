"""Codex, through `codex exec --json`."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from agister.runtimes import base, logins, schemas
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
    command=("codex",),
    install="npm install -g @openai/codex",
    reports_usd=False,
    max_message_chars=1_048_576,
    instructions=(("AGENTS.override.md",), ("AGENTS.md",), ("CLAUDE.md", ".claude/CLAUDE.md")),
    loads_itself=("AGENTS.override.md", "AGENTS.md"),
)

# All but the last act outside the sandbox.
_DISABLED = ("hooks", "plugins", "apps", "image_generation", "unbounded_connection_retries")
# The sandbox makes these in the worktree while a command runs, and a signal leaves them there.
_MOUNT_POINTS = (".agents", ".aws", ".codex")
_TOOLS = {
    "command_execution": ("shell", "command"),
    "file_change": ("apply_patch", "changes"),
    "web_search": ("web_search", "query"),
    "mcp_tool_call": ("mcp", "tool"),
}
_LOGGED_OUT = (
    "Codex is not logged in, or its key was refused; run `codex login`, or set CODEX_API_KEY"
)
_STATUS = r"(?:unexpected status|exceeded retry limit, last status:) "
# Not over its WebSocket, which a gateway may refuse while it takes the same key over HTTP.
_REJECTED = r"(?s)Reconnecting\S* \S+ \(unexpected status 401(?!.*url: ws)"
# Codex gives no error codes. These match only the start of its own failure message.
_CAPACITY = (
    (r"You.ve hit your usage limit", "is at its usage limit", True),
    (r"Quota exceeded", "is out of credit", True),
    (
        rf"{_STATUS}429|(?:stream disconnected before completion: )?[Rr]ate limit",
        "is rate limited",
        False,
    ),
    (rf"{_STATUS}(?:503|529)|Selected model is at capacity", "is overloaded", False),
)


def takes_schema(schema: Any) -> bool:
    return schemas.strict(schema) is not None


def start(turn: Turn) -> "Exchange":
    return Exchange(turn)


def _plan_settings(turn: Turn) -> Json:
    settings: Json = {
        "approval_policy": "never",
        "agents.enabled": False,  # what subagents spend is not in the reported usage
        "project_doc_max_bytes": 16 * 1024 * 1024,  # it would cut AGENTS.md at 32 KiB
        "sandbox_workspace_write.writable_roots": [],
        "sandbox_workspace_write.network_access": "network" in turn.granted,
        "sandbox_workspace_write.exclude_slash_tmp": "host.write" not in turn.granted,
        "sandbox_workspace_write.exclude_tmpdir_env_var": "host.write" not in turn.granted,
        "web_search": "live" if "network" in turn.granted else "disabled",
    }
    return settings | ({"model_reasoning_effort": turn.effort} if turn.effort else {})


def _private_temp(turn: Turn, carried: Json) -> Json:
    """With no temp directory to write to, tools such as pytest use the worktree as one."""
    if turn.primitives[0] != "workspace-write" or "host.write" in turn.granted:
        return {}
    folder = turn.scratch / "tmp"
    folder.mkdir()
    settings: Json = {
        "sandbox_workspace_write.writable_roots": [str(folder)],
        "shell_environment_policy.set.TMPDIR": str(folder),
    }
    only = mapping(carried.get("shell_environment_policy")).get("include_only")
    if only and isinstance(only, list):  # it applies after `set`
        settings["shell_environment_policy.include_only"] = [*only, "TMPDIR"]
    return settings


class Exchange:
    def __init__(self, turn: Turn) -> None:
        self.opening = Send.whole(turn.message)
        self._turn = turn
        self._structured = turn.schema is not None and takes_schema(turn.schema)
        login = logins.codex_login(turn.env)
        self.env = login.env
        # What the agent's own command sets wins over the user's configuration.
        own = {re.split(r"[.=]", word)[0] for word in turn.command[1:] if "=" in word}
        carried = {key: value for key, value in login.settings.items() if key not in own}
        self._model = turn.model or text(carried.get("model")) or None
        self.argv = [
            *(*turn.command, "exec", "--json", "--ignore-user-config", "--ignore-rules"),
            *("--skip-git-repo-check", "-C", str(turn.cwd), "-s", turn.primitives[0]),
        ]
        for key, value in (carried | _plan_settings(turn) | _private_temp(turn, carried)).items():
            self.argv += ["-c", f"{key}={as_toml(value)}"]
        self.argv += [word for feature in _DISABLED for word in ("--disable", feature)]
        if turn.model:
            self.argv += ["-m", turn.model]
        if self._structured:
            path = turn.scratch / "schema.json"
            path.write_text(json.dumps(schemas.strict(turn.schema)))
            self.argv += ["--output-schema", str(path)]
        # A resumed thread forgets its flags, and takes them only before `resume`.
        self.argv += ["resume", turn.session, "-"] if turn.session else ["-"]
        self._answer = ""
        self._last: Json = {}
        self._open_tools: set[str] = set()
        self._rejections = 0
        mounts = _MOUNT_POINTS if turn.primitives[0] == "workspace-write" else ()
        self._litter = [turn.cwd / name for name in mounts if not (turn.cwd / name).exists()]

    def read(self, output: bytes) -> Iterator[Signal]:
        event = base.event_in(output)
        match event.get("type"):
            case "thread.started" if text(event.get("thread_id")):
                yield base.Session(event["thread_id"], self._model)
            case "item.started" | "item.completed":
                yield from self._item(mapping(event.get("item")), event["type"] == "item.completed")
            case "error" if re.match(_REJECTED, text(event.get("message"))):
                # It would try six times. One rejection may be a token being refreshed.
                self._rejections += 1
                if self._rejections > 1:
                    yield base.Hopeless()
            case "error" if text(event.get("message")).startswith("Reconnecting"):
                yield base.Notice(f"Codex: {event['message']}")
            case "turn.completed" | "turn.failed":
                self._last = event
                yield base.Settled()

    def _item(self, item: Json, ended: bool) -> Iterator[Signal]:
        kind, call = text(item.get("type")), text(item.get("id"))
        if kind != "error":
            self._rejections = 0
        if kind == "agent_message" and ended:
            self._answer = text(item.get("text"))
        if kind == "error" and ended:
            yield base.Notice(f"Codex: {text(item.get('message'))}")
        if kind not in _TOOLS:
            return
        tool, field = _TOOLS[kind]
        paths = [text(change.get("path")) for change in base.mappings(item.get("changes"))]
        if call not in self._open_tools:
            self._open_tools.add(call)
            # A patch's text is not reported, so two patches to one file must not look the same.
            given = call if paths else item.get(field)
            yield base.ToolStarted(call, tool, " ".join(paths) or text(given), given)
        if ended:
            self._open_tools.discard(call)
            failed = item.get("status") in ("failed", "declined")
            yield from (base.Touched(call, tool, path) for path in paths if path and not failed)
            yield base.ToolEnded(call, failed)

    def finish(self, exit_code: int | None, stderr: str) -> Ending:
        for folder in self._litter:
            with suppress(OSError):  # absent, or not empty
                folder.rmdir()
        if self._last.get("type") == "turn.failed":
            return Ending(fault=_fault(text(mapping(self._last.get("error")).get("message"))))
        if not self._last:
            if self._rejections > 1 or re.search(r"^Error: Not logged in", stderr, re.MULTILINE):
                return Ending(fault=Fault("auth", _LOGGED_OUT))
            return Ending(fault=base.no_result("Codex", exit_code, stderr))
        totals = _totals(mapping(self._last.get("usage")))
        usage = totals.since(self._turn.totals) if totals else Usage()
        refusal = re.search(r"patch rejected: .*", stderr)
        if not self._answer.strip() and refusal:
            fault = Fault("provider", f"Codex gave no answer after a refusal ({refusal[0]})")
            return Ending(None, fault, usage, totals)
        answer = self._answer
        if self._structured:
            answer = schemas.restore(answer, self._turn.schema, was_strict=True)
        return Ending(answer, None, usage, totals)


def _totals(usage: Json) -> Usage | None:
    if "input_tokens" not in usage:
        return None
    cached = base.whole(usage.get("cached_input_tokens"))
    fresh = max(base.whole(usage["input_tokens"]) - cached, 0)
    return Usage(None, fresh, cached, base.whole(usage.get("output_tokens")))


def _fault(said: str) -> Fault:
    if re.match(rf"{_STATUS}401|Your access token could not be refreshed", said):
        return Fault("auth", _LOGGED_OUT)
    if missing := re.match(r"Missing environment variable: `(\w+)`", said):
        return Fault("auth", f"Codex has no key for its model provider; set {missing[1]}")
    for pattern, state, lasting in _CAPACITY:
        if re.match(pattern, said):
            return Fault("capacity", f"Codex {state}: {said}", _reset_time(said), lasting)
    return Fault("provider", f"Codex failed: {said}")


def _reset_time(said: str) -> float | None:
    """The notice gives a local time to the minute, with a date only if it is not today."""
    found = re.search(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+):(\d\d) ([AP])M", said)
    if not found:
        return None
    try:
        day = (
            datetime.strptime(f"{found[1]} {found[2]}", "%b %d %Y") if found[1] else datetime.now()
        )
        hour = int(found[3]) % 12 + (12 if found[5] == "P" else 0)
        return day.replace(hour=hour, minute=int(found[4]), second=59, microsecond=0).timestamp()
    except ValueError:
        return None
