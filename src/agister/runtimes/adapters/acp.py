"""Any Agent Client Protocol agent, through JSON-RPC lines on its stdin and stdout."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from agister.common.text import listing
from agister.runtimes import protocol
from agister.runtimes.adapters.acp_tools import Tools
from agister.runtimes.protocol import (
    Capabilities,
    Fault,
    Json,
    Send,
    Signal,
    Turn,
    TurnReport,
    Usage,
    mapping,
    mappings,
    text,
)

FACTS = Capabilities(
    enforces=False,
    # One agent counts its last model call, another the turn, a third the session.
    reports_tokens=False,
    shortfalls=(
        "The plan holds only for what the agent asks about, which its own configuration decides.",
        "Cost, model and effort work only if the agent offers them.",
    ),
    instructions=(("AGENTS.md",),),  # not every agent loads it
)

_VERSION = 1
_NO_SUCH_METHOD = -32601
_MOST_RETRIES = 3
_OPTION_NAMES = {"model": ("model",), "effort": ("thought_level", "effort", "thinking")}
# The protocol has a code only for a missing login. Gemini uses HTTP's, and Vibe its own.
_ONLY_RETRIES = (
    r"(?:\s*Retrying \(attempt \d+/\d+, waiting \w+\)\.{3})++\s*(?:Retry finished, resuming\.)?\s*"
)
_AUTH_CODES = (-32000, 401, -31002)
_CAPACITY_CODES = (429, 503, 529, -31001)
_AUTH_WORDS = (
    r"(?i)\b401\b|unauthori[sz]ed|unauthenticated|(invalid|incorrect|missing) (x-)?api.key"
)
_CAPACITY_WORDS = r"(?i)\b(429|529)\b|rate.limit|too many requests|overloaded|quota"

Then = Callable[[Json], Iterator[Signal]]


def takes_schema(schema: Any) -> bool:
    return False


def start(turn: Turn) -> "Exchange":
    return Exchange(turn)


def _line(**fields: Any) -> Send:
    return Send(json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n")


def _option(options: list[Json], setting: str) -> Json:
    names = _OPTION_NAMES[setting]
    return next((o for key in ("category", "id") for o in options if o.get(key) in names), {})


def _choices(option: Json) -> list[str]:
    listed = mappings(option.get("options"))
    grouped = [choice for group in listed for choice in mappings(group.get("options"))]
    return [value for choice in (*listed, *grouped) if (value := text(choice.get("value")))]


class Exchange:
    def __init__(self, turn: Turn) -> None:
        self.argv = list(turn.command)
        self.env = {"PWD": str(turn.cwd)}  # OpenCode trusts it over its real directory
        self._turn = turn
        self._name = turn.command[0]
        self._tools = Tools(turn)
        self._wanted = {"model": turn.model, "effort": turn.effort}
        self._requests = 0
        self._can_load = False
        self._session = ""
        self._options: list[Json] = []
        self._model: str | None = None
        self._prompted = False
        self._over = False
        self._fault: Fault | None = None
        self._cut_short: str | None = None
        self._answer = bytearray()
        self._tool_since_text = False
        self._retries = 0
        self._before = turn.totals
        self._totals: Usage | None = None
        hello = {"protocolVersion": _VERSION, "clientCapabilities": {}}
        self.opening = self._request("initialize", hello, self._initialized)

    def _request(self, method: str, params: Json, then: Then) -> Send:
        self._requests += 1
        self._method, self._then = method, then
        return _line(id=self._requests, method=method, params=params)

    def read(self, output: bytes) -> Iterator[Signal]:
        message = protocol.event_in(output)
        method, params = text(message.get("method")), mapping(message.get("params"))
        if method == "session/update":
            yield from self._update(params)
        elif self._over:
            return
        elif method and isinstance(message.get("id"), int | str):
            yield from self._serve(message["id"], method, params)
        elif method == "_session/retrying" and params.get("category") == "rate_limited":
            self._retries += 1  # Vibe would go on for five minutes
            if self._retries >= _MOST_RETRIES:
                yield from self._end(Fault("capacity", f"{self._name} is rate limited"))
                yield protocol.Abort()
        elif not method and message.get("id") == self._requests:
            if message.get("error") is not None:
                yield from self._end(self._refusal(mapping(message["error"])))
            elif "result" in message:
                yield from self._then(mapping(message["result"]))

    def _serve(self, request: int | str, method: str, params: Json) -> Iterator[Signal]:
        if method != "session/request_permission":
            yield _line(id=request, error={"code": _NO_SUCH_METHOD, "message": "Method not found"})
            return
        outcome, signals = self._tools.ask(params)
        self._tool_since_text = True
        yield from signals
        yield _line(id=request, result={"outcome": outcome})

    def _initialized(self, result: Json) -> Iterator[Signal]:
        self._can_load = mapping(result.get("agentCapabilities")).get("loadSession") is True
        where = {"cwd": str(self._turn.cwd), "mcpServers": []}
        if result.get("protocolVersion") != _VERSION:
            said = f"does not speak version {_VERSION} of the Agent Client Protocol"
            yield from self._fail(f"{said}; use a release that does")
        elif not self._turn.session:
            yield self._request("session/new", where, self._opened)
        elif self._can_load:
            where["sessionId"] = self._turn.session
            yield self._request("session/load", where, self._opened)
        else:
            yield from self._fail("can no longer load a session")

    def _opened(self, result: Json) -> Iterator[Signal]:
        self._session = self._turn.session or text(result.get("sessionId"))
        self._model = text(mapping(result.get("models")).get("currentModelId")) or None
        if self._session:
            yield from self._configure(result)
        else:
            yield from self._fail("began a session with no id")

    def _configure(self, result: Json) -> Iterator[Signal]:
        """One setting at a time, since the efforts on offer depend on the model."""
        self._options = mappings(result.get("configOptions")) or self._options
        setting = next((name for name, value in self._wanted.items() if value), None)
        if setting is None:
            yield from self._prompt()
            return
        value, option = self._wanted.pop(setting), _option(self._options, setting)
        session = {"sessionId": self._session}
        if value in _choices(option) or (option and value == option.get("currentValue")):
            option["currentValue"] = value
            change = {**session, "configId": text(option.get("id")), "value": value}
            yield self._request("session/set_config_option", change, self._configure)
        elif option:
            offered = listing(_choices(option), 20)
            yield from self._fail(f"has no {setting} {value!r}; use one of {offered}")
        elif setting == "model" and self._model:  # the older way, which Gemini keeps
            self._model = value
            yield self._request("session/set_model", {**session, "modelId": value}, self._configure)
        else:
            yield protocol.Notice(f"{self._name} offers no choice of {setting}, so it uses its own")
            yield from self._configure({})

    def _prompt(self) -> Iterator[Signal]:
        if self._can_load:  # given no session, the engine replays the conversation
            chosen = text(_option(self._options, "model").get("currentValue"))
            yield protocol.Session(self._session, chosen or self._model)
        self._prompted = True
        prompt = [{"type": "text", "text": self._turn.message.encode(errors="replace").decode()}]
        params = {"sessionId": self._session, "prompt": prompt}
        yield self._request("session/prompt", params, self._answered)

    def _update(self, params: Json) -> Iterator[Signal]:
        update = mapping(params.get("update"))
        kind, own = update.get("sessionUpdate"), params.get("sessionId") == self._session
        if kind == "usage_update" and own and self._prompted:
            self._count(mapping(update.get("cost")))
        elif not self._prompted or self._over:
            return  # a loaded session's history, or a greeting
        elif kind in ("tool_call", "tool_call_update"):
            self._retries = 0
            self._tool_since_text |= kind == "tool_call"
            yield from self._tools.update(update)
        elif kind == "agent_message_chunk" and own:
            self._retries = 0
            self._hear(text(mapping(update.get("content")).get("text")))

    def _hear(self, words: str) -> None:
        if self._tool_since_text and words.strip():  # what came before was not the answer
            self._answer.clear()
            self._tool_since_text = False
        if len(self._answer) <= protocol.MAX_ANSWER:
            self._answer += words.encode(errors="replace")

    def _count(self, cost: Json) -> None:
        # An agent that has no price for its model says 0.
        if cost.get("currency") == "USD" and (usd := protocol.amount(cost.get("amount"))):
            self._totals = Usage(usd)

    def _answered(self, result: Json) -> Iterator[Signal]:
        if (reason := text(result.get("stopReason"))) != "end_turn":
            self._cut_short = reason or "no reason given"
        yield from self._end(None)

    def _refusal(self, error: Json) -> Fault:
        code, details = error.get("code"), text(mapping(error.get("data")).get("details"))
        said = f"{text(error.get('message'))} {details}".strip()
        coded = code in (*_AUTH_CODES, *_CAPACITY_CODES)
        if code in _AUTH_CODES or (not coded and re.search(_AUTH_WORDS, said)):
            fix = "log in with its own command, or set its key"
            return Fault("auth", f"{self._name} is not logged in ({said}); {fix}")
        if coded or re.search(_CAPACITY_WORDS, said):
            return Fault("capacity", f"{self._name} is at capacity: {said}")
        return Fault("provider", f"{self._name} failed at {self._method}: {said}")

    def _fail(self, said: str) -> Iterator[Signal]:
        return self._end(Fault("provider", f"{self._name} {said}"))

    def _end(self, fault: Fault | None) -> Iterator[Signal]:
        self._over, self._fault = True, fault
        yield Send(b"", last=True)
        yield protocol.ResultSeen()

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        usage = self._totals.since(self._before) if self._totals else Usage()
        fault = self._fault if self._over else protocol.no_result(self._name, exit_code, stderr)
        said = self._answer.decode()
        if fault or self._cut_short:
            partial = not self._over
            return TurnReport(said, fault, usage, self._totals, partial, cut_short=self._cut_short)
        # OpenCode ends its turn at a denial, and what it said on the way there is no answer.
        answer, earlier = ("", said) if self._tool_since_text else (said, "")
        # pi-acp ends a turn in the ordinary way after a provider's error.
        if re.fullmatch(_ONLY_RETRIES, said):
            answer, fault = "", Fault("capacity", f"{self._name} gave up retrying its provider")
        elif not answer.strip() and not self._tools.denied and not self._tool_since_text:
            fault = Fault(
                "provider", f"{self._name} ended with no answer; check that it is logged in"
            )
        return TurnReport(answer, fault, usage, self._totals, earlier=earlier)
