"""Run a command or a verification of the earlier run again, without dropping later steps' work.

Only something outside the content has changed for it, so it will most likely end as it did. The
worktree is therefore set to its content for as long as it runs, and then put back.
"""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec import structs

from agister.common.errors import RunError
from agister.common.text import listing
from agister.engine.agent.verification import Verifier
from agister.engine.context import RunContext
from agister.engine.history import EarlierCall
from agister.engine.replay.reuse import reach_changes_name
from agister.record import events
from agister.record.journal import storage_error
from agister.record.model import Artifact, Call
from agister.worktree.file_state import FileChanges
from agister.worktree.git import GitError

_SAVED = "set-back.patch"


@asynccontextmanager
async def visiting(
    run: RunContext, content: str, step: str, *, writes: bool, changes: FileChanges | None = None
) -> AsyncIterator[None]:
    """Put `content` on disk for this block. A failure to do or undo that ends the whole run.

    It is the logical content, or else what a recorded call's `changes` make of that.
    """
    workspace, tracker = run.workspace, run.tracker
    async with tracker.settling:
        home, head, had_worked = workspace.on_disk, workspace.head, run.progress.any_program_ran
        assert home
        async with _ending_the_run(run, step):
            if (await workspace.refresh(), workspace.head) != (home, head):
                raise _edited(workspace.changed(home, workspace.on_disk))
            saved = _save(run, content, home)
        try:
            async with _ending_the_run(run, step):
                await tracker.move_aside(content, step, changes)
            yield
        finally:
            run.progress.any_program_ran = (
                had_worked  # a refusal after this has still changed nothing
            )
            async with _ending_the_run(run, step, saved):
                edits = await _return(run, content, home, step, writes=writes)
        if edits:
            run.limits.stop(error := _edited(edits))
            raise error


def _save(run: RunContext, content: str, home: str) -> Artifact | None:
    """Keep a patch of what is on disk. It stays only if the worktree cannot be put back."""
    if content == home:
        return None
    write = run.workspace.objects.write_patch
    return run.recorder.journal.write(
        f"artifacts/{_SAVED}", lambda f: write(content, home, f), sync=True
    )


async def _return(
    run: RunContext, content: str, home: str, step: str, *, writes: bool
) -> list[str]:
    """Put `home` back, with any edit that no writer made meanwhile. Returns those edits' paths."""
    workspace = run.workspace
    arrived = workspace.on_disk != home or content == home
    now = await workspace.refresh()
    edits = workspace.changed(content, now) if arrived and not writes else []
    if now and edits:
        with tempfile.NamedTemporaryFile(dir=run.recorder.scratch) as file:
            workspace.objects.write_patch(content, now, file)
            home = workspace.objects.apply(home, Path(file.name))
    await run.tracker.move_back(home, step)
    with suppress(FileNotFoundError):
        (run.recorder.journal.folder / "artifacts" / _SAVED).unlink()
    return edits


def _edited(paths: list[str]) -> RunError:
    said = f"the worktree changed while the run was reusing steps ({listing(paths) or 'HEAD'})"
    return RunError("reuse", f"{said}; run it again")


@asynccontextmanager
async def _ending_the_run(
    run: RunContext, step: str, saved: Artifact | None = None
) -> AsyncIterator[None]:
    try:
        yield
    except (RunError, OSError) as error:
        failure = storage_error(error) if isinstance(error, OSError) else error
        kind, message = "reuse" if isinstance(failure, GitError) else failure.kind, str(failure)
        if saved:
            run.recorder.emit(events.ArtifactKept(_SAVED, saved))
            patch = run.recorder.journal.folder / saved.path
            message = f"the worktree is left as {step} saw it ({message}); {patch} has the rest"
        run.limits.stop(stop := RunError(kind, message, step=step))
        raise stop from None


async def verified_again(
    run: RunContext,
    recorded: EarlierCall,
    changes: FileChanges,
    key: dict[str, str],
    verifier: Verifier,
) -> EarlierCall | str:
    """The recorded call if its verification still passes, or else why it cannot be taken."""
    call, workspace = recorded.call, run.workspace
    if (why := run.history.why_run_again(call, key)) is None:
        return recorded
    run.progress.any_step_not_reused = True
    if run.request.dry_run:
        return recorded
    run.recorder.emit(events.VerificationRepeated(why), call.step)
    baseline = [("baseline-again", call.content.before, None)] if call.baseline else []
    for label, content, made in (*baseline, ("again", call.content.after, changes)):
        logical = workspace.logical
        try:
            async with visiting(run, content or "", call.step, writes=False, changes=made):
                failure = await verifier.failure_now(label)
        finally:
            workspace.logical = logical
        if failure:
            return f"its verification no longer passes: {failure}"
    return recorded._replace(call=_passed_with(call, key))


def _passed_with(call: Call, key: dict[str, str]) -> Call:
    """The call as a later run should see it: verified in today's surroundings."""
    outdated = reach_changes_name(call.step)
    artifacts = {name: kept for name, kept in call.result.artifacts.items() if name != outdated}
    return structs.replace(call, key=key, result=structs.replace(call.result, artifacts=artifacts))
