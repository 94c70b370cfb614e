"""Apply a fork's changes to the workspace around it: three-way, and all or nothing.

That is a recorded step like a writing command, so resume, reuse and revert treat it as one.
"""

import stat

from agister.common.errors import RunError
from agister.common.text import listing
from agister.engine.context import RunContext
from agister.engine.forks.results import own_folder, rebuild_result
from agister.engine.limits import Limits
from agister.engine.replay.keys import adoption_key
from agister.engine.steps.host import StepHost
from agister.engine.steps.recorded_step import RecordedStep
from agister.engine.steps.scope import Frame, Outcome
from agister.engine.workspace.step_files import load_record
from agister.plan import model
from agister.plan.expressions.parser import Expression
from agister.plan.step_view import StepView
from agister.record.model import Binding, Fork
from agister.worktree.apply import Move
from agister.worktree.file_state import FileChange, FileState
from agister.worktree.git import GitError
from agister.worktree.merge import Conflict, merge


class AdoptStep(model.LeafStep, frozen=True, kw_only=True):
    kind = "adopt"

    @property
    def writes(self) -> bool:
        return True

    def expressions(self) -> list[Expression]:
        return []

    def view(self, described: set[str]) -> StepView:
        return StepView("adopt a fork's changes", {})


_STEP = AdoptStep(node=model.ADOPT)


async def adopt(
    host: StepHost, fork: Fork, frame: Frame, *, is_first: bool = True, was_checked: bool = False
) -> Outcome:
    """Adopt as the step `_adopt` of `frame`. `was_checked` warns if the result is a merge."""

    async def perform(name: str, frame: Frame) -> Outcome:
        if is_first:
            await notice_edits(host.run, name)
        return await _Adoption(host.run, name, frame, fork, was_checked=was_checked).perform()

    return await host.run_with(_STEP, frame, perform)


async def notice_edits(run: RunContext, step: str) -> None:
    """Record what a person edited while the forks worked, so that no step is taken for it."""
    if not run.request.dry_run and not run.history.last_try(step, _STEP.kind):
        await run.tracker.look_again(step)


def has_conflicted(run: RunContext, name: str) -> bool:
    """Tell whether the resumed run failed because this fork's changes did not merge."""
    earlier = run.history.fork(name)
    adoption = run.history.last_try(f"{name}/{model.ADOPT}", _STEP.kind)
    if not (earlier and adoption and (error := adoption.call.result.error)):
        return False
    key = adoption_key(earlier.fork, run.workspace, adoption.call.content.before)
    is_this_result = all(adoption.call.key.get(p) == key[p] for p in key if p != "HEAD")
    return error.kind == "conflict" and is_this_result and not run.history.was_tolerated(name)


class _Adoption(RecordedStep):
    def __init__(
        self, run: RunContext, name: str, frame: Frame, fork: Fork, *, was_checked: bool
    ) -> None:
        super().__init__(run, _STEP, name, frame)
        self.adopts = fork.name
        self._fork, self._was_checked = fork, was_checked

    def prepare(self) -> dict[str, str]:
        return adoption_key(self._fork, self.run.workspace, self.before)

    def is_only_repeated(self) -> bool:
        return (self.before, self.run.workspace.on_disk) == (self._fork.base, self._fork.result)

    def announce(self) -> None:
        self.emit_started(Binding(), None, [], None)

    async def work(self, outer: Limits) -> None:
        outer.check()
        await self.run.workspace.in_thread(self._apply)

    def _apply(self) -> None:
        run, workspace, fork = self.run, self.run.workspace, self._fork
        now = workspace.on_disk
        assert now
        assert fork.patch
        kept = f"its patch is {run.recorder.journal.folder / fork.patch.path}"
        try:
            target = merge(workspace.objects, fork.base, now, rebuild_result(run, fork))
        except Conflict as conflict:
            cause = f"the changes of {fork.name} conflict with others in {listing(conflict.paths)}"
            is_entry = self.name == f"{fork.name}/{model.ADOPT}"  # which a resume makes anew
            advice = [] if is_entry else ["take back those others before a resume"]
            raise RunError("conflict", f"{cause}, so none was applied ({kept})", *advice) from None
        try:
            self._plan_move(now, target).make()
        except GitError as error:
            fixes = (fix for fix in error.fixes if fix.option != "reuse")
            cause = f"the changes of {fork.name} were not applied ({kept}), since {error.cause}"
            failure = RunError("worktree", cause, *fixes)
            failure.status = "failed"  # the work is paid for, and a resume can still adopt it
            raise failure from None
        if self._was_checked and self.before != fork.base:
            edited = listing(workspace.changed(fork.base, self.before))
            why = "so the merged result has not been verified"
            run.recorder.warn(f"{edited} changed while the tries ran, {why}", self.name)

    def _plan_move(self, now: str, target: str) -> Move:
        workspace, files, folder = self.run.workspace, self._fork.files, own_folder(self.run)
        assert files
        changes = load_record(workspace, folder, files, folder.record.result.artifacts).changes
        disk = workspace.disk()
        wanted = {path: _wanted(change, disk.state(path)) for path, change in changes.items()}

        def was_in_fork(path: str, state: FileState) -> bool:
            """Bytes that git does not see may be replaced only by work that started from them."""
            return path in changes and changes[path].before.bytes_id == state.bytes_id

        return Move(workspace.content, disk, (now, target), wanted, was_in_fork)


def _wanted(change: FileChange, now: FileState) -> FileState:
    """Return the fork's state of a file, with the mode that it has here unless the fork set one."""
    before, after = change
    keeps_mode = before.mode == after.mode and stat.S_IFMT(now.mode) == stat.S_IFMT(after.mode)
    is_old_folder = stat.S_ISDIR(now.mode) and stat.S_ISDIR(after.mode) and not before.mode
    return after.with_mode(now.mode) if keeps_mode or is_old_folder else after
