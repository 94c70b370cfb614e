"""Which files one start of Mocha would load, and how to give it only some of its tests."""

import glob
import posixpath
import re
from pathlib import Path

from agister.engine.check_start.model import read_small
from agister.engine.check_start.shell import Word
from agister.engine.narrowing.runner_call import RunnerCall, files_matching
from agister.engine.narrowing.runners import Runner

_SETTINGS = tuple(f".mocharc.{end}" for end in ("js", "cjs", "yaml", "yml", "json", "jsonc"))
# Mocha adds the files of `spec` to those that it is given, and takes out those of the others.
_NAMES_FILES = re.compile(r"\b(?:spec|ignore|exclude)[\"']?\s*:")
_HAS_TESTS = re.compile(r"\b(?:describe|context|suite|it|specify|test)\b[\w.]*\s*\(")
_ROOT_HOOK = re.compile(r"(?m)^(?:before|after)(?:Each)?\s*\(")


class MochaCall(RunnerCall):
    """All files share one process, so one with no test of its own may set up the others."""

    def __init__(self, root: Path, folder: str, words: list[Word], runner: Runner, at: int) -> None:
        super().__init__(root, folder, words, runner, at)
        given = " ".join(word.text for word in self._options)
        package = read_small(self._place / "package.json") or ""
        own = re.findall(r'"mocha"\s*:\s*\{[^}]*', package)
        settings = " ".join([*own, *(read_small(self._place / name) or "" for name in _SETTINGS)])
        if _NAMES_FILES.search(settings) or re.search("--(?:config|spec|opts)", given):
            self.can_be_narrowed = False
        if re.search("fail-?[zZ]ero", given + settings):
            self._partial.append("--no-fail-zero")
        below = "**/*" if "recursive" in given + settings else "*"
        endings = "*" if "extension" in given + settings else "*js"
        places = [word for word in self._arguments if word not in self._options]
        found: list[str] = []
        for word in places or [Word("test", True, "test")]:
            if (self._place / word.text).is_dir():
                pattern = f"{glob.escape(word.text)}/{below}.{endings}"
                found += files_matching(Word(pattern, True, repr(pattern)), self._place)
            else:
                found += files_matching(word, self._place)
        paths = dict.fromkeys(map(posixpath.normpath, found))
        self._files = [path for path in paths if RunnerCall.runs(self, path)]
        self.can_be_narrowed &= bool(self._files)

    def runs(self, path: str) -> bool:
        return path in self._files

    def line(self, paths: list[str], report: list[str]) -> str:
        texts = {path: read_small(self._place / path) or "" for path in self._files}
        shared = {
            path
            for path, text in texts.items()
            if not _HAS_TESTS.search(text) or _ROOT_HOOK.search(text)
        }
        loaded = self._files if shared & {*paths} else shared | {*paths}
        return super().line([path for path in self._files if path in loaded], report)
