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
from typing import TYPE_CHECKING

from agister.common.files import digest, file_digest
from agister.common.stamped import Stamped
from agister.engine.apart import prefixes, relative
from agister.engine.check_start.model import read_small
from agister.plan.model import CallStep, CommandStep, Step
from agister.settings.files import scan
from agister.worktree import git_state
from agister.worktree.git import GitError, git, split_paths

if TYPE_CHECKING:
    from agister.engine.context import Run

_MOST_FILES = 50
_RECIPES = {"make": ["Makefile"], **{name: ["package.json"] for name in ("npm", "pnpm", "yarn")}}
_FILES = "a settings or input file"
PARTS = (*git_state.PARTS, _FILES)


class Reach:
    def __init__(self, run: "Run") -> None:
        self.inputs: list[Path] = []  # the files that the run's steps are to be handed
        self._run = run
        self._described: dict[Path, Stamped[str]] = {}

    def key(self, step: Step) -> dict[str, str]:
        """The parts to add to the step's key. A call with no verification has none."""
        texts = _command_texts(step)
        if not texts or self._git is None:
            return {}
        files = self._files + (self._home_files if self._names_home(texts) else [])
        described = [(str(path), self._describe(path)) for path in files]
        return self._git.digests() | {_FILES: digest(json.dumps(described))}

    @cached_property
    def _git(self) -> git_state.GitState | None:
        repository = self._run.workspace.repository
        return git_state.GitState(repository) if repository else None

    @cached_property
    def _files(self) -> list[Path]:
        workspace, root = self._run.workspace, self._run.workspace.root
        inside = {*workspace.apart.names, *self._ignored()}
        outside = {path for path in map(Path.resolve, self.inputs) if not path.is_relative_to(root)}
        return sorted({*(root / name for name in inside), *filter(os.path.isfile, outside)})

    def _ignored(self) -> list[str]:
        """Settings and inputs that git ignores. A home in the worktree holds runs, so not that."""
        run, root = self._run, self._run.workspace.root
        layers = (Path(layer.path) for layer in run.journal.record.layers if layer.name != "home")
        places = relative([*filter(Path.is_absolute, layers), *self.inputs], root)
        if not places:
            return []
        asked = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *places)
        try:
            found = split_paths(git(root, *asked, env={"GIT_LITERAL_PATHSPECS": "1"}))
        except GitError:
            return sorted(places)
        home = tuple(filter(None, prefixes([run.history.home], root)))
        return [name for name in found if not name.startswith(home)]

    def _names_home(self, texts: list[str]) -> bool:
        home = self._run.history.home
        spellings = ("AGISTER_HOME", str(home), f"~/{home.name}", f"HOME/{home.name}")
        reached = _with_named_files(texts, self._run.workspace.root)
        return any(spelling in text for text in reached for spelling in spellings)

    @cached_property
    def _home_files(self) -> list[Path]:
        return sorted(Path(str(place)) for _, place in scan(self._run.history.home))

    def _describe(self, path: Path) -> str:
        if path not in self._described:
            self._described[path] = Stamped(partial(_bytes_and_mode, path))
        return self._described[path].get()


def _with_named_files(texts: list[str], root: Path) -> Iterator[str]:
    """Yield the texts, those of the files that they name, and so on."""
    pending, seen = texts[:], set[str]()
    while pending:
        yield (text := pending.pop())
        words = {*re.findall(r"[\w./+-]+", text)}
        for word in sorted(words.union(*(_RECIPES.get(word, ()) for word in words)) - seen):
            if len(seen) < _MOST_FILES and os.path.isfile(root / word):  # noqa: PTH113 (Path raises)
                seen.add(word)
                pending.append(read_small(root / word) or "")


def _bytes_and_mode(path: Path) -> tuple[str, list[Path]]:
    try:
        return f"{path.stat().st_mode:o} {file_digest(path) if path.is_file() else ''}", [path]
    except OSError:
        return "", [path]


def _command_texts(step: Step) -> list[str]:
    if isinstance(step, CommandStep):
        return [step.run, *step.env.values()]
    if isinstance(step, CallStep) and (verification := step.work.verification):
        return [verification.command, *verification.env.values()]
    return []
