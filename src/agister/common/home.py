"""Where Agister keeps the user's settings and runs."""

import os
from pathlib import Path

from agister.common.errors import AgisterError


def find_home(chosen: str | os.PathLike[str] | None = None) -> Path:
    path = Path(chosen or os.environ.get("AGISTER_HOME") or "~/.agister")
    try:
        return path.expanduser().resolve()
    except RuntimeError:
        said = f"{path} names an unknown user's home, or a link that loops"
        raise AgisterError(f"{said}; give --home a full path") from None


def state_folder(home: Path, name: str) -> Path:
    """A private folder of home that git passes over, in case home lies inside a worktree."""
    folder = home / name
    if not (folder / ".gitignore").exists():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder
