"""Make the shell command that runs a change's tests as the repository's check would."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from agister.engine.check_start.model import read_small
from agister.engine.check_start.shell import SimpleCommand, Word
from agister.engine.narrowing.checks import (
    chain_of,
    runner_of,
    sets_its_own_tests,
    spelt_out,
)
from agister.engine.narrowing.mocha_call import MochaCall
from agister.engine.narrowing.pytest_call import PytestCall
from agister.engine.narrowing.runner_call import RunnerCall, as_written
from agister.engine.narrowing.runners import REPORT, Runner

_TAKES_TESTS = re.compile(r"\$@|\$\{@\}")


class Narrowed(NamedTuple):
    command: str
    tests: list[str]  # those that it runs. With none, the command must not be started
    runners: Sequence[str] = ()  # those that are given tests


def narrow(
    check: str, root: Path, tests: Sequence[str], *, reports: bool = False
) -> Narrowed | None:
    """Give each runner of a check its share of the tests. None if it cannot be told them.

    What comes before a runner is kept, since it may build what the tests need. With `reports`,
    a runner writes JUnit XML, or Jest its JSON, to a file whose name starts with `$AGISTER_JUNIT`.
    """
    if takes_tests(check):
        paths = (f"./{path}" if path.startswith(("-", "@")) else path for path in tests)
        return Narrowed(f"set -- {shlex.join(paths)}; {check}", list(tests))
    lines: list[str] = []
    waiting: list[str] = []
    runners: list[str] = []
    given: set[str] = set()
    known: set[str] = set()
    has_runner = False
    for number, (folder, command) in enumerate(_commands(check, root)):
        if not (found := runner_of(command)):
            waiting.append(as_written(command.words))
            continue
        if folder is None:
            return None
        call, has_runner = _call(root, folder, command.words, *found), True
        if not call.can_be_narrowed:
            return None
        paths_of = {posixpath.relpath(f"/{test}", f"/{folder}"): test for test in tests}
        known |= {test for path, test in paths_of.items() if call.is_its_kind(path)}
        if chosen := [path for path in paths_of if call.runs(path)]:
            report = _report(call.runner, number)
            if call.runner.name == "jest" and "--outputFile" not in as_written(command.words):
                report = ["--json", f"--outputFile={REPORT}.{number}"]  # it counts the tests
            given |= {paths_of[path] for path in chosen}
            lines += [*waiting, call.line(chosen, report if reports else [])]
            runners.append(call.runner.name)
            waiting = []
    others = given if any("test" in line for line in waiting) else known
    if not has_runner or (waiting and others != set(tests)):
        return None  # a command that is not understood may be the one that runs them
    return Narrowed(" && ".join(lines), [test for test in tests if test in given], runners)


def _call(root: Path, folder: str, words: list[Word], runner: Runner, at: int) -> RunnerCall:
    kind = {"pytest": PytestCall, "mocha": MochaCall}.get(runner.name, RunnerCall)
    return kind(root, folder, words, runner, at)


def with_reports(check: str, root: Path) -> str:
    """Return the whole check, with each known runner writing JUnit XML as in `narrow`."""
    lines, is_changed = [], False
    for number, (_, command) in enumerate(_commands(check, root)):
        words = [word.raw for word in command.words]
        if (found := runner_of(command)) and not sets_its_own_tests(command.words):
            runner, start = found
            words[start:start] = _report(runner, number)
            is_changed |= runner.writes_junit
        lines.append(" ".join(words))
    # `npm test` also runs a `posttest` script, which is no part of what is spelt out.
    has_more = '"posttest"' in (read_small(root / "package.json") or "")
    return " && ".join(lines) if is_changed and not has_more else check


def runners_in(check: str, root: Path) -> list[str | None]:
    """Name the runner of each command that could run tests, or None where it is not known."""
    commands = (command for _, command in _commands(check, root))
    found = (runner_of(each) for each in commands if each.words[0].text not in ("cd", "export"))
    return [each[0].name if each else None for each in found]


def takes_tests(command: str) -> bool:
    return bool(_TAKES_TESTS.search(command))


def _report(runner: Runner, number: int) -> list[str]:
    return [option.replace(REPORT, f"{REPORT}.{number}") for option in runner.report]


def _commands(check: str, root: Path) -> Iterator[tuple[str | None, SimpleCommand]]:
    """Yield each command with the folder that it runs in, or None once that is not known."""
    folder: str | None = "."
    for outer in chain_of(check.strip()):
        commands = [outer]
        if folder is not None:
            inner = chain_of(spelt_out(as_written(outer.words), root / folder))
            # The `cd` of a recipe or a package script would outlast it here.
            is_last = not outer.ending
            if inner and (is_last or all(each.words[0].text != "cd" for each in inner)):
                commands = inner
        for command in commands:
            yield folder, command
            first, *rest = command.words
            if first.text == "cd":
                is_plain = len(rest) == 1 and rest[0].is_literal and rest[0].text[:1] != "/"
                is_known = folder is not None and is_plain
                folder = posixpath.normpath(f"{folder}/{rest[0].text}") if is_known else None
