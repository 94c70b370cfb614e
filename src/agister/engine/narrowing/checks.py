"""Read a check for its test runners, and for the places in which they look."""

import json
import posixpath
import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from agister.engine.check_start.make import make_scripts, makefile_in
from agister.engine.check_start.model import CommandContext, read_small
from agister.engine.check_start.probe import probe_outside_a_run
from agister.engine.check_start.shell import SimpleCommand, Word, leading_commands
from agister.engine.narrowing.runners import Runner, find_runner

_PACKAGE_TEST = re.compile(r"(?:npm|pnpm|yarn)(?: run)? test")
_PATTERN = re.compile(r"[*?\[{]|\.\.\.$")
# Any plugin may add such an option, and its value is there once the check has run.
_TAKES_A_PLACE = r"--(?!no-|json$)[\w.-]*(?i:dir|directory|file|output|report|log|html|xml|json)"
_USUAL_SCOPE = re.compile(r"(?:^|/)(?:tests?|__tests__|spec|src)$")
# Options that are known to take no value, so that the next word stands alone.
_FLAG = re.compile(
    r"-[qvxsli]+|-r\w+|-n\w+|--[\w.-]+=.*|--no-[\w-]+|--strict[\w-]*"
    r"|--(?:verbose|quiet|silent|ci|run|runInBand|coverage|recursive|exit|check-leaks|bail)"
    r"|--(?:parallel|forbid-only|forceExit|passWithNoTests|experimental-test-coverage)"
    r"|-(?:cover|short|failfast)"
)
_TAKES_A_LIST = re.compile(  # Jest gives such an option every word up to the next option
    r"--(?:\w+Patterns|roots|projects|reporters|setupFiles\w*|module(?:Directories|Paths))\b"
)


def spelt_out(check: str, root: Path) -> str:
    """Replace `make test` or `npm test` by what it runs, where that is plain and has a runner."""
    script = None
    if _PACKAGE_TEST.fullmatch(check):
        script = _package_script(root)
    elif re.fullmatch(r"make \w[\w-]*", check):
        script = _recipe(check.split()[1], root)
    commands = chain_of(script or "")
    return script if script and any(runner_of(each) for each in commands) else check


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


def chain_of(script: str) -> list[SimpleCommand]:
    """Return the commands of a script that only joins them by `&&`, or else none."""
    commands, is_all = leading_commands(script)
    is_chain = is_all and all(command.ending in ("&&", "") for command in commands)
    return commands if is_chain and not re.search("[<>]", script) else []


def runner_of(command: SimpleCommand) -> tuple[Runner, int] | None:
    return find_runner([word.text for word in command.words])


def split_arguments(
    runner: Runner, words: list[Word], folder: str, exists: Callable[[str], bool]
) -> tuple[list[Word], list[str]]:
    """Tell a runner's options from the places in which it is told to look for tests."""
    options, scopes, previous = [], [], ""
    for word in words:
        place = _PATTERN.split(word.text)[0]
        place = posixpath.normpath(place if place == word.text else posixpath.dirname(place))
        is_value = word.text.startswith("-") or re.fullmatch(runner.takes_path, previous)
        if re.fullmatch(_TAKES_A_PLACE, previous) and not _USUAL_SCOPE.search(place):
            is_value = True
        if word.text and not is_value and exists(posixpath.join(folder, place)):
            scopes.append(place)
        else:
            options.append(word)
        previous = word.text
    return options, scopes


def may_drop_a_value(runner: Runner, arguments: list[Word], options: list[Word]) -> bool:
    """Whether what seems a place to search may be an option's value, which must stay."""
    option, kept = "", {id(word) for word in options}
    for previous, word in pairwise(arguments):
        follows_option = previous.text.startswith("-")
        option = previous.text if follows_option else option
        takes_it = follows_option and option != "--" and not is_flag(option)
        is_packages = runner.name == "go" and word.text.endswith("...")
        if not (id(word) in kept or is_packages) and (takes_it or _TAKES_A_LIST.match(option)):
            return True
    return False


def is_flag(option: str) -> bool:
    return bool(_FLAG.fullmatch(option))


def standing_alone(words: list[Word]) -> list[Word]:
    """Return the words that are surely neither an option nor an option's value."""
    alone, previous = [], ""
    for word in words:
        may_be_value = previous.startswith("-") and not is_flag(previous)
        if not (word.text.startswith("-") or may_be_value):
            alone.append(word)
        previous = word.text
    return alone


def is_run(path: str, runner: Runner, scopes: list[str]) -> bool:
    is_in_scope = any(scope == "." or f"{path}/".startswith(f"{scope}/") for scope in scopes)
    is_test = not path.startswith("../") and re.fullmatch(runner.test_file, path)
    return bool(is_test) and (is_in_scope or not scopes)


def sets_its_own_tests(words: list[Word]) -> bool:
    """Whether the runner finds or reports tests in a way that a list of files would break."""
    texts = [word.text for word in words]
    is_discovery = "unittest" in texts and bool({"-s", "-t", "-p"} & {*texts})
    return is_discovery or any(text.startswith("--test-reporter") for text in texts)
