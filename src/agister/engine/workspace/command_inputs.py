"""What a command or a verification may read besides the content.

Nobody can tell which files a shell script opens, or what it asks git. So its key holds all of git's
state, and all settings and input files that are not content.
"""

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

from agister.common.file_cache import Stamped
from agister.common.files import digest, file_digest
from agister.engine.recorder import Recorder
from agister.engine.workspace.command_scripts import named_files, words_in
from agister.engine.workspace.excluded_files import inner_prefixes, relative
from agister.engine.workspace.workspace import Workspace
from agister.plan.model import BaseStep, CallStep, CommandStep
from agister.worktree import git_state
from agister.worktree.git import GitError, git, split_paths

# The folders of the home that Agister writes by itself.
STATE_FOLDERS = (
    *("active", "backups", "cache", "gates", "goals", "index", "logs", "runs", "starting"),
    *("forks", "queue", "replaced", "spend", "templates", "tokens", "worktrees", "bundles"),
    *("attempts", "tasks"),
)
_FILES = "a settings or input file"
PARTS = (*git_state.PARTS, _FILES)


class CommandInputs:
    def __init__(
        self, recorder: Recorder, workspace: Workspace, home: Path, input_files: list[Path]
    ) -> None:
        self._recorder = recorder
        self._workspace = workspace
        self._home = home
        self._input_files = input_files
        self._described: dict[Path, Stamped[str]] = {}

    def key(self, step: BaseStep) -> dict[str, str]:
        """Return the parts to add to the step's key. A call with no verification has none."""
        texts = _command_texts(step)
        if not texts or self._git is None:
            return {}
        files = self._files + (self._home_files() if self._names_home(texts) else [])
        described = [(str(path), self._describe(path)) for path in files]
        return self._git.digests() | {_FILES: digest(json.dumps(described))}

    @cached_property
    def _git(self) -> git_state.GitState | None:
        repository = self._workspace.repository
        return git_state.GitState(repository) if repository else None

    @cached_property
    def _files(self) -> list[Path]:
        workspace, root = self._workspace, self._workspace.root
        inside = {*workspace.excluded.names, *self._ignored()}
        outside = {
            path for path in map(Path.resolve, self._input_files) if not path.is_relative_to(root)
        }
        return sorted({*(root / name for name in inside), *filter(os.path.isfile, outside)})

    def _ignored(self) -> list[str]:
        """List the settings and inputs that git ignores, less a home inside the worktree."""
        root = self._workspace.root
        layers = (
            Path(layer.path) for layer in self._recorder.record.layers if layer.name != "home"
        )
        places = relative([*filter(Path.is_absolute, layers), *self._input_files], root)
        if not places:
            return []
        asked = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *places)
        try:
            names = split_paths(git(root, *asked, env={"GIT_LITERAL_PATHSPECS": "1"}))
        except GitError:
            return sorted(places)
        home = inner_prefixes(self._home, root)
        return [name for name in names if not name.startswith(home)]

    def _names_home(self, texts: list[str]) -> bool:
        home, root = self._home, self._workspace.root
        reached = "\n".join([*texts, *named_files(texts, root).values()])
        if "AGISTER_HOME" in reached or str(home) in reached:
            return True
        words = {word for word in words_in(reached) if "/" in word or word == home.name}
        # After a `cd`, a relative path may count from the user's own folder.
        starts = (
            {root, Path.home(), home.parent} if re.search(r"\b(cd|pushd)\b", reached) else {root}
        )
        paths = {start / word for start in starts for word in words}
        if not paths:
            return False
        real = (Path(os.path.realpath(path)) for path in paths)
        home = home.resolve()
        # A goal's worktree lies in the home, and its own files are content.
        own = root if root.is_relative_to(home) else None
        return any(p.is_relative_to(home) and not (own and p.is_relative_to(own)) for p in real)

    def _home_files(self) -> list[Path]:
        home = self._home.resolve()
        skipped = {self._workspace.root, *((home / n).resolve() for n in STATE_FOLDERS)}
        return sorted(_files_below(home, skipped))

    def _describe(self, path: Path) -> str:
        if path not in self._described:
            self._described[path] = Stamped(partial(_bytes_and_mode, path))
        return self._described[path].get()


def _files_below(top: Path, skipped: set[Path]) -> Iterator[Path]:
    """Yield the files under `top`. Links to folders are followed once, as homes often have them."""
    seen = set(skipped)
    for folder, inner, names in os.walk(top, followlinks=True):
        real = Path(folder).resolve()
        if real in seen or real.name == ".git":
            inner.clear()
            continue
        seen.add(real)
        inner.sort()
        yield from (Path(folder, name) for name in names)


def _bytes_and_mode(path: Path) -> tuple[str, list[Path]]:
    try:
        return f"{path.stat().st_mode:o} {file_digest(path) if path.is_file() else ''}", [path]
    except OSError:
        return "", [path]


def _command_texts(step: BaseStep) -> list[str]:
    if isinstance(step, CommandStep):
        return [step.run, *step.env.values()]
    if isinstance(step, CallStep) and (verification := step.work.verification):
        return [verification.command, *verification.env.values()]
    return []
