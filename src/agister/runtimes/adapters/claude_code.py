"""Claude Code, through `claude -p --output-format stream-json`."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from agister.common.errors import Fix
from agister.common.jsonvalues import as_text
from agister.runtimes import images, interactive, protocol, schemas
from agister.runtimes.asking.claude_code import ASKING, ClaudeAsking
from agister.runtimes.coerce import (
    Json,
    as_dict,
    as_dicts,
    as_float,
    as_int,
    as_str,
    as_strs,
    parse_event,
)
from agister.runtimes.config import claude_code as config
from agister.runtimes.inherit import claude_code as inherit
from agister.runtimes.inherit import sources
from agister.runtimes.protocol import Send, Signal, TurnFault, TurnReport, TurnRequest, Usage
from agister.runtimes.sandbox.claude_code import sandbox_needs
from agister.runtimes.servers import claude_code as servers

_WRITING_TOOLS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_READING_TOOLS = ("Read", "Glob", "Grep")  # allowed inside the worktree without a rule
_SUMMARY_FIELDS = ("command", "file_path", "notebook_path", "pattern", "url", "query")
_MAX_ARGUMENT = 100_000
_LOG_IN = "run `claude` and sign in with /login, or set ANTHROPIC_API_KEY"
# Signing in again does not help with these, and Claude Code's own words say what does.
_ACCOUNT_ERRORS = (
    *("oauth_org_not_allowed", "account_on_hold", "verification_required"),
    "cloud_credential_error",
)
_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY")
_SPEND_LIMIT = r"(?i)you have reached your specified (?:workspace )?API usage limits"
_RESET_TIME = r"(?i)regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC"
_CUT_OFF_REASONS = ("max_tokens", "refusal", "model_context_window_exceeded", "pause_turn")
_ANSWERED_OVER_BUDGET = ("error_max_budget_usd", "end_turn")
_CONTINUE_PROMPT = "Output token limit hit"  # how it asks the model for the rest of an answer
_ENV = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or "@/some/file" in a value would inline that file
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # an unrecorded input, shared between worktrees
}


def _takes_schema(schema: Any) -> bool:
    adapted = schemas.portable(schema)
    return adapted is not None and len(json.dumps(adapted)) < _MAX_ARGUMENT


CAPABILITIES = protocol.Capabilities(
    command=("claude",),
    install="npm install -g @anthropic-ai/claude-code",
    sandbox_needs=sandbox_needs,
    max_message_bytes=10_000_000,
    # Without its settings files it does not load these, so they go in the message.
    instructions=(("CLAUDE.md", ".claude/CLAUDE.md"), ("AGENTS.md",)),
    takes_schema=_takes_schema,
    servers=servers.SUPPORT,
    takes_images=True,
    interactive=interactive.claude_code,
    team_sources=sources.claude_code,
    asking=ASKING,
    left_out=config.left_out,
)


def start(turn: TurnRequest) -> protocol.Exchange:
    exchange = ClaudeExchange(turn)
    return ClaudeAsking(exchange, turn) if turn.asks else exchange


def _allow_rules(tools: tuple[str, ...]) -> list[str]:
    # A bare "Write" rule would allow writing anywhere. "Edit" covers every writing tool, and in
    # a flag "/" is where the turn began, whereas "./" would follow the shell's `cd`.
    rules = ("Edit(/**)" if t in _WRITING_TOOLS else t for t in tools if t not in _READING_TOOLS)
    return list(dict.fromkeys(rules))


class ClaudeExchange(protocol.Exchange):
    def __init__(self, turn: TurnRequest) -> None:
        self.opening = Send.only(turn.message)
        self._turn = turn
        self._structured = turn.schema is not None and _takes_schema(turn.schema)
        self.env = config.variables(turn) | _ENV
        tools = [*turn.primitives, *inherit.tools(turn)]
        self.argv = [
            *(*turn.command, "-p", "--output-format", "stream-json", "--verbose"),
            *("--setting-sources", "", "--strict-mcp-config"),
            *("--permission-mode", "dontAsk", "--tools", ",".join(tools)),
            *inherit.flags(turn),
        ]
        if turn.images and not turn.asks:  # only this form of input has room for them
            self.argv += ["--input-format", "stream-json"]
            self.opening = Send.only(json.dumps(images.claude_message(turn)) + "\n")
        if settings := inherit.with_inherited(config.settings(turn.place), turn):
            path = turn.scratch / "settings.json"
            path.write_text(json.dumps(settings))
            self.argv += ["--settings", str(path)]
        server_flags, server_env = servers.arguments(turn)
        self.argv += server_flags
        self.env |= server_env
        schema = json.dumps(schemas.portable(turn.schema)) if self._structured else None
        budget = f"{turn.max_cost_usd or 0:.10f}".rstrip("0").rstrip(".")
        options = {
            "--allowedTools": ",".join(
                [*_allow_rules(turn.primitives), *servers.allow_rules(turn)]
            ),
            "--model": turn.model,
            "--effort": turn.effort,
            "--json-schema": schema,
            "--max-budget-usd": budget if turn.max_cost_usd else None,
            "--resume": turn.session,
        }
        self.argv += protocol.option_words(options)
        self._results: list[Json] = []
        self._open_tools: dict[str, tuple[str, Json]] = {}
        self._denied: set[str] = set()
        self._tasks: dict[str, str] = {}
        self._killed: list[str] = []
        self._texts: list[str] = []  # the model's text since its last tool call
        self._earlier = ""
        self._was_continued = False
        self._in_turn = False
        self._error = ""
        self._limit: Json = {}
        self._rejections = 0

    def read(self, output: bytes) -> Iterator[Signal]:
        event = parse_event(output)
        blocks = as_dicts(as_dict(event.get("message")).get("content"))
        match event.get("type"):
            case "system":
                yield from self._system(event)
            case "assistant":
                self._error = as_str(event.get("error"))
                self._rejections = self._rejections if self._error else 0
                if not self._error and not event.get("parent_tool_use_id"):
                    self._add_text(blocks)
                yield from (self._tool_started(b) for b in blocks if b.get("type") == "tool_use")
            case "user":
                if any(as_str(block.get("text")).startswith(_CONTINUE_PROMPT) for block in blocks):
                    self._was_continued = True
                elif not event.get("parent_tool_use_id"):
                    self._begin_answer()
                for block in blocks:
                    yield from self._tool_ended(block)
            case "rate_limit_event":
                self._limit = as_dict(event.get("rate_limit_info"))
            case "result":
                self._results.append(event)
                self._in_turn = False
                for denial in as_dicts(event.get("permission_denials")):
                    yield from self._denial(denial, denial.get("tool_input"))
                yield protocol.ResultSeen(not self._tasks)

    def _add_text(self, blocks: list[Json]) -> None:
        for block in blocks:
            if block.get("type") == "tool_use":
                self._begin_answer()
            elif block.get("type") == "text":
                self._texts.append(as_str(block.get("text")))

    def _begin_answer(self) -> None:
        if "".join(self._texts).strip():
            self._earlier = "".join(self._texts)
        self._texts, self._was_continued = [], False

    def _started(self, event: Json) -> Iterator[Signal]:
        source = as_str(event.get("apiKeySource")) or None
        if session := as_str(event.get("session_id")):
            yield protocol.SessionSeen(session, as_str(event.get("model")) or None, source)
        if source == "ANTHROPIC_API_KEY" and config.has_subscription(self._turn.place):
            warning = "Claude Code bills ANTHROPIC_API_KEY, not your stored login"
            yield protocol.Notice(f"{warning}; unset it to use the login")

    def _system(self, event: Json) -> Iterator[Signal]:
        match event.get("subtype"):
            case "init":
                self._in_turn = True
                yield protocol.ResultSeen(False)
                self._begin_answer()
                yield from self._started(event)
                yield from servers.failures(self._turn, event)
            case "model_fallback":
                was, now = as_str(event.get("original_model")), as_str(event.get("fallback_model"))
                yield protocol.Notice(f"Claude Code switched from {was} to {now}")
            case "permission_denied":
                _, arguments = self._open_tools.get(as_str(event.get("tool_use_id")), ("", {}))
                yield from self._denial(event, arguments)
            case "api_retry" if event.get("error_status") == 401:
                # It would retry for three minutes. One rejection may be a token being refreshed.
                self._rejections += 1
                if self._rejections > 1:
                    yield protocol.Abort()
            case "api_retry":
                status = event.get("error_status") or "no answer"
                yield protocol.Notice(f"Claude Code retried a request ({status})")
            case "task_started":
                task = as_str(event.get("task_id"))
                self._tasks[task] = as_str(event.get("description")) or f"task {task}"
                yield protocol.ResultSeen(False)
            case "task_notification":
                task = self._tasks.pop(as_str(event.get("task_id")), "")
                if task and not self._in_turn and event.get("status") in ("stopped", "killed"):
                    self._killed.append(task)
                is_idle = not self._tasks and not self._in_turn
                yield protocol.ResultSeen(is_idle and bool(self._results))

    def _tool_started(self, block: Json) -> Signal:
        name, arguments = as_str(block.get("name")), as_dict(block.get("input"))
        self._open_tools[as_str(block.get("id"))] = (name, arguments)
        return protocol.tool_started(as_str(block.get("id")), name, arguments, _SUMMARY_FIELDS)

    def _tool_ended(self, block: Json) -> Iterator[Signal]:
        call = as_str(block.get("tool_use_id"))
        if block.get("type") != "tool_result" or call not in self._open_tools:
            return
        name, arguments = self._open_tools.pop(call)
        failed = bool(block.get("is_error"))
        path = as_str(arguments.get("file_path") or arguments.get("notebook_path"))
        if name in _WRITING_TOOLS and path and not failed:
            yield protocol.FileTouched(call, name, path)
        # A tool that the plan left out fails like any other, and is in no list of denials.
        if failed and "No such tool available" in as_text(block.get("content")):
            yield from self._denial({"tool_use_id": call, "tool_name": name}, arguments)
        yield protocol.ToolFinished(call, failed)

    def _denial(self, denial: Json, arguments: Any) -> Iterator[Signal]:
        if (call := as_str(denial.get("tool_use_id"))) not in self._denied:
            self._denied.add(call)
            yield protocol.Denied(as_str(denial.get("tool_name")), arguments)

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        last = self._results[-1] if self._results else {}
        totals = _usage([last.get("modelUsage")], last.get("total_cost_usd")) if last else None
        usage = self._own_usage(totals)
        answer, fault, cut_short = self._answer(last), None, None
        # It checks the budget after each reply, and so also after the one that ends the work.
        is_finished = (last.get("subtype"), last.get("stop_reason")) == _ANSWERED_OVER_BUDGET
        is_finished = is_finished and bool(answer.strip()) and not self._structured
        if self._rejections > 1 or (last and last.get("is_error") is not False and not is_finished):
            fault = self._fault(last)
        elif not last or self._in_turn:
            fault = protocol.no_result("Claude Code", exit_code, stderr)
        elif last.get("stop_reason") in _CUT_OFF_REASONS:
            cut_short = last["stop_reason"]
        elif as_str(last.get("terminal_reason")) not in ("", "completed") and not is_finished:
            cut_short = last["terminal_reason"]
        return TurnReport(
            answer,
            fault,
            usage,
            totals,
            earlier=self._earlier,
            cut_short=cut_short,
            unfinished=(*self._killed, *self._tasks.values()),
        )

    def _answer(self, result: Json) -> str:
        """Return the answer. The result's text may be empty, or only a continued answer's end."""
        answer = as_str(result.get("result")) if result.get("is_error") is False else ""
        if "structured_output" in result:
            answer = json.dumps(result["structured_output"], ensure_ascii=False)
        elif self._was_continued or not answer.strip():
            answer = "".join(self._texts) or answer
        if self._structured:
            return schemas.restore(answer, self._turn.schema, was_strict=False)
        return answer

    def _own_usage(self, totals: Usage | None) -> Usage:
        # Preferred to the totals, which lack what a killed turn of the session spent.
        shares = [result.get("model_usage_since_last_result") for result in self._results]
        if shares and all(isinstance(share, dict) for share in shares):
            costs = [as_dict(m).get("costUSD") for s in shares for m in as_dict(s).values()]
            known = [usd for usd in map(as_float, costs) if usd is not None]
            return _usage(shares, sum(known) if len(known) == len(costs) else None)
        return totals.since(self._turn.totals) if totals else Usage()

    def _fault(self, result: Json) -> TurnFault:
        message = as_str(result.get("result")) or "; ".join(as_strs(result.get("errors")))
        status, subtype = result.get("api_error_status"), result.get("subtype")
        if self._error in _ACCOUNT_ERRORS or status == 403:
            return TurnFault("auth", f"Claude Code was refused: {message}")
        if self._rejections > 1 or status == 401 or self._error == "authentication_failed":
            return self._logged_out(message)
        if re.search(_SPEND_LIMIT, message):
            at_limit = f"Claude Code is at its usage limit: {message}"
            return TurnFault("capacity", at_limit, _reset_time(message), lasting=True)
        if subtype == "error_max_budget_usd":
            fix = Fix("raise max_cost_usd in the settings, or pass a higher {option}", "max_cost")
            return TurnFault("budget", f"Claude Code stopped: {message}", fixes=(fix,))
        if subtype == "error_max_structured_output_retries":
            return TurnFault("invalid_output", message)
        if self._error == "billing_error":
            return TurnFault("capacity", f"Claude Code is out of credit: {message}", lasting=True)
        if self._limit.get("status") == "rejected" and status == 429:
            resets = as_float(self._limit.get("resetsAt"))
            return TurnFault(
                "capacity", f"Claude Code is at its usage limit: {message}", resets, True
            )
        if status in (429, 503, 529) or self._error in ("rate_limit", "overloaded"):
            state = "overloaded" if status in (503, 529) else "rate limited"
            return TurnFault("capacity", f"Claude Code is {state}: {message}")
        is_full = result.get("terminal_reason") == "prompt_too_long"
        is_full |= "context window limit" in message
        return TurnFault(
            "provider", f"Claude Code failed: {message or subtype}", context_full=is_full
        )

    def _logged_out(self, message: str) -> TurnFault:
        env = {**self._turn.env, **self.env}
        in_cloud = any(env.get(f"CLAUDE_CODE_USE_{name}", "") not in ("", "0") for name in _CLOUDS)
        fix = "refresh your cloud provider's credentials" if in_cloud else _LOG_IN
        return protocol.logged_out("Claude Code", message, fix)


def _reset_time(message: str) -> float | None:
    if matched := re.search(_RESET_TIME, message):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{matched[1]}T{matched[2]}Z").timestamp()
    return None


def _usage(by_model: list[Any], usd: Any) -> Usage:
    if not all(isinstance(group, dict) for group in by_model):
        return Usage(as_float(usd))
    models = [as_dict(model) for group in by_model for model in group.values()]

    def total(*names: str) -> int:
        return sum(as_int(model.get(name)) for model in models for name in names)

    fresh = total("inputTokens", "cacheCreationInputTokens")
    return Usage(as_float(usd), fresh, total("cacheReadInputTokens"), total("outputTokens"))
