"""Give each writer of a wave a fork, and adopt their changes in the order of the plan.

Each patch is first checked with what the worktree holds by then, so none can break it.
"""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from agister.common.errors import RunError
from agister.common.text import listing, shorten
from agister.engine.context import RunContext
from agister.engine.council.board import as_json
from agister.engine.council.coding.fork_check import MERGED, failure_in_fork
from agister.engine.council.member_tasks import Members, MemberTask
from agister.engine.errors import without_flags
from agister.engine.forks.adoption import adopt, notice_edits
from agister.engine.forks.group import ForkGroup
from agister.engine.forks.results import rebuild_result
from agister.engine.steps.host import StepHost
from agister.engine.steps.parallel import run_many
from agister.engine.steps.scope import Outcome, Undecided, first_unknown
from agister.plan.model import ADOPT
from agister.record import events
from agister.record.model import Fork, fork_named
from agister.worktree.merge import Conflict, merge

# A member's own failure is in the outcome, and any other is raised.
CallWriter = Callable[[MemberTask, StepHost], Awaitable[Outcome]]
_MAX_PATCH = 100_000
_CONFLICTED = (
    "You did this step in a copy of the worktree. Your changes conflict with those of others, "
    "which are now in the worktree, so none of yours is. Make them again, and keep theirs."
)
_BROKE = (
    "You did this step in a copy of the worktree. The check did not pass with your changes and "
    "what the worktree holds now, so none of yours is in it. Others have changed files, and what "
    "you installed or wrote to ignored files stayed in the copy. Make your changes again so that "
    "the check passes, and keep those of others."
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
            forked.run.workspace.may_commit = True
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
        forks = {at: self._forks.ended[name] for at, name in enumerate(self._names)}
        forks = {at: fork for at, fork in forks.items() if fork.patch and not fork.error}
        if not any(members.run.history.fork(f"{fork.name}/{MERGED}") for fork in forks.values()):
            await notice_edits(members.run, members.council.step)
        refused = {at: why for at, fork in forks.items() if (why := await self._adopt(at, fork))}
        for index, why in refused.items():
            data = self._patch_of(forks[index]).read_bytes()
            shown = as_json(shorten(data.decode(errors="replace"), _MAX_PATCH))
            job = _again(self._jobs[index], f"{why} This was your patch, as JSON:\n\n{shown}")
            self._outcomes[index] = await self._call(job, members.host)

    async def _adopt(self, index: int, fork: Fork) -> str | None:
        """Adopt a fork's changes, or return what its writer is to be told."""
        members, run, job = self._members, self._members.run, self._jobs[index]
        merged, step = f"{fork.name}/{MERGED}", f"{fork.name}/{ADOPT}"
        if not run.history.fork(merged):
            if run.history.last_try(members.name_of(_again(job, "")), "call"):
                return self._refuse(fork, "conflict with those of others", _CONFLICTED)
            # Known beforehand, a conflict is no failed step, which a reuse would have to run again.
            if paths := await run.workspace.in_thread(lambda: _conflicts(run, fork)):
                return self._refuse(fork, f"conflict with others in {listing(paths)}", _CONFLICTED)
        if error := await failure_in_fork(members, job, merged, adopting=fork):
            how = f"do not pass the check with what the worktree holds: {without_flags(error)}"
            return self._refuse(fork, how, _BROKE)
        outcome = await adopt(members.host, fork, members.frame.under(fork.name))
        if outcome.unknown:
            raise Undecided(outcome.unknown)
        if (error := outcome.error) is None:
            self._warn_if_unchecked(merged, step)
            if fork.head_after != fork.head:
                moved = f"the writer of {fork.name} moved HEAD in its fork"
                run.recorder.warn(f"{moved}; its changes are adopted without any commit", step)
            return None
        if error.kind != "conflict":
            raise error
        run.recorder.emit(events.StepTolerated(), step)
        await run.recorder.sync()
        how = "conflict with edits that were made in the worktree meanwhile"
        return self._refuse(fork, how, _CONFLICTED)

    def _refuse(self, fork: Fork, how: str, told: str) -> str:
        kept = (
            f"they are kept in {self._patch_of(fork)}, and its writer is asked to make them again"
        )
        self._members.run.recorder.warn(f"the changes of {fork.name} {how}; {kept}", fork.name)
        return told

    def _warn_if_unchecked(self, merged: str, step: str) -> None:
        recorder = self._members.run.recorder
        checked = fork_named(recorder.record, merged)
        adoption = next(call for call in reversed(recorder.record.calls) if call.step == step)
        if checked and checked.base != adoption.content.before:
            why = "the worktree was edited while these changes were checked"
            recorder.warn(f"{why}, so no check has seen both together", step)

    def _patch_of(self, fork: Fork) -> Path:
        assert fork.patch
        return self._members.run.recorder.journal.folder / fork.patch.path


def _conflicts(run: RunContext, fork: Fork) -> Sequence[str]:
    assert run.workspace.logical
    try:
        merge(run.workspace.objects, fork.base, run.workspace.logical, rebuild_result(run, fork))
    except Conflict as conflict:
        return conflict.paths
    return []


def _again(job: MemberTask, why: str) -> MemberTask:
    return job._replace(path=f"{job.path}/2", instruction=f"{job.instruction}\n\n{why}")
