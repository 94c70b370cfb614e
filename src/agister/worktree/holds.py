"""Holds: readers share a worktree and a writer has it alone.

A hold is a kernel lock in the git directory, so it works across homes. Beside the lock each holder
leaves a note, locked for as long as its runner lives, so that a refusal can name it.
"""

import os
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import RunError, reason
from agister.common.locks import is_owned, try_lock
from agister.worktree.git import Repository

_LOCK = "agister/hold"


class Holder(NamedTuple):
    run_id: str
    writes: bool
    alive: bool
    note: Path


def holders(repository: Repository) -> list[Holder]:
    notes = sorted((repository.git_dir / "agister").glob("*.*er"))
    return [Holder(note.stem, note.suffix == ".writer", is_owned(note), note) for note in notes]


def worktree_id(repository: Repository) -> str:
    """Identify a worktree by its lock file, which a later clone at that path does not share."""
    status = (repository.git_dir / _LOCK).stat()
    return f"{status.st_ino:x}-{status.st_mtime_ns:x}"


class Hold:
    def __init__(self, repository: Repository, run_id: str, *, writes: bool) -> None:
        self.writes = writes
        # A submodule's files are part of the content, so it is held along with its parent.
        self.held = [repository, *repository.submodules()]
        self.enclosing = repository.enclosing()
        self.locks: list[int] = []
        self._name = f"{run_id}.{'writer' if writes else 'reader'}"
        self._notes: dict[Path, int] = {}

    def try_take(self) -> Repository | None:
        """Take the hold, or take nothing and name the worktree that is busy."""
        try:
            busy = self._lock_all()
            if busy is None:
                self._leave_notes()
        except OSError as error:
            self.release()
            cause = f"cannot lock the worktree ({reason(error)})"
            raise RunError("worktree", cause, "make its git directory writable") from None
        if busy:
            self.release()
        return busy

    def _lock_all(self) -> Repository | None:
        # An outer writer's permissions cover its subfolders; an inner one stays in its own.
        for outer in self.enclosing:
            if is_owned(outer.git_dir / _LOCK):
                return outer
        for repository in self.held:
            path = repository.git_dir / _LOCK
            path.parent.mkdir(exist_ok=True)
            self.locks.append(os.open(path, os.O_RDWR | os.O_CREAT, 0o666))
            if not try_lock(self.locks[-1], exclusive=self.writes):
                return repository
        return None

    def _leave_notes(self) -> None:
        for repository in self.held:
            note = repository.git_dir / "agister" / self._name
            unseen = note.with_suffix(".new")  # a note that is seen unlocked means a dead runner
            self._notes[note] = os.open(unseen, os.O_RDWR | os.O_CREAT, 0o666)
            try_lock(self._notes[note], exclusive=True)
            unseen.rename(note)

    def release(self) -> None:
        for note in self._notes:
            note.unlink(missing_ok=True)
        for descriptor in (*self._notes.values(), *self.locks):
            os.close(descriptor)
        self._notes, self.locks = {}, []
