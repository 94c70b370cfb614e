"""Change the worktree's files from one content to another, and nothing else in it."""

import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from agister.common.text import listing
from agister.worktree.content import Content
from agister.worktree.git import GitError, join_paths, line
from agister.worktree.objects import GITLINK, Change, Objects


class InTheWay(GitError):
    pass


class Move:
    """Raises, before anything changes, if a file outside the content would be overwritten."""

    def __init__(self, content: Content, now: str, target: str) -> None:
        self._content, self._objects, self._target = content, content.objects, target
        changes = [c for c in content.objects.changes(now, target) if c.mode != GITLINK]
        added = [change for change in changes if change.status == "A"]
        self._leaving = {change.path for change in changes if change.status == "D"}
        self._present = {c.path for c in added if _holds_already(self._objects, target, c)}
        self._writing = {change.path for change in changes} - self._leaving - self._present
        arriving = {change.path for change in added} - self._present
        root = content.repository.root
        blocked = {found for path in arriving for found in _obstacles(root, path, self._leaving)}
        # An edited settings file counts as HEAD's, so no content id would show its loss.
        if blocked := blocked | (self._leaving | self._writing) & content.held:
            said = f"{listing(sorted(blocked))} would be overwritten"
            raise InTheWay(f"{said}, and is ignored, a setting or an input; move it away first")

    def make(self) -> None:
        leaving, writing = self._leaving, self._writing
        rules = {path for path in leaving | writing if path.rpartition("/")[2] == ".gitignore"}
        first = rules - {p for p in writing if any(str(up) in leaving for up in Path(p).parents)}
        with tempfile.TemporaryDirectory(dir=self._objects.scratch) as folder:
            index = Path(folder, "index")
            self._objects.git("read-tree", self._target, index=index)
            _change(self._objects, index, leaving & first, writing & first)
            # A file may have left the content only because it came to be ignored. That one stays.
            ignored = leaving & self._content.untracked(ignored=True) if first else set()
            staying = {path for path in ignored if not _collides(path, writing)}
            _change(self._objects, index, leaving - first - staying, writing - first)
        self._content.count_again(self._present)
        self._check(rules_changed=bool(rules))

    def _check(self, *, rules_changed: bool) -> None:
        content = self._content
        if extra := self._objects.changes(self._target, content.take()):
            # What the old rules ignored is no step's change: it stays, and out of the content.
            content.leave_out({c.path for c in extra if c.status == "A" and rules_changed})
            unseen = {change.path for change in extra if change.status == "D"}
            content.count_anyway(unseen & (self._writing | self._present))
            extra = self._objects.changes(self._target, content.take())
        if extra:
            paths = listing(change.path for change in extra)
            raise GitError(f"the worktree could not be brought to the recorded content at {paths}")


def _collides(path: str, writing: set[str]) -> bool:
    folders = (str(up) for up in Path(path).parents)
    return not writing.isdisjoint(folders) or any(new.startswith(f"{path}/") for new in writing)


def _holds_already(objects: Objects, target: str, change: Change) -> bool:
    path = objects.root / change.path
    if not path.is_file() or path.resolve() != path:
        return False
    if change.mode != ("100755" if path.stat().st_mode & stat.S_IXUSR else "100644"):
        return False
    wanted = objects.git("rev-parse", f"{target}:{change.path}")
    return line(objects.git("hash-object", "--", change.path)) == line(wanted)


def _obstacles(root: Path, path: str, leaving: set[str]) -> list[str]:
    for step in (*reversed(Path(path).parents[:-1]), Path(path)):
        if (root / step).is_symlink() or (root / step).is_file():
            return [] if str(step) in leaving else [str(step)]
    inside = (p for p in (root / path).rglob("*") if p.is_symlink() or not p.is_dir())
    return [name for found in inside if (name := str(found.relative_to(root))) not in leaving]


def _change(objects: Objects, index: Path, removing: set[str], writing: set[str]) -> None:
    for path in removing:
        if not (objects.root / path).is_dir() or (objects.root / path).is_symlink():
            (objects.root / path).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in Path(path).parents[:-1]:
                if not (objects.root / folder).samefile("."):  # someone's shell stands there
                    (objects.root / folder).rmdir()
    if writing:
        objects.git("checkout-index", "-f", "-z", "--stdin", index=index, stdin=join_paths(writing))
