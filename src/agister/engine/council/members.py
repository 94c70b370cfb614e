"""Give members the floor. Each task is an ordinary call, and a member that fails is absent."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import structs

from agister.common.errors import Fix, Limit, RunError
from agister.engine.council.answers import Answer
from agister.engine.council.board import board, introduce
from agister.engine.steps.scope import Frame, Outcome, Undecided
from agister.plan.model import CouncilStep, Seat
from agister.record import events
from agister.record.council import Acknowledgement, Council, Member, Task
from agister.record.fold.council import change_between, council_at

if TYPE_CHECKING:
    from agister.engine.steps.walker import Walker

A = TypeVar("A", bound=Answer)
# A member's own failures. Any other error, a limit or a cancel above all, stops the council.
_ABSENCES = ("provider", "auth", "capacity", "invalid_output", "verification", "stale", "timeout")


class MemberTask(NamedTuple):
    seat: Seat
    path: str  # its task, and then its step's id or its round
    words: str = ""
    planned: Task | None = None

    @property
    def task(self) -> str:
        return self.path.partition("/")[0]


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


class MemberCaller:
    def __init__(
        self,
        walker: "Walker",
        step: CouncilStep,
        council: Council,
        frame: Frame,
        subject: dict[str, str],
    ) -> None:
        self.run = walker.run
        self.step = step
        self.council = council
        self.results: dict[str, str] = {}  # of the plan's steps, by id
        self.debaters = [seat for seat in step.seats if seat.debates]
        self._walker = walker
        self._frame = frame
        self._subject = subject
        self._calls = 0  # standing and reused ones too
        self._stand_ins: dict[str, str] = {}

    def name_of(self, job: MemberTask) -> str:
        return f"{self.council.step}/{job.path}/{job.seat.name}"

    def publish(self, phase: str | None = None) -> None:
        council = self.council
        council.phase = phase or council.phase
        recorded = council_at(self.run.recorder.record.councils, council.step)
        if recorded and (change := change_between(recorded, council)):
            self.run.recorder.emit(change, council.step)

    def ignore(self, job: MemberTask, why: str) -> None:
        self.run.recorder.warn(f"a move is ignored: {why}", self.name_of(job))

    async def ask(
        self, jobs: Sequence[MemberTask], form: AnswerCheck[A]
    ) -> list[tuple[MemberTask, A]]:
        """The answers of those who gave one, in the order of `jobs`."""
        jobs = [job for job in jobs if job.task in job.seat.calls]
        outcomes = await self._wave(jobs, form)
        answers = []
        for job, outcome in zip(jobs, outcomes, strict=True):
            if outcome.error:
                self._excuse(job, outcome)
            else:
                answers.append((job, self._read(job, outcome, form)))
        return answers

    async def ask_one(
        self, first: str, path: str, words: str, form: AnswerCheck[A]
    ) -> tuple[MemberTask, A]:
        """`first` answers, or whoever takes over. A resume asks again if nobody does."""
        preferred = self._stand_ins.get(first, first)
        seats = sorted(self.step.seats, key=lambda seat: seat.name != preferred)
        failed: list[tuple[MemberTask, Outcome]] = []
        for job in (MemberTask(seat, path, words) for seat in seats):
            if job.task not in job.seat.calls:
                continue
            (outcome,) = await self._wave([job], form)
            if outcome.error is None:
                for absent in failed:
                    self._excuse(*absent)
                self._stand_ins[first] = job.seat.name
                return job, self._read(job, outcome, form)
            failed.append((job, outcome))
        job, outcome = failed[0]
        assert outcome.error
        said = f"no member answered at {path}; {job.seat.name}: {outcome.error}"
        raise RunError(outcome.error.kind, said)

    async def _wave(self, jobs: Sequence[MemberTask], form: AnswerCheck[A]) -> list[Outcome]:
        """Readers together, and then writers one by one. All see the board as it is now."""
        self.publish()
        seen = board(self.council, self.results)
        ended: dict[int, Outcome] = {}
        stops: list[RunError] = []

        async def worker(waiting: list[int]) -> None:
            while waiting and not stops:
                index = waiting.pop(0)
                try:
                    ended[index] = await self._call(jobs[index], seen, form)
                except RunError as stop:
                    stops.append(stop)

        writers = [at for at, job in enumerate(jobs) if job.seat.calls[job.task].writes]
        readers = [at for at in range(len(jobs)) if at not in writers]
        async with asyncio.TaskGroup() as group:
            for _ in range(min(len(readers), self.council.guardrails.max_parallel_agents)):
                group.create_task(worker(readers))
        await worker(writers)
        if stops:
            raise stops[0]
        if unknown := next((o.unknown for o in ended.values() if o.unknown), None):
            raise Undecided(unknown)
        return [ended[index] for index in range(len(jobs))]

    async def _call(self, job: MemberTask, seen: str, form: AnswerCheck[A]) -> Outcome:
        """Raises for whatever is no absence."""
        self._count()
        params = self._subject | {
            "you": introduce(job.seat, self.council),
            "board": seen,
            "task": job.words or job.task,
        }
        given = {name: f"${{param.{name}}}" for name in params}
        call = structs.replace(job.seat.calls[job.task], given=given)
        frame = self._frame.under(f"{self.council.step}/{job.path}").seeing(param=params)
        await self._walker.wait_for_turn(self.name_of(job), frame.limits)
        mark = self.run.tracker.mark()
        self._track(job, "running")
        outcome = await self._walker.step(call, frame._replace(check=form.problem), Outcome())
        if not (outcome.error or outcome.unknown) and (problem := form.problem(outcome.output)):
            outcome = Outcome(error=RunError("invalid_output", problem))
        error = outcome.error
        if error and not (error.kind in _ABSENCES and frame.limits.can_go_on_after(error)):
            self._track(job, "waiting")
            raise frame.limits.reason or error
        self._track(job, "absent" if error else "completed")
        if error and call.writes and self.run.workspace.repository:
            # The next writer must not start from work that failed.
            reverting = structs.replace(call, on_failure="revert")
            outcome = await self._walker.go_on(reverting, self.name_of(job), outcome, mark)
            if outcome.error and outcome.stops:
                raise outcome.error
        return outcome

    def _count(self) -> None:
        if self._calls >= (most := self.council.guardrails.max_calls):
            said = f"the council has reached its limit of {most} calls"
            raise RunError(
                "budget",
                said,
                Fix("resume it with a larger max_calls ({option})", "max_calls"),
                limit=Limit("council", "max_calls", most),
            )
        self._calls += 1

    def _track(self, job: MemberTask, status: str) -> None:
        if job.planned:
            job.planned.status, job.planned.step = status, self.name_of(job)
            self.publish()

    def _member(self, job: MemberTask) -> Member:
        return next(member for member in self.council.members if member.name == job.seat.name)

    def _excuse(self, job: MemberTask, outcome: Outcome) -> None:
        """From here on the course depends on this absence, so a resume must keep it."""
        name = self.name_of(job)
        self._member(job).absences.append(name)
        if not outcome.tolerated:
            self.run.recorder.emit(events.StepTolerated(), name)
            self.run.recorder.warn(f"{job.seat.name} counts as absent: {outcome.error}", name)

    def _read(self, job: MemberTask, outcome: Outcome, form: AnswerCheck[A]) -> A:
        answer = msgspec.convert(outcome.output, form.kind)
        name, member, kept = self.name_of(job), job.seat.name, self.council.acknowledgements
        call = next(call for call in reversed(self.run.recorder.record.calls) if call.step == name)
        seated = self._member(job)
        if call.runtime and call.runtime not in seated.runtime.split(", "):  # it fell back
            seated.runtime += f", {call.runtime}"
        replies = dict(zip(call.messages, answer.acknowledgements, strict=False))
        known = {each.message for each in kept if each.member == member}
        for number in (number for number in call.messages if number not in known):
            if text := replies.get(number, "").strip():
                kept.append(Acknowledgement(member=member, message=number, text=text))
            else:
                self.run.recorder.warn(f"{member} did not acknowledge message {number}", name)
        return answer
