"""The plans and frozen files of a bundle, each checked once, and the problems found on the way."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from agister.common.exact_text import readable
from agister.common.files import file_digest, hex_of
from agister.common.text import one_line
from agister.experiments.bundle import Bundle
from agister.experiments.model import ExperimentPlan, Files, FrozenTask
from agister.experiments.reading import DamagedBundle, NewerBundle, is_digest

_LITTER = re.compile(r"(?s)(?:.*/)?(?:\.DS_Store|\._[^/]*|Thumbs\.db|desktop\.ini)")


def is_litter(name: str) -> bool:
    """Whether it is a file that Finder or Explorer leaves in a folder that it shows or copies."""
    return bool(_LITTER.fullmatch(name))


class Problem(Struct, frozen=True):
    file: str  # from the bundle's folder
    problem: str
    newer: bool = False  # a later release wrote it, so it may well be whole

    def __str__(self) -> str:
        return f"{self.file} {self.problem}"


class Evidence:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.problems: dict[Problem, None] = {}
        self._plans: dict[str, ExperimentPlan | None] = {}
        self._blobs: dict[str, bool] = {}
        self._trees: dict[str, bool] = {}

    def note(self, path: Path, problem: str, *, newer: bool = False) -> None:
        name = os.path.relpath(path, self.bundle.folder)
        self.problems[Problem(readable(name), readable(problem), newer)] = None

    @contextmanager
    def noting(self) -> Iterator[None]:
        """End the block at a file that cannot be read, and note it."""
        try:
            yield
        except DamagedBundle as error:
            self.note(error.path, error.problem, newer=isinstance(error, NewerBundle))

    def names_in(self, folder: str) -> list[str]:
        try:
            names = (path.name for path in (self.bundle.folder / folder).iterdir())
            return sorted(name for name in names if not is_litter(name))
        except FileNotFoundError:
            return []
        except OSError as error:
            self.note(self.bundle.folder / folder, _unreadable(error))
            return []

    def plan(self, digest: str) -> ExperimentPlan | None:
        """Return that plan if it is whole."""
        if digest not in self._plans:
            self._plans[digest] = None
            path = self.bundle.folder / "plans" / f"{hex_of(digest)}.json"
            with self.noting():
                if not is_digest(digest):
                    raise DamagedBundle(path.with_suffix(""), "is not named by a digest")
                if (plan := self.bundle.plan(digest)).digest != digest:
                    raise DamagedBundle(path, "holds another plan")
                self._plans[digest] = plan
        return self._plans[digest]

    def task_is_whole(self, task: FrozenTask) -> bool:
        if task.tree not in self._trees:
            self._trees[task.tree] = False
            if self.is_whole(task.tree, f"the list of the files of task {task.name}"):
                with self.noting():
                    self._trees[task.tree] = self.are_whole(self.bundle.tree(task.tree))
        return self.are_whole(task.grader.files) and self._trees[task.tree]

    def are_whole(self, files: Files) -> bool:
        damaged = [name for name, file in files.items() if not self.is_whole(file.digest, name)]
        return not damaged

    def is_whole(self, digest: str, holds: str = "") -> bool:
        if digest not in self._blobs:
            path = self.bundle.blob(digest)
            problem = mismatch(path, digest) if is_digest(digest) else "is not named by a digest"
            if problem:
                self.note(
                    path, f"{problem} (it stands for {one_line(holds)})" if holds else problem
                )
            self._blobs[digest] = problem is None
        return self._blobs[digest]


def mismatch(path: Path, digest: str) -> str | None:
    """Say how a file differs from its digest, if it does. No link is followed."""
    if not os.path.lexists(path):
        return "is missing"
    try:
        if path.is_symlink() or not path.is_file():
            return "is not a regular file"
        return None if file_digest(path) == digest else "does not match its digest"
    except OSError as error:
        return _unreadable(error)


def _unreadable(error: OSError) -> str:
    return f"cannot be read ({(error.strerror or '').lower()})"
