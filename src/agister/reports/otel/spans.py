"""A run as spans, named by OpenTelemetry's GenAI conventions.

No prompt, answer, command or tool input goes into one. Nor does an error's message, which may
quote any of them.
"""

import hashlib
import re
from datetime import datetime

from msgspec import Struct

from agister.common.jsonvalues import map_strings
from agister.common.text import shorten
from agister.record import events as e
from agister.record.index.entries import microseconds
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import LogReader
from agister.record.model import RUN_FORK, Binding, Cost, Error, McpCall, Record
from agister.record.redact import scrubber_of
from agister.record.run_folder import RunFolder

Value = str | bool | int | float | list[str]
_Attributes = dict[str, Value | None]

_LONGEST = 1000
_FORK = "/fork"  # no step has this name
_PROVIDERS = {
    "claude-code": "anthropic",
    "codex": "openai",
    "gemini": "gcp.gemini",
    "vibe": "mistral_ai",
}
_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}")


class Span(Struct, kw_only=True):
    span_id: str
    parent_id: str | None
    name: str
    start_ns: int
    end_ns: int
    error: str | None = None  # its class
    attributes: dict[str, Value] = {}


class Trace(Struct):
    trace_id: str
    spans: list[Span]  # in the order they began, the run's first


def trace_of(run: RunFolder, traceparent: str = "") -> Trace:
    """Return the run's spans. A valid W3C `traceparent` puts them under that span."""
    parent = _TRACEPARENT.fullmatch(traceparent.strip())
    builder = _SpanBuilder(run.record, parent[2] if parent else None)
    reader = LogReader(run.folder)
    try:
        for event in reader.replay():
            builder.apply(event)
    except (ValueError, OverflowError) as error:
        cause = f"the log in {run.folder} holds a time that cannot be read: {error}"
        raise DamagedRun(cause) from None
    if not builder.spans:
        raise DamagedRun(f"the log in {run.folder} holds no event")
    builder.finish()
    return Trace(parent[1] if parent else _id(run.record.run_id, 32), builder.spans)


def _id(name: str, digits: int) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:digits]


def _cost(prefix: str, cost: Cost) -> _Attributes:
    if cost.usd is None:
        return {}
    return {f"{prefix}.usd": float(cost.usd), f"{prefix}.estimated": cost.estimated}


def _usage(cost: Cost) -> _Attributes:
    """Return a turn's usage. The conventions count cached tokens as input; the record does not."""
    tokens = cost.tokens
    read = None if tokens.input is None else tokens.input + (tokens.cached or 0)
    return {
        "gen_ai.usage.input_tokens": read,
        "gen_ai.usage.cache_read.input_tokens": tokens.cached,
        "gen_ai.usage.output_tokens": tokens.output,
        **_cost("agister.cost", cost),
    }


def _of_run(record: Record) -> _Attributes:
    return {
        "gen_ai.operation.name": "invoke_workflow",
        "gen_ai.workflow.name": record.workflow,
        "agister.run.id": record.run_id,
        "agister.run.label": record.label,
        "agister.run.tags": record.tags or None,
        **{f"agister.run.metadata.{name}": value for name, value in record.metadata.items()},
        **{f"agister.run.link.{kind}": link.run for kind, link in record.links.items()},
        **_cost("agister.run.cost", record.result.cost),
    }


def _of_turn(binding: Binding, event: e.TurnStarted) -> _Attributes:
    return {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.provider.name": _PROVIDERS.get(binding.runtime or "", binding.runtime),
        "gen_ai.agent.name": binding.agent,
        "gen_ai.request.model": binding.model,
        "gen_ai.conversation.id": event.session,
        "agister.runtime": binding.runtime,
        "agister.turn.number": event.number,
        "agister.turn.kind": event.kind,
    }


def _mcp_attributes(call: McpCall) -> _Attributes:
    return {
        "mcp.method.name": "tools/call",
        "network.transport": "pipe" if call.transport == "stdio" else "tcp",
        "agister.mcp.server": call.server,
        "agister.mcp.peer": call.peer,
        "agister.mcp.status": call.status,
        "agister.mcp.seconds": call.seconds,
    }


