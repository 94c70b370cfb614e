"""What an adapter is given and what it gives back. Timeouts, kills and retries live elsewhere."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from msgspec import Struct

from agister.common.errors import Fix
from agister.common.files import MIB
from agister.common.images import Image
from agister.common.text import one_line
from agister.common.vocabulary import ErrorClass
from agister.runtimes.coerce import Json, as_int, first_str
from agister.runtimes.sandbox.needs import SandboxNeeds
from agister.runtimes.servers.model import ServerConnection, ServerSupport

MAX_ANSWER = 16 * MIB


class ConfigPlace(NamedTuple):
    """Where a CLI would look for its user's and the project's configuration."""

    env: Mapping[str, str]
    cwd: Path
    root: Path
    main_checkout: Path | None = None  # of a linked worktree, which lacks its untracked files
    forked_from: Path | None = None  # the user's checkout, if `root` is a fork


class LeftOut(NamedTuple):
    """A part of that configuration that the CLI runs without."""

    file: Path
    name: str
    is_guard: bool  # it holds the agent back, or decides where a key goes
    part: str | None = None  # the word in an agent's `inherit` that would let it in


class TeamSource(NamedTuple):
    """A file or folder in which a CLI looks for one part of what an agent can inherit."""

    part: str
    path: Path | str  # the user's, or as text a path within the project
    suffix: str = ""  # if given, `path` is a folder of such files
    read: Callable[[str, str], Any] | None = None  # of a file's text and name; by default the text
    has_imports: bool = False  # written as @path
    loads_itself: bool = False  # the CLI reads it whatever it is told


class Sandbox(NamedTuple):
    """How to tell whether a CLI's own sandbox can start."""

    probe: tuple[str, ...]  # arguments that run a trivial command in it
    failure: str  # matches what it prints when it cannot start
    fixes: tuple[str | Fix, ...]
    unused_by: tuple[str, ...]  # primitives, and flags in an agent's command, that go without it


class Asking(NamedTuple):
    """How a CLI lets the engine decide each of its tool calls."""

    can_edit: bool
    shells: tuple[str, ...] = ()  # the tools whose `command` argument is run
    # What a tool uses, if it is not a primitive. A shell uses all that is granted.
    tools: Mapping[str, tuple[str, ...]] = {}
    unnamed_mcp: str | None = None  # the tool that stands for every MCP tool, if they have no names
    needs_plan_check: bool = False  # no flag holds it to the plan, so the engine's answers must
    shortfall: str = ""  # `check` says this
    unasked_search: bool = False  # its provider runs web searches, which nobody can hold back
    socket: str | None = None  # where in the turn's scratch folder the engine is to listen
    reads: tuple[Path, ...] = ()  # what its hook needs, to run inside a sandbox


class SessionRequest(Struct, frozen=True, kw_only=True):
    """A session that a person is to have in the CLI's own terminal program."""

    command: tuple[str, ...]
    cwd: Path
    began_in: Path  # where the session began, if that was a fork that has been made again
    scratch: Path  # a private folder
    env: Mapping[str, str]
    model: str | None
    effort: str | None
    session: str | None  # the one to go on in
    plans: bool  # begin in the CLI's mode for reading and planning
    context: str  # what the model of a new session is told besides


class SessionCommand(NamedTuple):
    argv: list[str]
    env: dict[str, str]  # added to the request's
    session: str | None  # None if the CLI chooses the id of a new one itself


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
    takes_images: bool = False
    shortfalls: tuple[str, ...] = ()  # anything else that it cannot do; `agent show` says these
    line_by_line: bool = True
    max_message_bytes: int | None = None
    max_message_chars: int | None = None
    instructions: tuple[tuple[str, ...], ...] = ()  # the first group with a file applies
    loads_itself: tuple[str, ...] = ()  # instruction files that need no place in the message
    is_model: bool = True  # if not, an empty answer is no fault
    takes_schema: Callable[[Any], bool] = lambda schema: False  # if not, it goes in the message
    sandbox: Sandbox | None = None
    sandbox_needs: Callable[["TurnRequest"], SandboxNeeds] | None = None  # asked after `start`
    servers: ServerSupport | None = None  # without this, it can be given no MCP server
    opens_files: bool = True  # if not, the files of a skill go in the message
    team_sources: Callable[[Mapping[str, str]], list[TeamSource]] | None = None  # farthest first
    asking: Asking | None = None
    interactive: Callable[[SessionRequest], SessionCommand] | None = None
    left_out: Callable[[ConfigPlace], Iterable[LeftOut]] | None = None


