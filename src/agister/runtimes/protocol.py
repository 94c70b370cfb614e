"""What an adapter is given and what it gives back. Timeouts, kills and retries live elsewhere."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from agister.common.errors import Fix, message_for
from agister.common.files import MIB
from agister.common.jsonvalues import parse_json
from agister.common.text import one_line
from agister.common.vocabulary import ErrorClass

Json = dict[str, Any]
MAX_ANSWER = 16 * MIB


class Place(NamedTuple):
    """Where a CLI would look for its user's and the project's configuration."""

    env: Mapping[str, str]
    cwd: Path
    root: Path
    main_checkout: Path | None = None  # of a linked worktree, which lacks its untracked files


class LeftOut(NamedTuple):
    """A part of that configuration that the CLI runs without."""

    file: Path
    name: str
    is_guard: bool  # it holds the agent back, or decides where a key goes


class Sandbox(NamedTuple):
    probe: tuple[str, ...]  # arguments that run a trivial command in it
    failure: str  # matches what it prints when it cannot start
    fixes: tuple[str | Fix, ...]
    unused_by: tuple[str, ...]  # primitives, and flags in an agent's command, that go without it

    @property
    def fix(self) -> str:
        return message_for("", (Fix(f) if isinstance(f, str) else f for f in self.fixes))[2:]


class Capabilities(Struct, frozen=True, kw_only=True):
    command: tuple[str, ...] = ()  # the default; without one, the agent must name its own
    install: str = ""  # how to get the CLI; a runtime that has this is asked for its version
    enforces: bool = True  # whether the permission plan becomes real flags
    keeps_session: bool = True
    reports_usd: bool = True
    reports_tokens: bool = True
    reports_tools: bool = True  # as they start, which the stale limits on tools need
    takes_model: bool = True
    takes_effort: bool = True
    shortfalls: tuple[str, ...] = ()  # anything else that it cannot do; `agent show` says these
    line_by_line: bool = True
    max_message_bytes: int | None = None
    max_message_chars: int | None = None
    instructions: tuple[tuple[str, ...], ...] = ()  # the first group with a file applies
    loads_itself: tuple[str, ...] = ()  # instruction files that need no place in the message
    is_model: bool = True  # if not, it may have nothing to say
    sandbox: Sandbox | None = None
    left_out: Callable[[Place], Iterable[LeftOut]] | None = None


class Usage(NamedTuple):
    """None is unknown. `input` leaves out `cached`."""

    usd: float | None = None
    input: int | None = None
    cached: int | None = None
    output: int | None = None

    def since(self, earlier: "Usage | None") -> "Usage":
        """This turn's share of a session's running totals."""
        pairs = list(zip(self, earlier or Usage(), strict=True))
        if any(now is not None and now < (then or 0) for now, then in pairs):
            return self  # the count started over
        shares: list[Any] = [None if now is None else now - (then or 0) for now, then in pairs]
        return Usage(*shares)


class Turn(Struct, frozen=True, kw_only=True):
    message: str
    step: str
    number: int
    cwd: Path
    scratch: Path  # an empty private folder for this turn
    env: Mapping[str, str]
    command: tuple[str, ...]
    model: str | None
    effort: str | None
    primitives: tuple[str, ...]
    granted: frozenset[str]
    schema: Any  # None for text
    session: str | None
    totals: Usage | None  # the session's running totals before this turn
    max_cost_usd: float | None
    script: Any
    declared: frozenset[str] = frozenset()  # the names in `env` that Agister's own files set
    root: Path | None = None  # of the worktree
    main_checkout: Path | None = None

    @property
    def place(self) -> Place:
        return Place(self.env, self.cwd, self.root or self.cwd, self.main_checkout)


class Session(Struct, frozen=True):
    id: str
    model: str | None = None
    key_source: str | None = None  # the CLI's word for where its API key came from


class ToolStarted(Struct, frozen=True):
    id: str
    tool: str
    summary: str
    input: Any


class ToolEnded(Struct, frozen=True):
    id: str
    failed: bool


class Touched(Struct, frozen=True):
    id: str
    tool: str
    path: str


class Denied(Struct, frozen=True):
    tool: str
    input: Any


class Notice(Struct, frozen=True):
    text: str


class ResultSeen(Struct, frozen=True):
    """Whether the program has nothing left to say, and so should exit soon."""

    done: bool = True


class Abort(Struct, frozen=True):
    """The turn cannot succeed, though the program would go on trying."""


class Send(Struct, frozen=True):
    """Bytes for the program's stdin, which is closed after the last."""

    data: bytes
    last: bool = False

    @classmethod
    def whole(cls, message: str) -> "Send":
        return cls(message.encode(errors="replace"), last=True)


Signal = Send | Session | ToolStarted | ToolEnded | Touched | Denied | Notice | ResultSeen | Abort


class Fault(Struct, frozen=True):
    kind: ErrorClass  # provider, auth, capacity, budget, runtime or invalid_output
    message: str
    resets_at: float | None = None
    lasting: bool = False  # at capacity, and a short wait will not help
    context_full: bool = False
    fixes: tuple[str | Fix, ...] = ()


class TurnReport(Struct, frozen=True):
    """What the CLI reported. Whether that is a success is for the engine to say."""

    answer: str | None = None  # with a fault, as much of it as had arrived
    fault: Fault | None = None
    usage: Usage = Usage()
    totals: Usage | None = None
    partial: bool = False  # the program was cut off, and may have spent more than `usage`
    earlier: str = ""  # the last words before the answer's place, as before a last tool call
    cut_short: str | None = None  # why the CLI stopped the model before it was done
    unfinished: tuple[str, ...] = ()  # commands and tasks that the CLI's exit ended


class Exchange(Protocol):
    """One turn with one program."""

    argv: list[str]
    env: dict[str, str]  # added to the turn's
    opening: Send

    def read(self, output: bytes) -> Iterable[Signal]: ...

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport: ...


class Adapter(Protocol):
    FACTS: Capabilities

    def takes_schema(self, schema: Any) -> bool:
        """Whether the CLI can be given this schema. If not, it goes in the message."""

    def start(self, turn: Turn) -> Exchange: ...


def event_in(line: bytes) -> Json:
    """A line's JSON object. Anything else, such as a wrapper's banner, is an empty one."""
    try:
        return mapping(parse_json(line)) if line.lstrip().startswith(b"{") else {}
    except ValueError:
        return {}


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def whole(value: Any) -> int:
    return value if type(value) is int and 0 <= value < 2**53 else 0


def amount(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < 2**53 else None


def as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{" + ",".join(f"{as_toml(key)}={as_toml(item)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, list):
        return "[" + ",".join(map(as_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def exit_in_words(exit_code: int | None) -> str:
    if exit_code is not None and exit_code < 0:
        return f"was killed by signal {-exit_code}"
    return f"exited with code {exit_code}"


def last_words(stderr: str) -> str:
    return f": {one_line(stderr.strip()[-500:], 500)}" if stderr.strip() else ""


def no_result(name: str, exit_code: int | None, stderr: str) -> Fault:
    return Fault(
        "provider", f"{name} {exit_in_words(exit_code)} with no result{last_words(stderr)}"
    )


def logged_out(name: str, said: str, fix: str) -> Fault:
    """`said` is the CLI's own account of it, if it gave one."""
    words = f" ({one_line(said, 500)})" if said else ""
    return Fault("auth", f"{name} is not logged in, or its key was refused{words}; {fix}")
