"""Which tests one start of pytest would run, and how to give it only some of them."""

import glob
import posixpath
import re
import shlex
from fnmatch import fnmatchcase
from functools import partial
from itertools import pairwise
from pathlib import Path

from agister.engine.check_start.model import exists, read_small
from agister.engine.check_start.shell import Word
from agister.engine.narrowing.checks import is_flag, standing_alone
from agister.engine.narrowing.runner_call import RunnerCall, files_matching, or_nothing_to_run
from agister.engine.narrowing.runners import Runner
from agister.guards.impact.pytest_settings import PytestSettings, pytest_settings

_USUAL_NAMES = ("test_*.py", "*_test.py")
_USUALLY_SKIPPED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv")
# With these it collects more than test files, or by settings that are not read here.
_CHANGES_THE_SEARCH = re.compile(r"--(?:doctest|pyargs|config-file|override-ini|nbval)|-[co]")


class PytestCall(RunnerCall):
    def __init__(self, root: Path, folder: str, words: list[Word], runner: Runner, at: int) -> None:
        super().__init__(root, folder, words, runner._replace(test_file=r".*\.py"), at)
        self.can_be_narrowed = True
        self._settings = self._nearest_settings(root, folder)
        options = [*(word.text for word in self._options), *self._settings.addopts]
        self._ignore_by(options)
        if any(re.match(r"--cov(=|$)", option) for option in options):
            self._partial.append("--no-cov")  # or its lower bound would fail the run
        self._has_other_settings = any(
            re.match(r"-c|--config-file|.*python_files=", option) for option in options
        )
        places = [word for word in self._arguments if word not in self._options]
        matched = [files_matching(word, self._place) for word in places]
        self._named = {path for paths in matched for path in paths}
        has_known_places = (
            standing_alone(self._arguments) == places
            and not any(scope.startswith(("/", "..")) for scope in self._scopes)
            and all(matched)
            and not any(
                exists(self._place / word.text) and not re.fullmatch(runner.takes_path, option.text)
                for option, word in pairwise(self._options)
            )
        )
        self._is_plain = (
            has_known_places
            and not any(map(_CHANGES_THE_SEARCH.match, options))
            and not any("/" in name for name in self._settings.norecursedirs)
            and (bool(places) or "*" not in "".join(self._settings.testpaths))
        )
        if not has_known_places:
            self._scopes = []  # its own search decides
        elif places:
            self._scopes = sorted(self._named)
        elif not self._has_other_settings:
            usual = (path.partition("*")[0] for path in self._settings.testpaths)
            found = (posixpath.normpath(path) for path in usual)
            self._scopes = [path for path in found if exists(self._place / path)]

    def _nearest_settings(self, root: Path, folder: str) -> PytestSettings:
        inside = [scope for scope in self._scopes if not scope.startswith("/")]
        start = Path(posixpath.normpath(f"{folder}/{posixpath.commonpath(inside or ['.'])}"))
        for place in (start, *start.parents):
            settings = pytest_settings(partial(_read, root / place))
            if any(settings):
                # `testpaths` holds only for a start in the settings' own folder.
                return settings if place == Path(folder) else settings._replace(testpaths=[])
        return settings

    def runs(self, path: str) -> bool:
        if not super().runs(path):
            return False
        if path in self._named or self._has_other_settings:
            return True
        scope = max((s for s in self._scopes if path.startswith(f"{s}/")), key=len, default="")
        *folders, name = path.removeprefix(f"{scope}/").split("/")
        skipped = self._settings.norecursedirs or _USUALLY_SKIPPED
        if any(fnmatchcase(each, skip) for each in folders for skip in skipped):
            return False
        names = self._settings.python_files or _USUAL_NAMES
        return any(
            fnmatchcase(str(self._place / path), f"*/{each}")
            if "/" in each
            else fnmatchcase(name, each)
            for each in names
        )

    def line(self, paths: list[str], report: list[str]) -> str:
        last = self._options[-1].text if self._options else ""
        # An option such as `--debug` would take the first test as the file to write.
        takes_next = last.startswith("-") and not is_flag(last)
        if self._is_plain and not takes_next and not self._has_ignoring_conftest(paths):
            # So would one at the end of `addopts` or PYTEST_ADDOPTS, or one that takes a list.
            ahead = report if report or self._partial or is_flag(last) else ["--"]
            return or_nothing_to_run(super().line(paths, ahead))
        # Pytest then searches as in the whole check, and finds only these.
        names = shlex.join(f"*/{glob.escape(path)}" for path in paths)
        chosen = shlex.join(("-o", f"python_files={names}"))
        return or_nothing_to_run(self._joined(self._arguments, [*report, chosen]))

    def _has_ignoring_conftest(self, paths: list[str]) -> bool:
        folders = {folder for path in paths for folder in Path(path).parents}
        texts = (read_small(self._place / folder / "conftest.py") or "" for folder in folders)
        return any("collect_ignore" in text or "pytest_ignore_collect" in text for text in texts)


def _read(folder: Path, name: str) -> str | None:
    return read_small(folder / name)
