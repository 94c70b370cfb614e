"""A member's task, the check of its answer, and what a call's parts may ask of its council."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import msgspec

from agister.engine.context import RunContext
from agister.engine.council.answers import MemberAnswer
from agister.engine.council.helpers.family import Family
from agister.engine.council.moves.log import MoveLog
from agister.engine.limits import Limits
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Frame, Outcome
from agister.plan.model import CouncilStep, Seat
from agister.record.council import Council, Task

A = TypeVar("A", bound=MemberAnswer)


class MemberTask(NamedTuple):
    seat: Seat
    path: str  # its task, and then its step's id or its round
    instruction: str = ""
    planned: Task | None = None
    kind: str = ""  # its task, if its path begins with another's

    @property
    def task(self) -> str:
        return self.kind or self.path.partition("/")[0]


class AnswerCheck(NamedTuple, Generic[A]):
    """What an answer must be, beyond its schema."""

    kind: type[A]
    faults: Callable[[A], list[str]] | None = None

    def problem(self, output: Any) -> str | None:
        try:
            answer = msgspec.convert(output, self.kind)
        except msgspec.ValidationError as error:
            return str(error)
        return "; ".join(self.faults(answer) if self.faults else ()) or None


class Members(Protocol):
    """`members.py:MemberCaller`, for the modules that it imports."""

    run: RunContext
    step: CouncilStep
    council: Council
    host: StepHost
    frame: Frame
    limits: Limits
    subject: dict[str, str]
    results: dict[str, str]
    at_work: dict[str, MemberTask]
    log: MoveLog
    family: Family
    calls: int

    @property
    def lineage(self) -> Sequence["Members"]: ...

    @property
    def is_out_of_calls(self) -> bool: ...

    def name_of(self, job: MemberTask) -> str: ...

    def publish(self, phase: str | None = None) -> None: ...

    def note_steps(self, ids: Iterable[str]) -> None: ...

    def answer_in(self, job: MemberTask, outcome: Outcome, check: AnswerCheck[A]) -> A | None: ...

    def record_absence(self, job: MemberTask, outcome: Outcome) -> None: ...

    async def call(
        self,
        job: MemberTask,
        board_text: str,
        check: AnswerCheck[A],
        host: StepHost | None = None,
        limits: Limits | None = None,
    ) -> Outcome: ...
