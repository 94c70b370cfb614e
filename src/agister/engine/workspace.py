"""The worktree as a run sees it. Outside git it has a root and nothing else."""

import asyncio
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from agister.common.errors import RunError
from agister.worktree.content import Content
from agister.worktree.git import NO_GIT, Repository
from agister.worktree.objects import Objects


class Workspace:
    content: Content
    objects: Objects

    def __init__(self, root: Path, repository: Repository | None) -> None:
        self.root = root
        self.repository = repository
        self.head: str | None = None
        self.first: str | None = None  # the content that the run's patch starts from
        self.current: str | None = None
        self._lock = asyncio.Lock()
        self._takes = 0

    def need_git(self, what: str) -> Repository:
        if self.repository:
            return self.repository
        if not shutil.which("git"):
            raise RunError("worktree", f"{what}, but {NO_GIT}")
        fix = "run it inside a git repository, or name one with --dir"
        raise RunError("worktree", f"{what}, but {self.root} is in no git worktree; {fix}")

    def open(self, scratch: Path, aside: Callable[[str], bool], *, writes: bool) -> None:
        if self.repository:
            self.objects = Objects(self.repository, scratch)
            self.content = Content(self.repository, self.objects, aside, writes=writes)
            self.head = self.content.head
            self.first = self.current = self.content.take()

    async def refresh(self) -> str | None:
        """Take the content id again. Steps that ask at the same time share one taking."""
        if self.repository is None:
            return None
        asked_at = self._takes
        async with self._lock:
            if self._takes == asked_at or self.current is None:
                self._takes += 1
                try:
                    self.current, self.head = await asyncio.to_thread(self._take, self.repository)
                except RunError:
                    self.current = None
                    raise
            return self.current

    def _take(self, repository: Repository) -> tuple[str, str | None]:
        return self.content.take(), repository.commit("HEAD")

    def set_aside(self) -> list[str]:
        return self.content.set_aside() if self.first else []

    def changed(self, before: str | None, after: str | None, only: Sequence[str] = ()) -> list[str]:
        if before is None or after is None:
            return []
        return [change.path for change in self.objects.changes(before, after, only=only)]
