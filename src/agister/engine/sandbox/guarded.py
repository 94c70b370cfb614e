"""The paths in a worktree that a sandboxed writer may neither change nor create.

Each makes some program outside the sandbox run code, or loosens a later run. Those that exist are
mounted read-only. No mount can forbid a new name, so new ones are looked for before git runs.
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
from agister.engine.sandbox.new_paths import NewPaths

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

    def after_program(self) -> list[str]:
        """Deal with what appeared while the program ran, and return warnings of that."""
        code, others, judge = self._new()
        # The user may be at work in their own worktree, but not in a checkout of Agister's.
        unwanted = [path for path in others if self._is_agisters and not judge.is_tracked(path)]
        warnings = self._set_aside([*code, *unwanted])
        for path, target in self.before.items():
            if target is not None and path.parent.resolve() == path.parent:
                with suppress(OSError):
                    path.symlink_to(target)
        return warnings + self._left([path for path in others if path not in unwanted])

    def after_kill(self, note: Path) -> list[str]:
        """Warn of what has appeared since `note` was made. Raise if git could run code from it."""
        code, others, _ = self._new()
        if code and not self._is_agisters:
            cause = (
                f"git could run code from {self._names(code)}, "
                "which a sandboxed step may have made before its run was killed"
            )
            fixes = ("remove that if it is not yours", f"delete {note} if it is")
            raise RunError("worktree", cause, *fixes)
        return self._set_aside(code) + self._left(others)

    @property
    def _is_agisters(self) -> bool:
        return self._root.is_relative_to(self._home)

    def _new(self) -> tuple[list[Path], list[Path], NewPaths]:
        """Return the new paths that git could run code from, and the others that matter."""
        now, judge = self._find(), NewPaths(self._root, self.before, self._named)
        new = [path for path in now if path not in self.before or now[path] != self.before[path]]
        new.sort(key=lambda path: (len(path.parts), path))
        new = [path for path in new if not judge.is_registered(path)]
        code = list(filter(judge.may_run_code, new))
        others = [path for path in new if not (path in code or judge.is_in_ignored_folder(path))]
        return code, others, judge

    def _set_aside(self, paths: list[Path]) -> list[str]:
        if not (paths := [path for path in paths if {*paths}.isdisjoint(path.parents)]):
            return []
        try:
            # Renaming needs no space and cannot be half done, so it comes first for all of them.
            renamed = {path: _rename(path) for path in paths}
            folder = Path(tempfile.mkdtemp(dir=state_folder(self._home, "set-aside")))
            for path, inert in renamed.items():
                kept = folder / path.relative_to(self._root)
                kept.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(inert, kept)
        except OSError as error:
            cause = (
                f"cannot move away {self._names(paths)} after a sandboxed step ({reason(error)})"
            )
            raise RunError("worktree", cause, "look at that before anything else") from None
        return [
            f"a sandboxed step may not make {self._names(paths)}, so that was moved to {folder}; "
            f"if it is yours, move it from there back to the same path in {self._root}"
        ]

    def _left(self, paths: list[Path]) -> list[str]:
        if not (paths := [path for path in paths if os.path.lexists(path)]):
            return []
        return [
            f"a sandboxed step may have made {self._names(paths)} in {self._root}; remove that "
            "if it is not yours, since programs outside the sandbox obey it"
        ]

    def _names(self, paths: list[Path]) -> str:
        return listing(sorted(str(path.relative_to(self._root)) for path in paths), 20)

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
                yield Path(folder)  # it may stay, and so must hide nothing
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
