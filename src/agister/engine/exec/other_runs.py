"""Share a worktree without a hold, and know whether any other run was in it meanwhile."""

import os
from contextlib import ExitStack, suppress

from agister.common.locks import try_lock
from agister.engine.admission.worktree_lock import UNHELD
from agister.worktree.git import Repository
from agister.worktree.holds import holders


class Presence:
    """Tells whether another run was in the worktree.

    Each run keeps a note in the git directory, so the time of that folder shows any other.
    """

    def __init__(self, repository: Repository, run_id: str, held: ExitStack) -> None:
        self._around = [repository, *repository.submodules(), *repository.enclosing()]
        self._first: list[int | None] | None = None
        note = repository.git_dir / "agister" / f"{run_id}{UNHELD}"
        with suppress(OSError):  # a read-only repository: nothing can be known
            note.parent.mkdir(exist_ok=True)
            descriptor = os.open(note.with_suffix(".new"), os.O_RDWR | os.O_CREAT, 0o666)
            held.callback(os.close, descriptor)
            try_lock(descriptor, exclusive=True)
            note.with_suffix(".new").rename(note)
            held.callback(note.unlink, missing_ok=True)
            times = self._times()
            if not any(h.alive and h.note != note for r in self._around for h in holders(r)):
                self._first = times

    def _times(self) -> list[int | None]:
        folders = (repository.git_dir / "agister" for repository in self._around)
        return [folder.stat().st_mtime_ns if folder.is_dir() else None for folder in folders]

    @property
    def was_alone(self) -> bool:
        return self._first == self._times()
