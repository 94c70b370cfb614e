"""Give each writer of a wave a fork, and adopt their changes in the order of the plan."""

from collections.abc import Awaitable, Callable, Sequence

from agister.common.errors import RunError
from agister.common.text import listing, shorten
from agister.engine.context import RunContext
from agister.engine.council.board import as_json
from agister.engine.council.coding.fork_check import MERGED, failure_in_fork
from agister.engine.council.member_tasks import Members, MemberTask
from agister.engine.forks.adoption import AdoptStep, adopt, notice_edits
from agister.engine.forks.group import ForkGroup
from agister.engine.forks.results import rebuild_result
from agister.engine.steps.host import StepHost
from agister.engine.steps.parallel import run_many
from agister.engine.steps.scope import Outcome, Undecided, first_unknown
from agister.plan.model import ADOPT
from agister.record import events
from agister.record.model import Fork
from agister.worktree.merge import Conflict, merge

# A member's own failure is in the outcome, and any other is raised.
CallWriter = Callable[[MemberTask, StepHost], Awaitable[Outcome]]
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


class ForkedWave:
    def __init__(self, members: Members, jobs: Sequence[MemberTask], call: CallWriter) -> None:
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
        members = self._members
        adopted: list[int] = []
        conflicted: list[int] = []
        forks = {at: self._forks.ended[name] for at, name in enumerate(self._names)}
        forks = {at: fork for at, fork in forks.items() if fork.patch and not fork.error}
        if not forks:
            await notice_edits(members.run, members.council.step)
        for index, fork in forks.items():
            fits = await self._adopt(index, fork, is_first=not (adopted or conflicted))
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

    async def _adopt(self, index: int, fork: Fork, *, is_first: bool) -> bool:
        """Adopt a fork's changes, and return False if they conflict."""
        members, run, step = self._members, self._members.run, f"{fork.name}/{ADOPT}"
        if not run.history.last_try(step, AdoptStep.kind):
            if run.history.last_try(members.name_of(_again(self._jobs[index], "")), "call"):
                return self._report(fork, "those of others")
            # Known beforehand, a conflict is no failed step, which a reuse would have to run again.
            if not is_first and (
                paths := await run.workspace.in_thread(lambda: _conflicts(run, fork))
            ):
                return self._report(fork, f"others in {listing(paths)}")
        outcome = await adopt(members.host, fork, members.frame.under(fork.name), is_first=is_first)
        if outcome.unknown:
            raise Undecided(outcome.unknown)
        if (error := outcome.error) is None:
            return True
        if error.kind != "conflict":
            raise error
        run.recorder.emit(events.StepTolerated(), step)
        await run.recorder.sync()
        return self._report(fork, "edits that were made in the worktree meanwhile")

    def _report(self, fork: Fork, others: str) -> bool:
        recorder = self._members.run.recorder
        assert fork.patch
        cause = f"the changes of {fork.name} conflict with {others}"
        kept = f"they are kept in {recorder.journal.folder / fork.patch.path}"
        recorder.warn(f"{cause}; {kept}, and its writer is asked to make them again", fork.name)
        return False

    async def _check_together(self, last: int) -> None:
        """Each patch passed by itself. If they fail together, the last writer is to mend that."""
        members, job = self._members, self._jobs[last]
        error = await failure_in_fork(members, job, f"{self._names[last]}/{MERGED}")
        if error is None:
            return
        if error.kind != "verification":
            raise error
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


def _conflicts(run: RunContext, fork: Fork) -> Sequence[str]:
    assert run.workspace.logical
    try:
        merge(run.workspace.objects, fork.base, run.workspace.logical, rebuild_result(run, fork))
    except Conflict as conflict:
        return conflict.paths
    return []


def _again(job: MemberTask, why: str) -> MemberTask:
    return job._replace(path=f"{job.path}/2", instruction=f"{job.instruction}\n\n{why}")
