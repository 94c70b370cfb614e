"""What a call did to files that no patch holds, for a run in another checkout that takes the call.

A call has no such record, and so is never taken, if it changed git's state, wrote too much, or
wrote its checkout's own path.
"""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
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


def _order_name(step: str) -> str:
    return f"written-order-{file_stem(step)}.json"


def has_side_effects_recorded(recorded: EarlierCall) -> bool:
    return _removed_name(recorded.call.step) in recorded.call.result.artifacts


class SideEffects:
    """Made before a call starts."""

    def __init__(self, recorder: Recorder, workspace: Workspace, step: str) -> None:
        self._recorder, self._root, self._step = recorder, workspace.root, step
        self._git = GitState(workspace.need_git("calls are shared"))
        self._git_before, self._before = self._git.digests(), self._stamps()
        self._folders_before = _folders(self._root)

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
        if written:  # by their times, make tells whether a product is older than its source
            changed = sorted({*written, *patched} & after.keys(), key=lambda name: after[name][1])
            if not save(_order_name(self._step), _encoded(changed)):
                return
        folders, before = _folders(root), self._folders_before
        removed += sorted((f"{name}/" for name in before.keys() - folders.keys()), reverse=True)
        written += [name for name, is_empty in folders.items() if is_empty and not before.get(name)]
        if not written or save(_written_name(self._step), partial(write_archive, root, written)):
            save(_removed_name(self._step), _encoded(removed))


def _encoded(names: list[str]) -> bytes:
    return msgspec.json.encode([*map(os.fsencode, names)])


def _folders(root: Path) -> dict[str, bool]:
    """Say of each folder whether it is empty. No patch holds an empty one."""
    found = {}
    for folder, inner, files in os.walk(root):
        found[os.path.relpath(folder, root)] = not (inner or files)
        inner[:] = [name for name in inner if name not in (".git", "__pycache__")]
    return found


def _is_tied_to(root: Path, file: Path) -> bool:
    try:
        return bytes(root) in (bytes(file.readlink()) if file.is_symlink() else file.read_bytes())
    except OSError:
        return True


def repeat_side_effects(root: Path, recorded: EarlierCall) -> None:
    """Remove and write what the call did. Raises DamagedFile or OSError."""
    (call, source), artifacts = recorded, recorded.call.result.artifacts

    def names_in(artifact: str) -> list[str]:
        data = source.read(kept.path, kept.digest) if (kept := artifacts.get(artifact)) else b"[]"
        return [*map(os.fsdecode, msgspec.json.decode(data, type=list[bytes]))]

    for name in names_in(_removed_name(call.step)):
        if name.endswith("/"):
            with suppress(OSError):  # it went with its files, or holds a cache
                (root / name).rmdir()
        else:
            (root / name).unlink(missing_ok=True)
    if (written := artifacts.get(_written_name(call.step))) is None:
        return
    import tarfile  # slow to import, and seldom needed

    with tarfile.open(fileobj=BytesIO(source.read(written.path, written.digest))) as archive:
        for member in archive:
            _write(archive, member, root / member.name)
    _date_in_order([root / name for name in names_in(_order_name(call.step))])


def _date_in_order(paths: list[Path]) -> None:
    """Make each of these files, which were just written, a little older than the next."""
    paths = [path for path in paths if os.path.lexists(path)]
    newest = max((path.lstat().st_mtime_ns for path in paths), default=0)
    for age, path in enumerate(reversed(paths)):
        os.utime(path, ns=(newest, newest - age * 1000), follow_symlinks=False)


def _write(archive: "TarFile", member: "TarInfo", path: Path) -> None:
    if member.isdir():
        path.mkdir(parents=True, exist_ok=True)
        return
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
