"""Call a council's members. Each task is an ordinary call, and a member that fails is absent."""

import asyncio
from collections.abc import Iterable, Sequence

import msgspec
from msgspec import structs

from agister.common.errors import Fix, Limit, RunError
from agister.engine.council.board import board, introduce
from agister.engine.council.citations.in_answers import keep_citations
from agister.engine.council.coding.writers import Writers
from agister.engine.council.helpers.family import Family
from agister.engine.council.member_tasks import A, AnswerCheck, Members, MemberTask
from agister.engine.council.moves.caller import CallMoves
from agister.engine.council.moves.log import MoveLog
from agister.engine.council.moves.schema import extended, for_agister
from agister.engine.errors import restated, without_flags
from agister.engine.limits import Limits
from agister.engine.steps.companion import OWN_FAILURES
from agister.engine.steps.host import StepHost, wait_to_start
from agister.engine.steps.on_failure import tolerate
from agister.engine.steps.parallel import run_many
from agister.engine.steps.revert import RevertPoint
from agister.engine.steps.scope import Frame, Outcome, Undecided, first_unknown
from agister.plan.model import CallStep, CouncilStep
from agister.record import events
from agister.record.council import Acknowledgement, Council, Member
from agister.record.fold.council import change_between, council_at


def _is_absence(error: RunError, limits: Limits) -> bool:
    return error.kind in OWN_FAILURES and limits.can_go_on_after(error)


