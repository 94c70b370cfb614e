"""The content id: the tree that committing everything not ignored would give.

It is taken with a private copy of the index and a scratch object store. The files of submodules
and nested repositories stand in it as plain files, so one patch covers them too.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from agister.common.files import digest, hex_of, stamp_of
from agister.worktree.git import (
    GitError,
    Repository,
    gitlinks,
    join_paths,
    line,
    repository_at,
    split_paths,
)
from agister.worktree.head import Head
from agister.worktree.objects import GITLINK, Objects, TreeChange

# A file in the git directory of a submodule that a fork's set-up checked out. The user has only the
# link to its commit, so its files are not content.
ONLY_LINKED = "agister-only-linked"
_ADD = ("add", "-A", "--sparse", "--verbose")
_REPORTED = re.compile(r"(?:add|remove) '(.*?)/?'")
_HIDDEN = re.compile(rb"\0([a-zS]) [^\t]*\t([^\0]*)")  # assume-unchanged or skip-worktree


class Content:
    """Takes the content id of one worktree, again and again.

    Untracked files for which `is_excluded` is true at the start never count, and nor do files
    that were ignored then: un-ignoring `.env` must not put it in a patch.
    """

    def __init__(
        self,
        repository: Repository,
        objects: Objects,
        is_excluded: Callable[[str], bool],
        *,
        writes: bool,
    ) -> None:
        self.repository = repository
        self.objects = objects
        self.head_now = Head(repository).commit
        self.head = self.head_now()
        self._is_excluded = is_excluded
        self._writes = writes
        # The private index, which is fresh after each `take`.
        self.index = objects.scratch / f"index-{hex_of(digest(bytes(repository.root)))[:16]}"
        self._users_index = repository.git_dir / "index"
        self._inner: dict[str, Content] = {}
        self._linked: set[str] = set()  # gitlinks in the user's index
        self._unborn: set[str] = set()  # nested repositories with no commit, which `add` refuses
        self._nested: set[str] = set()  # gitlinks that only the private index has
        self._inner_copied: dict[str, str] = {}  # the content whose objects were last copied
        self._deleted: set[str] = set()
        self._forced: set[str] = set()  # counted, though an ignore rule matches them
        self._held: dict[str, str | None] = {}  # HEAD's entry for each edited settings file
        self._held_edits: dict[str, str | None] = {}  # and the entry that it really has
        self._pinned: dict[str, tuple[object, str | None]] = {}
        self._watched = {self._users_index, repository.common_dir / "info/exclude"}
        self._stamps: dict[Path, object] = {}
        self._written: set[str] | None = None  # what was left out when the index became `_tree`
        self._tree = objects.tree_of(self.head)
        self._secured = self._secured_own = self._tree  # the last given to `copy_differences`
        self._copy_index()
        self._left_out: set[str] = set()
        self._is_new = True
        self._ignored_listing = self._list_ignored()

    def _git(self, *arguments: str, index: Path | None = None, stdin: bytes = b"") -> bytes:
        root = self.repository.root
        return self.objects.git(*arguments, root=root, index=index or self.index, stdin=stdin)

    def _list_ignored(self) -> bytes:
        listing = ("ls-files", "-z", "-oi", "--exclude-standard")
        if self._writes:
            return self._git(*listing)
        # A reader is not expected to un-ignore anything, so it does not pay to list node_modules.
        paths = split_paths(self._git(*listing, "--directory"))
        kept = [path for path in paths if not path.endswith("/")]
        # Git also lists a folder that no rule matches, if it holds only ignored files so far.
        if folders := [f"./{path[:-1]}" for path in paths if path.endswith("/")]:
            with suppress(GitError):  # it exits 1 when none matches
                arguments = ("check-ignore", "--no-index", "-z", "--stdin")
                matched = split_paths(self._git(*arguments, stdin=join_paths(folders)))
                kept += [f"{path[2:]}/" for path in matched]
        return join_paths(kept)

    def take(self) -> str:
        """Compute the content id of the files as they are now."""
        if self._is_stale():
            self._copy_index()
        report = self._add()
        if self._is_new:
            self._is_new = False
            self._find_excluded(report)
        if not self._is_as_written(report):
            self._take_tree()
        whole = self.objects.graft(self._tree, self._take_inner())
        return self.objects.graft(whole, self._still_pinned() | self._held)

    def copy_uncommitted_objects(self, content: str) -> None:
        """Copy the objects of the content that was just taken, less those that HEAD had.

        Git does not write an object that the repository has, such as a staged file's, to the
        scratch store. A step could unstage that file and prune it.
        """
        pairs = {(self._secured, content), (self._secured_own, self._tree)}
        for before, after in pairs:
            self.objects.copy_differences(before, after, tuple(f"{top}/" for top in self._inner))
        self._secured, self._secured_own = content, self._tree

    def pin(self, tree: str, paths: set[str]) -> None:
        """Count these files as `tree` has them, until they change.

        Git can make another blob of the same bytes once they are written again: it does not read
        a file that looks unchanged, so the first blob may stem from other settings.
        """
        for path, entry in self.objects.entries(tree, paths).items():
            self._pinned[path] = stamp_of(self.repository.root / path), entry

    def _still_pinned(self) -> dict[str, str | None]:
        root = self.repository.root
        self._pinned = {p: pin for p, pin in self._pinned.items() if stamp_of(root / p) == pin[0]}
        return {path: entry for path, (_, entry) in self._pinned.items()}

    def parts(self) -> dict[str, "Content"]:
        """Return this worktree and those inside it, each by the prefix of its paths."""
        inner = {
            f"{top}/{prefix}": part
            for top, content in self._inner.items()
            for prefix, part in content.parts().items()
        }
        return {"": self, **inner}

    def owner_of(self, path: str) -> tuple[Repository, str]:
        """Return the innermost repository that holds `path`, and the path within it."""
        for top, content in self._inner.items():
            if path.startswith(f"{top}/"):
                return content.owner_of(path[len(top) + 1 :])
        return self.repository, path

    def _in_each_part(self, paths_of: Callable[["Content"], Iterable[str]]) -> list[str]:
        return [prefix + path for prefix, part in self.parts().items() for path in paths_of(part)]

    def uncounted(self) -> list[str]:
        """List the files that were ignored at the start, and those that are left out."""
        return self._in_each_part(lambda p: (*p._left_out, *split_paths(p._ignored_listing)))

    def copy_index_again(self) -> None:
        for part in self.parts().values():
            part._stamps[part._users_index] = "stale"

    def _find_excluded(self, report: bytes) -> None:
        """Leave out the excluded files. Listing them is slow, so first see if `add` named any."""
        lines = os.fsdecode(report).split("\n")[:-1]
        named = map(_REPORTED.fullmatch, lines)  # None for a name with a line break
        if self._unborn or any(not name or self._is_excluded(name[1]) for name in named):
            self._left_out |= set(filter(self._is_excluded, self._own_untracked("-o")))

    def _own_untracked(self, which: str) -> list[str]:
        listing = self._git("ls-files", "-z", which, "--exclude-standard", index=self._users_index)
        return [path.removesuffix("/") for path in split_paths(listing)]

    def _is_as_written(self, report: bytes) -> bool:
        """Whether `add` changed nothing that counts, which spares writing the same tree again."""
        if self._written != self._left_out or self._forced:
            return False
        uncounted = {b"add '%b'" % os.fsencode(path) for path in self._left_out} if report else ()
        return all(row in uncounted for row in report.split(b"\n")[:-1])

    def _take_tree(self) -> None:
        self._written = None  # in case git fails
        tree = self._write_tree()
        changes = self.objects.changes(self._tree, tree)
        if exposed := {c.path for c in changes if c.status == "A" and self._was_ignored(c.path)}:
            self._left_out |= exposed
            tree = self._write_tree()
            changes = [change for change in changes if change.path not in exposed]
        self._watch(changes)
        self._tree, self._written = tree, set(self._left_out)

    def hold_at_head(self, content: str, is_held: Callable[[str], bool]) -> str:
        """Make later content ids ignore the edits that `content` has at the `is_held` paths."""
        head = self.of_commit(self.head)
        changes = self.objects.changes(head, content)
        paths = [change.path for change in changes if is_held(change.path)]
        self._held |= self.objects.entries(head, paths)
        self._held_edits |= self.objects.entries(content, paths)
        return self.objects.graft(content, self._held)

    @property
    def held(self) -> set[str]:
        return set(self._held)

    def with_held_edits(self, content: str) -> str:
        return self.objects.graft(content, self._held_edits)

    def leave_out(self, paths: set[str]) -> None:
        self._left_out |= paths

    def count_again(self, paths: set[str]) -> None:
        self._left_out -= paths
        if paths:
            self.copy_index_again()  # the user's may hold them
            self._ignored.difference_update(paths)

    def count_anyway(self, paths: set[str]) -> None:
        """Count files that an ignore rule matches, since a step had added them by force."""
        self.count_again(paths)
        self._forced |= {p for p in paths if not any(p.startswith(f"{t}/") for t in self._inner)}

    def of_commit(self, commit: str | None) -> str:
        """Return the content id that a clean checkout of `commit` would have."""
        tree = self.objects.tree_of(commit)
        linked = {path: self.objects.linked_commit(tree, path) for path in self._inner}
        grafts = {path: self._inner[path].of_commit(at) for path, at in linked.items() if at}
        return self.objects.graft(tree, grafts)

    def set_aside(self) -> list[str]:
        """List the paths that git does not ignore, and that still are not content."""
        return self._in_each_part(lambda part: sorted({*part._left_out, *part._held}))

    def untracked(self, *, ignored: bool = False) -> set[str]:
        """List the files that the user's index lacks. A nested repository is one path."""
        return set(self._in_each_part(lambda part: part._own_untracked("-oi" if ignored else "-o")))

    def staged(self) -> list[str]:
        """List the paths at which the user's index differs from HEAD."""
        arguments = ("diff-index", "--cached", "--name-only", "-z", "--ignore-submodules=none")
        head = self.objects.tree_of(self.head_now())
        return split_paths(self._git(*arguments, head, index=self._users_index))

    def dirt(self) -> list[str]:
        """List the paths where the user's index, or the last content, differs from HEAD."""
        head = self.objects.tree_of(self.head)
        changed = (change.path for change in self.objects.changes(head, self._tree))
        inner = (f"{top}/{p}" for top, content in self._inner.items() for p in content.dirt())
        return sorted({*self.staged(), *changed, *inner})

    def _is_stale(self) -> bool:
        """Whether the private index may hold other paths than a fresh copy would."""
        root = self.repository.root
        return (
            any(stamp_of(path) != was for path, was in self._stamps.items())
            # `add` would not take back a tracked file that matches an ignore rule.
            or any(os.path.lexists(root / path) for path in self._deleted)
            or any(not (root / path / ".git").exists() for path in self._nested)
            or bool(self._links_to_plain_files())
        )

    def _links_to_plain_files(self) -> set[str]:
        """Return the gitlinks whose git directory is gone, and whose files `add` would skip."""
        root, deleted = self.repository.root, self.objects.deleted_repositories()
        folders = {path: root / path for path in self._linked if root / path in deleted}
        return {
            path
            for path, folder in folders.items()
            if folder.is_dir() and any(folder.iterdir()) and not (folder / ".git").exists()
        }

    def _copy_index(self) -> None:
        self._unborn, self._written = set(), None
        self._stamps = {path: stamp_of(path) for path in self._watched}
        try:
            # With its mtime, or git would trust entries of files edited in that same second.
            shutil.copy2(self._users_index, self.index)
        except FileNotFoundError:
            self.index.unlink(missing_ok=True)
        listing = self._git("ls-files", "-s", "-v", "-z")
        self._linked = set(gitlinks(listing))
        hidden = [(flag, os.fsdecode(path)) for flag, path in _HIDDEN.findall(b"\0" + listing)]
        assumed = [path for flag, path in hidden if flag.islower()]
        self._update_index("--no-assume-unchanged", assumed)
        skipped = [path for flag, path in hidden if flag in b"Ss"]
        if skipped and self.repository.is_sparse():  # what it leaves out is absent, not deleted
            skipped = [path for path in skipped if os.path.lexists(self.repository.root / path)]
        self._update_index("--no-skip-worktree", skipped)
        plain = self._links_to_plain_files()
        self._update_index("--force-remove", plain)
        self._linked -= plain

    def _update_index(self, option: str, paths: list[str] | set[str]) -> None:
        if paths:
            self._git("update-index", option, "-z", "--stdin", stdin=join_paths(paths))

    def _add(self) -> bytes:
        """Run `git add`, and return its line for each entry that it changed."""
        root = self.repository.root
        self._unborn = {path for path in self._unborn if (root / path / ".git").exists()}
        try:
            return self._git(*_ADD, *_all_but(self._unborn))
        except GitError:
            self._written = None
            untracked = split_paths(self._git("ls-files", "-z", "-o", "--exclude-standard"))
            self._unborn = {path[:-1] for path in untracked if path.endswith("/")}
            return self._git(*_ADD, *_all_but(self._unborn))

    def _write_tree(self) -> str:
        root = self.repository.root
        self._update_index("--add", [p for p in self._forced if (root / p).is_file()])
        self._update_index("--force-remove", self._left_out)
        return line(self._git("write-tree", "--missing-ok"))

    @cached_property
    def _ignored(self) -> set[str]:
        return set(split_paths(self._ignored_listing))

    def _was_ignored(self, path: str) -> bool:
        folders = (f"{folder}/" for folder in Path(path).parents)
        return not self._ignored.isdisjoint((path, f"{path}/", *folders))

    def _watch(self, changes: list[TreeChange]) -> None:
        """Note what `_is_stale` has to look at."""
        root = self.repository.root
        if folders := {up for c in changes if c.status == "A" for up in Path(c.path).parents}:
            rules = {self._user_rules, *(root / up / ".gitignore" for up in folders)}
            self._stamps |= {path: stamp_of(path) for path in rules - self._watched}
            self._watched |= rules
        self._deleted |= {change.path for change in changes if change.status == "D"}
        self._deleted = {path for path in self._deleted if not os.path.lexists(root / path)}
        self._nested -= {change.path for change in changes}
        self._nested |= {change.path for change in changes if change.mode == GITLINK} - self._linked

    @cached_property
    def _user_rules(self) -> Path:
        return self.repository.user_ignore_file()

    def _take_inner(self) -> dict[str, str]:
        self._left_out |= set(filter(self._was_ignored, self._unborn))
        present = (self._linked | self._unborn | self._nested) - self._left_out
        for path in present - self._inner.keys():
            if (inner := repository_at(self.repository.root / path)) is None:
                continue
            if (inner.git_dir / ONLY_LINKED).exists():
                continue
            if path in self._linked or inner.git_dir == inner.common_dir:  # not a linked worktree
                self.objects.borrow(inner)
                self._inner[path] = self._open_inner(path, inner)
        self._inner = {
            path: content
            for path, content in self._inner.items()
            if path in present and (content.repository.root / ".git").exists()
        }
        taken = {path: content.take() for path, content in self._inner.items()}
        if self._writes:
            self._copy_inner_objects(taken)
        return taken

    def _copy_inner_objects(self, taken: dict[str, str]) -> None:
        """Copy the inner repositories' objects, which a revert needs if a step deletes one."""
        for path, tree in taken.items():
            inner, last = self._inner[path], self._inner_copied.get(path)
            if last is None:
                self.objects.copy_in([tree, inner._tree, self.objects.tree_of(inner.head)], [])
            elif last != tree:
                self.objects.copy_in([tree, inner._tree], [last])
            self._inner_copied[path] = tree

    def _open_inner(self, top: str, inner: Repository) -> "Content":
        def is_excluded(path: str) -> bool:
            return self._is_excluded(f"{top}/{path}")

        return Content(inner, self.objects, is_excluded, writes=self._writes)


def _all_but(paths: set[str]) -> list[str]:
    return ["--", ".", *(f":(exclude,literal){path}" for path in sorted(paths))] if paths else []
