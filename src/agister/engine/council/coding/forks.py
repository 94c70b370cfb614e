"""Give each writer of a wave a fork, and adopt their changes in the order of the plan."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import structs

from agister.common.errors import RunError
from agister.common.text import shorten
from agister.engine.council.board import as_json
from agister.engine.errors import without_flags
from agister.engine.forks.adoption import adopt, notice_edits
from agister.engine.forks.group import ForkGroup
from agister.engine.steps.check import check_try
from agister.engine.steps.host import StepHost
from agister.engine.steps.parallel import run_many
from agister.engine.steps.scope import Outcome, Undecided, first_unknown
from agister.plan.model import ADOPT, VERIFY
from agister.record import events
from agister.record.model import Fork

if TYPE_CHECKING:
    from agister.engine.council.members import MemberCaller, MemberTask

# A member's own failure is in the outcome, and any other is raised.
CallWriter = Callable[["MemberTask", StepHost], Awaitable[Outcome]]
TRIAL = "_trial"
_MAX_PATCH = 100_000
_CONFLICTED = (
    "You did this step in a copy of the worktree. Your changes conflict with those of others, "
    "which are now in the worktree, so none of yours is. Make them again, and keep theirs. "
    "This was your patch, as JSON:"
)
_BROKE = (
    "You did this step in a copy of the worktree, while others did theirs. All the changes are now "
    "in the worktree, and together they fail the check `{command}`. Mend that, and keep them all."
)


async def why_no_forks(members: "MemberCaller", job: "MemberTask") -> str | None:
    """Set up a fork and run the check there, before any writer is paid for work in one."""
    name = f"{members.council.step}/execute/{TRIAL}"
    forks = ForkGroup(members.host, name, members.limits, goes_on=True)
    await forks.begin()
    outcome = await forks.run(name, lambda forked, _: _check(members, forked, job, name))
    members.limits.check()
    if outcome.unknown:
        raise Undecided(outcome.unknown)
    if (error := outcome.error) is None:
        return None
    if error.kind == "verification":
        fix = "if it passes in the worktree, give `setup` or `copy` in .agister/goals.yaml"
        return f"the check does not pass in a new fork; {fix}"
    return f"no fork can be used: {without_flags(error)}"


async def _check(members: "MemberCaller", host: StepHost, job: "MemberTask", under: str) -> Outcome:
    """Run the writer's check by itself. The council goes on past its failure."""
    work = job.seat.calls[job.task].work
    assert work.verification
    check = structs.replace(work.verification, env=work.process.env | work.verification.env)
    frame = members.frame.under(under).seeing(param=members.subject, value=members.subject)
    outcome = await check_try(host, check, frame)
    if outcome.error and members.limits.can_go_on_after(outcome.error):
        await _tolerate(members, f"{under}/{VERIFY}")
    return outcome


async def _tolerate(members: "MemberCaller", step: str) -> None:
    members.run.recorder.emit(events.StepTolerated(), step)
    await members.run.recorder.sync()


class ForkedWave:
    def __init__(
        self, members: "MemberCaller", jobs: Sequence["MemberTask"], call: CallWriter
    ) -> None:
        self._members, self._jobs, self._call = members, jobs, call
        self._names = [f"{members.council.step}/{job.path}" for job in jobs]
        self._forks = ForkGroup(members.host, members.council.step, members.limits, goes_on=False)
        self._outcomes: dict[int, Outcome] = {}  # of the calls
        self._stops: list[RunError] = []

    async def run(self) -> list[Outcome]:
        members, each = self._members, range(len(self._jobs))
        await self._forks.begin()
        width = members.council.guardrails.max_parallel_agents
        ended = await run_many(
            members.run, members.limits, each, self._write, width, lambda _: bool(self._stops)
        )
        if self._stops:
            raise members.limits.reason or self._stops[0]
        if unknown := first_unknown(ended):
            raise Undecided(unknown)
        await self._adopt_all()
        return [self._outcomes[index] for index in each]

    async def _write(self, index: int) -> Outcome:
        async def work(forked: StepHost, _: object) -> Outcome:
            try:
                self._outcomes[index] = await self._call(self._jobs[index], forked)
            except RunError as stop:
                return Outcome(error=stop)
            return self._outcomes[index]

        outcome = await self._forks.run(self._names[index], work)
        is_absent = index in self._outcomes and self._outcomes[index].error
        if outcome.error and not is_absent:
            self._stops.append(outcome.error)
        return outcome

    async def _adopt_all(self) -> None:
        members, adopted, conflicted = self._members, [], []
        forks = {at: self._forks.ended[name] for at, name in enumerate(self._names)}
        forks = {at: fork for at, fork in forks.items() if fork.patch and not fork.error}
        if not forks:
            await notice_edits(members.run, members.council.step)
        for index, fork in forks.items():
            fits = await self._adopt(fork, is_first=not (adopted or conflicted))
            (adopted if fits else conflicted).append(index)
        if len(adopted) > 1:
            await self._check_together(adopted[-1])
        for index in conflicted:
            patch = forks[index].patch
            assert patch
            data = (members.run.recorder.journal.folder / patch.path).read_bytes()
            shown = as_json(shorten(data.decode(errors="replace"), _MAX_PATCH))
            job = _again(self._jobs[index], f"{_CONFLICTED}\n\n{shown}")
            self._outcomes[index] = await self._call(job, members.host)

    async def _adopt(self, fork: Fork, *, is_first: bool) -> bool:
        """Adopt a fork's changes, and return False if they conflict."""
        members = self._members
        outcome = await adopt(members.host, fork, members.frame.under(fork.name), is_first=is_first)
        if outcome.unknown:
            raise Undecided(outcome.unknown)
        if (error := outcome.error) is None:
            return True
        if error.kind != "conflict":
            raise error
        await _tolerate(members, step := f"{fork.name}/{ADOPT}")
        members.run.recorder.warn(f"{error.cause}; its writer is asked to make them again", step)
        return False

    async def _check_together(self, last: int) -> None:
        """Each patch passed by itself. If they fail together, the last writer is to mend that."""
        members, job = self._members, self._jobs[last]
        outcome = await _check(members, members.host, job, self._names[last])
        members.limits.check()
        if outcome.unknown:
            raise Undecided(outcome.unknown)
        if outcome.error is None:
            return
        check, warn = job.seat.calls[job.task].work.verification, members.run.recorder.warn
        assert check
        failed = "the writers' changes fail the check together"
        warn(f"{failed}, so {job.seat.name} is asked to mend that", self._names[last])
        # The step's own changes stand, whatever comes of this.
        mending = _again(job, _BROKE.format(command=check.command))._replace(planned=None)
        if (mended := await self._call(mending, members.host)).error:
            members.record_absence(mending, mended)
            warn(f"{failed}, and are left in the worktree as they are", self._names[last])
        else:
            self._outcomes[last] = mended


def _again(job: "MemberTask", why: str) -> "MemberTask":
    return job._replace(path=f"{job.path}/2", instruction=f"{job.instruction}\n\n{why}")
