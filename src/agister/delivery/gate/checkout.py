"""The worktree that a step works in, and the commits that it makes there."""

import os
from collections.abc import Iterable
from pathlib import Path

from agister.common.files import require_directory
from agister.common.text import listing
from agister.delivery.gate.model import Commit, StopError
from agister.delivery.git import (
    branch_of,
    commit_files,
    git,
    head_of,
    require_identity,
    uncommitted,
    untracked,
)
from agister.engine.apart import prefixes, relative
from agister.settings.layers import FOLDER
from agister.worktree.git import GitError, find_repository, line, split_paths

DECISION_TRAILER = "Gate-Decision"
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class Checkout:
    def __init__(
        self, directory: Path, home: Path, own: Iterable[Path], logs: Iterable[Path]
    ) -> None:
        """`own` and `logs` are the caller's files. Untracked, they are no part of the work."""
        require_directory(directory)
        if (repository := find_repository(directory)) is None:
            raise StopError(f"{directory} is in no git worktree; run the gate inside one")
        self._repository = repository
        self.root = root = repository.root
        self.head = repository.require_commit("HEAD")
        self._branch = self._branch_now()
        growing, homes = relative(logs, root), tuple(filter(None, prefixes([home], root)))
        named = {*relative(own, root), *growing}
        loose = untracked(root)
        self.aside = [root / name for name in loose if name in named]
        self._apart = {
            name
            for name in loose
            if name in named or name.startswith(homes) or f"/{FOLDER}/" in f"/{name}"
        }
        still = (name for name in self._apart if name not in growing and not name.startswith(homes))
        self._as_found = {name: _content(root / name) for name in still}

    def require_ready(self) -> None:
        if any((self._repository.git_dir / name).exists() for name in _UNFINISHED):
            raise StopError("a merge, rebase or the like is under way; finish or abort it first")
        if dirt := self._dirt():
            fix = "commit or stash that (`git stash -u`)"
            raise StopError(f"the worktree is not clean ({listing(dirt, 5)}); {fix}")
        require_identity(self.root)

    def pin(self, base: str) -> str:
        commit = self._repository.require_commit(base)
        if line(git(self.root, "rev-list", "-1", commit, f"^{self.head}", "--")):
            raise StopError(f"--base {base} is no ancestor of HEAD; name where the step starts")
        return commit

    def ignores(self, path: Path) -> bool:
        try:  # check-ignore takes no literal pathspecs
            git(self.root, "check-ignore", "-q", str(path), env={"GIT_LITERAL_PATHSPECS": "0"})
        except GitError:
            return False
        return True

    def holds(self, path: Path) -> bool:
        """Whether a file at this path would be a change to commit."""
        inside = path.is_relative_to(self.root) and ".git" not in path.relative_to(self.root).parts
        return inside and not self.ignores(path)

    def has_decision_since(self, base: str) -> bool:
        pattern = f"--grep=^{DECISION_TRAILER}: "
        return bool(git(self.root, "rev-list", "-1", pattern, f"{base}..{self.head}", "--"))

    def require_untouched(self, by: str) -> None:
        self._require_head(by)
        if dirt := self._dirt():
            raise StopError(f"{by} left changes ({listing(dirt)}); commit or remove them")

    def commit(self, reported: list[str], subject: str, body: str, by: str) -> Commit | None:
        """All that changed, if all of it was reported; otherwise nothing. None for no change."""
        self._require_head(by)
        names = {os.path.relpath(self.root / name, self.root) for name in reported if name}
        changed = [n for n in uncommitted(self.root) if n in names or not self._is_apart(n)]
        if unreported := [name for name in changed if name not in names]:
            said = f"{by} did not report its change to {listing(unreported)}"
            fix = "look at it, commit what belongs, and go on with --from review"
            raise StopError(f"{said}, so all its work is left uncommitted; {fix}")
        if not (changed := sorted(set(changed))):
            return None
        try:
            self.head = commit_files(self.root, changed, f"{subject}\n\n{body}")
        except GitError as error:
            said = f"{error}a hook may have refused" if str(error).endswith(": ") else str(error)
            raise StopError(f"{said}; the work of {by} is left uncommitted") from None
        self._apart.difference_update(changed)
        asked = ("diff-tree", "-r", "--no-commit-id", "--no-renames", "--name-only", "-z")
        held = split_paths(git(self.root, *asked, self.head, "--"))  # a hook may have staged more
        return Commit(self.head, subject, sorted(held))

    def _branch_now(self) -> str:
        return branch_of(self.root) or "a detached HEAD"

    def _dirt(self) -> list[str]:
        return [name for name in uncommitted(self.root) if not self._is_apart(name)]

    def _is_apart(self, name: str) -> bool:
        """An edit to the issue or the settings is a change like any other."""
        edited = name in self._as_found and self._as_found[name] != _content(self.root / name)
        return name in self._apart and not edited

    def _require_head(self, by: str) -> None:
        if (now := head_of(self.root)) != self.head:
            said = f"HEAD moved from {self.head} to {now} during {by}"
            raise StopError(f"{said}; look at those commits before you go on")
        if (branch := self._branch_now()) != self._branch:
            said = f"the worktree went from {self._branch} to {branch} during {by}"
            raise StopError(f"{said}; switch back, and commit any work there")


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
