"""The scope that a step runs in (`Frame`), and its result (`Outcome`)."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from agister.common.errors import RunError
from agister.engine.agent.session import AgentSession
from agister.engine.limits import Limits
from agister.engine.steps.companion import Companion


class Undecided(BaseException):
    """In a dry run, something needs the result of a step that would really run.

    It is not an `Exception`, so that the expression evaluator does not catch it.
    """

    def __init__(self, step: str) -> None:
        self.step = step


class Unknown(dict[str, Any]):
    """In a dry run, the result of a step that would really run. Reading it raises `Undecided`."""

    def __init__(self, step: str, *fields: str) -> None:
        super().__init__(dict.fromkeys(fields))
        self.step = step

    def __getitem__(self, key: str) -> Any:
        raise Undecided(self.step)


class Outcome(NamedTuple):
    output: Any = None
    error: RunError | None = None
    skipped: bool = False
    tolerated: bool = False  # it failed, and its sequence goes on
    unknown: str | None = None  # in a dry run, the step that would have to run first
    session: AgentSession | None = None  # of a call, if a later step continues it

    @property
    def status(self) -> str:
        return self.error.status if self.error else "skipped" if self.skipped else "completed"

    @property
    def stops(self) -> bool:
        return self.error is not None and not self.tolerated


def for_expressions(outcomes: Mapping[str, Outcome]) -> dict[str, Any]:
    """Return the outcomes as `steps` gives them to an expression."""
    return {
        node: Unknown(outcome.unknown, "output", "status")
        if outcome.unknown
        else {"output": outcome.output, "status": outcome.status}
        for node, outcome in outcomes.items()
    }


def first_unknown(outcomes: Iterable[Outcome]) -> str | None:
    return next((outcome.unknown for outcome in outcomes if outcome.unknown), None)


class Frame(NamedTuple):
    prefix: str  # of the names of its steps
    names: Mapping[str, Any]  # what its expressions see
    limits: Limits
    sessions: dict[str, AgentSession]
    continued: frozenset[str]  # the sessions of this workflow that some step continues
    reusable: bool = True
    check: Callable[[Any], str | None] | None = None  # a further check of a schema-valid answer
    companion: Companion | None = None

    def under(self, name: str) -> "Frame":
        return self._replace(prefix=f"{name}/")

    def seeing(self, **roots: Any) -> "Frame":
        return self._replace(names={**self.names, **roots})
