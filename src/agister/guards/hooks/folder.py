"""Find the folder whose hooks git runs."""

import os
from pathlib import Path
from typing import NamedTuple

from agister.worktree.git import Repository, git, split_paths


class HookFolder(NamedTuple):
    path: Path
    is_among_files: bool  # in a worktree, where the team may share it
    is_husky: bool  # husky 9 gives each script to sh, whatever its mode or first line
    shared_by: str  # what leads to it, if other repositories may use it too


def find_hook_folder(repository: Repository) -> HookFolder:
    common = repository.common_dir
    scope, named = _configured(repository)
    path = (repository.root / named if named else common / "hooks").resolve()
    worktrees = [repository.root, *([common.parent] if common.name == ".git" else [])]
    is_private = path.is_relative_to(common)
    is_global = scope in ("global", "system") and Path(named).is_absolute()
    shared_by = ""
    if is_global or not (is_private or any(map(path.is_relative_to, worktrees))):
        shared_by = f"core.hooksPath in the {scope} config" if named else "a link"
    # husky writes its folder `_` anew at each install, and runs the scripts in the one above.
    is_husky = path.name == "_" and (path.parent.name == ".husky" or os.path.lexists(path / "h"))
    return HookFolder(path.parent if is_husky else path, not is_private, is_husky, shared_by)


def _configured(repository: Repository) -> tuple[str, str]:
    """Return the scope and value of core.hooksPath, less the one that `git()` itself sets."""
    options = ("-z", "--show-scope", "--type=path", "--get-all")
    words = split_paths(git(repository.root, "config", *options, "core.hooksPath"))
    stored = [pair for pair in zip(words[::2], words[1::2], strict=True) if pair[0] != "command"]
    return stored[-1] if stored else ("", "")
