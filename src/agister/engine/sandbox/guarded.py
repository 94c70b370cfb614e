"""The paths in a worktree that a sandboxed writer may neither change nor create.

Each makes some program outside the sandbox run code, or loosens a later run. Those that exist are
mounted read-only. No mount can forbid a new name, so new ones are moved away before git runs.
"""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agister.common.errors import RunError, reason
from agister.common.home import state_folder
from agister.common.text import listing
from agister.engine.sandbox.git_folders import run_by_git

_SETTINGS = frozenset(
    (
        *(".agister", ".agents", ".claude", ".codex", ".gemini", ".opencode", ".pi", ".vibe"),
        *(".mcp.json", "opencode.json", "opencode.jsonc", ".aider.conf.yml"),
        *(".husky", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml"),
    )
)
# Packages ship such settings by accident, and nothing reads them there.
_INSTALLED = ("node_modules", "site-packages")


class GuardedPaths:
    def __init__(
        self, root: Path, home: Path, before: dict[Path, str | None] | None = None
    ) -> None:
        self._root, self._home = root, home
        self._named = [path for path in run_by_git(root) if root in path.parents]
        self.before = self._find() if before is None else before

    @property
    def read_only(self) -> list[Path]:
        # Agister finds git and the agents' programs on its PATH, and runs itself from its prefix.
        own = (Path(os.path.realpath(each)) for each in (*os.get_exec_path(), sys.prefix))
        real = (Path(os.path.realpath(path)) for path in self.before)
        return [path for path in (*real, *own) if self._root in path.parents]

    def set_aside_new(self) -> str | None:
        """Move away what has appeared, and return a warning of that."""
        now, folder = self._find(), None
        new = [path for path in now if path not in self.before or now[path] != self.before[path]]
        try:
            # Renaming needs no space and cannot be half done, so it comes first for all of them.
            renamed = [_rename(path) for path in sorted(new, reverse=True)]
            for path, target in self.before.items():
                if target is not None and path.parent.resolve() == path.parent:
                    with suppress(FileExistsError, FileNotFoundError, NotADirectoryError):
                        path.symlink_to(target)
            if new:
                folder = Path(tempfile.mkdtemp(dir=state_folder(self._home, "set-aside")))
            for inert in renamed:
                assert folder
                if os.path.lexists(inert):  # or it went with a folder around it
                    kept = folder / inert.relative_to(self._root)
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(inert, kept)
        except OSError as error:
            cause = f"cannot move away the settings that a sandboxed step made ({reason(error)})"
            raise RunError("worktree", cause, "remove them by hand before anything else") from None
        names = listing(sorted(str(path.relative_to(self._root)) for path in new), 5)
        return (
            f"a sandboxed step may not make {names}, so that was moved to {folder}" if new else None
        )

    def _find(self) -> dict[Path, str | None]:
        """Map each guarded path to its target, if it is a link: a mount does not hold a link."""
        paths = {*self._walk(), *filter(os.path.lexists, self._named)}
        return {path: str(path.readlink()) if path.is_symlink() else None for path in paths}

    def _walk(self) -> Iterator[Path]:
        pending, home = [(str(self._root), False)], str(self._home)
        while pending:
            folder, is_installed = pending.pop()
            entries = _entries(folder)
            if folder != str(self._root) and _is_git_directory(entries):
                yield Path(folder)
                continue
            for entry in entries:
                name = entry.name.lower()
                if entry.path == home:
                    continue
                if name == ".git" or (name in _SETTINGS and not is_installed):
                    yield Path(entry.path)
                elif entry.is_dir(follow_symlinks=False):
                    pending.append((entry.path, is_installed or name in _INSTALLED))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    """List a folder, also one that was closed to hide what is in it."""
    with suppress(OSError):
        if not os.access(folder, os.R_OK | os.X_OK):
            _allow(Path(folder), stat.S_IRUSR | stat.S_IXUSR)
        with os.scandir(folder) as entries:
            return list(entries)
    return []


def _is_git_directory(entries: list[os.DirEntry[str]]) -> bool:
    """Whether git, started in that folder, would take it for a repository and obey its config."""
    names = {entry.name.lower() for entry in entries}
    return "head" in names and ("commondir" in names or {"objects", "refs"} <= names)


def _rename(path: Path) -> Path:
    _allow(path.parent, stat.S_IRWXU)
    return path.rename(path.with_name(f"{path.name}.{os.urandom(4).hex()}"))


def _allow(folder: Path, bits: int) -> None:
    if (mode := folder.stat().st_mode) & bits != bits:
        folder.chmod(stat.S_IMODE(mode) | bits)
