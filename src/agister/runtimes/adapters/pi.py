"""Pi, through `pi -p --mode json`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from agister.runtimes import images, interactive, protocol
from agister.runtimes.coerce import Json, as_dict, as_dicts, as_float, as_int, as_str, parse_event
from agister.runtimes.config import files
from agister.runtimes.inherit import sources
from agister.runtimes.protocol import Send, Signal, TurnFault, TurnReport, TurnRequest, Usage
from agister.runtimes.sandbox.other_clis import pi_needs


def _left_out(place: protocol.ConfigPlace) -> Iterator[protocol.LeftOut]:
    """Yield what Pi runs without. It has no deny rules: its users write extensions for that."""
    own = files.user_folder(place, "PI_CODING_AGENT_DIR", ".pi/agent")
    for folder in (own, *(folder / ".pi" for folder in files.project_folders(place))):
        for kind in ("extensions", "skills", "prompts"):
            for path in sorted(folder.glob(f"{kind}/*")):
                part = kind if kind == "skills" else None
                yield protocol.LeftOut(folder / kind, path.name, kind == "extensions", part)
        file = files.read(folder / "settings.json", files.parse_jsonc)
        guards = [key for key in ("extensions", "packages") if file.values.get(key)]
        yield from files.report(file, () if folder == own else file.values, guards)


CAPABILITIES = protocol.Capabilities(
    command=("pi",),
    install="npm install -g @earendil-works/pi-coding-agent",
    sandbox_needs=lambda turn: pi_needs(turn, _session_folder(turn)),
    shortfalls=("loads no extensions, so a provider that is one needs -e in the agent's command",),
    instructions=(("AGENTS.override.md",), ("AGENTS.md",), ("CLAUDE.md", ".claude/CLAUDE.md")),
    loads_itself=("AGENTS.override.md", "AGENTS.md", "CLAUDE.md"),
    takes_images=True,
    interactive=interactive.pi,
    team_sources=sources.pi,
    left_out=_left_out,
)

_SHUT_OUT = ("--no-approve", "--no-extensions", "--no-mcp", "--no-skills", "--no-prompt-templates")
_REFUSED = r"Not permitted: |Tool \S+ not found"  # by the guard, or left out of --tools
_LOG_IN = "run `pi` and sign in with /login, or set your provider's key"
_NO_KEY = r"(?m)^(?:Error: )?(?:No API key|No models available|Authentication failed|OAuth refresh)"
# Pi gives no error codes, but its message starts with the HTTP status or holds the JSON error.
_STATUS = r'^(?:[\w ]+ \()?(\d{3})\b|^\{.*?"code\\*": ?(\d{3})\b'
_SPENT = (
    r"(?i)insufficient_quota|usage_?limit_?(?:reached|exceeded|error)|usage limit reached"
    r"|^You have hit your \w+ usage limit|reached your specified (?:workspace )?API usage limits"
    r"|credit balance is too low|out of budget"
)


def start(turn: TurnRequest) -> protocol.Exchange:
    return PiExchange(turn)


def _session_folder(turn: TurnRequest) -> str:
    return interactive.pi_session_folder(turn.env, turn.cwd)


class PiExchange(protocol.Exchange):
    def __init__(self, turn: TurnRequest) -> None:
        self.opening = Send.only(turn.message)
        guard = turn.scratch / "guard.js"
        guard.write_bytes(Path(__file__).with_name("pi_guard.js").read_bytes())
        plan = {"root": str(turn.cwd), "tools": turn.primitives, "granted": sorted(turn.granted)}
        plan["reads"] = [str(folder) for folder in turn.also_reads]
        self.env = {"AGISTER_PI_PLAN": json.dumps(plan), "PI_SKIP_VERSION_CHECK": "1"}
        self.argv = [*turn.command, "-p", "--mode", "json", *_SHUT_OUT, "-e", str(guard)]
        self.argv += ["--tools", ",".join(turn.primitives)] if turn.primitives else ["--no-tools"]
        options = {
            "--model": turn.model,
            "--thinking": turn.effort,
            "--session-dir": _session_folder(turn),
            "--session": turn.session,
        }
        self.argv += protocol.option_words(options)
        self.argv += [f"@{path}" for path in images.as_files(turn)]
        self._model = turn.model
        self._last: Json = {}
        self._earlier = ""
        self._usages: list[Json] = []
        self._open_tools: dict[str, tuple[str, Json]] = {}

    def read(self, output: bytes) -> Iterator[Signal]:
        event = parse_event(output)
        message, call = as_dict(event.get("message")), as_str(event.get("toolCallId"))
        match event.get("type"):
            case "session" if as_str(event.get("id")):
                yield protocol.SessionSeen(event["id"], self._model)
            case "message_end" if message.get("role") == "assistant":
                self._earlier = _text_of(self._last).strip() or self._earlier
                self._last = message
                self._usages.append(as_dict(message.get("usage")))  # other events repeat it
            case "compaction_end":
                self._usages.append(as_dict(as_dict(event.get("result")).get("usage")))
            case "tool_execution_start":
                name, arguments = as_str(event.get("toolName")), as_dict(event.get("args"))
                self._open_tools[call] = (name, arguments)
                yield protocol.tool_started(call, name, arguments, ("command", "pattern", "path"))
            case "tool_execution_end" if call in self._open_tools:
                yield from self._tool_ended(call, event)
            case "auto_retry_start":
                error = as_str(event.get("errorMessage"))
                if as_int(event.get("attempt")) > 1 and _fault(error).kind != "provider":
                    yield protocol.Abort()  # longer waits are the agent's capacity_waits
                else:
                    yield protocol.Notice(f"Pi retried a request ({error})")
            case "agent_settled":
                yield protocol.ResultSeen()

    def _tool_ended(self, call: str, event: Json) -> Iterator[Signal]:
        name, arguments = self._open_tools.pop(call)
        failed = bool(event.get("isError"))
        denied = failed and bool(re.match(_REFUSED, _text_of(as_dict(event.get("result")))))
        path = as_str(arguments.get("path")).removeprefix("@") if name in ("write", "edit") else ""
        return protocol.tool_ended(call, name, arguments, failed, denied, [path])

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        # Pi exits with 0 after a provider's error, so the last message decides.
        usage, reason = _usage(self._usages), self._last.get("stopReason")
        answer = _text_of(self._last)
        if reason in ("error", "aborted"):
            error = as_str(self._last.get("errorMessage")) or reason
            return TurnReport(answer, _fault(error), usage)
        if reason == "length":
            return TurnReport(answer, None, usage, cut_short="the model's output limit, maxTokens")
        if reason == "stop":
            return TurnReport(answer, None, usage, earlier=self._earlier)
        if not self._last and re.search(_NO_KEY, stderr):
            return TurnReport(None, protocol.logged_out("Pi", "", _LOG_IN), usage)
        return TurnReport(None, protocol.no_result("Pi", exit_code, stderr), usage, partial=True)


def _text_of(message: Json) -> str:
    blocks = as_dicts(message.get("content"))
    return "\n".join(as_str(block.get("text")) for block in blocks if block.get("type") == "text")


def _usage(reports: list[Json]) -> Usage:
    def total(*names: str) -> int:
        return sum(as_int(report.get(name)) for report in reports for name in names)

    # Pi shows 0 for a server that counts no tokens, and for a model that has no prices.
    used = [r for r in reports if as_int(r.get("input")) or as_int(r.get("output"))]
    if not used:
        return Usage()
    costs = [as_float(as_dict(report.get("cost")).get("total")) or 0.0 for report in used]
    usd = sum(costs) if all(costs) else None
    return Usage(usd, total("input", "cacheWrite"), total("cacheRead"), total("output"))


def _fault(error: str) -> TurnFault:
    matched = re.match(_STATUS, error[:2000])
    status = matched and (matched[1] or matched[2])
    if status == "401" or re.match(_NO_KEY, error):
        return protocol.logged_out("Pi", error, _LOG_IN)
    if status == "402" or re.search(_SPENT, error):
        message = f"Pi is out of credit or at its usage limit: {error}"
        return TurnFault("capacity", message, lasting=True)
    if status in ("429", "503", "529") or '"overloaded_error"' in error:
        state = "rate limited" if status == "429" else "overloaded"
        return TurnFault("capacity", f"Pi is {state}: {error}")
    return TurnFault("provider", f"Pi failed: {error}")
