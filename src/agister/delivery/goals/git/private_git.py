"""A git directory of one's own, for commands that must not change the user's configuration.

It reads the user's settings and objects, and starts with a copy of their refs. What a command then
does to its configuration, hooks or refs stays in it.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agister.common.files import write_atomically
from agister.delivery.git import git, git_path, head_of
from agister.delivery.goals.git.branch import shared_git, users_checkout
from agister.delivery.goals.git.state import state_path
from agister.delivery.goals.model import Goal
from agister.worktree.git import line

_FILTER_KEYS = ("git-crypt", "git-agecrypt", "crypt")  # the last is transcrypt's
GLOBAL_CONFIG = "global-config"  # in a private directory, the file that stands in for ~/.gitconfig


def copy_filter_keys(goal: Goal, git_dir: Path) -> None:
    """Copy the keys of git-crypt and its like, which look in the worktree's own git directory."""
    checkout = users_checkout(goal)
    for source in filter(None, (Path(goal.repository), checkout and checkout.git_dir)):
        for name in _FILTER_KEYS:
            if (source / name).is_dir():
                shutil.copytree(source / name, git_dir / name, dirs_exist_ok=True)


def make_private(goal: Goal, worktree: Path, git_dir: Path, root: Path, commit: str) -> None:
    """Make `git_dir` for the checkout `root`, at `commit`, and set up like the goal's `worktree`.

    One that exists is renewed, and keeps the repositories of its submodules.
    """
    common, linked = Path(goal.repository), git_path(worktree, "HEAD").parent
    shutil.rmtree(git_dir / "refs", ignore_errors=True)
    for name in ("config", "HEAD", *(path.name for path in git_dir.glob("*.lock"))):
        (git_dir / name).unlink(missing_ok=True)
    hashing = line(shared_git(goal, "rev-parse", "--show-object-format"))
    options = ("-q", "--bare", "--template=", f"--object-format={hashing}")
    git(common, "init", *options, str(git_dir), env={"GIT_DEFAULT_REF_FORMAT": "files"})
    (git_dir / "objects/info/alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
    _copy_refs(goal, git_dir, commit)
    (git_dir / "info").mkdir(exist_ok=True)
    for source in (common / "shallow", common / "info/exclude", common / "info/attributes"):
        if source.is_file():
            shutil.copyfile(source, git_dir / source.relative_to(common))
    copy_filter_keys(goal, git_dir)
    _configure(goal, worktree, git_dir, [common / "config", linked / "config.worktree"])
    (git_dir / GLOBAL_CONFIG).write_bytes(_including(_global_files()))
    if git_dir != root / ".git":
        _write_git_file(root, b"gitdir: " + os.fsencode(git_dir) + b"\n")


def _copy_refs(goal: Goal, git_dir: Path, commit: str) -> None:
    own = f"refs/heads/{goal.branch}"
    arguments = ("for-each-ref", "--format=%(objectname) %(refname)")
    rows = shared_git(goal, *arguments, "refs/heads", "refs/tags", "refs/remotes").splitlines()
    others = [row for row in rows if row.partition(b" ")[2] != own.encode()]
    # One file, since a repository can have many thousands of tags.
    (git_dir / "packed-refs").write_bytes(b"\n".join([*others, f"{commit} {own}\n".encode()]))
    (git_dir / "HEAD").write_text(f"ref: {own}\n")


def _configure(goal: Goal, worktree: Path, git_dir: Path, files: list[Path]) -> None:
    def setting(name: str, default: str) -> str:
        return line(git(worktree, "config", "--type=path", f"--default={default}", name))

    lfs = Path(goal.repository, setting("lfs.storage", "lfs"))
    own = f"[core]\nbare = false\n[lfs]\nstorage = {_quoted(lfs)}\n"
    hooks = setting("core.hooksPath", "")
    if hooks and not Path(os.path.normpath(worktree / hooks)).is_relative_to(worktree):
        own += f"[core]\nhooksPath = {_quoted(git_dir / 'hooks')}\n"  # an installer writes there
    with (git_dir / "config").open("ab") as config:
        config.write(_including(files) + os.fsencode(own))


def _global_files() -> list[Path]:
    if named := os.environ.get("GIT_CONFIG_GLOBAL"):
        return [Path(named).absolute()]
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return [folder / "git/config", Path.home() / ".gitconfig"]


def _including(files: list[Path]) -> bytes:
    return os.fsencode("".join(f"[include]\npath = {_quoted(file)}\n" for file in files))


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'


def setup_git_dir(goal: Goal) -> Path:
    return state_path(goal, "setup.git")


@contextmanager
def detached(goal: Goal, root: Path) -> Iterator[None]:
    """Give the goal's worktree a private git directory for a while."""
    git_dir, index, commit = setup_git_dir(goal), git_path(root, "index"), head_of(root)
    write_atomically(state_path(goal, "link"), (root / ".git").read_bytes(), sync=True)
    try:
        make_private(goal, root, git_dir, root, commit)
        if (patterns := index.parent / "info/sparse-checkout").is_file():
            shutil.copyfile(patterns, git_dir / "info/sparse-checkout")
        for file in (index, *index.parent.glob("sharedindex.*")):
            shutil.copy2(file, git_dir)
        yield
    finally:
        reattach(goal, root)


def reattach(goal: Goal, root: Path) -> None:
    """Link the worktree to the user's repository again, also after a kill."""
    if (link := state_path(goal, "link")).exists():
        if root.is_dir():
            _write_git_file(root, link.read_bytes())
        link.unlink()


def _write_git_file(root: Path, text: bytes) -> None:
    partial = root.with_name(f".{root.name}.partial")  # outside, so that no commit can take it
    partial.unlink(missing_ok=True)
    partial.write_bytes(text)
    partial.replace(root / ".git")
