"""`agent_subpath`: the folder of the worktree in which agents start."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from agister.common.errors import RunError
from agister.common.threads import in_thread
from agister.worktree.git import git, gitlinks


def agent_directory(root: Path, subpath: str) -> Path:
    """Return the folder. Raises unless it is, right now, a folder of this very checkout."""
    if fault := _fault_in(root, subpath):
        fix = "name a folder of the repository itself, relative to its root"
        raise RunError("worktree", f"agent_subpath {subpath!r} {fault}", fix)
    return (root / subpath).resolve()


def _fault_in(root: Path, subpath: str) -> str | None:
    if Path(subpath).is_absolute():
        return "is an absolute path"
    if ".." in Path(subpath).parts:
        return "has `..` in it"
    if not os.path.isdir(root / subpath):  # noqa: PTH112 (Path raises for a long name)
        return f"is not a directory in {root}"
    if not (real := (root / subpath).resolve()).is_relative_to(root):
        return "leads out of the worktree through a link"
    inside = real.relative_to(root)
    if any(part.casefold() == ".git" for part in inside.parts):
        return "is inside .git"
    folders = [folder for folder in (inside, *inside.parents) if folder.parts]
    if any(os.path.lexists(root / folder / ".git") for folder in folders):
        return "is in a submodule or a nested repository"
    if folders and (root / ".git").exists():  # a submodule that is not checked out has no .git
        listed = git(root, "ls-files", "-s", "-v", "-z", "--", f":(literal){inside.parts[0]}")
        if set(map(Path, gitlinks(listed))).intersection(folders):
            return "is in a submodule"
    return None


@asynccontextmanager
async def pinned(root: Path, subpath: str) -> AsyncIterator[Path]:
    """Yield the folder for one turn, and require it to be the same one afterwards."""
    before = await in_thread(lambda: agent_directory(root, subpath))
    yield before
    if await in_thread(lambda: agent_directory(root, subpath)) != before:
        cause = f"agent_subpath {subpath!r} led to another folder after the agent's turn"
        raise RunError("worktree", cause, "put it back and run again")


def from_root(command: tuple[str, ...], root: Path) -> tuple[str, ...]:
    """Make the command's paths absolute, so that they work from another folder."""
    program = str(root / command[0]) if os.sep in command[0] else command[0]
    return (program, *(_anchored(word, root) for word in command[1:]))


def _anchored(word: str, root: Path) -> str:
    flag, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    return f"{flag}{equals}{root / value}" if os.path.isfile(root / value) else word  # noqa: PTH113
