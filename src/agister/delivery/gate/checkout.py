"""The worktree that a step works in, and the commits that it makes there."""

import os
import re
import time
from collections.abc import Collection
from pathlib import Path

from agister.common.advice import stash_command
from agister.common.errors import RunError
from agister.common.exact_text import readable
from agister.common.files import require_directory
from agister.common.text import listing
from agister.delivery.commits import HookRefusal, commit_with_hooks
from agister.delivery.gate.model import Commit, StopError
from agister.delivery.git import GitFailed, branch_of, git, head_of, uncommitted, untracked
from agister.delivery.provenance.attribution import Attribution
from agister.engine.workspace.excluded_files import prefixes, relative
from agister.settings.layers import FOLDER
from agister.worktree.git import find_repository, join_paths, line, split_paths

DECISION_TRAILER = "Gate-Decision"
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
# JSON cannot hold a byte that is not UTF-8, so a report replaces it, or escapes it as git does.
_STRAY_BYTES = re.compile(r"(?:[\ufffd?]|\\[23][0-7]{2}|\\x[89a-fA-F][0-9a-fA-F])+")


class Checkout:
    def __init__(
        self, directory: Path, home: Path, own: Collection[Path], logs: Collection[Path]
    ) -> None:
        """Note the worktree's state. Untracked `own` files and `logs` are no part of the work."""
        require_directory(directory)
        if (repository := find_repository(directory)) is None:
            raise StopError(f"{directory} is in no git worktree; run the gate inside one")
        self.repository = repository
        self.root = root = repository.root
        self.head = repository.require_commit("HEAD")
        self._branch = branch_of(root)
        self.was_rewritten = False  # whether hooks changed the last commit's content
        self._started = time.time()
        self._ignored = self._ignored_now()
        self._own = [home, *own, *logs]
        self._refused: set[str] = set()  # the paths of a commit that a hook refused
        log_names, homes = relative(logs, root), tuple(filter(None, prefixes([home], root)))
        named = {*relative(own, root), *log_names}
        untracked_now = untracked(root)
        self.own_files = [root / name for name in untracked_now if name in named]
        self._excluded = {
            name
            for name in untracked_now
            if name in named or name.startswith(homes) or f"/{FOLDER}/" in f"/{name}"
        }
        unchanging = (n for n in self._excluded if n not in log_names and not n.startswith(homes))
        self._original_content = {name: _content(root / name) for name in unchanging}

    def require_ready(self) -> None:
        self._require_no_merge()
        if unclean := self._unclean_paths():
            fix = f"commit or stash that (`{stash_command(self.root, self._excluded)}`)"
            raise StopError(f"the worktree is not clean ({listing(unclean, 5)}); {fix}")

    def pin(self, base: str) -> str:
        commit = self.repository.require_commit(base)
        if line(git(self.root, "rev-list", "-1", commit, f"^{self.head}", "--")):
            raise StopError(f"--base {base} is no ancestor of HEAD; name where the step starts")
        return commit

    def holds(self, path: Path) -> bool:
        """Whether a file at this path would be a change to commit."""
        if not path.is_relative_to(self.root) or ".git" in path.relative_to(self.root).parts:
            return False
        try:
            git(self.root, "check-ignore", "-q", str(path))
        except GitFailed:
            return True
        return False

    def has_decision_since(self, base: str) -> bool:
        pattern = f"--grep=^{DECISION_TRAILER}: "
        return bool(git(self.root, "rev-list", "-1", pattern, f"{base}..{self.head}", "--"))

    def require_untouched(self, by: str) -> None:
        self._require_head(by)
        if unclean := self._unclean_paths():
            raise StopError(f"{by} left changes ({listing(unclean)}); commit or remove them")

    def commit(
        self,
        reported: list[str],
        message: str,
        by: str,
        timeout: float,
        attribution: Attribution | None,
    ) -> Commit | None:
        """Commit all that changed, if all of it was reported. None for no change.

        After a HookRefusal the work stays staged, and a later commit needs no new report of it.
        """
        self._require_head(by)
        self._require_no_merge()
        names = {os.path.relpath(self.root / name, self.root) for name in reported if name}
        dirty, spelled = uncommitted(self.root), set(map(_one_spelling, names))
        names.update(n for n in dirty if readable(n) != n and _one_spelling(n) in spelled)
        changed = [n for n in dirty if n in names or not self._is_excluded(n)]
        if unreported := [name for name in changed if name not in names | self._refused]:
            cause = f"{by} did not report its change to {listing(unreported)}"
            fix = "look at it, commit what belongs, and go on with --from review"
            raise StopError(f"{cause}, so all its work is left uncommitted; {fix}")
        if exposed := list(filter(self._was_ignored, changed)):
            cause = f"after {by}, git no longer ignores your {listing(exposed)}"
            fix = "ignore that again, commit what belongs, and go on with --from review"
            raise StopError(f"{cause}, so all its work is left uncommitted; {fix}")
        self._excluded.difference_update(changed)
        try:
            self._stage()
            verified = git(self.root, "write-tree")
            commit_with_hooks(self.root, self._stage, message, timeout=timeout, by=attribution)
        except HookRefusal:
            self._refused = set(self._unclean_paths())
            raise
        except RunError as error:
            raise StopError(f"{error}; the work of {by} is left uncommitted") from None
        before, self.head, self._refused = self.head, head_of(self.root), set()
        self.was_rewritten = verified != git(self.root, "rev-parse", "HEAD^{tree}")
        if self.head == before:
            return None
        diff = ("diff-tree", "-r", "--no-renames", "--name-only", "-z", before, self.head, "--")
        subject = git(self.root, "log", "-1", "--no-show-signature", "--format=%s", self.head, "--")
        held = sorted(split_paths(git(self.root, *diff)))  # a hook may have staged more
        return Commit(self.head, subject.decode(errors="replace").strip(), held)

    def new_ignored(self, briefs: Path) -> list[str]:
        """List the ignored paths made since the start, other than caches and the caller's own."""
        own = {folder for path in (*self._own, briefs) for folder in (path, *path.parents)}
        made = sorted(self._ignored_now() - self._ignored)
        return [n for n in made if self.root / n not in own and not _is_cache(self.root / n)]

    def _ignored_now(self) -> set[str]:
        arguments = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return set(split_paths(git(self.root, *arguments)))

    def _was_ignored(self, name: str) -> bool:
        """Whether it is an ignored file that the user had before the step, such as .env."""
        if not os.path.lexists(self.root / name):
            return False
        is_inside = any(f"{folder}/" in self._ignored for folder in Path(name).parents)
        is_older = is_inside and (self.root / name).lstat().st_mtime < self._started
        return name in self._ignored or is_older

    def _stage(self) -> None:
        """Stage the work as it is on disk, and none of the caller's own files."""
        changed = set(uncommitted(self.root))
        left_out = {name for name in changed if self._is_excluded(name)}
        were_files = {name for name in changed if _is_plain_folder(self.root / name)}
        removed = were_files | left_out
        for how, names in (("--force-remove", removed), ("--remove", changed - removed)):
            update = ("update-index", "--add", how, "--replace", "-z", "--stdin")
            git(self.root, *update, stdin=join_paths(sorted(names)))

    def _require_no_merge(self) -> None:
        if any((self.repository.git_dir / name).exists() for name in _UNFINISHED):
            raise StopError("a merge, rebase or the like is under way; finish or abort it first")

    def _unclean_paths(self) -> list[str]:
        return [name for name in uncommitted(self.root) if not self._is_excluded(name)]

    def _is_excluded(self, name: str) -> bool:
        """Whether this is a file of the caller's, and unedited. An edited one counts as work."""
        if name not in self._excluded:
            return False
        originals = self._original_content
        return name not in originals or originals[name] == _content(self.root / name)

    def _require_head(self, by: str) -> None:
        if (now := head_of(self.root)) != self.head:
            cause = f"HEAD moved from {self.head} to {now} during {by}"
            raise StopError(f"{cause}; look at those commits before you go on")
        if (branch := branch_of(self.root)) != self._branch:
            old, new = (name or "a detached HEAD" for name in (self._branch, branch))
            cause = f"the worktree went from {old} to {new} during {by}"
            raise StopError(f"{cause}; switch back, and commit any work there")


def _one_spelling(name: str) -> str:
    return _STRAY_BYTES.sub("?", readable(name))


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _is_cache(path: Path) -> bool:
    return path.name == "__pycache__" or os.path.lexists(path / "CACHEDIR.TAG")


def _is_plain_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink() and not (path / ".git").exists()
