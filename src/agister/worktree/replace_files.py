"""Replace files so that it can be undone, even by the next run after this one was killed.

The new files are first written to a hidden folder in the worktree. After that there are only
renames: each old file into that folder, and each new one out of it.
"""

import fcntl
import json
import os
import shutil
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from agister.common.errors import reason
from agister.common.files import write_atomically
from agister.worktree.file_state import folders_of
from agister.worktree.git import GitError, Repository

_POINTER = "agister/moving"  # in the git directory; it names the hidden folder
_PLAN = "plan.json"  # in the hidden folder, from the first rename until all is well


class InTheWay(GitError):
    """Replacing the files would lose something, so none was touched."""


class Undone(NamedTuple):
    paths: list[str]
    edited: dict[str, Path]  # those that someone changed meanwhile, with their older files


class Swap:
    """Write each `new` file, `begin`, then `replace`. An error in the block undoes it all."""

    def __init__(self, repository: Repository, paths: Iterable[str], name: str = "") -> None:
        self._root = repository.root
        self._pointer = repository.git_dir / _POINTER
        self._folder = self._root / (name or f".agister-move-{os.urandom(4).hex()}")
        self._numbers = {path: number for number, path in enumerate(paths)}
        self._placed: dict[str, list[int] | None] = {}  # the stamp of each new file
        self._modes: dict[str, int] = {}  # of the folders that were there

    def __enter__(self) -> Self:
        try:
            self._pointer.parent.mkdir(exist_ok=True)  # a fork has no hold, which makes it
            write_atomically(self._pointer, self._folder.name.encode(), mode=0o644, sync=True)
            self._folder.mkdir(mode=0o700)
            (self._folder / ".gitignore").write_text("*\n")
        except OSError as error:
            self.__exit__(type(error), error, None)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self._finish()
            return
        try:
            self._undo()
        except OSError as failure:
            cause = f"the worktree is half changed, and could not be put back ({reason(failure)})"
            raise GitError(cause, "mend that, and the next run here will put it back") from None
        if isinstance(error, OSError):
            cause = f"the worktree's files could not be replaced ({reason(error)})"
            fix = "mend that and try again"
            raise GitError(f"{cause}, so they are as they were", fix) from None

    def new(self, path: str) -> Path:
        """Return where to write the file that is to be at `path`."""
        return self._folder / f"new-{self._numbers[path]}"

    def _old(self, path: str) -> Path:
        return self._folder / f"old-{self._numbers[path]}"

    def begin(self, folders: Iterable[str]) -> None:
        """Save the plan, once the new files are written. `folders` are to get other modes."""
        self._placed = {path: _stamp(self.new(path)) for path in self._numbers}
        for folder in {*folders, *folders_of(self._numbers)}:
            if self._is_folder(folder):
                self._modes[folder] = (self._root / folder).stat().st_mode
        plan = json.dumps({"placed": self._placed, "modes": self._modes})
        write_atomically(self._folder / _PLAN, plan.encode(), sync=True)

    def replace(self, removing: Collection[str], writing: Collection[str]) -> None:
        for path in sorted(removing):
            self._move_out(path)
        self._prune(folders_of(removing) - folders_of(writing))
        for path in sorted(writing):
            self._move_out(path)
            self._place(self.new(path), path)

    def set_modes(self, modes: dict[str, int]) -> None:
        """Set these folders' modes, and give the others their old ones if they were made again."""
        for folder, mode in sorted((self._modes | modes).items(), reverse=True):
            if self._is_folder(folder) and (self._root / folder).stat().st_mode != mode:
                (self._root / folder).chmod(stat.S_IMODE(mode))

    def _finish(self) -> None:
        (self._folder / _PLAN).unlink(missing_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)
        self._pointer.unlink(missing_ok=True)

    def _undo(self) -> Undone:
        """Put back every old file, except where someone has changed the path since."""
        self.set_modes({})
        placed = [p for p, was in self._placed.items() if was and was == _stamp(self._root / p)]
        for path in placed:
            (self._root / path).unlink()
        self._prune(folders_of(self._placed) - self._modes.keys())
        moved, edited = [path for path in self._placed if os.path.lexists(self._old(path))], {}
        for path in moved:
            if self._is_occupied(path):
                edited[path] = self._old(path)
            else:
                self._place(self._old(path), path)
        self.set_modes({})
        if edited:
            self._pointer.unlink()
        else:
            self._finish()
        return Undone(sorted({*placed, *moved} - edited.keys()), edited)

    def _is_folder(self, path: str) -> bool:
        folder = self._root / path
        return folder.is_dir() and folder.resolve() == folder

    def _is_occupied(self, path: str) -> bool:
        present = (p for p in (path, *folders_of([path])) if os.path.lexists(self._root / p))
        if not all(map(self._is_folder, present)):
            return True
        return any(map(_is_file_or_link, (self._root / path).rglob("*")))

    def _move_out(self, path: str) -> None:
        if os.path.lexists(self._root / path) and not self._is_folder(path):
            (self._root / path).rename(self._old(path))

    def _place(self, file: Path, path: str) -> None:
        target = self._root / path
        if self._is_folder(path):
            for folder in (*sorted(target.rglob("*"), reverse=True), target):
                folder.rmdir()
        target.parent.mkdir(parents=True, exist_ok=True)
        file.rename(target)

    def _prune(self, folders: set[str]) -> None:
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):
                if not (self._root / folder).samefile("."):  # the user's shell may be in it
                    (self._root / folder).rmdir()

    @classmethod
    def undo_unfinished(cls, repository: Repository) -> Undone:
        """Undo the swap of a runner that was killed. Call it with a hold on the worktree."""
        try:
            pointer = (repository.git_dir / _POINTER).open()
        except FileNotFoundError:
            return Undone([], {})
        with pointer:
            fcntl.flock(pointer, fcntl.LOCK_EX)  # readers share their hold
            name = pointer.read()
            if not os.fstat(pointer.fileno()).st_nlink:
                return Undone([], {})
            try:
                plan = json.loads((repository.root / name / _PLAN).read_bytes())
            except FileNotFoundError:
                plan = {"placed": {}, "modes": {}}
            swap = cls(repository, plan["placed"], name)
            swap._placed, swap._modes = plan["placed"], plan["modes"]
            return swap._undo()


def obstacles(root: Path, paths: Iterable[str], leaving: Collection[str]) -> list[str]:
    """Return the files that stand where `paths` are to be written, less those that are leaving."""
    standing = {name for path in paths for name in _standing_at(root, Path(path))}
    return sorted(name for name in standing if name not in leaving)


def _standing_at(root: Path, path: Path) -> list[str]:
    for part in (*reversed(path.parents[:-1]), path):
        if _is_file_or_link(root / part):
            return [str(part)]
    inside = filter(_is_file_or_link, (root / path).rglob("*"))
    return [str(file.relative_to(root)) for file in inside]


def _is_file_or_link(path: Path) -> bool:
    return os.path.lexists(path) and not stat.S_ISDIR(path.lstat().st_mode)


def _stamp(file: Path) -> list[int] | None:
    """Return what identifies a file even after a rename."""
    try:
        status = file.lstat()
    except OSError:
        return None
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode]
