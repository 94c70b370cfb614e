"""Run a command or a verification of the earlier run again, without dropping later steps' work.

Only something outside the content has changed for it, so it will most likely end as it did. The
worktree is therefore set to its content for as long as it runs, and then put back.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

from msgspec import structs

from agister.common.errors import RunError
from agister.common.text import listing
from agister.engine.agent.verification import Verifier
from agister.engine.context import RunContext
from agister.engine.errors import as_run_error, restated
from agister.engine.history import EarlierCall
from agister.engine.replay.reuse import side_effects_name
from agister.record import events
from agister.record.model import Artifact, Call
from agister.worktree.file_state import FileChanges
from agister.worktree.git import GitError

T = TypeVar("T")

_SAVED = "set-back.patch"


@asynccontextmanager
async def visiting(
    run: RunContext, content: str, step: str, *, writes: bool, changes: FileChanges | None = None
) -> AsyncIterator[None]:
    """Put `content` on disk for this block. A failure to do or undo that ends the whole run.

    It is the logical content, or else what a recorded call's `changes` make of that.
    """
    workspace, tracker = run.workspace, run.tracker
    async with tracker.moving:
        home, head, any_ran = workspace.on_disk, workspace.head, run.progress.any_program_ran
        assert home
        saved = await _or_end_run(run, step, lambda: _save(run, content, home, head))
        try:
            await _or_end_run(run, step, lambda: tracker.move_aside(content, step, changes))
            yield
        finally:
            run.progress.any_program_ran = any_ran  # a refusal after this still changed nothing
            go_back = partial(_return, run, content, home, step, writes=writes)
            edits = await _or_end_run(run, step, go_back, saved)
        if edits:
            run.limits.stop(error := _edited(edits))
            raise error


def _save(run: RunContext, content: str, home: str, head: str | None) -> Artifact | None:
    """Check that the worktree is still at `home`, and save a patch that leads back there.

    The patch is deleted once the worktree has been put back.
    """
    workspace = run.workspace
    if (workspace.scan(), workspace.head) != (home, head):
        raise _edited(workspace.changed(home, workspace.on_disk))
    if content == home:
        return None
    patch = workspace.patch(content, home)
    return run.recorder.journal.write(f"artifacts/{_SAVED}", patch, sync=True)


def _return(run: RunContext, content: str, home: str, step: str, *, writes: bool) -> list[str]:
    """Move the worktree back to content `home`, keeping a person's edits. Returns their paths."""
    workspace = run.workspace
    arrived = workspace.on_disk != home or content == home
    now = workspace.scan()
    edits = workspace.changed(content, now) if arrived and not writes else []
    if now and edits:
        home = workspace.apply_patch(content, now, home)
    run.tracker.move_back(home, step)
    with suppress(FileNotFoundError):
        (run.recorder.journal.folder / "artifacts" / _SAVED).unlink()
    return edits


def _edited(paths: list[str]) -> RunError:
    cause = f"the worktree changed while the run was reusing steps ({listing(paths) or 'HEAD'})"
    return RunError("reuse", cause, "run it again")


async def _or_end_run(
    run: RunContext, step: str, work: Callable[[], T], saved: Artifact | None = None
) -> T:
    """Do git's work in a thread. If it fails, end the whole run and point to the `saved` patch."""
    try:
        return await run.workspace.in_thread(work)
    except (RunError, OSError) as error:
        failure = as_run_error(error)
        stop = restated(failure, kind="reuse" if isinstance(failure, GitError) else None, step=step)
        if saved:
            run.recorder.emit(events.ArtifactKept(_SAVED, saved))
            patch = run.recorder.journal.folder / saved.path
            cause = f"the worktree is left as {step} saw it ({failure.cause})"
            stop = RunError(stop.kind, cause, f"{patch} has the rest", limit=stop.limit, step=step)
        run.limits.stop(stop)
        raise stop from None


async def verified_again(
    run: RunContext,
    recorded: EarlierCall,
    changes: FileChanges,
    key: dict[str, str],
    verifier: Verifier,
    why: str,
) -> EarlierCall | str:
    """Run a recorded call's verification again. Return the call, or why it cannot be taken."""
    call, workspace = recorded.call, run.workspace
    run.recorder.emit(events.VerificationRepeated(why), call.step)
    baseline = [("baseline-again", call.content.before, None)] if call.baseline else []
    for label, content, made in (*baseline, ("again", call.content.after, changes)):
        logical = workspace.logical
        try:
            async with visiting(run, content or "", call.step, writes=False, changes=made):
                failure = await verifier.failure_now(label)
        finally:
            workspace.logical = logical
        if call.result.error and label == "again":
            return recorded if failure else "the verification that it had failed now passes"
        if failure:
            return f"its verification no longer passes: {failure}"
    return recorded._replace(call=_passed_with(call, key))


def _passed_with(call: Call, key: dict[str, str]) -> Call:
    """Return the call as a later run should see it: verified with today's key."""
    outdated = side_effects_name(call.step)
    artifacts = {name: kept for name, kept in call.result.artifacts.items() if name != outdated}
    return structs.replace(call, key=key, result=structs.replace(call.result, artifacts=artifacts))
