"""Run work in forks of one content, from each fork's opening to its removal."""

import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from agister.common.errors import RunError, reason
from agister.common.threads import in_thread
from agister.engine.context import RunContext
from agister.engine.errors import as_run_error, restated
from agister.engine.forks.checkout import ForkCheckout
from agister.engine.forks.contexts import fork_context, fork_workspace
from agister.engine.forks.left_out import LeftOut
from agister.engine.forks.opening import ForkOpener
from agister.engine.forks.results import copy_result, with_result
from agister.engine.history import EarlierFork
from agister.engine.limits import Limits
from agister.engine.steps.host import StepHost
from agister.engine.steps.scope import Outcome, Undecided
from agister.record import events
from agister.record.errors import raised_again
from agister.record.model import RUN_FORK, ContentIds, Fork, fork_named
from agister.worktree.checkout.fork import remove_fork


class LiveFork(NamedTuple):
    checkout: ForkCheckout
    left_out: LeftOut
    is_new: bool


# Takes the host for the fork's steps. A dry run's fork, and one that is copied, is not live.
Work = Callable[[StepHost, LiveFork | None], Awaitable[Outcome]]


class ForkGroup:
    """The forks of one step. Its own workspace does not change until they have all ended."""

    def __init__(
        self, host: StepHost, name: str, limits: Limits, *, goes_on: bool, base: str | None = None
    ) -> None:
        """With `goes_on`, the step goes on past a fork that fails. `base` replaces `begin`."""
        self.ended: dict[str, Fork] = {}  # by name
        self.failures_stand = False  # on a resume, even if the step had failed as a whole
        self._host, self._run = host, host.run
        self._name, self._limits, self._goes_on = name, limits, goes_on
        self._base = base

    async def begin(self) -> None:
        run = self._run
        if run.progress.first_pending_writer:
            raise Undecided(run.progress.first_pending_writer)
        await run.tracker.between_moves(run.tracker.catch_up)
        self._base = run.workspace.logical
        if pull := run.request.pull_request:
            self._base = await in_thread(lambda: run.workspace.objects.tree_of(pull.commit))

    async def run(
        self, name: str, work: Work, *, prepare: bool = True, afresh: bool = False
    ) -> Outcome:
        """Do `work` in the fork `name`. `afresh` drops what the resumed run did there."""
        earlier = None if afresh else self._run.history.fork(name)
        try:
            self._limits.check()
            if earlier and self._stands(earlier):
                return await self._copy(earlier, work)
            self._run.history.require_open(name)
            opener = ForkOpener(self._run, name, self._limits, prepare=prepare)
            try:
                return await self._work(opener, name, earlier, work)
            finally:
                opener.checkout.close()
        except RunError as error:
            return Outcome(error=restated(error, step=error.step or name))
        except OSError as error:  # in the fork's folder, so the record may well have room
            cause = f"its fork could not be used: {reason(error)}"
            return Outcome(error=RunError("storage", cause, step=name))

    def _stands(self, earlier: EarlierFork) -> bool:
        """Tell whether a fork of the resumed run has ended for good."""
        fork, record = earlier.fork, earlier.run.record
        if self._run.workspace.repository is None:  # the fork around it has ended
            return True
        if fork.name == RUN_FORK or fork.result is None:
            return False
        if fork.error is None or self._run.history.was_tolerated(fork.name):
            return True
        # If the step came to nothing, its resume is asked for because of the failures.
        has_failed = any(s.step == self._name and s.status == "failed" for s in record.steps)
        return fork.tolerated and (self.failures_stand or not has_failed)

    async def _copy(self, earlier: EarlierFork, work: Work) -> Outcome:
        """Copy an ended fork's steps and result, with no checkout."""
        run, fork = self._run, earlier.fork
        workspace = fork_workspace(run.workspace, fork.name, Path(fork.path), None)
        forked = fork_context(run, workspace, run.programs, earlier)
        outcome = await work(self._host.within(forked), None)
        if fork.error:
            outcome = outcome._replace(error=raised_again(fork.error, fork.error.step))
        elif outcome.stops:
            return outcome
        await in_thread(lambda: copy_result(run.recorder, earlier))
        await self._record_end(fork, fork.name)
        await self._remove(run.forks.root_of(fork.name, run.workspace.origin.root).parent)
        return outcome

    async def _work(
        self, opener: ForkOpener, name: str, earlier: EarlierFork | None, work: Work
    ) -> Outcome:
        run = self._run
        if self._base is None:
            raise RunError("worktree", "git could not read the files to make a fork of")
        forked = await (opener.go_on(earlier) if earlier else opener.begin(self._base))
        workspace, checkout, live = forked.workspace, opener.checkout, None
        if not run.request.dry_run:
            live = LiveFork(checkout, LeftOut(forked, checkout.ready_ns), is_new=earlier is None)
        try:
            outcome = await work(self._host.within(forked), live)
        except RunError as error:
            outcome = Outcome(error=error)
        finally:
            run.progress.any_program_ran |= forked.progress.any_program_ran
            run.progress.any_step_not_reused |= forked.progress.any_step_not_reused
        if pending := outcome.unknown or forked.progress.first_pending_writer:
            return Outcome(unknown=pending)
        fork, outcome = await self._end(forked, name, outcome, live)
        await self._record_end(fork, opener.step)
        if live:
            await in_thread(lambda: shutil.rmtree(opener.scratch, ignore_errors=True))
            is_done = name != RUN_FORK and (not outcome.stops or fork.tolerated)
            # Reused steps are not on disk, so a resume has to make the checkout again anyway.
            if fork.result and (is_done or workspace.logical != workspace.on_disk):
                await self._remove(opener.root.parent)
        return outcome

    async def _end(
        self, forked: RunContext, name: str, outcome: Outcome, live: LiveFork | None
    ) -> tuple[Fork, Outcome]:
        """Save the result, also of a fork that failed. Returns its record, and the outcome."""
        workspace, opened = forked.workspace, fork_named(forked.recorder.record, name)
        assert opened
        fork = structs.replace(opened)

        def save() -> None:
            nonlocal fork
            result = with_result(forked, opened)
            if live:
                live.left_out.save_files()
                live.left_out.save_commits(result)
            fork = structs.replace(result, content=ContentIds(workspace.initial, workspace.logical))
            if live:
                live.left_out.check_uncommitted(fork)

        try:
            await workspace.in_thread(save)
        except (RunError, OSError) as failure:
            outcome = outcome if outcome.stops else Outcome(outcome.output, as_run_error(failure))
        fork.status, fork.error = outcome.status, forked.recorder.stored(outcome.error)
        if fork.result and (error := outcome.error):
            goes_on = self._goes_on and self._limits.can_go_on_after(error)
            fork.tolerated = outcome.tolerated or goes_on
        return fork, outcome

    async def _record_end(self, fork: Fork, step: str | None) -> None:
        self.ended[fork.name] = fork
        self._run.recorder.emit(events.ForkEnded(fork), step)
        await self._run.recorder.sync()

    async def _remove(self, folder: Path) -> None:
        if not self._run.recorder.journal.failure:
            with suppress(OSError):  # the run's end, or pruning, will get it
                await in_thread(lambda: remove_fork(folder))
