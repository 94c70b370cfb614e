"""Change the worktree's files from one content to another, and nothing else in it."""

import tempfile
from contextlib import suppress
from pathlib import Path

from agister.common.text import listing
from agister.worktree.content import Content
from agister.worktree.git import GitError, join_paths, line, split_paths
from agister.worktree.objects import GITLINK, Change, Objects


class InTheWay(GitError):
    pass


def move(content: Content, now: str, target: str) -> None:
    """Raises before it changes anything if a file outside the content would be overwritten."""
    objects, root = content.objects, content.repository.root
    changes = [change for change in objects.changes(now, target) if change.mode != GITLINK]
    leaving = {change.path for change in changes if change.status == "D"}
    present = {c.path for c in changes if c.status == "A" and _holds_already(objects, target, c)}
    arriving = [c.path for c in changes if c.status == "A" and c.path not in present]
    if blocked := sorted({found for path in arriving for found in _obstacles(root, path, leaving)}):
        said = f"{listing(blocked)} would be overwritten, and is ignored, a setting or an input"
        raise InTheWay(f"{said}; move it away and run again")
    writing = {change.path for change in changes} - leaving - present
    rules = {path for path in leaving | writing if path.rpartition("/")[2] == ".gitignore"}
    rules -= {path for path in writing if any(str(up) in leaving for up in Path(path).parents)}
    with tempfile.TemporaryDirectory(dir=objects.scratch) as folder:
        index = Path(folder, "index")
        objects.git("read-tree", target, index=index)
        _change(objects, index, leaving & rules, writing & rules)
        # A file may have left the content only because it came to be ignored. That one stays.
        staying = _ignored(content, leaving - rules) if rules else set()
        staying = {path for path in staying if not _collides(path, writing)}
        _change(objects, index, leaving - rules - staying, writing - rules)
    content.count_again(present)
    # What the old rules ignored is no step's change, so it stays on disk and out of the content.
    extra = objects.changes(target, content.take())
    if exposed := {change.path for change in extra if change.status == "A"} if rules else set():
        content.leave_out(exposed)
        extra = objects.changes(target, content.take())
    if extra:
        paths = listing(change.path for change in extra)
        raise GitError(f"the worktree could not be brought to the recorded content at {paths}")


def _collides(path: str, writing: set[str]) -> bool:
    folders = (str(up) for up in Path(path).parents)
    return not writing.isdisjoint(folders) or any(new.startswith(f"{path}/") for new in writing)


def _holds_already(objects: Objects, target: str, change: Change) -> bool:
    path = objects.root / change.path
    if path.is_symlink() or not path.is_file():
        return False
    wanted = objects.git("rev-parse", f"{target}:{change.path}")
    return line(objects.git("hash-object", "--", change.path)) == line(wanted)


def _obstacles(root: Path, path: str, leaving: set[str]) -> list[str]:
    for step in (*reversed(Path(path).parents[:-1]), Path(path)):
        if (root / step).is_symlink() or (root / step).is_file():
            return [] if str(step) in leaving else [str(step)]
    inside = (p for p in (root / path).rglob("*") if p.is_symlink() or not p.is_dir())
    return [name for found in inside if (name := str(found.relative_to(root))) not in leaving]


def _ignored(content: Content, paths: set[str]) -> set[str]:
    index = content.repository.git_dir / "index"  # what it tracks is never ignored
    found = content.objects.git("ls-files", "-z", "-oi", "--exclude-standard", index=index)
    return paths.intersection(split_paths(found))


def _change(objects: Objects, index: Path, removing: set[str], writing: set[str]) -> None:
    for path in removing:
        if not (objects.root / path).is_dir() or (objects.root / path).is_symlink():
            (objects.root / path).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in Path(path).parents[:-1]:
                (objects.root / folder).rmdir()
    if writing:
        objects.git("checkout-index", "-f", "-z", "--stdin", index=index, stdin=join_paths(writing))
