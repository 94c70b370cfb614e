"""The test runners that can be told which tests to run, and how each is told."""

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

REPORT = '"$AGISTER_JUNIT"'
_SCRIPT = r"\.[cm]?[jt]sx?"
_NAMED_SCRIPT = rf"(?:.*/)?(?:__tests__/.*|.*[._-](?:test|spec)|test-[^/]*|test){_SCRIPT}"
_SCRIPT_IN_TEST = rf"(?!.*\b(?:fixtures?|support|helpers?)/)(?:.*/)?tests?/.*{_SCRIPT}"


def _as_path(path: str) -> list[str]:
    return [f"./{path}" if path.startswith(("-", "@")) else path]


class Runner(NamedTuple):
    name: str
    starts: str  # matches the command's words, without their folders, up to its own arguments
    test_file: str  # matches the paths that it can be given
    options: tuple[str, ...] = ()  # shell words, added before the tests
    takes_path: str = ""  # matches the options whose value, the next word, may be a path
    select: Callable[[str], list[str]] = _as_path
    report: tuple[str, ...] = ()  # options that make it write JUnit XML
    grading: tuple[str, ...] = ()  # options that make it go on after any failure
    partial: tuple[str, ...] = ()  # options without which it may fail for running only some tests

    @property
    def writes_junit(self) -> bool:
        return bool(self.report)


_RUNNERS = (
    Runner(
        "pytest",
        r"pytest|py\.test",
        r"(?:.*/)?(?:test_[^/]*|[^/]*_test|tests)\.py",
        takes_path=(
            r"-[cpkm]|--(?:cov|cov-config|ignore|ignore-glob|deselect|rootdir|confcutdir"
            r"|config-file|basetemp|junit-?xml)"
        ),
        report=(f"--junitxml={REPORT}",),
        # Every test must be reported, even after one that also fails with the real fix.
        grading=("--maxfail=0", "--continue-on-collection-errors"),
    ),
    Runner("unittest", r"-m unittest(?: discover)?", r"(?:.*/)?test[^/]*\.py"),
    Runner(
        "node",
        r"node(?: -\S+)* --test",
        f"{_NAMED_SCRIPT}|{_SCRIPT_IN_TEST}",
        takes_path=r"-r|--(?:require|import|loader|env-file)",
        report=(
            *("--test-reporter=spec", "--test-reporter-destination=stdout"),
            *("--test-reporter=junit", f"--test-reporter-destination={REPORT}"),
        ),
    ),
    Runner(
        "vitest",
        r"vitest(?: run)?",
        _NAMED_SCRIPT,
        ("--run",),
        r"-[cr]|--(?:config|root|dir|exclude|project)",
        report=("--reporter=default", "--reporter=junit", f"--outputFile.junit={REPORT}"),
        partial=("--passWithNoTests", "--coverage.enabled=false"),
    ),
    Runner(
        "jest",
        r"jest",
        _NAMED_SCRIPT,
        ("--runTestsByPath",),
        r"-c|--(?:config|rootDir|roots)",
        partial=("--passWithNoTests", "--coverage=false"),
    ),
    Runner(
        "mocha",
        r"mocha",
        f"{_NAMED_SCRIPT}|{_SCRIPT_IN_TEST}",
        takes_path=r"-r|--(?:require|config|file|ignore|exclude)",
    ),
    Runner(
        "go",
        r"go test",
        r".*_test\.go",
        takes_path=r"-coverpkg|-run|-tags",
        select=lambda path: [f"./{posixpath.dirname(path)}"],
    ),
    Runner(
        "cargo",
        r"cargo test",
        r"(?:.*/)?tests/[^/]+\.rs",
        takes_path=r"-p|--(?:package|manifest-path|features|exclude)",
        select=lambda path: ["--test", posixpath.basename(path).removesuffix(".rs")],
    ),
)
# What may stand before a runner and pass its arguments on. `docker run x pytest` would not do.
_LAUNCHER = (
    r"(?:\w+= |env |timeout \S+ |nice |npx |cross-env |nyc |c8 |(?:pnpm|yarn)(?: exec)? "
    r"|(?:uv|poetry|pdm|hatch|pipenv|rye|pixi) run (?:\S+ )*?"
    r"|(?:python[\d.]*|coverage run) (?:-\S+ )*?)*"
)


def find_runner(words: list[str]) -> tuple[Runner, int] | None:
    """Return the runner that a command starts, and the index of its first argument."""
    names = (re.sub(r"(?s)^(\w+=).*|^[^-].*/", r"\1", word).replace(" ", "_") for word in words)
    line = " ".join(names)
    for runner in _RUNNERS:
        if found := re.match(rf"{_LAUNCHER}(?:{runner.starts})(?= |$)", line):
            return runner, found[0].count(" ") + 1
    return None
