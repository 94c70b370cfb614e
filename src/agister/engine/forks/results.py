"""A fork's result: a patch from the content that it was made from, and its files' exact states."""

from msgspec import structs

from agister.common.errors import RunError
from agister.engine.context import RunContext
from agister.engine.finish import CHANGES
from agister.engine.history import EarlierFork
from agister.engine.recorder import Recorder, fork_stem
from agister.engine.workspace.file_records import (
    FileRecord,
    artifacts_for,
    bytes_name,
    read_record,
    record_name,
)
from agister.record import events
from agister.record.model import RUN_FORK, Fork
from agister.record.run_folder import RunFolder
from agister.worktree.file_state import folders_of
from agister.worktree.logical_files import combine_changes


def with_result(run: RunContext, fork: Fork) -> Fork:
    """Save what the steps changed in a fork. `run` is the fork's own context."""
    workspace, recorder = run.workspace, run.recorder
    start, end = workspace.initial, workspace.logical
    if start is None or end is None:
        raise RunError("storage", f"git could not read the files in {fork.path}")
    result = end
    if start != fork.base:
        own = workspace.objects.entries(end, workspace.changed(start, end))
        result = workspace.objects.graft(fork.base, own)
    changed = workspace.changed(fork.base, result)
    fork = structs.replace(fork, result=result, files_changed=changed)
    if not changed:
        return fork
    patch = workspace.patch(fork.base, result)
    if fork.name == RUN_FORK:
        fork.patch = recorder.save_artifact(CHANGES, patch)
    else:
        fork.patch = recorder.write(f"patches/{fork.name}/_fork.patch", patch)
    whole, _ = combine_changes(edit.files for edit in run.tracker.edits)
    paths = {*changed, *folders_of(changed)}
    states = FileRecord({path: change for path, change in whole.items() if path in paths})
    artifacts = artifacts_for(_files_name(fork), states, workspace.saved.to_keep)
    saved = [recorder.save_artifact(name, data) for name, data in artifacts]
    if not (fork.patch and all(saved)):
        raise RunError("storage", f"no patch of its changes could be kept; they are in {fork.path}")
    fork.files = saved[-1]
    return fork


def _files_name(fork: Fork) -> str:
    return record_name(f"{fork_stem(fork.name)}._fork")


def copy_result(recorder: Recorder, earlier: EarlierFork) -> None:
    """Copy the files of an ended fork into this run's folder. Raises DamagedFile."""
    fork, source = earlier
    if fork.patch is None or fork.files is None:
        return
    recorder.journal.write(fork.patch.path, source.read(fork.patch.path, fork.patch.digest))
    changes = read_record(source, fork.files).changes.values()
    names = {bytes_name(state.form) for change in changes for state in change if state.digest}
    for name in (*sorted(names), _files_name(fork)):
        if kept := source.record.result.artifacts.get(name):
            recorder.journal.write(kept.path, source.read(kept.path, kept.digest))
            recorder.emit(events.ArtifactKept(name, kept))


def own_folder(run: RunContext) -> RunFolder:
    return RunFolder(run.recorder.record, run.recorder.journal.folder)


def rebuild_result(run: RunContext, fork: Fork) -> str:
    """Make a fork's result in the store of the workspace around it, and return that content."""
    assert fork.patch
    run.history.rebuild(fork.base)
    result = run.workspace.objects.apply(fork.base, run.recorder.journal.folder / fork.patch.path)
    if result != fork.result:
        raise RunError("storage", f"the patch of {fork.name} does not give what its fork held")
    return result
