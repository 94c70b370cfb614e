"""Where in a run a step stands, and what it gives back."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from agister.common.errors import RunError
from agister.engine.agent.session import Session
from agister.engine.limits import Limits


class Undecided(BaseException):
    """In a dry run, something needs the result of a step that would really run.

    It is no Exception, so that it passes through the expression evaluator.
    """

    def __init__(self, step: str) -> None:
        self.step = step


class Unknown(dict[str, Any]):
    """The result of such a step."""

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
    session: Session | None = None  # of a call, if a later step goes on in it

    @property
    def status(self) -> str:
        return self.error.status if self.error else "skipped" if self.skipped else "completed"

    @property
    def stops(self) -> bool:
        return self.error is not None and not self.tolerated

    def for_expressions(self) -> dict[str, Any]:
        if self.unknown:
            return Unknown(self.unknown, "output", "status")
        return {"output": self.output, "status": self.status}


class Frame(NamedTuple):
    prefix: str  # of the names of its steps
    names: Mapping[str, Any]  # what its expressions see
    limits: Limits
    sessions: dict[str, Session]
    continued: frozenset[str]  # the sessions of this workflow that some step goes on in
    reusable: bool = True
    check: Callable[[Any], str | None] | None = None  # what is wrong with an answer that fits

    def under(self, name: str) -> "Frame":
        return self._replace(prefix=f"{name}/")

    def seeing(self, **roots: Any) -> "Frame":
        return self._replace(names={**self.names, **roots})