class Usage(NamedTuple):
    """Dollars and tokens spent. None is unknown, and `input` leaves out `cached`."""

    usd: float | None = None
    input: int | None = None
    cached: int | None = None
    output: int | None = None

    def since(self, earlier: "Usage | None") -> "Usage":
        """Return this turn's share of a session's running totals."""
        pairs = list(zip(self, earlier or Usage(), strict=True))
        if any(now is not None and now < (then or 0) for now, then in pairs):
            return self  # the count started over
        shares: list[Any] = [None if now is None else now - (then or 0) for now, then in pairs]
        return Usage(*shares)


class TurnRequest(Struct, frozen=True, kw_only=True):
    message: str  # always valid Unicode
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
    images: tuple[Image, ...] = ()  # to go with the message
    declared: frozenset[str] = frozenset()  # the names in `env` that Agister's own files set
    root: Path | None = None  # of the worktree
    main_checkout: Path | None = None
    forked_from: Path | None = None
    servers: tuple[ServerConnection, ...] = ()  # MCP servers; `granted` leaves out their grants
    is_sandboxed: bool = False  # by Agister, so `scratch` is all that it shares with the runner
    asks: bool = False  # each tool call is to wait for the engine's decision
    asks_before_search: bool = False  # so a web search that cannot wait must be turned off
    also_reads: tuple[Path, ...] = ()  # outside the worktree, such as the folders of its skills
    team_hooks: Json = {}  # inherited, by event; config/hooks.py merges them with Agister's own
    subagents: dict[str, Json] = {}  # inherited, by name

    @property
    def place(self) -> ConfigPlace:
        root = self.root or self.cwd
        return ConfigPlace(self.env, self.cwd, root, self.main_checkout, self.forked_from)


class SessionSeen(Struct, frozen=True):
    id: str
    model: str | None = None
    key_source: str | None = None  # the CLI's word for where its API key came from


class ToolStarted(Struct, frozen=True):
    id: str
    tool: str
    summary: str
    input: Any


class ToolFinished(Struct, frozen=True):
    id: str
    failed: bool
    seconds: float | None = None  # from a CLI that does not report a tool as it starts


class ServerFailed(Struct, frozen=True):
    """One of the turn's MCP servers did not start, or could not be reached."""

    name: str
    why: str


class FileTouched(Struct, frozen=True):
    id: str
    tool: str
    path: str


class Denied(Struct, frozen=True):
    tool: str
    input: Any


class PermissionRequested(Struct, frozen=True):
    """A tool call waits for `Exchange.reply`."""

    id: str
    tool: str
    input: Any
    paths: tuple[str, ...] = ()  # that it works on, where the engine holds it to the plan


class PermissionWithdrawn(Struct, frozen=True):
    id: str


class RanUnasked(Struct, frozen=True):
    """A tool call began without a decision, or against one."""

    call: PermissionRequested


class ToolReturned(Struct, frozen=True):
    """What a tool call gave. `call` has the arguments with which it really ran."""

    call: PermissionRequested
    result: Any
    failed: bool


class Decision(NamedTuple):
    allowed: bool
    reason: str = ""  # of a denial, for the agent
    edited: Json | None = None  # the arguments to run with, if they are not the agent's


class Relay(Struct, frozen=True):
    """The answer for a connection to `Asking.socket`, which is then closed."""

    id: str
    data: bytes


class Notice(Struct, frozen=True):
    text: str


class ResultSeen(Struct, frozen=True):
    """The program gave its result and should exit soon, or with `done` false has more to do."""

    done: bool = True


class Abort(Struct, frozen=True):
    """End the program: the turn cannot succeed, though it would go on trying."""


class Send(Struct, frozen=True):
    """Bytes for the program's stdin, which is closed after the last."""

    data: bytes
    last: bool = False

    @classmethod
    def only(cls, message: str) -> "Send":
        return cls(message.encode(), last=True)


Signal = (
    Send
    | SessionSeen
    | ToolStarted
    | ToolFinished
    | ServerFailed
    | FileTouched
    | Denied
    | PermissionRequested
    | PermissionWithdrawn
    | RanUnasked
    | ToolReturned
    | Relay
    | Notice
    | ResultSeen
    | Abort
)


