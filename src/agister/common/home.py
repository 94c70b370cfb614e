"""Where Agister keeps the user's settings and runs."""

import os
from pathlib import Path

from agister.common.errors import AgisterError, Fix


def find_home(chosen: str | os.PathLike[str] | None = None) -> Path:
    path = Path(chosen or os.environ.get("AGISTER_HOME") or "~/.agister")
    try:
        return path.expanduser().resolve()
    except RuntimeError:
        cause = f"{path} names an unknown user's home, or a link that loops"
        raise AgisterError(cause, Fix("give {option} a full path", "home")) from None


def state_folder(home: Path, name: str) -> Path:
    """Make a private folder in home. Git ignores it, in case home lies inside a worktree."""
    folder = home / name
    if not (folder / ".gitignore").exists():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder
