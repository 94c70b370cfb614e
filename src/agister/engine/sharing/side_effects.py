"""What a call did to files that no patch holds, for a run in another checkout that takes the call.

A call has no such record, and so is never taken, if it changed git's state, wrote too much, or
wrote its checkout's own path.
"""

import os
import shutil
from collections.abc import Collection
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from agister.common.files import MIB
from agister.engine.history import EarlierCall
from agister.engine.recorder import Recorder, file_stem
from agister.engine.workspace.workspace import Workspace
from agister.worktree.checkout.file_stamps import Stamps, file_stamps
from agister.worktree.checkout.files import remove_tree
from agister.worktree.git_state import GitState
from agister.worktree.uncounted_files import write_archive

if TYPE_CHECKING:
    from tarfile import TarFile, TarInfo

_MAX_WRITTEN = 100 * MIB


def _removed_name(step: str) -> str:
    return f"ignored-removed-{file_stem(step)}.json"


def _written_name(step: str) -> str:
    return f"ignored-written-{file_stem(step)}.tar"


def has_side_effects_recorded(recorded: EarlierCall) -> bool:
    return _removed_name(recorded.call.step) in recorded.call.result.artifacts


class SideEffects:
    """Made before a call starts."""

    def __init__(self, recorder: Recorder, workspace: Workspace, step: str) -> None:
        self._recorder, self._root, self._step = recorder, workspace.root, step
        self._git = GitState(workspace.need_git("calls are shared"))
        self._git_before, self._before = self._git.digests(), self._stamps()

    def _stamps(self) -> Stamps:
        stamps = file_stamps(self._root).items()
        return {name: stamp for name, stamp in stamps if not name.startswith(".git/")}

    def save(self, patched: Collection[str]) -> None:
        """Record the changes to all but the `patched` files."""
        after, root = self._stamps(), self._root
        removed = sorted(self._before.keys() - after.keys() - {*patched})
        written = sorted({n for n in after if after[n] != self._before.get(n)} - {*patched})
        if self._git.digests() != self._git_before:
            return
        if sum(after[name][0] for name in written) > _MAX_WRITTEN:
            return
        if any(_is_tied_to(root, root / name) for name in written):
            return
        save = partial(self._recorder.save_artifact, step=self._step)
        if not written or save(_written_name(self._step), partial(write_archive, root, written)):
            save(_removed_name(self._step), msgspec.json.encode([*map(os.fsencode, removed)]))


def _is_tied_to(root: Path, file: Path) -> bool:
    try:
        return bytes(root) in (bytes(file.readlink()) if file.is_symlink() else file.read_bytes())
    except OSError:
        return True


def repeat_side_effects(root: Path, recorded: EarlierCall) -> None:
    """Remove and write what the call did. Raises DamagedFile or OSError."""
    (call, source), artifacts = recorded, recorded.call.result.artifacts
    kept = artifacts[_removed_name(call.step)]
    for name in msgspec.json.decode(source.read(kept.path, kept.digest), type=list[bytes]):
        (root / os.fsdecode(name)).unlink(missing_ok=True)
    if (written := artifacts.get(_written_name(call.step))) is None:
        return
    import tarfile  # slow to import, and seldom needed

    with tarfile.open(fileobj=BytesIO(source.read(written.path, written.digest))) as archive:
        for member in archive:
            _write(archive, member, root / member.name)


def _write(archive: "TarFile", member: "TarInfo", path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() and not path.is_symlink():
        remove_tree(path)
    path.unlink(missing_ok=True)
    if member.issym():
        path.symlink_to(member.linkname)
    elif data := archive.extractfile(member):
        with path.open("xb") as file:
            shutil.copyfileobj(data, file)
        path.chmod(member.mode)
