"""Give hooks their own copy of their scripts, so that no agent can rewrite what judges it."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from agister.common.errors import RunError
from agister.common.files import MIB, digest, hex_of
from agister.engine.context import PendingRun
from agister.engine.workspace.command_scripts import named_files
from agister.engine.workspace.workspace import Workspace
from agister.settings.formats.process import Hooks

_MAX_SIBLINGS = 200
_MAX_SIBLING_BYTES = MIB
_OWN_FOLDER = re.compile(r"""(?:\$PWD|\$\{PWD\}|\$\(pwd\)|`pwd`)("?)/""")
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")


async def pinned_scripts(run: PendingRun, hooks: Hooks) -> Path:
    """Return the folder in which these hooks run. It is filled once in a run."""
    commands, origin = [*hooks.before, *hooks.after], run.workspace.origin
    folder = run.recorder.scratch / "hooks" / hex_of(digest("\0".join(commands)))[:16]

    def fill() -> None:
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            partial.mkdir(parents=True, exist_ok=True)
            _copy_scripts(commands, origin, run.request.settings_from, partial)
            partial.rename(folder)

    if not folder.exists():
        await origin.in_thread(fill)
    return folder


def _copy_scripts(
    commands: list[str], workspace: Workspace, revision: str | None, folder: Path
) -> None:
    """Copy the files as they were when the run first began, or as `revision` has them."""
    root, trusted = workspace.root, workspace.initial
    if revision and workspace.repository:
        trusted = workspace.content.of_commit(workspace.repository.require_commit(revision))
    changed = set(workspace.changed(trusted, workspace.on_disk))
    for name in dict.fromkeys(script_names(commands, root)):
        real = os.path.relpath(os.path.realpath(root / name), os.path.realpath(root))
        if trusted and (revision or {name, real} & changed):
            data = workspace.objects.read(trusted, name if name in changed else real)
        else:
            data = (root / name).read_bytes() if os.access(root / name, os.R_OK) else None
        if data is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
            (folder / name).chmod(0o700)


def with_relative_paths(command: str) -> str:
    """Spell `$PWD/x` as `./x`, so that reading the command finds the script."""
    return _OWN_FOLDER.sub(r"\1./", command)


def script_names(commands: list[str], root: Path) -> Iterator[str]:
    """Yield the worktree's files that the commands name, and those beside them, for imports."""
    relative = map(with_relative_paths, commands)
    for word in named_files(relative, root, lambda name, _: _is_inside(root / name, root)):
        name = os.path.relpath(root / word, root)
        if os.path.isabs(word):  # noqa: PTH117 (it is only a word)
            cause = f"a hook names {word} by its full path, where an agent could rewrite it"
            raise RunError("settings", cause, f"write {name}")
        yield name
        if (parent := (root / name).parent) != root:
            siblings = [path for path in sorted(parent.iterdir()) if path.is_file()]
            for path in siblings[:_MAX_SIBLINGS]:
                if path.stat().st_size <= _MAX_SIBLING_BYTES:
                    yield str(path.relative_to(root))


def _is_inside(path: Path, root: Path) -> bool:
    return Path(os.path.normpath(path)).is_relative_to(root)


def without_worktree(env: Mapping[str, str], workspace: Workspace) -> dict[str, str]:
    """Drop the worktree's folders, such as `.venv/bin`, from where programs are looked for."""
    roots = [os.path.realpath(place.root) for place in (workspace, workspace.origin)]

    def is_safe(entry: str) -> bool:
        real = Path(os.path.realpath(entry))
        return not entry.startswith(os.sep) or not any(map(real.is_relative_to, roots))

    return dict(env) | {
        name: os.pathsep.join(filter(is_safe, env[name].split(os.pathsep)))
        for name in _SEARCH_PATHS
        if name in env
    }
