"""Tell the issues that a change brought in from those that were there before it."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from agister.guards.report import Issue
from agister.guards.running import after_rename, issues_beyond, run_guard, without_ignored
from agister.guards.subject import Subject
from agister.guards.tree import KINDS, StoredFile, Tree
from agister.record.model import Transition
from agister.worktree.git import split_paths
from agister.worktree.objects import Borrowed, Objects, TreeChange


class Found(NamedTuple):
    new: list[tuple[str, Issue]]  # each after its guard's name
    earlier: int


def issues_of_change(
    names: Iterable[str],
    subject: Subject,
    objects: Objects,
    before: str,
    after: str,
    edits: Sequence[Transition],
) -> Found:
    """Run guards on the disk, which holds `after`. Only one with issues is run on `before` too.

    What a person's `edits` brought in on the way counts as there before.
    """
    found = {name: issues for name in names if (issues := run_guard(name, subject).issues)}
    if not found:
        return Found([], 0)

    def issues_at(name: str, content: str) -> list[Issue]:
        if content == after:
            return found[name]
        tree = _undone(subject.tree, objects, objects.changes(after, content))
        return run_guard(name, subject._replace(tree=tree)).issues

    renamed = _renames(objects, before, after)
    new = []
    for name, issues in found.items():
        earlier = [*issues_at(name, before)]
        for edit in edits:
            earlier += issues_beyond(issues_at(name, edit.after), issues_at(name, edit.before))
        moved = [after_rename(issue, renamed) for issue in earlier]
        new += [(name, issue) for issue in issues_beyond(issues, moved)]
    return Found(new, sum(map(len, found.values())) - len(new))


def issues_of_commits(subject: Subject, since: str | None) -> list[Issue]:
    from agister.guards.commits.guard import check_range

    made = f"{since}..HEAD" if since else "HEAD"
    report = check_range(subject.repository, subject.rules.commits, made)
    return without_ignored(report, subject).issues


def _undone(tree: Tree, objects: Objects, back: list[TreeChange]) -> Tree:
    """Return the tree with these changes made, which lead back to the earlier content."""
    # A content id holds the files of submodules, and a guard's tree does not.
    inner = tuple(f"{each.root.relative_to(objects.root)}/" for each in _inner(objects))
    back = [change for change in back if not change.path.startswith(inner)]
    stored = {
        change.path: StoredFile(KINDS[change.mode], partial(_read, objects, change))
        for change in back
        if change.status != "D"
    }
    added = {change.path for change in back if change.status == "D"}
    kept = {path: file for path, file in tree.stored.items() if path not in added}
    return Tree(tree.root, (tree.files - added) | stored.keys(), kept | stored)


def _inner(objects: Objects) -> list[Borrowed]:
    return [each for each in objects.borrowed if objects.root in each.root.parents]


def _read(objects: Objects, change: TreeChange) -> bytes:
    is_link = KINDS[change.mode] == "link"
    how = ("blob",) if is_link else ("--filters", f"--path={change.path}")
    return objects.git("cat-file", *how, change.blob)


def _renames(objects: Objects, before: str, after: str) -> dict[str, str]:
    asked = ("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", before, after)
    fields = split_paths(objects.git(*asked))
    return dict(zip(fields[1::3], fields[2::3], strict=True))
