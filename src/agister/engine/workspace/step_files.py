"""Record exactly what a writing step does to files, and read such a record of an earlier run."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from agister.common.files import hex_of, write_atomically
from agister.engine.history import EarlierCall
from agister.engine.recorder import Recorder, file_stem, fork_scratch
from agister.engine.workspace.file_records import (
    FileRecord,
    artifacts_for,
    bytes_name,
    decode,
    encode,
    read_record,
    record_name,
)
from agister.engine.workspace.workspace import Workspace
from agister.record import events
from agister.record.journal import Journal
from agister.record.model import Artifact, fork_named
from agister.record.run_folder import DamagedFile, RunFolder
from agister.worktree.file_state import (
    ABSENT,
    UNKNOWN,
    FileChange,
    FileChanges,
    FileState,
    usual_mode,
)
from agister.worktree.ignored_moves import starts_as
from agister.worktree.saved_bytes import SAVED

_BEFORE = "before-step.json"  # in a workspace's scratch folder, for whoever finds the run lost


def recorded_files(workspace: Workspace, recorded: EarlierCall) -> FileRecord | None:
    """Read a step's file record, if it has one. Raises DamagedFile."""
    call, source = recorded
    artifact = call.result.artifacts.get(record_name(file_stem(call.step)))
    if artifact is None or workspace.repository is None:
        return None
    return load_record(workspace, source, artifact, call.result.artifacts)


def load_record(
    workspace: Workspace, source: RunFolder, artifact: Artifact, kept: Collection[str]
) -> FileRecord:
    """Read a file record, and let the workspace find its bytes among the `kept` artifacts."""
    record = read_record(source, artifact)
    for state in (state for change in record.changes.values() for state in change):
        if state.digest and bytes_name(state.form) in kept:
            file = source.folder / "artifacts" / bytes_name(state.form)
            workspace.saved.add_recorded(state.form, file)
    return record


def recorded_changes(workspace: Workspace, recorded: EarlierCall) -> FileChanges:
    """Raises DamagedFile."""
    record = recorded_files(workspace, recorded)
    return record.changes if record else {}


class StepFiles:
    """Follows the files through one writing step."""

    def __init__(self, recorder: Recorder, workspace: Workspace, step: str) -> None:
        self._recorder = recorder
        self._workspace = workspace
        self._step = step
        self._earlier: FileChanges = {}  # by the try that was cut off
        self._has_begun = False

    def begin(self, last_try: EarlierCall | None) -> None:
        """Save what the step could overwrite. It goes on from `last_try`, if that is given."""
        workspace = self._workspace
        disk = workspace.disk()
        workspace.uncounted.begin_step(workspace.excluded.names)
        disk.mark()
        if last_try:
            self._earlier = self._changes_of(last_try)
        unusual = {path: FileChange(state, state) for path, state in disk.unusual.items()}
        before = FileRecord(unusual | self._earlier, disk.ignored.small)
        write_atomically(workspace.objects.scratch / _BEFORE, encode(before))
        self._has_begun = True

    def _changes_of(self, last_try: EarlierCall) -> FileChanges:
        """Work out what an unfinished try changed.

        A lost step's record has only the states that a plain checkout would not give.
        """
        workspace, record = self._workspace, None
        disk, began = workspace.disk(), last_try.call.content.before
        with suppress(DamagedFile):
            record = recorded_files(workspace, last_try)
        assert workspace.on_disk
        assert began
        before: dict[str, FileState] = {}
        for change in workspace.objects.changes(workspace.on_disk, began):
            mode, form = usual_mode(change.mode, disk.umask), "" if record else UNKNOWN
            before[change.path] = FileState(mode, change.blob, form) if change.blob else ABSENT
        if record:
            before |= {path: change.before for path, change in record.changes.items()}
            disk.ignored.small |= record.displaced
        for path, state in before.items():
            if state.digest and not state.blob:
                disk.follow_outside(path)
            disk.saved.copy_recorded(state)  # this try may be lost too
        return {path: FileChange(state, disk.state(path)) for path, state in before.items()}

    def finish(self) -> FileChanges | None:
        """Record the changes, once the content id is taken. None if they could not be kept."""
        workspace = self._workspace
        if not self._has_begun:
            return {}
        changes = workspace.disk().changes(self._earlier)
        workspace.uncounted.end_step()
        own = record_name(file_stem(self._step))
        artifacts = artifacts_for(own, FileRecord(changes), workspace.saved.to_keep)
        saved = (self._recorder.save_artifact(name, data, self._step) for name, data in artifacts)
        if changes and not all(saved):
            return None
        workspace.files.note_recorded(changes)
        return changes


def save_for_lost_steps(journal: Journal, scratch: Path) -> None:
    """Move what lost writers overwrote from the scratch folder into the run's, for a resume.

    Raises OSError, and the scratch folder must then stay.
    """
    record = journal.record
    for writer in [call for call in record.running if call.writes]:
        name = writer.workspace
        if place := fork_named(record, name) if name else record.in_place:
            own = fork_scratch(scratch, name) if name else scratch
            _save_for_lost_step(journal, writer.step, Path(place.path), own)


def _save_for_lost_step(journal: Journal, step: str, root: Path, scratch: Path) -> None:
    if not (file := scratch / _BEFORE).is_file():
        return
    since = file.stat().st_mtime_ns
    try:
        before = decode(file.read_bytes())
    except ValueError:
        return

    def is_touched(path: str, change: FileChange) -> bool:
        try:
            return change.after != change.before or (root / path).lstat().st_ctime_ns >= since
        except OSError:
            return True

    def source_of(path: str, state: FileState) -> Path | None:
        saved = scratch / SAVED / hex_of(state.form)
        return saved if saved.is_file() else None

    touched = FileRecord(
        {p: FileChange(c.before, ABSENT) for p, c in before.changes.items() if is_touched(p, c)},
        {p: was for p, was in before.displaced.items() if not starts_as(root / p, was)},
    )
    for name, data in artifacts_for(record_name(file_stem(step)), touched, source_of):
        artifact = journal.write(f"artifacts/{name}", data, sync=True)
        journal.emit(events.ArtifactKept(name, artifact), step)
