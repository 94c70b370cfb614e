"""The worktree as a run sees it. Outside git it has a root and nothing else."""

import asyncio
import errno
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from agister.common.errors import Fix, RunError
from agister.common.threads import in_thread, on_loop
from agister.engine.workspace.excluded_files import ExcludedFiles
from agister.record.journal import Writer, storage_error
from agister.record.model import ContentIds, InPlace, Record, fork_named
from agister.worktree.content import Content
from agister.worktree.disk_files import DiskFiles
from agister.worktree.file_state import UNKNOWN
from agister.worktree.git import GitError, GitMissing, Repository
from agister.worktree.logical_files import LogicalFiles
from agister.worktree.objects import Objects
from agister.worktree.saved_bytes import SavedBytes
from agister.worktree.uncounted_files import UncountedFiles

T = TypeVar("T")

_MAX_LINKS = 16
_LINK = "120000"
_NEARLY_FULL = 64 * 1024


class Workspace:
    content: Content
    objects: Objects
    saved: SavedBytes
    uncounted: UncountedFiles

    def __init__(self, root: Path, repository: Repository | None) -> None:
        self.root = root
        self.name: str | None = None  # of a fork
        self.parent: Workspace | None = None  # that a fork was made from
        self.repository = repository
        self.worktree_id: str | None = None  # known once the run has its hold
        self.main_checkout: Path | None = None  # of a linked worktree, found at admission
        self.head: str | None = None
        self.may_commit = False  # even in a pinned call, as only this fork's files are taken
        self.initial: str | None = None  # the content that the run's patch starts from
        self.on_disk: str | None = None  # at the last scan
        self.logical: str | None = None  # differs from `on_disk` only while steps are reused
        self.is_settings: Callable[[str], bool] = lambda path: False
        self.excluded = ExcludedFiles(root)
        self.scans = 0  # how often the content id has been computed again
        self.check_times: list[tuple[int, int]] = []  # when verifications ran, in nanoseconds
        self._lock = asyncio.Lock()
        self.files = LogicalFiles(self.disk)
        self._disk: DiskFiles | None = None
        self._is_excluded_settings: Callable[[str], bool] = lambda path: False

    def has_left(self, pinned: str | None) -> bool:
        """Tell whether HEAD has moved from a commit at which it had to stay."""
        return self.head != pinned and not self.may_commit

    @property
    def origin(self) -> "Workspace":
        """The run's own worktree, from which every fork descends."""
        return self.parent.origin if self.parent else self

    def need_git(self, what: str) -> Repository:
        if self.repository:
            return self.repository
        if not shutil.which("git"):
            missing = GitMissing()
            raise RunError("worktree", f"{what}, but {missing.cause}", *missing.fixes)
        cause = f"{what}, but {self.root} is in no git worktree"
        fixes = ("run it inside a git repository", Fix("name one with {option}", "dir"))
        raise RunError("worktree", cause, *fixes, field="dir")

    def is_same_worktree(self, place: InPlace | None) -> bool:
        here = (str(self.root), self.worktree_id)
        return place is not None and (place.path, place.worktree_id) == here

    def is_where_it_worked(self, record: Record) -> bool:
        """Tell whether a run worked in this very folder: as its worktree, or as this fork."""
        if self.name is None:
            return not record.request.worktree and self.is_same_worktree(record.in_place)
        fork = fork_named(record, self.name)
        return fork is not None and fork.path == str(self.root)

    def describe(self, hold: str | None) -> InPlace:
        """Describe the opened worktree for the run's record."""
        if self.repository is None:
            return InPlace(path=str(self.root))
        return InPlace(
            path=str(self.root),
            repository=str(self.repository.common_dir),
            worktree_id=self.worktree_id,
            hold=hold,
            head=self.head,
            head_after=self.head,
            content=ContentIds(self.initial, self.on_disk),
            set_aside=self.content.set_aside(),
            clean=not self.dirt_at_start,
            dirty=self.dirt_at_start,
        )

    @cached_property
    def dirt_at_start(self) -> list[str]:
        """The paths at which the index or the content differs from HEAD. Read it at admission."""
        return self.content.dirt()

    def open(self, scratch: Path, aside: Callable[[str], bool], *, writes: bool) -> None:
        """Compute the initial content, leaving out the files for which `aside` is true."""
        if self.repository:
            self.objects = Objects(self.repository, scratch)
            if self.parent:
                self.objects.read_also(self.parent.objects)
            self.content = Content(self.repository, self.objects, aside, writes=writes)
            self.saved = SavedBytes(self.content)
            self.uncounted = UncountedFiles(self.content, self.saved)
            self.head = self.content.head
            # Settings count by their digests where they are used, so an edit to one is no content.
            self._is_excluded_settings = lambda path: self.is_settings(path) and aside(path)
            taken = self.content.hold_at_head(self._content_id(), self._is_excluded_settings)
            self.initial = self.logical = self.on_disk = taken

    async def in_thread(self, work: Callable[[], T]) -> T:
        """Do work that runs git, off the event loop. Steps that run together take turns."""
        async with self._lock:
            return await in_thread(work)

    async def refresh(self) -> str | None:
        """Compute the content id again. Steps that ask at the same time share one scan."""
        if self.repository is None:
            return None
        return await self.in_thread(partial(self.scan, unless_since=self.scans))

    def scan(self, unless_since: int | None = None) -> str | None:
        """Do the work of `refresh`, unless a scan has begun since `scans` had that value."""
        if self.repository and (unless_since in (None, self.scans) or self.on_disk is None):
            self.scans += 1
            content = None
            try:
                content, self.head = self._content_id(), self.content.head_now()
            finally:
                if content != self.on_disk:
                    on_loop(lambda: self._note_on_disk(content))
        return self.on_disk

    def _note_on_disk(self, content: str | None) -> None:
        if self.logical == self.on_disk:
            self.logical = content
        self.on_disk = content

    def disk(self) -> DiskFiles:
        """Return the exact state of the files, at the content of the last scan."""
        tree = self.on_disk or self._content_id()
        if self._disk is None:
            self._disk = DiskFiles(self.content, self.saved, tree)
        else:
            self._disk.look(tree)
        return self._disk

    def hold_settings_edited_since(self, before: str) -> None:
        """Exclude settings that a person has edited, unless a step had changed them already."""
        agreed, head = self.logical == self.on_disk, self.content.of_commit(self.head)
        edited = set(filter(self._is_excluded_settings, self.changed(before, self.on_disk)))
        if self.on_disk and (edited := edited.difference(self.changed(head, before))):
            self.on_disk = self.content.hold_at_head(self.on_disk, edited.__contains__)
            self.logical = self.on_disk if agreed else self.logical

    def locate(self, path: Path) -> Path | bytes | None:
        """Find a file of the logical content: its place on disk, or else its bytes, or None.

        A fork takes a path in the run's worktree for its own file of that name.
        """
        top, real = self.origin.root, Path(os.path.realpath(path.parent), path.name)
        if self.parent is None or self.initial is None or not real.is_relative_to(top):
            return self._locate_here(path)
        name = str(real.relative_to(top))
        place = self._locate_here(self.root / name)
        if isinstance(place, bytes) or (place and place.exists()):
            return place
        was_deleted = self.objects.entries(self.initial, [name])[name] is not None
        return None if was_deleted else self.parent.locate(path)  # such as an ignored file

    def _locate_here(self, path: Path) -> Path | bytes | None:
        pending = {name for name, state in self.files.pending.items() if state.blob}
        if self.logical is None or (self.logical == self.on_disk and not pending):
            return path
        differing = {*self.changed(self.logical, self.on_disk), *pending}
        return self._follow(path, self.logical, differing)

    def _read_logical(self, tree: str, name: str, entry: str) -> bytes | None:
        state = self.files.wanted.get(name)
        if state and state.blob and state.form != UNKNOWN and entry.endswith(state.blob):
            return self.saved.read(name, state)
        return self.objects.read(tree, name)

    def _follow(self, path: Path, tree: str, differing: set[str]) -> Path | bytes | None:
        """Resolve a path part by part, since a link or a folder may differ from the one on disk."""
        here, pending, links, on_disk = Path("/"), list(path.parts), 0, True
        while pending and links <= _MAX_LINKS:
            here = Path(os.path.normpath(here / pending.pop(0)))
            name = str(here.relative_to(self.root)) if here.is_relative_to(self.root) else ""
            target = None
            if name in differing:
                entry = self.objects.entries(tree, [name])[name] or ""
                data, on_disk = self._read_logical(tree, name, entry), False
                if entry.startswith(_LINK):
                    target = Path(os.fsdecode(data or b""))
                elif " tree " not in entry:
                    return None if pending else data
            elif on_disk and here.is_symlink():
                target = here.readlink()
            if target:
                pending[:0] = (here.parent / target).parts
                links, on_disk = links + 1, True
        if pending or not on_disk:
            return None
        return path if path.resolve() == here else here  # a pipe opens only by its own path

    def _content_id(self) -> str:
        try:
            return self.content.take()
        except GitError as error:
            # Git writes only to the run's scratch folder, and does not always say why it could not.
            full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if str(full.strerror) in error.stderr or _is_nearly_full(self.objects.scratch):
                raise storage_error(full) from None
            raise

    def changed(self, before: str | None, after: str | None, only: Sequence[str] = ()) -> list[str]:
        if before is None or after is None:
            return []
        return [change.path for change in self.objects.changes(before, after, only=only)]

    def patch(self, before: str, after: str) -> Writer:
        return partial(self.objects.write_patch, before, after)

    def apply_patch(self, before: str, after: str, onto: str, *, reverse: bool = False) -> str:
        """Return what the patch from `before` to `after` makes of a content. Raises GitError."""
        with tempfile.NamedTemporaryFile(dir=self.objects.scratch) as file:
            self.objects.write_patch(before, after, file)
            return self.objects.apply(onto, Path(file.name), reverse=reverse)


def _is_nearly_full(folder: Path) -> bool:
    return folder.is_dir() and shutil.disk_usage(folder).free < _NEARLY_FULL
