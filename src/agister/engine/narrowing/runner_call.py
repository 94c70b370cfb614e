"""Which tests one start of a runner would run, and how to give it only some of them."""

import glob
import posixpath
import re
import shlex
from fnmatch import fnmatchcase
from functools import partial
from itertools import pairwise
from pathlib import Path

from agister.engine.check_start.model import exists
from agister.engine.check_start.shell import Word
from agister.engine.narrowing.checks import (
    is_run,
    may_drop_a_value,
    sets_its_own_tests,
    split_arguments,
    standing_alone,
)
from agister.engine.narrowing.runners import Runner

_NOTHING_COLLECTED = 5  # pytest's and unittest's exit code when no test is left to run
_SEARCH_OPTIONS = ("-s", "-t", "-p", "--start", "--top", "--pattern")
_SCRIPT = r".*\.[cm]?[jt]sx?"
_OWN_CHOICE = re.compile(r"--(?:testPathPattern|shard|changed|onlyChanged)|.*\*.*[{(]|.*[{(].*\*")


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
        if runner.name == "unittest":  # `-k` would add to the patterns
            self.can_be_narrowed = not any(word.startswith("-k") for word in given)
        else:
            is_unsure = may_drop_a_value(runner, self._arguments, self._options)
            self.can_be_narrowed = not (sets_its_own_tests(words) or is_unsure)
        self._partial = list(runner.partial)
        self._ignore_by([word.text for word in self._options])
        self._matched: set[str] = set()  # by the patterns among its arguments
        # Which files are tests is decided already, by the project's own names for them too.
        if self._by_pattern:
            self.runner = runner._replace(test_file=r".*\.py")
        elif runner.name in ("jest", "vitest", "mocha", "node"):
            self.runner = runner._replace(test_file=_SCRIPT)
            # A filter such as `jest unit` would be added to the picked files, not applied to them.
            has_filter = any(word in self._options for word in standing_alone(self._arguments))
            self.can_be_narrowed &= not (has_filter or any(map(_OWN_CHOICE.match, given)))
            places = [word for word in self._arguments if word not in self._options]
            if runner.name == "node" and any("*" in word.text for word in places):
                self._matched = {p for word in places for p in files_matching(word, self._place)}
                self.can_be_narrowed &= bool(self._matched)

    def _ignore_by(self, options: list[str]) -> None:
        """A runner that is given a file runs it, even if these options name it."""
        pieces = [piece for option in options for piece in option.split("=", 1)]
        self._ignored = [
            posixpath.normpath(value)
            for option, value in pairwise(pieces)
            if option in ("--ignore", "--ignore-glob", "--exclude")
        ]

    def is_its_kind(self, path: str) -> bool:
        return is_run(path, self.runner, [])

    def runs(self, path: str) -> bool:
        if self._by_pattern:  # its own search decides
            return self.is_its_kind(path)
        if not is_run(path, self.runner, self._scopes):
            return False
        if self.runner.name == "unittest" and not self._scopes:  # it searches only packages
            return all(exists(self._place / up / "__init__.py") for up in Path(path).parents[:-1])
        if self._matched and self._matched.isdisjoint(map(str, (path, *Path(path).parents))):
            return False
        return not any(fnmatchcase(path, p) or path.startswith(f"{p}/") for p in self._ignored)

    def line(self, paths: list[str], report: list[str]) -> str:
        if self._by_pattern:
            stems = dict.fromkeys(Path(path).stem for path in paths)
            patterns = shlex.join(word for stem in stems for word in ("-k", f"*{stem}.*"))
            return or_nothing_to_run(f"{as_written(self._whole)} {patterns}")
        chosen = list(dict.fromkeys(shlex.join(self.runner.select(path)) for path in paths))
        line = self._joined(self._options, [*report, *chosen])
        return or_nothing_to_run(line) if self.runner.name == "unittest" else line

    def _joined(self, arguments: list[Word], chosen: list[str]) -> str:
        raw = [word.raw for word in arguments]
        end = raw.index("--") if "--" in raw else len(raw)  # the rest is for the tests themselves
        added = [*self.runner.options, *self._partial, *chosen]
        start = (
            f"{word.raw} --check-coverage=false" if word.text in ("nyc", "c8") else word.raw
            for word in self._start
        )
        if self.runner.name in ("mocha", "go"):  # ahead of any option that could take one
            return " ".join([*start, *chosen, *raw[:end], *self._partial, *raw[end:]])
        rest = raw[end:] if raw[end + 1 :] else []
        return " ".join([*start, *raw[:end], *added, *rest])


def files_matching(word: Word, place: Path) -> list[str]:
    """Expand a pattern as sh does, in which `**` is `*`, and failing that as the runner does."""
    expand = partial(glob.glob, word.text, root_dir=place)  # Path.glob would match hidden files
    by_shell = expand() if word.raw == word.text else []
    return sorted(map(posixpath.normpath, by_shell or expand(recursive=True)))


def or_nothing_to_run(line: str) -> str:
    return f"{{ {line} || test $? = {_NOTHING_COLLECTED}; }}"


def as_written(words: list[Word]) -> str:
    return " ".join(word.raw for word in words)
