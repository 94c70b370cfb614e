"""What a member's tool is, and what it may ask of the council.

A tool changes nothing in the council itself. It returns what it adds, and that is recorded as a
move. A resume or a reuse takes the move from the record, and does not perform it again.
"""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from agister.engine.context import RunContext
from agister.engine.council.member_tasks import Members, MemberTask
from agister.engine.limits import Limits
from agister.engine.steps.host import StepHost
from agister.record.council import Additions, Council, Move, Source


class Refused(Exception):
    """A move that cannot be made. The member is told why, and goes on."""


class ToolResult(NamedTuple):
    result: Any  # JSON, for the member
    adds: Additions | None = None


class Caller(Protocol):
    """The call that uses a tool."""

    run: RunContext
    council: Council  # as it is now, with the moves of calls that are still at work
    member: str  # a seat's or a helper's name
    call: str  # its step
    limits: Limits
    members: Members
    job: MemberTask
    host: StepHost
    board: str  # as its opening message has it
    content: str | None  # the files before it
    state: dict[str, Any]  # for what a module keeps during this call, under its own name

    def number(self, kind: str, identity: str) -> int:
        """Return the number of a thing of that kind. A resume gives it the same one."""

    def keep_source(self, reference: str, kind: str, title: str, text: str, digest: str) -> Source:
        """Number a source and save its text, redacted. Put it in the result's `adds`."""

    async def make(self, tool: "Tool", arguments: dict[str, Any]) -> Any:
        """Make a recorded move with a tool that members lack, and return its result."""

    def source_text(self, source: Source) -> str | None:
        """Read what was saved. None if Agister never read that source."""


class Tool(NamedTuple):
    name: str
    description: str  # for the model
    arguments: type[Struct]
    perform: Callable[[Caller, Any], Awaitable[ToolResult]]
    # Runs once the move is on record, whether it was made now or taken from an earlier run.
    after: Callable[[Caller, Move], None] | None = None
    # Over MCP, it gets the arguments and the result after that, and returns what the member reads.
    within_turn: Callable[[Caller, dict[str, Any], Any], Awaitable[Any]] | None = None
    live: bool = False  # it reads what changes, so it is made each time and no result is kept
    silent: bool = False  # as a move in an answer, its result is not worth another turn
    offered: Callable[[Caller], bool] | None = None  # whether it is of use in this task
