"""Narrow a repository's check to the tests that one commit changed."""

import posixpath
import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agister.engine.check_start.shell import Word
from agister.engine.narrowing.checks import (
    chain_of,
    is_run,
    may_drop_a_value,
    runner_of,
    sets_its_own_tests,
    split_arguments,
)
from agister.engine.narrowing.runners import Runner


class GraderCommand(NamedTuple):
    text: str
    # The same, but it exits 0 though tests fail. None unless a report says which ones passed.
    lenient: str | None = None

    def after(self, *commands: str) -> "GraderCommand":
        start = "".join(f"{command} && " for command in commands)
        return GraderCommand(start + self.text, self.lenient and start + self.lenient)


def narrowed(check: str, tests: Sequence[str], exists: Callable[[str], bool]) -> GraderCommand:
    """Return a command that runs only those of `tests` that the check runs, or else the check.

    What comes before the runner is kept, since it may build what the tests need.
    """
    folder, before = ".", list[str]()
    for command in chain_of(check):
        words = command.words
        if found := runner_of(command):
            runner, start = found
            arguments, scopes = split_arguments(runner, words[start:], folder, exists)
            paths = (posixpath.relpath(path, folder) for path in tests)
            chosen = [path for path in paths if is_run(path, runner, scopes)]
            if may_drop_a_value(runner, words[start:], arguments):
                break
            if chosen and not sets_its_own_tests(words):
                start -= words[start - 1].text == "discover"
                line = _line(runner, words[:start], arguments, chosen)
                lenient = f"{{ {line} || test $? = 1; }}" if runner.writes_junit else None
                return GraderCommand(line, lenient).after(*before)
            continue
        if words[0].text == "cd":
            if len(words) != 2 or not words[1].is_literal or words[1].text.startswith("/"):
                break
            folder = posixpath.normpath(posixpath.join(folder, words[1].text))
        before.append(" ".join(word.raw for word in words))
    return GraderCommand(check)


def _line(runner: Runner, start: list[Word], arguments: list[Word], paths: list[str]) -> str:
    chosen = dict.fromkeys(shlex.join(runner.select(path)) for path in paths)
    raw = [word.raw for word in arguments]
    end = raw.index("--") if "--" in raw else len(raw)  # the rest is for the tests themselves
    return " ".join(
        [
            *(w.raw for w in start),
            *raw[:end],
            *runner.grading,
            *runner.options,
            *runner.report,
            *chosen,
            *raw[end:],
        ]
    )
