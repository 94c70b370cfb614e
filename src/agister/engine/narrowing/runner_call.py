"""Which tests one start of a runner would run, and how to give it only some of them."""

import glob
import posixpath
import re
import shlex
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path

from agister.engine.check_start.model import exists, read_small
from agister.engine.check_start.shell import Word
from agister.engine.narrowing.checks import is_run, sets_its_own_tests, split_arguments
from agister.engine.narrowing.runners import Runner
from agister.guards.impact.pytest_settings import pytest_settings

_NOTHING_COLLECTED = 5  # pytest's and unittest's exit code when no test is left to run
_SEARCH_OPTIONS = ("-s", "-t", "-p", "--start", "--top", "--pattern")
_SCRIPT = r".*\.[cm]?[jt]sx?"


class RunnerCall:
    """One start of a runner. Its paths are from the folder that it runs in."""

    def __init__(self, root: Path, folder: str, words: list[Word], runner: Runner, at: int) -> None:
        self.runner = runner
        self._place = root / folder
        self._arguments = words[at:]
        self._start = words[: at - (words[at - 1].text == "discover")]
        self._options, self._scopes = split_arguments(
            runner, words[at:], folder, lambda path: exists(root / path)
        )
        self._whole = words
        given = [word.text for word in self._arguments]
        # Told where to search, unittest takes no files, but it does take patterns of names.
        self._by_pattern = runner.name == "unittest" and any(
            not word.startswith("-") or word.startswith(_SEARCH_OPTIONS) for word in given
        )
        self.can_be_narrowed = (
            not any(word.startswith("-k") for word in given)  # which would add to the patterns
            if runner.name == "unittest"
            else not sets_its_own_tests(words)
        )
        self._partial = list(runner.partial)
        self._skipped_folders: list[str] = []
        options = [word.text for word in self._options]
        if runner.name == "pytest":
            settings = pytest_settings(lambda name: read_small(root / folder / name))
            options += settings.addopts
            self._skipped_folders = settings.norecursedirs
            if not self._scopes:
                usual = (path.partition("*")[0] for path in settings.testpaths)
                found = (posixpath.normpath(path) for path in usual)
                self._scopes = [path for path in found if exists(root / folder / path)]
            if any(re.match(r"--cov(=|$)", option) for option in options):
                self._partial.append("--no-cov")  # or its lower bound would fail the run
        # A runner that is given a file runs it, even if these options name it.
        pieces = [piece for option in options for piece in option.split("=", 1)]
        self._ignored = [
            posixpath.normpath(value)
            for option, value in pairwise(pieces)
            if option in ("--ignore", "--ignore-glob", "--exclude")
        ]
        # Which files are tests is decided already, by the project's own names for them too.
        if runner.name == "pytest" or self._by_pattern:
            self.runner = runner._replace(test_file=r".*\.py")
        elif runner.name in ("jest", "vitest", "mocha", "node"):
            self.runner = runner._replace(test_file=_SCRIPT)

    def is_its_kind(self, path: str) -> bool:
        return is_run(path, self.runner, [])

    def runs(self, path: str) -> bool:
        if self._by_pattern:  # its own search decides
            return self.is_its_kind(path)
        if not is_run(path, self.runner, self._scopes):
            return False
        if self.runner.name == "unittest" and not self._scopes:  # it searches only packages
            return all(exists(self._place / up / "__init__.py") for up in Path(path).parents[:-1])
        folders = path.split("/")[:-1]
        if any(fnmatchcase(name, skip) for name in folders for skip in self._skipped_folders):
            return False
        return not any(fnmatchcase(path, p) or path.startswith(f"{p}/") for p in self._ignored)

    def line(self, paths: list[str], report: list[str]) -> str:
        if self._by_pattern:
            stems = dict.fromkeys(Path(path).stem for path in paths)
            patterns = shlex.join(word for stem in stems for word in ("-k", f"*{stem}.*"))
            return _or_nothing_to_run(f"{as_written(self._whole)} {patterns}")
        chosen = list(dict.fromkeys(shlex.join(self.runner.select(path)) for path in paths))
        raw = [word.raw for word in self._options]
        if self.runner.name == "pytest" and self._has_ignoring_conftest(paths):
            # Pytest then searches as in the whole check, and finds only these.
            names = shlex.join(f"*/{glob.escape(path)}" for path in paths)
            chosen = [shlex.join(("-o", f"python_files={names}"))]
            raw = [word.raw for word in self._arguments]
        end = raw.index("--") if "--" in raw else len(raw)  # the rest is for the tests themselves
        added = [*self.runner.options, *self._partial, *report, *chosen]
        line = " ".join([as_written(self._start), *raw[:end], *added, *raw[end:]])
        return _or_nothing_to_run(line) if self.runner.name == "pytest" else line

    def _has_ignoring_conftest(self, paths: list[str]) -> bool:
        folders = {folder for path in paths for folder in Path(path).parents}
        texts = (read_small(self._place / folder / "conftest.py") or "" for folder in folders)
        return any("collect_ignore" in text or "pytest_ignore_collect" in text for text in texts)


def _or_nothing_to_run(line: str) -> str:
    return f"{{ {line} || test $? = {_NOTHING_COLLECTED}; }}"


def as_written(words: list[Word]) -> str:
    return " ".join(word.raw for word in words)
