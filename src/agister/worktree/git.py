"""Run git without touching the user's index, hooks or objects."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from agister.common.errors import Fix, RunError
from agister.common.processes.blocking import run_child
from agister.common.text import one_line

# A git hook that starts Agister passes these on, and they would point git at another place.
REDIRECTS = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "NAMESPACE", "PREFIX", "DIFF_OPTS"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "EXTERNAL_DIFF", "SHALLOW_FILE"),
        *("CONFIG", "GRAFT_FILE", "IMPLICIT_WORK_TREE", "QUARANTINE_PATH", "ATTR_SOURCE"),
        *("LITERAL_PATHSPECS", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS"),
    )
)
_CONFIG = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.quotePath=false",
    "core.fsync=none",  # only scratch objects are ever written
    "index.sparse=false",
    "diff.suppressBlankEmpty=false",
    "advice.addEmbeddedRepo=false",
)
_COMMAND = ["git", *(word for setting in _CONFIG for word in ("-c", setting))]
_OUTSIDE_WORKTREE = ("not a git repository", "must be run in a work tree")


class GitError(RunError):
    stderr = ""  # git's own words, if it ran and failed
    code: int | None = None  # and its exit code

    def __init__(self, cause: str, *fixes: str | Fix, field: str | None = None) -> None:
        super().__init__("worktree", cause, *fixes, field=field)


class GitMissing(GitError):
    def __init__(self) -> None:
        super().__init__("git is not installed or not on PATH", "install git and run again")


def git(
    directory: Path,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    into: IO[bytes] | None = None,
    settings: Iterable[str] = (),
) -> bytes:
    """Run git and return its stdout. Raises GitError, or Stopped if the run ends meanwhile."""
    inherited = {name: value for name, value in os.environ.items() if name not in REDIRECTS}
    options = (word for setting in settings for word in ("-c", setting))
    try:
        done = run_child(
            [*_COMMAND, *options, "-C", str(directory), *arguments],
            env={**inherited, "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C", **(env or {})},
            name=f"git {arguments[0]}",
            stdin=stdin,
            into=into,
        )
    except FileNotFoundError:
        raise GitMissing() from None
    if done.returncode:
        stderr = one_line(done.stderr.decode(errors="replace"), 600)
        error = GitError(f"git {arguments[0]} failed in {directory}: {stderr}")
        error.stderr, error.code = stderr, done.returncode
        raise error
    return done.stdout


def line(output: bytes) -> str:
    return os.fsdecode(output).removesuffix("\n")


def split_paths(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def join_paths(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


class Repository(NamedTuple):
    """One git worktree."""

    root: Path
    git_dir: Path
    common_dir: Path

    def commit(self, revision: str) -> str | None:
        """Return the commit that `revision` names, if it names one."""
        if revision.startswith("-") or "\0" in revision:
            return None
        try:
            commit = line(git(self.root, "rev-parse", "--verify", "-q", f"{revision}^{{commit}}"))
        except GitError:
            return None
        return commit if commit.isalnum() else None  # "^main" verifies too, as "^<commit>"

    def require_commit(self, revision: str) -> str:
        if commit := self.commit(revision):
            return commit
        if self.commit("HEAD") is None:
            raise GitError(f"{self.root} has no commit yet", "make a first commit and run again")
        fix = self._shallow_hint() or "name a branch, tag or commit that it has"
        raise RunError("input", f"{revision!r} is not a commit in {self.root}", fix)

    def merge_base(self, one: str, other: str) -> str:
        try:
            return line(git(self.root, "merge-base", one, other))
        except GitError:
            fix = self._shallow_hint() or "choose another base, or set merge_base: false"
            message = f"{one[:12]} and {other[:12]} have no common ancestor"
            raise RunError("input", message, fix) from None

    def _shallow_hint(self) -> str | None:
        if not (self.common_dir / "shallow").exists():
            return None
        return (
            "this is a shallow clone, so fetch the history and the base branch first "
            "(git fetch --unshallow, or fetch-depth: 0 in GitHub Actions)"
        )

    def file_differs(self, name: str, committed: bytes | None) -> bool:
        """Whether a file differs from its committed bytes. An ignored, uncommitted one does not."""
        if not os.path.isfile(self.root / name):  # noqa: PTH113 (Path raises for a long name)
            return committed is not None
        if committed is None:
            return not self._ignores(name)
        # Not through git's filters, which the worktree's own .gitattributes choose.
        return (self.root / name).read_bytes() not in (committed, committed.replace(b"\n", b"\r\n"))

    def _ignores(self, name: str) -> bool:
        try:
            git(self.root, "check-ignore", "-q", "--", f"./{name}")
        except GitError:
            return False
        return True

    def is_sparse(self) -> bool:
        return self._setting("core.sparseCheckout", "bool", "false") == "true"

    def user_ignore_file(self) -> Path:
        default = f"{os.environ.get('XDG_CONFIG_HOME') or Path.home() / '.config'}/git/ignore"
        return self.root / self._setting("core.excludesFile", "path", default)

    def _setting(self, name: str, kind: str, default: str) -> str:
        return line(git(self.root, "config", f"--type={kind}", f"--default={default}", name))

    def submodules(self) -> list["Repository"]:
        """Return the checked-out submodules that the index tracks, at every depth."""
        repositories = []
        for path in gitlinks(git(self.root, "ls-files", "-s", "-v", "-z")):
            if inner := repository_at(self.root / path):
                repositories += [inner, *inner.submodules()]
        return repositories

    def enclosing(self) -> list["Repository"]:
        """Return the worktrees around this one, less those whose holds this user cannot read."""
        repositories = []
        for parent in self.root.parents:
            if outer := repository_at(parent):
                repositories.append(outer)
            elif os.path.isdir(parent / ".git"):  # noqa: PTH112 (Path raises in a closed folder)
                # Git will not read it, yet it may be held.
                repositories.append(Repository(parent, parent / ".git", parent / ".git"))
        return [outer for outer in repositories if _may_look_into(outer.git_dir / "agister")]


def _may_look_into(folder: Path) -> bool:
    try:
        os.scandir(folder).close()
    except OSError as error:
        return not isinstance(error, PermissionError)
    return True


def gitlinks(listing: bytes) -> list[str]:
    """Return the submodule paths in the output of `ls-files -s -v -z`."""
    if b" 160000 " not in listing:
        return []
    return [entry.partition("\t")[2] for entry in split_paths(listing) if entry[2:8] == "160000"]


def find_repository(directory: Path) -> Repository | None:
    """Return the worktree that holds `directory`, or None outside any."""
    options = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir")
    try:
        paths = line(git(directory, "rev-parse", *options)).split("\n")
    except GitMissing:
        if any(os.path.lexists(folder / ".git") for folder in (directory, *directory.parents)):
            raise
        return None
    except GitError as error:
        if any(words in error.stderr for words in _OUTSIDE_WORKTREE):
            return None
        raise
    if len(paths) != len(options):
        raise GitError("the repository's path has a line break in it", "rename that folder")
    root, git_dir, common = paths
    return Repository(Path(root).resolve(), Path(git_dir), (directory / common).resolve())


def repository_at(root: Path) -> Repository | None:
    """Return the worktree whose root is exactly `root`."""
    try:
        repository = find_repository(root) if os.path.lexists(root / ".git") else None
    except GitError:
        return None
    return repository if repository and repository.root == root.resolve() else None
