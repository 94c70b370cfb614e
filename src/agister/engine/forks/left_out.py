"""What a fork's steps leave that no patch holds, and that would go with its checkout."""

import re
import shutil
from functools import partial
from pathlib import Path
from typing import IO

from agister.common.errors import RunError
from agister.common.files import MIB
from agister.common.text import listing
from agister.engine.context import RunContext
from agister.engine.recorder import fork_stem
from agister.record.model import Fork, step_of_fork
from agister.worktree.checkout.file_stamps import file_stamps
from agister.worktree.git import git, line
from agister.worktree.merge import Conflict, merge
from agister.worktree.uncounted_files import write_archive

_MAX_SAVED = 100 * MIB
_CLOCK_LAG_NS = 5_000_000  # files are stamped by a coarser clock
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|site-packages|\.?venv)/")


class LeftOut:
    """Its methods run git, in the fork whose context is `run`."""

    def __init__(self, run: RunContext, ready_ns: int) -> None:
        """`ready_ns` is when the fork's set-up ended."""
        self._run, self._workspace, self._ready_ns = run, run.workspace, ready_ns
        name = run.workspace.name or ""
        self._stem, self._step = fork_stem(name), step_of_fork(name)
        self._saved: set[str] = set()

    def withdraw_files(self) -> None:
        """Save and take out what steps wrote to ignored files, so a check judges the patch alone.

        A copy of one of the user's files is made again. A stamp must go with what it stands for.
        """
        workspace, own_code = self._workspace, self._run.programs.own_code
        if not ((written := self._written()) and self._save(written, "before-check")):
            return
        self._saved = set(written)
        for name in self._saved.difference(workspace.content.set_aside()):
            (workspace.root / name).unlink()
            source = (workspace.parent or workspace).root / name
            if own_code and name in own_code.copied and source.is_file():
                shutil.copy2(source, workspace.root / name)

    def save_files(self) -> None:
        if written := [name for name in self._written() if name not in self._saved]:
            self._save(written, "at-end")

    def _written(self) -> list[str]:
        """List the files outside the content that steps wrote, less caches and dependencies."""
        content, root = self._workspace.content, self._workspace.root
        outside = {*content.untracked(ignored=True), *content.set_aside()}
        new = [name for name in outside if not _INSTALLED.search(name) and self._is_steps(name)]
        if not new:
            return []
        # A step may have added an ignored file to the content by force.
        counted = content.objects.blobs(self._workspace.on_disk or content.take()).keys()
        return sorted(file_stamps(root).keys() & (set(new) - (counted - content.held)))

    def _is_steps(self, name: str) -> bool:
        """Tell whether a step last wrote the file, and not the set-up or a verification."""
        written, checks = _mtime(self._workspace.root / name), self._workspace.check_times
        is_checks = any(start - _CLOCK_LAG_NS <= written <= end for start, end in checks)
        return written > self._ready_ns and not is_checks

    def _save(self, names: list[str], when: str) -> bool:
        root, recorder = self._workspace.root, self._run.recorder
        what = f"a fork wrote {listing(names, 5)}, which no patch holds"
        what += " (ignored, or an untracked setting or input), though a check may have needed it"
        if sum((root / name).lstat().st_size for name in names) > _MAX_SAVED:
            recorder.warn_once(f"{what}; it is over {_MAX_SAVED // MIB} MiB, and is not saved")
            return False
        archive = f"left-out-{self._stem}-{when}.tar"
        saved = recorder.save_artifact(archive, partial(write_archive, root, names))
        if saved:
            recorder.warn_once(f"{what}; it is saved in artifacts/left-out-*.tar")
        return saved is not None

    def save_commits(self, fork: Fork) -> None:
        """Save the fork's own commits and stash as a bundle, and warn of those off its branch."""
        root, recorder = self._workspace.root, self._run.recorder
        own = ("--all", "--not", "--alternate-refs", *filter(None, [fork.head]))
        if not git(root, "rev-list", "-1", *own):
            return
        name = f"commits-{self._stem}.bundle"
        saved = recorder.save_artifact(name, lambda to: _bundle(root, own, to))
        merged = ("--no-merged=HEAD",) if self._workspace.head else ()
        refs = git(root, "for-each-ref", "--format=%(objectname) %(refname:short)", *merged)
        tips = set(line(git(root, "rev-list", *own)).split())
        rows = (row.split() for row in line(refs).splitlines())
        if saved and (apart := [ref for commit, ref in rows if commit in tips]):
            what = f"its patch lacks what it left in {listing(apart)}"
            recorder.warn(f"{what}; those commits are saved in {saved.path}", self._step)

    def check_uncommitted(self, fork: Fork) -> None:
        """Raise if uncommitted work was stashed and left there. Warn if the user's was undone."""
        workspace, origin = self._workspace, self._workspace.origin
        if not fork.files_changed:
            return
        committed = workspace.content.of_commit(fork.head)
        if committed == fork.base:
            return
        if git(workspace.root, "for-each-ref", "refs/stash") and (
            lost := self._lost(fork, committed)
        ):
            cause = f"uncommitted work in {listing(lost)} was left in the fork's stash"
            why = "so its patch would remove that work"
            raise RunError("content_changed", f"{cause}, {why}", "have the agent pop its stash")
        kept = workspace.changed(committed, fork.result)
        undone = set(workspace.changed(committed, fork.base)).difference(kept)
        users = undone.intersection(workspace.changed(committed, origin.initial))
        if users and fork.patch:
            what = f"its patch takes back your uncommitted work in {listing(sorted(users))}"
            self._run.recorder.warn(f"{what}; that is saved in {fork.patch.path}", self._step)

    def _lost(self, fork: Fork, committed: str) -> list[str]:
        """List the files whose uncommitted changes the fork's result no longer has."""
        assert fork.result
        try:
            whole = merge(self._workspace.objects, committed, fork.result, fork.base)
        except Conflict as conflict:
            return conflict.paths
        return self._workspace.changed(fork.result, whole)


def _mtime(file: Path) -> int:
    try:
        return file.lstat().st_mtime_ns
    except OSError:
        return 0


def _bundle(root: Path, commits: tuple[str, ...], file: IO[bytes]) -> None:
    git(root, "bundle", "create", "-q", "-", *commits, into=file)
