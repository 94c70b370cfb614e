"""Ask git what the files alone cannot say: what was there before, and what is ignored."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from agister.guards.instructions.finding import folders_above
from agister.worktree.git import GitError, Repository, git, join_paths, split_paths

COMMITS = 200  # bounds the time in a large repository


class History:
    """The last commits. What a shallow or partial clone lacks is unknown, and is not fetched."""

    def __init__(self, repository: Repository) -> None:
        self._root = repository.root

    @cached_property
    def paths(self) -> frozenset[str]:
        """The files and folders that those commits held."""
        listed = self._ask("ls-tree", "-r", "-z", "--name-only", "HEAD")
        listed += self._changes("--name-only", "--diff-filter=D")
        return frozenset(path for file in split_paths(listed) for path in folders_above(file))

    def versions(self, path: str) -> list[bytes]:
        """List what a file held, the latest first."""
        entries = self._changes("--raw", "--", f":(literal){path}").split(b"\0")
        replaced = [entry.split()[2].decode() for entry in entries if entry.startswith(b":1")]
        return [self._ask("cat-file", "blob", name) for name in (f"HEAD:{path}", *replaced[:20])]

    @cached_property
    def _commits(self) -> bytes:
        return self._ask("rev-list", f"--max-count={COMMITS}", "HEAD", "--")

    def _changes(self, *options: str) -> bytes:
        common = ("--stdin", "-r", "-z", "--no-renames", "--no-commit-id")
        return self._ask("diff-tree", *common, *options, stdin=self._commits)

    def _ask(self, *arguments: str, stdin: bytes = b"") -> bytes:
        offline = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
        try:
            return git(self._root, *arguments, stdin=stdin, env=offline)
        except GitError:  # no commit yet, or an object that the clone lacks
            return b""


def _is_link(path: Path) -> bool:
    try:
        return path.is_symlink()
    except OSError:  # too long to be a name
        return False


def ignored_among(root: Path, paths: Iterable[str]) -> set[str]:
    """Pick the paths that the repository ignores, as a file or as a folder. None need exist."""
    asked: dict[str, list[str]] = {}
    for path in paths:
        # Git refuses to look past a link.
        links = [part for part in folders_above(path)[:-1] if _is_link(root / part)]
        asked[path] = [f"./{links[-1]}"] if links else [f"./{path}", f"./{path}/"]
    if not asked:
        return set()
    try:
        answer = git(
            root,
            *("check-ignore", "--no-index", "-z", "--stdin"),
            stdin=join_paths(name for names in asked.values() for name in names),
            settings=("core.excludesFile=/dev/null",),
        )
    except GitError as error:
        if error.code == 1:  # none is
            return set()
        raise
    ignored = set(split_paths(answer))
    return {path for path, names in asked.items() if not ignored.isdisjoint(names)}
