"""Narrow a repository's check to the tests that one commit changed."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from agister.engine.check_start.make import make_scripts, makefile_in
from agister.engine.check_start.model import CommandContext, read_small
from agister.engine.check_start.probe import probe_outside_a_run
from agister.engine.check_start.shell import SimpleCommand, Word, leading_commands
from agister.experiments.mining.runners import Runner, find_runner

_PACKAGE_TEST = re.compile(r"(?:npm|pnpm|yarn)(?: run)? test")
_PATTERN = re.compile(r"[*?\[{]|\.\.\.$")


class GraderCommand(NamedTuple):
    text: str
    # The same, but it exits 0 though tests fail. None unless a report says which ones passed.
    lenient: str | None = None

    def after(self, *commands: str) -> "GraderCommand":
        start = "".join(f"{command} && " for command in commands)
        return GraderCommand(start + self.text, self.lenient and start + self.lenient)


def spelt_out(check: str, root: Path) -> str:
    """Replace `make test` or `npm test` by what it runs, where that is plain and has a runner."""
    script = None
    if _PACKAGE_TEST.fullmatch(check):
        script = _package_script(root)
    elif re.fullmatch(r"make \w[\w-]*", check):
        script = _recipe(check.split()[1], root)
    commands = _chain(script or "")
    return script if script and any(_runner_of(each) for each in commands) else check


def _package_script(root: Path) -> str | None:
    try:
        scripts = json.loads(read_small(root / "package.json") or "")["scripts"]
        steps = [scripts[name] for name in ("pretest", "test") if name in scripts]
        script = " && ".join(['export PATH="$PWD/node_modules/.bin:$PATH"', *steps])
    except (ValueError, LookupError, TypeError):
        return None
    # With Yarn's Plug'n'Play there is no node_modules.
    return None if "npm_" in script or (root / ".pnp.cjs").exists() else script


def _recipe(target: str, root: Path) -> str | None:
    makefile = makefile_in(root)
    if makefile is None or re.search(r"(?m)^ *export\b", read_small(makefile) or ""):
        return None
    scripts = make_scripts([target], CommandContext(root, root, {}, probe_outside_a_run))
    lines = [script.text for script in scripts] if isinstance(scripts, list) else []
    # Each line has a shell of its own, and `$` is make's.
    is_plain = "$" not in "".join(lines) and not any("cd " in line for line in lines[:-1])
    return " && ".join(lines) if is_plain else None


def narrowed(check: str, tests: Sequence[str], exists: Callable[[str], bool]) -> GraderCommand:
    """Return a command that runs only those of `tests` that the check runs, or else the check.

    What comes before the runner is kept, since it may build what the tests need.
    """
    folder, before = ".", list[str]()
    for command in _chain(check):
        words = command.words
        if found := _runner_of(command):
            runner, start = found
            arguments, scopes = _split(runner, words[start:], folder, exists)
            paths = (posixpath.relpath(path, folder) for path in tests)
            chosen = [path for path in paths if _is_run(path, runner, scopes)]
            if chosen and not _sets_its_own_tests(words):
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


def _chain(script: str) -> list[SimpleCommand]:
    """Return the commands of a script that only joins them by `&&`, or else none."""
    commands, is_all = leading_commands(script)
    is_chain = is_all and all(command.ending in ("&&", "") for command in commands)
    return commands if is_chain and not re.search("[<>]", script) else []


def _runner_of(command: SimpleCommand) -> tuple[Runner, int] | None:
    return find_runner([word.text for word in command.words])


def _split(
    runner: Runner, words: list[Word], folder: str, exists: Callable[[str], bool]
) -> tuple[list[Word], list[str]]:
    """Tell a runner's options from the places in which it is told to look for tests."""
    options, scopes, previous = [], [], ""
    for word in words:
        place = _PATTERN.split(word.text)[0]
        place = posixpath.normpath(place if place == word.text else posixpath.dirname(place))
        is_value = word.text.startswith("-") or re.fullmatch(runner.takes_path, previous)
        if word.text and not is_value and exists(posixpath.join(folder, place)):
            scopes.append(place)
        else:
            options.append(word)
        previous = word.text
    return options, scopes


def _is_run(path: str, runner: Runner, scopes: list[str]) -> bool:
    is_in_scope = any(scope == "." or f"{path}/".startswith(f"{scope}/") for scope in scopes)
    is_test = not path.startswith("../") and re.fullmatch(runner.test_file, path)
    return bool(is_test) and (is_in_scope or not scopes)


def _sets_its_own_tests(words: list[Word]) -> bool:
    """Whether the runner finds or reports tests in a way that a list of files would break."""
    texts = [word.text for word in words]
    is_discovery = "unittest" in texts and bool({"-s", "-t", "-p"} & {*texts})
    return is_discovery or any(text.startswith("--test-reporter") for text in texts)


def _line(runner: Runner, start: list[Word], arguments: list[Word], paths: list[str]) -> str:
    chosen = dict.fromkeys(shlex.join(runner.select(path)) for path in paths)
    raw = [word.raw for word in arguments]
    end = raw.index("--") if "--" in raw else len(raw)  # the rest is for the tests themselves
    return " ".join([*(w.raw for w in start), *raw[:end], *runner.options, *chosen, *raw[end:]])
