"""Gemini CLI, through `gemini -o stream-json`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agister.runtimes import protocol
from agister.runtimes.coerce import Json, as_dict, as_int, as_str, parse_event
from agister.runtimes.config import gemini as config
from agister.runtimes.inherit.gemini import reading_flags
from agister.runtimes.protocol import Send, Signal, TurnFault, TurnReport, TurnRequest, Usage
from agister.runtimes.sandbox.other_clis import gemini_needs

CAPABILITIES = protocol.Capabilities(
    command=("gemini",),
    install="npm install -g @google/gemini-cli",
    sandbox_needs=gemini_needs,
    reports_usd=False,
    takes_effort=False,
    shortfalls=("adds a worktree file that the message names as @path, whatever the plan",),
    max_message_bytes=8_000_000,  # it cuts longer input short
    # It loads none by itself in a folder that it does not trust.
    instructions=(("GEMINI.md",), ("AGENTS.md",), ("CLAUDE.md", ".claude/CLAUDE.md")),
    left_out=config.left_out,
)

_SUMMARY_FIELDS = ("command", "file_path", "pattern", "dir_path", "query", "prompt")
_REFUSALS = ("tool_not_registered", "policy_violation", "path_not_in_workspace")
_NO_LOGIN = 41
# After a provider's error, the exit code is the HTTP status modulo 256.
_STATUSES = {status % 256: status for status in (401, 429, 503)}


def start(turn: TurnRequest) -> protocol.Exchange:
    return GeminiExchange(turn)


class GeminiExchange(protocol.Exchange):
    def __init__(self, turn: TurnRequest) -> None:
        # A leading slash would make the message a command.
        self.opening = Send.only(re.sub("^/", " /", turn.message))
        self._telemetry = turn.scratch / "telemetry.json"
        self.env = {
            **config.variables(turn.place),
            "GEMINI_CLI_HOME": str(config.private_home(turn, self._telemetry)),
            "GEMINI_CLI_TRUST_WORKSPACE": "false",  # shuts out the repository's settings
        }
        self.argv = [*turn.command, "-o", "stream-json"]
        # An approval mode is not enough: the model can leave plan mode, and then has every tool.
        for name, rules in config.policies(turn.place, turn.primitives).items():
            (turn.scratch / name).write_text(rules)
            self.argv += ["--policy", str(turn.scratch / name)]
        self.argv += reading_flags(turn)
        self.argv += protocol.option_words({"--model": turn.model, "--resume": turn.session})
        self._answer: list[str] = []
        self._earlier = ""
        self._error = ""
        self._result: Json = {}
        self._open_tools: dict[str, tuple[str, Json]] = {}

    def read(self, output: bytes) -> Iterator[Signal]:
        event = parse_event(output)
        call = as_str(event.get("tool_id"))
        match event.get("type"):
            case "init" if as_str(event.get("session_id")):
                yield protocol.SessionSeen(event["session_id"], as_str(event.get("model")) or None)
            case "message" if event.get("role") == "assistant":
                self._answer.append(as_str(event.get("content")))
            case "tool_use":
                self._earlier = "".join(self._answer).strip() or self._earlier
                self._answer.clear()  # what came before a tool call was not the answer
                name, arguments = as_str(event.get("tool_name")), as_dict(event.get("parameters"))
                self._open_tools[call] = (name, arguments)
                yield protocol.tool_started(call, name, arguments, _SUMMARY_FIELDS)
            case "tool_result" if call in self._open_tools:
                yield from self._tool_ended(call, event)
            case "error":
                self._error = as_str(event.get("message"))
                yield protocol.Notice(f"Gemini CLI: {self._error}")
            case "result":
                self._result = event
                yield protocol.ResultSeen()

    def _tool_ended(self, call: str, event: Json) -> Iterator[Signal]:
        name, arguments = self._open_tools.pop(call)
        failed, error = event.get("status") != "success", as_dict(event.get("error"))
        outside = as_str(error.get("message")).startswith("Path not in workspace")
        denied = outside or error.get("type") in _REFUSALS
        writes = [as_str(arguments.get("file_path"))] if name in ("write_file", "replace") else []
        return protocol.tool_ended(call, name, arguments, failed, denied, writes)

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        usage = _usage(as_dict(self._result.get("stats")))
        if self._result.get("status") == "success":
            answer, cut_short = "".join(self._answer), _cut_short(self._telemetry)
            return TurnReport(answer, None, usage, earlier=self._earlier, cut_short=cut_short)
        error = as_dict(self._result.get("error"))
        message = as_str(error.get("message")) or self._error
        status = _STATUSES.get(exit_code or 0)
        # Google answers a bad key with 400.
        if exit_code == _NO_LOGIN or status == 401 or "API key not valid" in message:
            fix = "run `gemini` and sign in, or set GEMINI_API_KEY"
            fault = protocol.logged_out("Gemini CLI", message, fix)
        elif not self._result:
            fault = protocol.no_result("Gemini CLI", exit_code, stderr)
        elif error.get("type") == "TerminalQuotaError":
            fault = TurnFault(
                "capacity", f"Gemini CLI is at its usage limit: {message}", lasting=True
            )
        elif status:
            state = "rate limited" if status == 429 else "overloaded"
            fault = TurnFault("capacity", f"Gemini CLI is {state}: {message}")
        else:
            fault = TurnFault("provider", f"Gemini CLI failed: {message}")
        return TurnReport("".join(self._answer), fault, usage)


def _cut_short(telemetry: Path) -> str | None:
    """Return why the last reply was cut short, if it was."""
    reasons, is_next = [], False
    with suppress(OSError), telemetry.open(errors="replace") as lines:
        for line in map(str.strip, lines):
            if is_next:
                reasons.append(line.strip('",'))
            is_next = line == '"gen_ai.response.finish_reasons": ['
    return reasons[-1] if reasons and reasons[-1] in ("length", "content_filter") else None


def _usage(stats: Json) -> Usage:
    if "input_tokens" not in stats:
        return Usage()
    prompt, cached = as_int(stats["input_tokens"]), as_int(stats.get("cached"))
    # Thinking is billed as output, but shows only in the total.
    output = max(as_int(stats.get("output_tokens")), as_int(stats.get("total_tokens")) - prompt)
    return Usage(None, max(prompt - cached, 0), cached, output)
