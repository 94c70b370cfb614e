"""Judge a guarded path that appeared while a sandboxed writer ran.

Nothing says who made it, since the user may work in the same folder. So it is judged by what
git knows of it, and by whether git would run code from it. No command here runs such code.
"""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from agister.engine.sandbox.git_folders import git_folders
from agister.worktree.git import GitError, git, gitlinks, split_paths

# What `init` and `clone` write, and other settings that name no program and no further file.
_PLAIN_SETTING = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode"
    r"|symlinks|autocrlf|eol|sparsecheckout(cone)?)|extensions\.(objectformat|refstorage)"
    r"|user\.(name|email)|remote\..*\.(url|pushurl|fetch|tagopt)|submodule\.(.*\.url|(.*\.)?active)"
    r"|branch\..*\.(remote|merge|rebase|vscode-merge-base)|lfs\.(repositoryformatversion|.*\.access)"
)
_PARTIAL_CLONE = re.compile(r"remote\..*\.(promisor|partialclonefilter)")


class NewPaths:
    def __init__(self, root: Path, before: Collection[Path], named: Collection[Path]) -> None:
        """`named` are the hooks and included files that git's configuration names."""
        self._root, self._named = root, named
        self._checkouts = {root, *(path.parent for path in before if path.name == ".git")}

    def is_registered(self, path: Path) -> bool:
        """Whether it is the `.git` of a linked worktree or a submodule. Ask for outer ones first.

        A sandbox cannot write the git directory in which both are registered.
        """
        if path.name != ".git" or not _is_plain_file(path):
            return False
        with suppress(OSError, ValueError, RuntimeError, GitError):
            owner = next(self._around(path.parent), self._root)
            target = _pointed_at(path, "gitdir: ")
            own = [folder for folder in git_folders(owner) if self._is_out_of_reach(folder)]
            if any(target.parent == folder / "worktrees" for folder in own):
                is_known = _pointed_at(target / "gitdir") == path
            else:
                name = str(path.parent.relative_to(owner))
                is_known = (
                    any(folder / "modules" in target.parents for folder in own)
                    and (target / "HEAD").is_file()
                    and name in gitlinks(git(owner, "ls-files", "-s", "-v", "-z"))
                )
            if is_known:
                self._checkouts.add(path.parent)
            return is_known
        return False

    def _is_out_of_reach(self, folder: Path) -> bool:
        if not folder.is_relative_to(self._root):
            return True
        return any(folder.is_relative_to(checkout / ".git") for checkout in self._checkouts)

    def is_in_ignored_folder(self, path: Path) -> bool:
        for owner in self._around(path.parent):
            with suppress(GitError):  # it exits 1 if it is not
                git(owner, "check-ignore", "-q", "--", f"./{path.parent.relative_to(owner)}")
                return True
        return False

    def is_tracked(self, path: Path) -> bool:
        with suppress(GitError):
            owner = next(self._around(path))
            return bool(git(owner, "ls-files", "--", f":(literal){path.relative_to(owner)}"))
        return False

    def may_run_code(self, path: Path) -> bool:
        """Whether Agister's own git could run code from it, now or once it is not ignored."""
        try:
            if path in self._named:
                return not self._is_as_staged(path)
            if path.name.lower() != ".git":
                return False
            if path.is_symlink() or os.path.lexists(path / "commondir"):
                return True
            if path.is_file() and path.stat().st_size == 0:  # uv marks its cache so
                return False
            return not _is_plain_file(path / "config") or not self._is_plain_repository(path)
        except (OSError, GitError):
            return True

    def _is_plain_repository(self, path: Path) -> bool:
        listing = ("config", "--file", str(path / "config"), "-z", "--list")
        rows = [row.partition("\n") for row in split_paths(git(self._root, *listing))]
        others = [name for name, _, _ in rows if not _PLAIN_SETTING.fullmatch(name)]
        if not self.is_in_ignored_folder(path):
            hooks = (path / "hooks").glob("*")
            return not others and all(hook.suffix == ".sample" for hook in hooks)
        # Installers make partial clones. Git fetches for those by itself, from any remote.
        urls = [value for name, _, value in rows if name.endswith(".url")]
        is_remote = all(url.startswith("https://") for url in urls)
        return all(is_remote and _PARTIAL_CLONE.fullmatch(name) for name in others)

    def _is_as_staged(self, path: Path) -> bool:
        if path.is_dir() and not path.is_symlink():
            return all(map(self._is_as_staged, path.iterdir()))
        staged = git(self._root, "cat-file", "blob", f":0:{path.relative_to(self._root)}")
        return _is_plain_file(path) and path.read_bytes() == staged

    def _around(self, path: Path) -> Iterator[Path]:
        """Yield the known checkouts that hold `path`, the innermost first."""
        return (folder for folder in path.parents if folder in self._checkouts)


def _is_plain_file(path: Path) -> bool:
    """Whether it is a file with no other name, through which a later step could change it."""
    return not path.is_symlink() and os.path.isfile(path) and path.stat().st_nlink == 1  # noqa: PTH113


def _pointed_at(file: Path, prefix: str = "") -> Path:
    """Return where a git file leads. Raises ValueError if by a link, which could be changed."""
    with file.open("rb") as opened:
        text = os.fsdecode(opened.read(8192)).removeprefix(prefix).rstrip("\r\n")
    target = Path(os.path.normpath(file.parent / text))
    if target != target.resolve() or os.path.normpath(text) != text:
        raise ValueError(text)
    return target
