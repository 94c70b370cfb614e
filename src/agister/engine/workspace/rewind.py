"""`--rewind`: when a run may drop what later steps left on disk, and saving that first."""

from agister.common.errors import Fix, RunError
from agister.common.text import listing
from agister.engine.history import History
from agister.engine.recorder import Recorder
from agister.engine.workspace.file_records import REWIND, FileRecord, artifacts_for
from agister.engine.workspace.workspace import Workspace
from agister.record import events
from agister.record.model import Transition
from agister.record.request import Request
from agister.worktree.apply import Move
from agister.worktree.file_state import reversed_changes


def rewind_refusal(
    request: Request,
    workspace: Workspace,
    history: History,
    outside: list[Transition],
    step: str | None,
) -> RunError | None:
    """Return the error if going back is not allowed. `outside` are a person's edits on disk."""
    paths = workspace.changed(workspace.logical, workspace.on_disk) + workspace.files.ahead
    edited = {p for edit in outside for p in workspace.changed(edit.before, edit.after)}
    writers = listing(history.writers_of(paths))
    dropped = f"what {writers or 'later steps'} changed in {listing(paths)}"
    fix = Fix("pass {option}, which first saves a patch that restores it", "rewind")
    if edited:
        dropped = f"edits that no step made, in {listing(sorted(edited))}"
        fix = Fix("a rewind never does that, so run without {option}", "reuse")
    elif settings := [path for path in paths if workspace.is_settings(path)]:
        never = f"a rewind never touches settings ({listing(settings)})"
        fix = Fix(f"{never}, so run without {{option}}", "reuse")
    elif request.rewind:
        return None
    need = f"{step} has to run again, which" if step else "finishing"
    cause = f"{need} means dropping {dropped}"
    return RunError("reuse", cause, fix, field=fix.option, step=step)


def save_for_rewind(
    workspace: Workspace, recorder: Recorder, move: Move, now: str, target: str
) -> None:
    """Save, safely on disk, all that the move from `now` back to `target` is about to drop."""
    dropped = FileRecord(reversed_changes(move.changes))
    for name, data in artifacts_for(REWIND, dropped, workspace.saved.to_keep):
        kept = recorder.journal.write(f"artifacts/{name}", data, sync=True)
        recorder.emit(events.ArtifactKept(name, kept))
    restores = workspace.patch(target, now)
    patch = recorder.journal.write("artifacts/rewind.patch", restores, sync=True)
    recorder.emit(events.ArtifactKept("rewind.patch", patch))
    paths = workspace.changed(target, now) + workspace.files.ahead
    recorder.emit(events.RewindSaved(patch, paths))
