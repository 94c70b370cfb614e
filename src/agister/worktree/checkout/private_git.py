"""A git directory of one's own, for commands that must not change the user's repository.

It reads the user's objects, and starts with copies of their refs and settings. What a command then
does to its configuration, hooks or refs stays in it.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from agister.common.files import write_atomically
from agister.worktree.checkout.git_config import GitConfig, Setting, config_text
from agister.worktree.git import Repository, git

GLOBAL_CONFIG = "global-config"  # in a private directory, the file that stands in for ~/.gitconfig
_FILTER_KEYS = ("git-crypt", "git-agecrypt", "crypt")  # the last is transcrypt's
_COPIED_REFS = ("refs/heads", "refs/tags", "refs/remotes", "refs/notes", "refs/replace")
_LAYOUT = ("core.repositoryformatversion", "core.bare", "core.worktree", "extensions.")
_KEPT_EXTENSIONS = ("extensions.objectformat", "extensions.partialclone")


def make_private(
    source: Repository, git_dir: Path, config: GitConfig, branch: str | None, commit: str | None
) -> None:
    """Make `git_dir` like that of `source`, whose settings are `config`.

    HEAD is at `commit`, on the ref `branch` if there is one. A directory that exists is renewed,
    and keeps the repositories of its submodules.
    """
    common = source.common_dir
    shutil.rmtree(git_dir / "refs", ignore_errors=True)
    for lock in git_dir.glob("*.lock"):
        lock.unlink()
    for folder in ("objects/info", "objects/pack", "refs/heads", "refs/tags", "info"):
        (git_dir / folder).mkdir(parents=True, exist_ok=True)
    (git_dir / "objects/info/alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
    _copy_refs(source, git_dir, branch, commit)
    for name in ("shallow", "info/exclude", "info/attributes"):
        if (common / name).is_file():
            shutil.copyfile(common / name, git_dir / name)
    copy_filter_keys((common, source.git_dir), git_dir)
    write_atomically(git_dir / "config", config_text(_own_settings(source, git_dir, config)))
    write_atomically(git_dir / GLOBAL_CONFIG, config_text(config.in_scopes("global")))


def copy_filter_keys(sources: Iterable[Path], git_dir: Path) -> None:
    """Copy the keys of git-crypt and its like, which look in the worktree's own git directory."""
    for source in dict.fromkeys(sources):
        for name in _FILTER_KEYS:
            if (source / name).is_dir():
                shutil.copytree(source / name, git_dir / name, dirs_exist_ok=True)


def lfs_store(source: Repository, config: GitConfig) -> Path:
    return source.common_dir / config.path("lfs.storage", "lfs")


def shared_hooks(source: Repository, config: GitConfig) -> Path | None:
    """Return the folder of hooks, unless each checkout has its own among its files."""
    if not (named := config.path("core.hookspath")):
        return source.common_dir / "hooks"
    folder = Path(os.path.normpath(source.root / named))
    is_own = not Path(named).is_absolute() and folder.is_relative_to(source.root)
    return None if is_own and not folder.is_relative_to(source.root / ".git") else folder


def _copy_refs(source: Repository, git_dir: Path, branch: str | None, commit: str | None) -> None:
    arguments = ("for-each-ref", "--format=%(objectname) %(refname) %(symref)", *_COPIED_REFS)
    packed = {}
    for row in os.fsdecode(git(source.root, *arguments)).split("\n")[:-1]:
        target, name, leads_to = row.split(" ")
        if leads_to:
            (git_dir / name).parent.mkdir(parents=True, exist_ok=True)
            (git_dir / name).write_bytes(os.fsencode(f"ref: {leads_to}\n"))
        elif name != branch:
            packed[name] = target
    if branch and commit:
        packed[branch] = commit
    # One file, since a repository can have many thousands of tags.
    rows = "".join(f"{target} {name}\n" for name, target in packed.items())
    (git_dir / "packed-refs").write_bytes(os.fsencode(rows))
    (git_dir / "HEAD").write_bytes(os.fsencode(f"ref: {branch}\n" if branch else f"{commit}\n"))


def _own_settings(source: Repository, git_dir: Path, config: GitConfig) -> list[Setting]:
    replaced = {
        "lfs.storage": str(lfs_store(source, config)),  # a patch holds only a file's pointer
        "core.fsmonitor": "false",  # its daemon would outlive the checkout
    }
    if config.get("core.hookspath") and shared_hooks(source, config):
        replaced["core.hookspath"] = str(git_dir / "hooks")  # an installer writes there
    copied = [
        (name, value)
        for name, value in (*config.chosen_by_place(), *config.in_scopes("local", "worktree"))
        if name in _KEPT_EXTENSIONS or not (name.startswith(_LAYOUT) or name in replaced)
    ]
    version = "1" if any(name in _KEPT_EXTENSIONS for name, _ in copied) else "0"
    layout = [("core.repositoryformatversion", version), ("core.bare", "false")]
    return [*layout, *copied, *replaced.items()]
