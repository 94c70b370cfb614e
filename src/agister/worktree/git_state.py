"""Digests of what a command can ask git besides the content: the index, refs and configuration."""

import os
from pathlib import Path

from agister.common.file_cache import Stamped
from agister.common.files import digest
from agister.worktree.git import GitError, Repository, git, gitlinks, repository_at, split_paths

PARTS = ("the index", "the refs", "the current branch", "git's configuration")

# `for-each-ref` leaves these out.
_ROOT_REFS = (
    b"HEAD\nORIG_HEAD\nFETCH_HEAD\nMERGE_HEAD\nCHERRY_PICK_HEAD\nREVERT_HEAD\nREBASE_HEAD\n"
)
_RULES = ("info/exclude", "info/attributes", "info/sparse-checkout", "shallow")


class GitState:
    """The digests for a worktree and its submodules, cached until git's files change."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._folders = list(dict.fromkeys((repository.git_dir, repository.common_dir)))
        self._rules = [folder / name for folder in self._folders for name in _RULES]
        self._own = Stamped(self._ask_git)
        self._submodules: dict[str, GitState] = {}

    def digests(self) -> dict[str, str]:
        try:
            digests = self._own.get()
        except GitError:  # such as for a broken ref; what is not known must match nothing
            return dict.fromkeys(PARTS, digest(os.urandom(16)))
        for submodule in self._submodules.values():
            inner = submodule.digests()
            digests = {part: digest(digests[part] + inner[part]) for part in PARTS}
        return digests

    def _ask_git(self) -> tuple[dict[str, str], list[Path]]:
        root = self._repository.root
        index = git(root, "ls-files", "-s", "-v", "-z")
        refs = git(root, "for-each-ref", "--format=%(objectname) %(refname) %(symref)")
        if b" refs/stash " in refs:  # the older stashes are only in its log
            refs += git(root, "rev-list", "--walk-reflogs", "refs/stash", "--")
        refs += git(root, "cat-file", "--batch-check=%(objectname)", stdin=_ROOT_REFS)
        branch = git(root, "branch", "--show-current")
        listed = split_paths(git(root, "config", "--list", "--show-origin", "-z"))
        origins, settings = set(listed[::2]), os.fsencode("\0".join(listed[1::2]))
        rules = b"\0".join(path.read_bytes() if path.is_file() else b"" for path in self._rules)
        inner = ((path, repository_at(root / path)) for path in gitlinks(index))
        self._submodules = {path: GitState(sub) for path, sub in inner if sub}
        digests = map(digest, (index, refs, branch, settings + rules))
        files = [root / o.removeprefix("file:") for o in origins if o.startswith("file:")]
        return dict(zip(PARTS, digests, strict=True)), [*files, *self._sources()]

    def _sources(self) -> list[Path]:
        """List the paths to watch. Git replaces most files by a rename, which a folder shows."""
        paths = [*self._folders, *self._rules]
        for folder in self._folders:
            paths += [folder / name for name in ("FETCH_HEAD", "logs/refs/stash", "reftable")]
            paths += [Path(below) for below, _, _ in os.walk(folder / "refs")]
        return paths
