"""Codex, through `codex exec --json`."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from agister.common.errors import Fix
from agister.runtimes import images, interactive, protocol, schemas
from agister.runtimes.adapters.codex_sandbox import UNCONFINED, confinement
from agister.runtimes.asking import codex as asking
from agister.runtimes.coerce import Json, as_dict, as_dicts, as_str, parse_event
from agister.runtimes.config import codex as config
from agister.runtimes.config.files import as_toml
from agister.runtimes.config.hooks import HOOK_TRUST, codex_flags
from agister.runtimes.inherit import codex as inherit
from agister.runtimes.inherit import sources
from agister.runtimes.protocol import Send, Signal, TurnFault, TurnReport, TurnRequest, Usage
from agister.runtimes.sandbox.codex import sandbox_needs
from agister.runtimes.servers import codex as servers

_SANDBOX = protocol.Sandbox(
    probe=("sandbox", "-P", ":read-only", "--", "/bin/sh", "-c", ":"),
    failure=r"(?m)^(?:bwrap|sandbox-exec): .*|^.*panicked at \S*linux-sandbox.*",
    fixes=(
        "allow unprivileged user namespaces (on Ubuntu, with the sysctl "
        "kernel.apparmor_restrict_unprivileged_userns=0), run it outside any other sandbox",
        Fix("choose another agent with {option}", "agent"),
    ),
    unused_by=(UNCONFINED, "--dangerously-bypass-approvals-and-sandbox", "--yolo"),
)

# Features that act outside the sandbox, and one that would retry for ever.
_DISABLED = ("plugins", "apps", "image_generation", "unbounded_connection_retries")
# The sandbox makes these in the worktree while a command runs, and a signal leaves them there.
_MOUNT_POINTS = (".agents", ".aws", ".codex")
_TOOLS = {
    "command_execution": ("shell", "command"),
    "file_change": ("apply_patch", "changes"),
    "web_search": ("web_search", "query"),
    "mcp_tool_call": ("mcp", "tool"),
}
_NO_IMAGES = (
    "Codex splits the path of an image at each comma, so it is shown none; "
    "give Agister a home whose path has no comma"
)
_LOG_IN = "run `codex login`, or set CODEX_API_KEY"
_STATUS = r"(?:unexpected status|exceeded retry limit, last status:) "
# A 401 on its WebSocket does not count: a gateway may refuse that, yet take the key over HTTP.
_REJECTED = r"(?s)Reconnecting\S* \S+ \(unexpected status 401(?!.*url: ws)"
_RESET_TIME = r"[Tt]ry again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+):(\d\d) ([AP])M"
# Codex gives no error codes. These match only the start of its own failure message.
_CAPACITY = (
    (r"You.ve hit your usage limit|You hit your spend cap", "is at its usage limit", True),
    (r"Quota exceeded|Your workspace is out of credits", "is out of credit", True),
    (
        rf"{_STATUS}429|(?:stream disconnected before completion: )?rate limit",
        "is rate limited",
        False,
    ),
    (rf"{_STATUS}(?:503|529)|Selected model is at capacity", "is overloaded", False),
)

CAPABILITIES = protocol.Capabilities(
    command=("codex",),
    install="npm install -g @openai/codex",
    sandbox_needs=sandbox_needs,
    reports_usd=False,
    max_message_chars=1_048_576,
    instructions=(("AGENTS.override.md",), ("AGENTS.md",), ("CLAUDE.md", ".claude/CLAUDE.md")),
    loads_itself=("AGENTS.override.md", "AGENTS.md"),
    sandbox=_SANDBOX,
    servers=servers.SUPPORT,
    asking=asking.ASKING,
    takes_schema=lambda schema: schemas.strict(schema) is not None,
    takes_images=True,
    interactive=interactive.codex,
    team_sources=sources.codex,
    left_out=config.left_out,
)


def start(turn: TurnRequest) -> protocol.Exchange:
    exchange = CodexExchange(turn)
    return asking.CodexAsking(exchange, turn) if turn.asks else exchange


def _plan_settings(turn: TurnRequest) -> Json:
    settings: Json = {
        "approval_policy": "never",
        **inherit.settings(turn),
        "project_doc_max_bytes": 16 * 1024 * 1024,  # it would cut AGENTS.md at 32 KiB
        "web_search": "live" if "network" in turn.granted else "disabled",
    }
    settings |= asking.settings(turn)
    return settings | ({"model_reasoning_effort": turn.effort} if turn.effort else {})


class CodexExchange(protocol.Exchange):
    def __init__(self, turn: TurnRequest) -> None:
        self.opening = Send.only(turn.message)
        self._turn = turn
        self._schema = schemas.strict(turn.schema)
        carried, self.env = config.login(turn.place, turn.command)
        self._model = turn.model or as_str(carried.get("model")) or None
        self._confinement = confinement(turn, carried)
        server_settings, server_env = servers.settings(turn)
        carried |= server_settings
        self.env |= server_env
        self.argv = [
            *(*turn.command, "exec", "--json", "--ignore-user-config", "--skip-git-repo-check"),
            *("-C", str(turn.cwd), *self._confinement.flags),
        ]
        for key, value in (carried | _plan_settings(turn) | self._confinement.settings).items():
            self.argv += ["-c", f"{key}={as_toml(value)}"]
        self.argv += [word for feature in _DISABLED for word in ("--disable", feature)]
        self.argv += codex_flags(turn, asking.hooks(turn))
        self._subagents = inherit.SubagentSpend(turn)
        self.argv += protocol.option_words({"-m": turn.model})
        if self._schema:
            path = turn.scratch / "schema.json"
            path.write_text(json.dumps(self._schema))
            self.argv += ["--output-schema", str(path)]
        # A resumed thread forgets its flags, and takes them only before `resume`.
        self.argv += ["resume", turn.session] if turn.session else []
        self._notices = list(self._confinement.notices)
        if turn.images and "," in str(turn.scratch):
            self._notices.append(_NO_IMAGES)
        else:
            self.argv += [f"--image={path}" for path in images.as_files(turn)]
        self.argv.append("-")
        self._thread = ""
        self._answer = self._earlier = ""
        self._has_run_a_command = False
        self._sandbox_failure = ""
        self._last: Json = {}
        self._open_tools: dict[str, str] = {}
        self._rejections = 0
        mounts = (
            _MOUNT_POINTS
            if turn.primitives[0] == "workspace-write" and not turn.is_sandboxed
            else ()
        )
        self._mount_points = [turn.cwd / name for name in mounts if not (turn.cwd / name).exists()]

    def read(self, output: bytes) -> Iterator[Signal]:
        event = parse_event(output)
        match event.get("type"):
            case "thread.started" if as_str(event.get("thread_id")):
                self._thread = event["thread_id"]
                yield protocol.SessionSeen(self._thread, self._model)
                yield from map(protocol.Notice, self._notices)
            case "item.started" | "item.completed":
                yield from self._item(as_dict(event.get("item")), event["type"] == "item.completed")
            case "error" if re.match(_REJECTED, as_str(event.get("message"))):
                # It would try six times. One rejection may be a token being refreshed.
                self._rejections += 1
                if self._rejections > 1:
                    yield protocol.Abort()
            case "error" if as_str(event.get("message")).startswith("Reconnecting"):
                yield protocol.Notice(f"Codex: {event['message']}")
            case "turn.completed" | "turn.failed":
                self._last = event
                place, own = self._turn.place, self._turn.scratch / "cli"
                if not self._model and (model := config.model_of(place, self._thread, own)):
                    yield protocol.SessionSeen(self._thread, model)
                yield protocol.ResultSeen()

    def _item(self, item: Json, ended: bool) -> Iterator[Signal]:
        kind, call = as_str(item.get("type")), as_str(item.get("id"))
        if kind != "error":
            self._rejections = 0
        if kind == "agent_message" and ended:
            self._earlier = self._answer if self._answer.strip() else self._earlier
            self._answer = as_str(item.get("text"))
        if kind == "command_execution" and ended:
            yield from self._command_ended(item)
        if kind == "error" and ended and HOOK_TRUST not in as_str(item.get("message")):
            yield protocol.Notice(f"Codex: {as_str(item.get('message'))}")
        if kind not in _TOOLS:
            return
        tool, field = _TOOLS[kind]
        paths = [as_str(change.get("path")) for change in as_dicts(item.get("changes"))]
        if call not in self._open_tools:
            self._open_tools[call] = as_str(item.get(field)) or tool
            # What came before a tool call was not the answer.
            self._earlier = self._answer if self._answer.strip() else self._earlier
            self._answer = ""
            # A patch's text is not reported, so two patches to one file must not look the same.
            arguments = call if paths else item.get(field)
            summary = " ".join(paths) or as_str(arguments)
            if kind == "mcp_tool_call":
                yield servers.tool_started(call, item)
            else:
                yield protocol.ToolStarted(call, tool, summary, arguments)
        if ended:
            del self._open_tools[call]
            failed = item.get("status") in ("failed", "declined")
            yield from protocol.tool_ended(call, tool, {}, failed, denied=False, writes=paths)

    def _command_ended(self, item: Json) -> Iterator[Signal]:
        failure = re.match(_SANDBOX.failure, as_str(item.get("aggregated_output"))[:2000].lstrip())
        is_own = re.search("bwrap|sandbox-exec", as_str(item.get("command")))
        if item.get("status") == "failed" and failure and not is_own:
            self._sandbox_failure = failure[0]
            yield protocol.Notice(f"Codex's sandbox failed for a command ({failure[0]})")
        else:
            self._has_run_a_command = True

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        for folder in self._mount_points:
            with suppress(OSError):  # absent, or not empty
                folder.rmdir()
        answer, earlier = self._answer, self._earlier
        if self._schema:
            answer = schemas.restore(answer, self._turn.schema, was_strict=True)
            earlier = schemas.restore(earlier, self._turn.schema, was_strict=True)
        totals = protocol.token_usage(as_dict(self._last.get("usage")))
        usage = totals.since(self._turn.totals) if totals else Usage()
        usage = self._subagents.added_to(usage, self._thread)
        fault, unfinished = self._failure(exit_code, stderr), tuple(self._open_tools.values())
        return TurnReport(
            answer,
            fault,
            usage,
            totals,
            earlier=earlier,
            unfinished=unfinished,
            failed_servers=servers.failures(self._turn, stderr),
        )

    def _failure(self, exit_code: int | None, stderr: str) -> TurnFault | None:
        if self._last.get("type") == "turn.failed":
            return _fault(as_str(as_dict(self._last.get("error")).get("message")))
        if not self._last:
            if self._rejections > 1 or re.search(r"^Error: Not logged in", stderr, re.MULTILINE):
                return protocol.logged_out("Codex", "", _LOG_IN)
            return protocol.no_result("Codex", exit_code, stderr)
        if self._sandbox_failure and not self._has_run_a_command:
            cause = f"Codex's sandbox could not start, so no command ran ({self._sandbox_failure})"
            return TurnFault("runtime", cause, fixes=_SANDBOX.fixes)
        if not self._answer.strip() and (refusal := re.search(r"patch rejected: .*", stderr)):
            cause = f"Codex gave no answer after a refusal ({refusal[0]})"
            return TurnFault("provider", cause, by_agent=True)
        return None


def _fault(message: str) -> TurnFault:
    if re.match(rf"{_STATUS}401|Your access token could not be refreshed", message):
        return protocol.logged_out("Codex", message, _LOG_IN)
    if missing := re.match(r"Missing environment variable: `(\w+)`", message):
        return TurnFault("auth", f"Codex has no key for its model provider; set {missing[1]}")
    for pattern, state, lasting in _CAPACITY:
        if re.match(pattern, message, re.IGNORECASE):
            return TurnFault("capacity", f"Codex {state}: {message}", _reset_time(message), lasting)
    is_full = message.startswith("Codex ran out of room")
    return TurnFault("provider", f"Codex failed: {message}", context_full=is_full)


def _reset_time(message: str) -> float | None:
    """Read when a limit ends: a local time to the minute, with a date unless it is today."""
    matched = re.search(_RESET_TIME, message)
    if not matched:
        return None
    date, year, hours, minutes, half = matched.groups()
    try:
        day = datetime.strptime(f"{date} {year}", "%b %d %Y") if date else datetime.now()
        hour = int(hours) % 12 + (12 if half == "P" else 0)
        return day.replace(hour=hour, minute=int(minutes), second=59, microsecond=0).timestamp()
    except ValueError:
        return None