class _SpanBuilder:
    """Makes spans. An open one has a key: (), (step,), (step, "turn") or (step, "turn", tool).

    A fork's is (_FORK, name), as it begins before its step and ends after it.
    """

    def __init__(self, record: Record, parent_id: str | None) -> None:
        self.spans: list[Span] = []
        self._record, self._parent_id = record, parent_id
        self._open: dict[tuple[str, ...], Span] = {}
        self._forks: dict[str, Span] = {}  # those that have ended
        self._bindings: dict[str, Binding] = {}
        self._scrubber = scrubber_of(record.request)
        self._now = 0

    def apply(self, event: e.Event) -> None:
        if not (isinstance(event, e.RunFinished) and event.status == "lost"):  # noticed later
            self._now = max(self._now, microseconds(datetime.fromisoformat(event.time)) * 1000)
        if not self.spans:
            self._begin((), f"invoke_workflow {self._record.workflow}", _of_run(self._record))
        self._follow_fork(event)
        if event.step:
            self._follow_step(event, event.step)
            self._follow_turn(event, event.step)

    def finish(self) -> None:
        """End the spans that a lost or live run has open, with the run's status."""
        for key in list(self._open):
            self._close(key, self._record.status, self._record.result.error)

    def _follow_fork(self, event: e.Event) -> None:
        match event:
            case e.ForkOpened(fork=fork) | e.ForkEnded(fork=fork):
                key = (_FORK, fork.name)
                if key not in self._open:  # one that could not be set up only ends
                    self._begin(key, f"fork {fork.name}", {"agister.fork.name": fork.name})
                if isinstance(event, e.ForkEnded):
                    self._set(key, {"agister.fork.files_changed": len(fork.files_changed)})
                    self._forks[fork.name] = self._open[key]
                    self._close(key, fork.status, fork.error)
            case e.TrySelected(selection=selection):
                winner = next((t for t in selection.tries if t.step == selection.winner), None)
                about: _Attributes = {
                    "agister.best_of.tries": len(selection.tries),
                    "agister.best_of.winner": selection.winner,
                    "agister.best_of.winner_agents": (winner and winner.agents) or None,
                }
                self._set((selection.step,), about)
                for each in selection.tries:
                    if span := self._forks.get(each.step):
                        span.attributes["agister.try.verdict"] = self._clean(each.verdict)

    def _follow_step(self, event: e.Event, step: str) -> None:
        match event:
            case e.StepStarted():
                about: _Attributes = {"agister.step.name": step, "agister.step.kind": event.kind}
                self._begin((step,), f"step {step}", about)
            case e.CommandEnded():
                self._set((step,), {"process.exit.code": event.exit_code})
            case e.StepReused():
                self._set((step,), {"agister.step.reused_from": event.call.reused_from})
                self._end((step,), event.call.status, event.call.result.error)
            case e.StepEnded():
                self._end((step,), event.status, event.error)
            case e.GuardsChecked(check=check):
                about = {
                    "agister.guards.checks": check.number,
                    "agister.guards.errors": check.errors,
                }
                self._set((step,), about)
            case e.VerificationStarted():
                self._begin((step, "verify"), "verify", {"agister.verify.attempt": event.number})
            case e.VerificationEnded(attempt=attempt):
                code = attempt.run.exit_code if attempt.run else None
                self._set((step, "verify"), {"process.exit.code": code})
                if attempt.quick and attempt.quick.run:
                    self._set((step, "verify"), {"agister.verify.quick_tests": attempt.quick.tests})
                passed = attempt.run is not None and attempt.run.passed and not attempt.failure
                error = None if passed else Error("verification", "")
                self._end((step, "verify"), "completed" if passed else "failed", error)

    def _follow_turn(self, event: e.Event, step: str) -> None:
        turn = (step, "turn")
        match event:
            case e.CallStarted() | e.AgentFallback():
                self._bindings[step] = event.binding
            case e.TurnStarted():
                binding = self._bindings.get(step, Binding())
                self._begin(turn, f"invoke_agent {binding.agent}", _of_turn(binding, event))
            case e.SessionStarted():
                self._set(turn, {"gen_ai.conversation.id": event.provider_session_id})
                self._set(turn, {"gen_ai.response.model": event.model})
            case e.ToolCalled() if (*turn, event.tool_use_id) not in self._open:
                about: _Attributes = {
                    "gen_ai.operation.name": "execute_tool",
                    "gen_ai.tool.name": event.tool,
                    "gen_ai.tool.call.id": event.tool_use_id,
                }
                self._begin((*turn, event.tool_use_id), f"execute_tool {event.tool}", about)
            case e.McpCalled() if (*turn, event.tool_use_id) in self._open:
                self._set((*turn, event.tool_use_id), _mcp_attributes(event.mcp))
            case e.ToolEnded(failed=True):
                self._end((*turn, event.tool_use_id), "failed", Error("tool", ""))
            case e.ToolEnded():
                self._end((*turn, event.tool_use_id), "completed", None)
            case e.TurnEnded():
                self._set(turn, _usage(event.cost) | {"process.exit.code": event.exit_code})
                self._end(turn, event.status, event.error)

    def _begin(self, key: tuple[str, ...], name: str, attributes: _Attributes) -> None:
        self._open[key] = span = Span(
            span_id=_id(f"{self._record.run_id}/{len(self.spans)}", 16),
            parent_id=self._parent_of(key).span_id if key else self._parent_id,
            name=self._clean(name),
            start_ns=self._now,
            end_ns=self._now,
        )
        self.spans.append(span)
        self._set(key, attributes)

    def _parent_of(self, key: tuple[str, ...]) -> Span:
        """Find the nearest open span around a key, by dropping parts of the step's name."""
        name = key[1] if key[0] == _FORK else key[0]
        around = [key[:n] for n in range(len(key) - 1, 0, -1)] + [(_FORK, name)]
        while name := name.rpartition("/")[0]:
            around += [(name,), (_FORK, name)]
        around += [(_FORK, RUN_FORK), ()]
        return next(self._open[each] for each in around if each != key and each in self._open)

    def _set(self, key: tuple[str, ...], attributes: _Attributes) -> None:
        if key in self._open:
            known = {name: value for name, value in attributes.items() if value is not None}
            self._open[key].attributes |= map_strings(known, self._clean)

    def _end(self, key: tuple[str, ...], status: str, error: Error | None) -> None:
        if key in self._open:
            for inner in [k for k in self._open if k != key and k[: len(key)] == key]:
                self._close(inner, "unknown", None)  # its end was never reported
            self._close(key, status, error)

    def _close(self, key: tuple[str, ...], status: str, error: Error | None) -> None:
        self._set(key, {"agister.status": status, "error.type": error.kind if error else None})
        span = self._open.pop(key)
        span.end_ns, span.error = self._now, self._clean(error.kind) if error else None

    def _clean(self, text: str) -> str:
        return shorten(self._scrubber.text(text), _LONGEST)
