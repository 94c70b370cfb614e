"""Get a fork ready for its steps: make it, or go on in the one that the resumed run had."""

from agister.common.errors import Fix, RunError
from agister.common.threads import in_thread
from agister.engine.context import RunContext
from agister.engine.forks.checkout import ForkCheckout, ForkSetup, fork_setup
from agister.engine.forks.contexts import forecast_workspace, fork_context, fork_workspace
from agister.engine.history import EarlierFork
from agister.engine.limits import Limits
from agister.engine.recorder import fork_scratch
from agister.engine.workspace.workspace import Workspace
from agister.record import events
from agister.record.model import (
    ContentIds,
    Fork,
    calls_in,
    has_unrecorded_changes,
    step_of_fork,
)
from agister.worktree.replace_files import Swap


class ForkOpener:
    def __init__(self, parent: RunContext, name: str, limits: Limits, *, prepare: bool) -> None:
        """Without `prepare`, the fork gets no copied files and no set-up."""
        self.step = step_of_fork(name)  # that its events belong to
        self.root = parent.forks.root_of(name, parent.workspace.origin.root)
        self.scratch = fork_scratch(parent.recorder.scratch, name)
        self.checkout = ForkCheckout(
            parent=parent.workspace,
            programs=parent.programs,
            recorder=parent.recorder,
            home=parent.store.home,
            setup=ForkSetup() if parent.request.pull_request else fork_setup(parent.forks.settings),
            root=self.root,
            name=name,
            label=parent.forks.label_of(name),
        )
        self._parent, self._name, self._limits, self._prepare = parent, name, limits, prepare

    async def begin(self, base: str) -> RunContext:
        """Make a new fork of the parent's content `base`."""
        parent, pull = self._parent, self._parent.request.pull_request
        set_aside = [] if pull else parent.workspace.content.set_aside()
        head = pull.commit if pull else parent.workspace.head
        if parent.request.dry_run:
            workspace, programs = forecast_workspace(parent.workspace, self._name), parent.programs
            workspace.initial, workspace.logical, workspace.head = base, base, head
        else:
            await self._make(base, head)
            workspace, programs = await self._open(set_aside), self.checkout.programs
        run = fork_context(parent, workspace, programs, None)
        self._announce(run, parent.recorder.run_id, base, workspace.head)
        if workspace.initial != base:  # a filter can make other blobs of the files that it wrote
            await workspace.in_thread(lambda: run.tracker.note_foreign(base, None))
        return run

    async def go_on(self, earlier: EarlierFork) -> RunContext:
        """Take over a fork of the resumed run. If its checkout is gone, make it from the record."""
        fork, parent = earlier.fork, self._parent
        reused = _content_while_reusing(earlier)
        content, is_kept = reused or fork.content.after, not reused and await self.checkout.reopen()
        needed = (fork.base, fork.content.before, content)
        if not await parent.workspace.in_thread(lambda: all(map(parent.history.rebuild, needed))):
            cause = f"the patches of run {earlier.run.record.run_id} are damaged"
            raise self._ending_the_run(RunError("worktree", cause, "start a fresh run"))
        assert content
        if is_kept:
            await in_thread(lambda: Swap.undo_unfinished(self.checkout.repository))
        else:
            await self._make(content, fork.head)
        workspace = await self._open(fork.set_aside)
        run = fork_context(parent, workspace, self.checkout.programs, earlier)
        run.history.has_foreign_changes = is_kept and self._has_foreign_changes(run, earlier)
        workspace.initial = fork.content.before
        # Also what a lost step left, so that the next resume can rebuild the announced content.
        await workspace.in_thread(lambda: run.tracker.note_foreign(content, None))
        self._announce(run, fork.made_by, fork.base, fork.head)
        return run

    async def _make(self, content: str, head: str | None) -> None:
        self._parent.forks.lock()
        await self.checkout.make(content, head, self._limits, prepare=self._prepare)

    async def _open(self, set_aside: list[str]) -> Workspace:
        repository, aside = self.checkout.repository, set(set_aside)
        workspace = fork_workspace(self._parent.workspace, self._name, repository.root, repository)
        await in_thread(lambda: workspace.open(self.scratch, aside.__contains__, writes=True))
        return workspace

    def _announce(self, run: RunContext, made_by: str, base: str, head: str | None) -> None:
        workspace = run.workspace
        opened = Fork(
            name=self._name,
            path=str(workspace.root),
            made_by=made_by,
            base=base,
            head=head,
            head_after=workspace.head,
            content=ContentIds(workspace.initial, workspace.on_disk),
            set_aside=workspace.content.set_aside(),
        )
        run.recorder.emit(events.ForkOpened(opened), self.step)

    def _has_foreign_changes(self, run: RunContext, earlier: EarlierFork) -> bool:
        """Tell whether a person has worked in a kept fork. Raises unless the request allows it."""
        fork, record, workspace = earlier.fork, earlier.run.record, run.workspace
        is_unrecorded = has_unrecorded_changes(record, fork.name)
        # A runner that died while it took a step back may have moved the files and not said so.
        reverts = (edge.before for edge in record.transitions if edge.own)
        is_as_left = workspace.on_disk in (fork.content.after, *reverts)
        is_changed = not is_unrecorded and not (is_as_left and workspace.head == fork.head_after)
        left = (None if is_unrecorded else fork.content.after, fork.head_after)
        if self._parent.request.accept_changes or run.history.was_changed_in_sessions(left):
            return is_changed or is_unrecorded
        if is_changed:
            cause = f"the fork {workspace.root} has changed since run {record.run_id} stopped"
            fix = Fix("pass {option} if it is meant", "allow_dirty")
            refusal = RunError("worktree", cause, "undo that", fix, field="allow_dirty")
            raise self._ending_the_run(refusal)
        return False

    def _ending_the_run(self, refusal: RunError) -> RunError:
        """Keep a refusal of the resume from counting as the failure of one try."""
        self._parent.limits.stop(refusal)
        return refusal


def _content_while_reusing(earlier: EarlierFork) -> str | None:
    """Return the content that a fork had reached, if it was lost before that was on disk."""
    fork, record = earlier.fork, earlier.run.record
    if "reused_from" not in record.links or fork.result:
        return None
    last = next(reversed(calls_in(record, fork.name)), None)
    if last is None:
        return fork.content.before
    return last.content.after if last.reused_from else None