class MemberCaller:
    def __init__(
        self,
        host: StepHost,
        step: CouncilStep,
        council: Council,
        frame: Frame,
        subject: dict[str, str],
        parent: Members | None = None,
    ) -> None:
        """`parent` is that of the council which called this one."""
        self.run = host.run
        self.step = step
        self.council = council
        self.results: dict[str, str] = {}  # of the plan's steps, by id
        self.debaters = [seat for seat in step.seats if seat.debates]
        self.host = host
        self.frame = frame
        self.subject = subject
        self.calls = 0  # including those taken from an earlier run
        self._substitutes: dict[str, str] = {}
        self.log = MoveLog(self.run, council, self.publish)
        self.at_work: dict[str, MemberTask] = {}  # by call
        self.limits = frame.limits
        self.steps_changed = asyncio.Event()  # a step was added, or has ended
        self.lineage: list[Members] = [*parent.lineage, self] if parent else [self]
        width = council.guardrails.max_parallel_agents
        self.family: Family = parent.family if parent else Family(width)
        self.family.moves.append(self.log.made)
        self._writers = Writers(self)

    @property
    def is_out_of_calls(self) -> bool:
        return self.calls >= self.council.guardrails.max_calls

    def name_of(self, job: MemberTask) -> str:
        return f"{self.council.step}/{job.path}/{job.seat.name}"

    def publish(self, phase: str | None = None) -> None:
        """Record what has changed in the council since its last event."""
        council = self.council
        council.phase = phase or council.phase
        recorded = council_at(self.run.recorder.record.councils, council.step)
        if recorded and (change := change_between(recorded, council)):
            self.run.recorder.emit(change, council.step)

    def note_steps(self, ids: Iterable[str]) -> None:
        """Let new steps be started, and be named by a message or a hold."""
        if self.run.control.nodes:
            self.run.control.nodes |= set(ids)
        self.steps_changed.set()

    def ignore(self, job: MemberTask, why: str) -> None:
        self.run.recorder.warn(f"a move is ignored: {why}", self.name_of(job))

    async def ask(
        self, jobs: Sequence[MemberTask], check: AnswerCheck[A]
    ) -> list[tuple[MemberTask, A]]:
        """Call the members, and return the answers that they gave, in the order of `jobs`."""
        outcomes = await self._call_all(jobs, check)
        pairs = zip(jobs, outcomes, strict=True)
        answers = [(job, self.answer_in(job, outcome, check)) for job, outcome in pairs]
        return [(job, answer) for job, answer in answers if answer]

    def answer_in(self, job: MemberTask, outcome: Outcome, check: AnswerCheck[A]) -> A | None:
        """Return a member's answer, or record that it was absent."""
        if outcome.error is None:
            return self._read(job, outcome, check)
        self.record_absence(job, outcome)
        return None

    async def ask_one(
        self, first: str, path: str, instruction: str, check: AnswerCheck[A]
    ) -> tuple[MemberTask, A]:
        """Ask `first`, and then each other member until one answers.

        If none does, no absence is recorded, so a resume asks them all again.
        """
        preferred = self._substitutes.get(first, first)
        seats = sorted(self.step.seats, key=lambda seat: seat.name != preferred)
        failed: list[tuple[MemberTask, Outcome]] = []
        for job in (MemberTask(seat, path, instruction) for seat in seats):
            (outcome,) = await self._call_all([job], check)
            if outcome.error is None:
                for absent in failed:
                    self.record_absence(*absent)
                self._substitutes[first] = job.seat.name
                return job, self._read(job, outcome, check)
            failed.append((job, outcome))
        job, outcome = failed[0]
        assert outcome.error
        raise restated(outcome.error, prefix=f"no member answered at {path}; {job.seat.name}: ")

    async def _call_all(self, jobs: Sequence[MemberTask], check: AnswerCheck[A]) -> list[Outcome]:
        """Call the readers together, and then the writers, all with the same board."""
        self.publish()
        if not self.at_work:
            self.log.settle()
        board_text = board(self.council, self.results)
        stops: list[RunError] = []

        async def start(index: int) -> Outcome:
            try:
                return await self.call(jobs[index], board_text, check)
            except RunError as stop:
                stops.append(stop)
                return Outcome(error=stop)

        writers = [at for at, job in enumerate(jobs) if job.seat.calls[job.task].writes]
        readers = [at for at in range(len(jobs)) if at not in writers]
        width = self.council.guardrails.max_parallel_agents
        read = await run_many(self.run, self.limits, readers, start, width, lambda _: bool(stops))
        if stops:
            raise stops[0]
        written = await self._writers.call(
            [jobs[at] for at in writers], lambda job, host: self.call(job, board_text, check, host)
        )
        ended = dict(zip([*readers, *writers], [*read, *written], strict=True))
        if unknown := first_unknown(ended.values()):
            raise Undecided(unknown)
        return [ended[index] for index in range(len(jobs))]

    async def call(
        self,
        job: MemberTask,
        board_text: str,
        check: AnswerCheck[A],
        host: StepHost | None = None,
        limits: Limits | None = None,
    ) -> Outcome:
        """Make one call. A member's own failure is in the outcome, and any other is raised."""
        host = host or self.host
        self._count_call()
        params = self.subject | {
            "you": introduce(job.seat, self.council),
            "board": board_text,
            "task": job.instruction or job.task,
        }
        given = {name: f"${{param.{name}}}" for name in params}
        call = structs.replace(job.seat.calls[job.task], given=given)
        frame = self.frame.under(f"{self.council.step}/{job.path}").seeing(param=params)
        frame = frame._replace(limits=limits or frame.limits)
        await wait_to_start(host.run, self.name_of(job), frame.limits)
        mark = RevertPoint(host.run)
        self._track(job, "running")
        outcome = await self._run_call(host, job, call, frame, check)
        problem = None if outcome.error or outcome.unknown else check.problem(outcome.output)
        if problem:
            outcome = Outcome(error=RunError("invalid_output", problem))
        error = outcome.error
        if error and not _is_absence(error, frame.limits):
            self._track(job, "waiting")
            raise frame.limits.reason or error
        self._track(job, "absent" if error else "completed")
        if error and call.writes and host.run.workspace.repository:
            # The next writer must not start from work that failed.
            reverting = structs.replace(call, on_failure="revert")
            outcome = await tolerate(host.run, reverting, self.name_of(job), outcome, mark)
            if outcome.error and outcome.stops:
                raise outcome.error
        return outcome

    async def _run_call(
        self, host: StepHost, job: MemberTask, call: CallStep, frame: Frame, check: AnswerCheck[A]
    ) -> Outcome:
        """Run the call's step, with its tools. The output has only what is meant for Agister."""
        schema, moves = call.work.schema, None
        if self.council.procedure > 1:
            schema = extended(schema)
            call = structs.replace(call, work=structs.replace(call.work, schema=schema))
            moves = CallMoves(self, job, host, frame, schema)
        frame = frame._replace(
            check=lambda output: check.problem(for_agister(output, schema)),
            companion=None if self.log.of_test else moves,
        )
        name, history = self.name_of(job), host.run.history
        self.at_work[name] = job
        if history.last_try(name, call.kind) and history.finished(name, call.kind):
            self.family.answered.add(name)
        try:
            # Even a cut-off call's moves stay.
            if moves and (host.run.history.has_unfinished_work or self.log.of_test):
                moves.copy_earlier()
                moves.put_back()
            async with self.family.slot():
                outcome = await host.run_step(call, frame)
            if moves and self.log.of_test and outcome.error is None:
                await moves.end()  # no follow-up turn has waited for its helpers
            if outcome.error is None or _is_absence(outcome.error, frame.limits):
                self.family.answered.add(name)
            if moves:
                moves.put_back()
                if not (outcome.error or outcome.unknown):
                    await keep_citations(moves, for_agister(outcome.output, schema))
        finally:
            try:
                if moves:
                    await moves.end()
            finally:
                del self.at_work[name]
        return outcome._replace(output=for_agister(outcome.output, schema))

    def _count_call(self) -> None:
        """Count a call here, and in each council around this one."""
        if spent := next((each.council for each in self.lineage if each.is_out_of_calls), None):
            limit, whose = spent.guardrails.max_calls, "sub-council" if spent.parent else "council"
            cause = f"the {whose} has reached its limit of {limit} calls"
            fix = Fix("resume it with a larger max_calls ({option})", "max_calls")
            raise RunError("budget", cause, fix, limit=Limit("council", "max_calls", limit))
        for each in self.lineage:
            each.calls += 1

    def _track(self, job: MemberTask, status: str) -> None:
        if job.planned:
            job.planned.status, job.planned.step = status, self.name_of(job)
            self.publish()

    def _member(self, job: MemberTask) -> Member | None:
        """Return None for a helper."""
        return next((each for each in self.council.members if each.name == job.seat.name), None)

    def _last_call(self, job: MemberTask) -> str:
        """Name the call that gave a job's outcome. A writer may have been asked twice."""
        return (job.planned and job.planned.step) or self.name_of(job)

    def record_absence(self, job: MemberTask, outcome: Outcome) -> None:
        """Record a failure as tolerated, so that a resume takes the same course past it."""
        name = self._last_call(job)
        if seated := self._member(job):
            seated.absences.append(name)
        if outcome.error and not outcome.tolerated:
            why = without_flags(outcome.error)
            self.run.recorder.emit(events.StepTolerated(), name)
            self.run.recorder.warn(f"{job.seat.name} counts as absent: {why}", name)

    def _read(self, job: MemberTask, outcome: Outcome, check: AnswerCheck[A]) -> A:
        """Convert an answer, and record its acknowledgements and the runtime that gave it."""
        answer = msgspec.convert(outcome.output, check.kind)
        name, member, recorded = self._last_call(job), job.seat.name, self.council.acknowledgements
        call = next(call for call in reversed(self.run.recorder.record.calls) if call.step == name)
        seated = self._member(job)
        if seated and call.runtime and call.runtime not in seated.runtime.split(", "):
            seated.runtime += f", {call.runtime}"  # it fell back
        replies = dict(zip(call.messages, answer.acknowledgements, strict=False))
        known = {each.message for each in recorded if each.member == member}
        for number in (number for number in call.messages if number not in known):
            if text := replies.get(number, "").strip():
                recorded.append(Acknowledgement(member=member, message=number, text=text))
                if call.reused_from is None:
                    self.run.control.record_reply(number, text, name)
            else:
                self.run.recorder.warn(f"{member} did not acknowledge message {number}", name)
        return answer