class TurnFault(Struct, frozen=True):
    kind: ErrorClass  # provider, auth, capacity, budget, runtime or invalid_output
    message: str
    resets_at: float | None = None
    lasting: bool = False  # at capacity, and a short wait will not help
    context_full: bool = False
    fixes: tuple[str | Fix, ...] = ()
    by_agent: bool = False  # the agent or its model ended so, and not the provider's service
    is_crash: bool = False  # the program ended without saying why


class TurnReport(Struct, frozen=True):
    """What the CLI reported. Whether that is a success is for the engine to say."""

    answer: str | None = None  # with a fault, as much of it as had arrived
    fault: TurnFault | None = None
    usage: Usage = Usage()
    totals: Usage | None = None
    partial: bool = False  # the program was cut off, and may have spent more than `usage`
    earlier: str = ""  # the model's previous text, for when the answer is empty
    cut_short: str | None = None  # why the CLI stopped the model before it was done
    unfinished: tuple[str, ...] = ()  # commands and tasks that the CLI's exit ended
    failed_servers: tuple[ServerFailed, ...] = ()


class Exchange(Protocol):
    """One turn with one program: how to start it, and a parser of what it prints."""

    argv: list[str]
    env: dict[str, str]  # added to the turn's
    opening: Send

    def read(self, output: bytes) -> Iterable[Signal]: ...

    def finish(self, exit_code: int | None, stderr: str) -> TurnReport: ...

    def reply(self, request: str, decision: Decision) -> Iterable[Signal]:
        """Answer the `PermissionRequested` that has this id."""
        return ()

    def relayed(self, connection: str, line: bytes) -> Iterable[Signal]:
        """Read the one line that a hook of the CLI sent to `Asking.socket`."""
        return ()


@runtime_checkable
class Adapter(Protocol):
    """What a module of `adapters/`, or an entry point in `agister.runtimes`, provides."""

    CAPABILITIES: Capabilities

    def start(self, turn: TurnRequest) -> Exchange: ...


def option_words(options: Mapping[str, str | None]) -> list[str]:
    """Return each flag that has a value, followed by that value."""
    return [word for flag, value in options.items() if value for word in (flag, value)]


def tool_started(call: str, tool: str, arguments: Json, summary_fields: Iterable[str]) -> Signal:
    return ToolStarted(call, tool, first_str(arguments, summary_fields), arguments)


def tool_ended(
    call: str,
    tool: str,
    arguments: Json,
    failed: bool,
    denied: bool,
    writes: Iterable[str],
    seconds: float | None = None,
) -> Iterator[Signal]:
    """Yield the signals that end a tool call. `writes` are the paths that it was to change."""
    if denied:
        yield Denied(tool, arguments)
    if not failed:
        yield from (FileTouched(call, tool, path) for path in writes if path)
    yield ToolFinished(call, failed, seconds)


def token_usage(counts: Json, usd: float | None = None) -> Usage | None:
    """Read token counts in which `input_tokens` includes `cached_input_tokens`."""
    if "input_tokens" not in counts:
        return None
    cached = as_int(counts.get("cached_input_tokens"))
    fresh = max(as_int(counts["input_tokens"]) - cached, 0)
    return Usage(usd, fresh, cached, as_int(counts.get("output_tokens")))


def exit_in_words(exit_code: int | None) -> str:
    if exit_code is not None and exit_code < 0:
        return f"was killed by signal {-exit_code}"
    return f"exited with code {exit_code}"


def last_words(stderr: str) -> str:
    """Return the end of a program's stderr, to be appended to a message."""
    return f": {one_line(stderr.strip()[-500:], 500)}" if stderr.strip() else ""


def no_result(name: str, exit_code: int | None, stderr: str) -> TurnFault:
    cause = f"{name} {exit_in_words(exit_code)} with no result{last_words(stderr)}"
    return TurnFault("provider", cause, is_crash=True)


def logged_out(name: str, message: str, fix: str) -> TurnFault:
    """Make the fault for a missing login. `message` is the CLI's own, if it gave one."""
    details = f" ({one_line(message, 500)})" if message else ""
    return TurnFault("auth", f"{name} is not logged in, or its key was refused{details}; {fix}")
