"""Any Agent Client Protocol agent, through JSON-RPC lines on its stdin and stdout."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from agister.common.text import listing, one_line
from agister.runtimes import images, protocol
from agister.runtimes.adapters.acp_tools import ToolCalls
from agister.runtimes.coerce import Json, as_dict, as_dicts, as_float, as_str, parse_event
from agister.runtimes.protocol import Send, Signal, TurnFault, TurnReport, TurnRequest, Usage
from agister.runtimes.servers import acp as servers

CAPABILITIES = protocol.Capabilities(
    enforces=False,
    # One agent counts its last model call, another the turn, a third the session.
    reports_tokens=False,
    shortfalls=(
        "The plan holds only for what the agent asks about, which its own configuration decides.",
        "Cost, model and effort work only if the agent offers them.",
    ),
    asking=protocol.Asking(
        can_edit=False,
        shells=("execute",),
        unnamed_mcp="other",
        needs_plan_check=True,
        shortfall="cannot edit a call or give a reason with a denial, and the agent itself "
        "decides when to ask, so a call that it makes unasked can only fail the turn afterwards",
    ),
    instructions=(("AGENTS.md",),),  # not every agent loads it
    takes_images=True,  # if the agent says that it does
    servers=servers.SUPPORT,
)

_VERSION = 1
_NO_SUCH_METHOD = {"code": -32601, "message": "Method not found"}
_MAX_EXPLANATIONS = 20  # further prompts in a turn, each after a denial
_MAX_RETRIES = 3
_OPTION_NAMES = {"model": ("model",), "effort": ("thought_level", "effort", "thinking")}
_ONLY_RETRIES = (
    r"(?>\s*Retrying \(attempt \d+/\d+, waiting \w+\)\.{3})++\s*(?:Retry finished, resuming\.)?\s*"
)
# Copilot sends its own notices as if the model had said them, each as one chunk.
_COPILOT_RETRY = "Info: Request failed due to a transient API error. Retrying..."
_COPILOT_ERROR = "Error: "
# The protocol has a code only for a missing login. Gemini uses HTTP's, and Vibe its own.
_AUTH_CODES = (-32000, 401, -31002)
_CAPACITY_CODES = (429, 503, 529, -31001)
_AUTH_WORDS = (
    r"(?i)\b401\b|unauthori[sz]ed|unauthenticated|(invalid|incorrect|missing) (x-)?api.key"
)
_CAPACITY_WORDS = r"(?i)\b(429|529)\b|rate.limit|too many requests|overloaded|quota"

ResultHandler = Callable[[Json], Iterator[Signal]]


def start(turn: TurnRequest) -> protocol.Exchange:
    return AcpExchange(turn)


def _rpc_line(**fields: Any) -> Send:
    return Send(json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n")


def _option(options: list[Json], setting: str) -> Json:
    names = _OPTION_NAMES[setting]
    return next((o for key in ("category", "id") for o in options if o.get(key) in names), {})


def _choices(option: Json) -> list[str]:
    listed = as_dicts(option.get("options"))
    grouped = [choice for group in listed for choice in as_dicts(group.get("options"))]
    return [value for choice in (*listed, *grouped) if (value := as_str(choice.get("value")))]


class AcpExchange(protocol.Exchange):
    def __init__(self, turn: TurnRequest) -> None:
        self.argv = list(turn.command)
        self.env = {"PWD": str(turn.cwd)}  # OpenCode trusts it over its real directory
        self._turn = turn
        self._name = turn.command[0]
        self._tools = ToolCalls(turn)
        self._wanted = {"model": turn.model, "effort": turn.effort}
        self._requests = 0
        self._can_load = self._takes_images = False
        self._session = ""
        self._options: list[Json] = []
        self._model: str | None = None
        self._prompted = False
        self._ended = False
        self._fault: TurnFault | None = None
        self._cut_short: str | None = None
        self._answer = bytearray()
        self._tool_since_text = False
        self._is_copilot = False
        self._last_chunk = ""
        self._retries = 0
        self._denials: list[str] = []  # the reasons that the agent has not been given
        self._explanations = 0
        self._totals: Usage | None = None
        params = {"protocolVersion": _VERSION, "clientCapabilities": {}}
        self.opening = self._request("initialize", params, self._initialized)

    def _request(self, method: str, params: Json, on_result: ResultHandler) -> Send:
        self._requests += 1
        self._method, self._on_result = method, on_result
        return _rpc_line(id=self._requests, method=method, params=params)

    def read(self, output: bytes) -> Iterator[Signal]:
        message = parse_event(output)
        method, params = as_str(message.get("method")), as_dict(message.get("params"))
        if method == "session/update":
            yield from self._update(params)
        elif self._ended:
            return
        elif method and isinstance(message.get("id"), int | str):
            yield from self._answer_request(message["id"], method, params)
        elif method == "_session/retrying" and params.get("category") == "rate_limited":
            self._retries += 1  # Vibe would go on for five minutes
            if self._retries >= _MAX_RETRIES:
                yield from self._end(TurnFault("capacity", f"{self._name} is rate limited"))
                yield protocol.Abort()
        elif not method and message.get("id") == self._requests:
            if message.get("error") is not None:
                yield from self._end(self._refusal(as_dict(message["error"])))
            elif "result" in message:
                yield from self._on_result(as_dict(message["result"]))

    def _answer_request(self, request: int | str, method: str, params: Json) -> Iterator[Signal]:
        if method != "session/request_permission":
            yield _rpc_line(id=request, error=_NO_SUCH_METHOD)
            return
        self._tool_since_text = True
        yield from self._tools.ask(json.dumps(request), params)

    def reply(self, request: str, decision: protocol.Decision) -> Iterator[Signal]:
        outcome, signals = self._tools.answer(request, allowed=decision.allowed)
        if self._turn.asks and not decision.allowed:
            self._denials.append(decision.reason)
        yield from signals
        yield _rpc_line(id=json.loads(request), result={"outcome": outcome})

    def _initialized(self, result: Json) -> Iterator[Signal]:
        can = as_dict(result.get("agentCapabilities"))
        self._can_load = can.get("loadSession") is True
        self._takes_images = as_dict(can.get("promptCapabilities")).get("image") is True
        self._is_copilot = as_dict(result.get("agentInfo")).get("name") == "Copilot"
        params = {"cwd": str(self._turn.cwd), "mcpServers": servers.entries(self._turn)}
        if result.get("protocolVersion") != _VERSION:
            text = f"does not speak version {_VERSION} of the Agent Client Protocol"
            yield from self._fail(f"{text}; use a release that does")
        elif failures := [*servers.failures(self._turn, result)]:
            yield from failures
        elif not self._turn.session:
            yield self._request("session/new", params, self._opened)
        elif self._can_load:
            params["sessionId"] = self._turn.session
            yield self._request("session/load", params, self._opened)
        else:
            yield from self._fail("can no longer load a session")

    def _opened(self, result: Json) -> Iterator[Signal]:
        self._session = self._turn.session or as_str(result.get("sessionId"))
        self._model = as_str(as_dict(result.get("models")).get("currentModelId")) or None
        if self._session:
            yield from self._configure(result)
        else:
            yield from self._fail("began a session with no id")

    def _configure(self, result: Json) -> Iterator[Signal]:
        """Set the model and then the effort, since the efforts on offer depend on the model."""
        self._options = as_dicts(result.get("configOptions")) or self._options
        setting = next((name for name, value in self._wanted.items() if value), None)
        if setting is None:
            yield from self._prompt()
            return
        value, option = self._wanted.pop(setting), _option(self._options, setting)
        session = {"sessionId": self._session}
        if value in _choices(option) or (option and value == option.get("currentValue")):
            option["currentValue"] = value
            change = {**session, "configId": as_str(option.get("id")), "value": value}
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
            chosen = as_str(_option(self._options, "model").get("currentValue"))
            yield protocol.SessionSeen(self._session, chosen or self._model)
        self._prompted = True
        if self._turn.images and not self._takes_images:
            names = listing(image.name for image in self._turn.images)
            yield protocol.Notice(f"{self._name} takes no images, so it is not shown {names}")
        blocks = images.acp_blocks(self._turn) if self._takes_images else []
        yield self._say(self._turn.message, *blocks)

    def _say(self, text: str, *blocks: Json) -> Send:
        params = {"sessionId": self._session, "prompt": [{"type": "text", "text": text}, *blocks]}
        return self._request("session/prompt", params, self._answered)

    def _update(self, params: Json) -> Iterator[Signal]:
        update = as_dict(params.get("update"))
        kind, own = update.get("sessionUpdate"), params.get("sessionId") == self._session
        if kind == "usage_update" and own and self._prompted:
            cost = as_dict(update.get("cost"))
            # An agent that has no price for its model says 0.
            if cost.get("currency") == "USD" and (usd := as_float(cost.get("amount"))):
                self._totals = Usage(usd)
        elif not self._prompted or self._ended:
            return  # a loaded session's history, or a greeting
        elif kind in ("tool_call", "tool_call_update"):
            self._retries = 0
            self._tool_since_text |= kind == "tool_call"
            yield from self._tools.update(update)
        elif kind == "agent_message_chunk" and own:
            self._retries = 0
            self._add_text(as_str(as_dict(update.get("content")).get("text")))

    def _add_text(self, chunk: str) -> None:
        if self._is_copilot and chunk == _COPILOT_RETRY:
            return
        self._last_chunk = chunk
        if self._tool_since_text and chunk.strip():  # what came before was not the answer
            self._answer.clear()
            self._tool_since_text = False
        if len(self._answer) <= protocol.MAX_ANSWER:
            self._answer += chunk.encode()

    def _answered(self, result: Json) -> Iterator[Signal]:
        if (reason := as_str(result.get("stopReason"))) != "end_turn":
            self._cut_short = reason or "no reason given"
        elif self._is_copilot and self._last_chunk.startswith(_COPILOT_ERROR):
            text = one_line(self._last_chunk.removeprefix(_COPILOT_ERROR), 600)
            yield from self._end(self._refusal({"message": text}))
            return
        elif self._denials and self._tool_since_text and self._explanations < _MAX_EXPLANATIONS:
            # OpenCode stops at a denial, and the protocol's answer has no room for a reason.
            self._explanations += 1
            reasons, self._denials = self._denials, []
            yield self._say("\n".join([*reasons, "Go on with the task, without what was denied."]))
            return
        yield from self._end(None)

    def _refusal(self, error: Json) -> TurnFault:
        code, details = error.get("code"), as_str(as_dict(error.get("data")).get("details"))
        text = f"{as_str(error.get('message'))} {details}".strip()
        coded = code in (*_AUTH_CODES, *_CAPACITY_CODES)
        if code in _AUTH_CODES or (not coded and re.search(_AUTH_WORDS, text)):
            fix = "log in with its own command, or set its key"
            return TurnFault("auth", f"{self._name} is not logged in ({text}); {fix}")
        if coded or re.search(_CAPACITY_WORDS, text):
            return TurnFault("capacity", f"{self._name} is at capacity: {text}")
        return TurnFault("provider", f"{self._name} failed at {self._method}: {text}")

    def _fail(self, text: str) -> Iterator[Signal]:
        return self._end(TurnFault("provider", f"{self._name} {text}"))

    def _end(self, fault: TurnFault | None) -> Iterator[Signal]:
        self._ended, self._fault = True, fault
        yield Send(b"", last=True)
        yield protocol.ResultSeen()

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        usage = self._totals.since(self._turn.totals) if self._totals else Usage()
        fault = self._fault if self._ended else protocol.no_result(self._name, exit_code, stderr)
        text = self._answer.decode()
        if fault or self._cut_short:
            partial = not self._ended
            return TurnReport(text, fault, usage, self._totals, partial, cut_short=self._cut_short)
        # OpenCode ends its turn at a denial, and what it said on the way there is no answer.
        answer, earlier = ("", text) if self._tool_since_text else (text, "")
        # pi-acp ends a turn in the ordinary way after a provider's error.
        if re.fullmatch(_ONLY_RETRIES, text):
            answer, fault = "", TurnFault("capacity", f"{self._name} gave up retrying its provider")
        elif not answer.strip() and not self._tools.denied and not self._tool_since_text:
            cause = f"{self._name} ended with no answer; check that it is logged in"
            fault = TurnFault("provider", cause)
        return TurnReport(answer, fault, usage, self._totals, earlier=earlier)
