"""Any program as an agent: the message on stdin, the answer on stdout."""

import json
from collections.abc import Iterable

from agister.runtimes import protocol
from agister.runtimes.protocol import Send, Signal, TurnFault, TurnReport, TurnRequest

CAPABILITIES = protocol.Capabilities(
    enforces=False,
    keeps_session=False,
    reports_usd=False,
    reports_tokens=False,
    reports_tools=False,
    line_by_line=False,
    is_model=False,
)

_AT_CAPACITY = 75  # EX_TEMPFAIL


def start(turn: TurnRequest) -> protocol.Exchange:
    return CommandExchange(turn)


class CommandExchange(protocol.Exchange):
    def __init__(self, turn: TurnRequest) -> None:
        self.opening = Send.only(turn.message)
        self.argv = list(turn.command)
        self.env = {"AGISTER_TURN": str(turn.number)}
        chosen = {"AGISTER_MODEL": turn.model, "AGISTER_EFFORT": turn.effort}
        self.env |= {name: value for name, value in chosen.items() if value}
        if turn.schema is not None:
            path = turn.scratch / "schema.json"
            path.write_text(json.dumps(turn.schema))
            self.env["AGISTER_OUTPUT_SCHEMA"] = str(path)
        self._answer = bytearray()

    def read(self, output: bytes) -> Iterable[Signal]:
        if len(self._answer) <= protocol.MAX_ANSWER:
            self._answer += output
        return ()

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport:
        name, details = self.argv[0], protocol.last_words(stderr)
        if exit_code == _AT_CAPACITY:
            return TurnReport(fault=TurnFault("capacity", f"{name} is at capacity{details}"))
        if exit_code != 0:
            cause = f"{name} {protocol.exit_in_words(exit_code)}{details}"
            return TurnReport(fault=TurnFault("provider", cause, by_agent=True))
        return TurnReport(self._answer.decode(errors="replace"))
