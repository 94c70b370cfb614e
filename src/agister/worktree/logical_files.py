"""The exact state that each file has logically reached, where the disk has yet to follow."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import pairwise

from agister.worktree.disk_files import DiskFiles
from agister.worktree.file_state import UNKNOWN, FileChange, FileChanges, FileState, is_folder


class LogicalFiles:
    def __init__(self, disk: Callable[[], DiskFiles]) -> None:
        """`disk` returns the files on disk, and is called only when they are needed."""
        self.wanted: dict[str, FileState] = {}
        self.earlier: dict[str, FileChanges] = {}  # by each step of the run that is reused
        self._disk = disk
        self._seen: dict[str, FileState] = {}  # on disk, when the path came to be wanted
        self._ahead: set[str] = set()  # the disk has a state that the run has not reached yet
        self._recorded: set[tuple[str, object]] = set()

    def copy(self) -> "LogicalFiles":
        """Return states that can be moved on separately, over the same files on disk."""
        copy = LogicalFiles(self._disk)
        copy.wanted, copy._seen = dict(self.wanted), dict(self._seen)
        copy._ahead, copy._recorded = set(self._ahead), set(self._recorded)
        return copy

    def note_recorded(self, changes: FileChanges) -> None:
        self._recorded |= {(p, state.bytes_id) for p, pair in changes.items() for state in pair}

    def is_recorded(self, path: str, state: FileState) -> bool:
        return (path, state.bytes_id) in self._recorded

    @property
    def pending(self) -> dict[str, FileState]:
        """The states still to be written to disk. A folder is removed with its last file."""
        differing = ((p, state) for p, state in self.wanted.items() if state != self._seen[p])
        return {path: state for path, state in differing if state.mode or not is_folder(path)}

    @property
    def ahead(self) -> list[str]:
        """The paths at which the disk has a later step's change that no content id shows."""
        later = ((p, state, self._seen[p]) for p, state in self.pending.items() if p in self._ahead)
        unseen = (p for p, state, seen in later if state.blob == seen.blob)
        return sorted(path for path in unseen if self._seen[path].mode or not is_folder(path))

    def edited_meanwhile(self) -> list[str]:
        disk = self._disk()
        return [path for path in self.pending if disk.state(path) != self._seen[path]]

    def settled(self) -> None:
        self.wanted, self._seen, self._ahead = {}, {}, set()

    def go_back(self, *, same_worktree: bool) -> bool:
        """Start from before the earlier steps. False if a person has edited their files since."""
        histories: dict[str, list[FileChange]] = defaultdict(list)
        for changes in self.earlier.values():
            self.note_recorded(changes)
            for path, change in changes.items():
                histories[path].append(change)
        if not histories:
            return True
        disk = self._disk()
        for path, history in histories.items():
            first, now = history[0].before, _on_disk(disk, path, history[0])
            states = [state for change in history for state in change]
            if now.blob == first.blob and not (same_worktree and now in states):
                continue
            is_known = self.is_recorded(path, now) or disk.saved.git_restores(path, now)
            if not is_known or _has_unseen_edit(history):
                self.settled()
                return False
            keeps_mode = now.mode and all(was.mode == new.mode for was, new in history)
            self.wanted[path] = first.with_mode(now.mode) if keeps_mode else first
            self._seen[path] = now
            self._ahead.add(path)
        return True

    def conflicts(self, changes: FileChanges, *, unless_done: bool = False) -> list[str]:
        """List the files that differ, unseen by git, from what the changes start from."""
        if not changes:
            return []
        disk, conflicting = self._disk(), []
        for path, change in changes.items():
            now = self.wanted.get(path, _on_disk(disk, path, change))
            is_same = now.bytes_id == change.before.bytes_id or change.before.form == UNKNOWN
            is_same |= unless_done and now.bytes_id == change.after.bytes_id
            differs_unseen = not is_same and now.blob == change.before.blob
            if differs_unseen and not disk.saved.git_restores(path, now):
                conflicting.append(path)
        return conflicting

    def unavailable(self, changes: FileChanges) -> list[str]:
        """List the files whose new bytes no run's folder has, and that git cannot make here."""
        new = {path: change.after for path, change in changes.items() if change.after.digest}
        if not new:
            return []
        saved = self._disk().saved
        return [path for path, state in new.items() if saved.find(path, state) is None]

    def follow(self, changes: FileChanges) -> None:
        """Make the changes logically. A mode that they do not change stays as it is."""
        if not changes:
            return
        disk = self._disk()
        self.note_recorded(changes)
        for path, change in changes.items():
            seen = self._seen.setdefault(path, _on_disk(disk, path, change))
            now, (before, after) = self.wanted.get(path, seen), change
            keeps_mode = before.mode == after.mode and now.bytes_id[0] == after.bytes_id[0]
            made_folder = is_folder(path) and now.mode and not before.mode
            self.wanted[path] = after.with_mode(now.mode) if keeps_mode or made_folder else after
            if seen in (now, self.wanted[path]):
                self._ahead.discard(path)


def _on_disk(disk: DiskFiles, path: str, change: FileChange) -> FileState:
    if any(state.digest and not state.blob for state in change):
        disk.follow_outside(path)
    return disk.state(path)


def _has_unseen_edit(history: list[FileChange]) -> bool:
    """Whether a person changed the file between two steps, in a way that git does not see."""
    known = {history[0].before.bytes_id}
    for last, (before, _) in pairwise(history):
        known.add(last.after.bytes_id)
        if before.blob == last.after.blob and before.bytes_id not in known:
            return True
    return False


def combine_changes(steps: Iterable[FileChanges]) -> tuple[FileChanges, list[str]]:
    """Combine the steps' changes, and list the files edited between them unseen by git."""
    whole: FileChanges = {}
    edited = []
    for changes in steps:
        for path, change in changes.items():
            earlier = whole.get(path)
            if earlier and _has_unseen_edit([earlier, change]):
                edited.append(path)
            whole[path] = FileChange((earlier or change).before, change.after)
    return whole, edited
