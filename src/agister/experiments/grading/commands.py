"""Read from a grader's commands which scripts they run, and whether they report each test."""

import posixpath
import re
from collections.abc import Callable, Iterator

from agister.engine.check_start.shell import ASSIGNMENT, leading_commands
from agister.engine.check_start.walk import WRAPPERS

_INTERPRETER = re.compile(
    r"(?:.*/)?(?:(?:ba|da|z)?sh|python[\d.]*|node|tsx|deno|bun|ruby|perl|php|lua|Rscript)"
)
_BEFORE_PROGRAM = (*WRAPPERS, "exec", "uv", "poetry", "pipenv", "npx", "run")
_TAKES_CODE = re.compile(r"-[a-z]*[cm]|--eval")  # what follows is no file
_WORD = re.compile(r"[\w./@+-]+")
_CHECKING_NAME = re.compile(
    r"(?:.*/)?(?:run[-_]?)?(?:all[-_])?(?:tests?|checks?|ci|verify|grader?|lint|acceptance)"
    r"(?:[-_]all)?(?:\.(?:sh|bash|py|[cm]?[jt]s|rb|pl))?"
)
_RUNS_PYTEST = re.compile(
    r"(?m)(?:^|&& )(?:exec |\w+=\S* |(?:uv|poetry) run )*(?:\S*python[\d.]* -m |\S*/)?pytest(?!\S)"
)


def has_checking_name(path: str) -> bool:
    """Whether a script's name says that it checks the work, as `check.sh` and `run_tests` do."""
    return bool(_CHECKING_NAME.fullmatch(path))


def deciding_script(command: str) -> str | None:
    """Return the script that the command runs last, whose exit code is therefore the grade.

    One whose output is piped or compared is rather the program under test.
    """
    commands, is_whole = leading_commands(command)
    if not (commands and is_whole):
        return None
    folder = ""
    for earlier in commands[:-1]:
        if [word.text for word in earlier.words[:1]] == ["cd"]:
            folder = posixpath.join(folder, earlier.words[-1].text)
    script = _script_of([word.text for word in commands[-1].words])
    if script is None or re.search(r"^[/~]|\$", script := posixpath.join(folder, script)):
        return None
    return posixpath.normpath(script)


def _script_of(words: list[str]) -> str | None:
    is_interpreted = False
    for word in words:
        if is_interpreted and _TAKES_CODE.fullmatch(word):
            return None
        if word in _BEFORE_PROGRAM or ASSIGNMENT.fullmatch(word) or re.match(r"-|\d+[smh]?$", word):
            continue
        if is_interpreted:
            return word if "/" in word or "." in word or has_checking_name(word) else None
        if not (is_interpreted := bool(_INTERPRETER.fullmatch(word))):
            return word if "/" in word else None
    return None


def scripts_run(command: str, read: Callable[[str], str | None]) -> dict[str, str]:
    """Return the text of the deciding script, and of each one with a checking name on the way.

    `read` gives the text of a file, or None if there is none at that path.
    """
    scripts: dict[str, str] = {}
    pending = [*filter(None, [deciding_script(command)]), *_named_in(command, "")]
    while pending:
        if (name := pending.pop()) not in scripts and (text := read(name)) is not None:
            scripts[name] = text
            if not name.endswith((".py", ".js", ".ts")):  # those name the code under test
                pending += _named_in(text, posixpath.dirname(name))
    return scripts


def _named_in(text: str, folder: str) -> Iterator[str]:
    words = dict.fromkeys(_WORD.findall(text))
    folders = {"", folder, *re.findall(r"\bcd ([\w./-]+)", text)}
    if "make" in words:
        yield from (posixpath.normpath(posixpath.join(each, "Makefile")) for each in folders)
    if words.keys() & {"npm", "pnpm", "yarn"}:
        yield from (posixpath.normpath(posixpath.join(each, "package.json")) for each in folders)
    modules = (f"{name.replace('.', '/')}.py" for name in re.findall(r" -m ([\w.]+)", text))
    for word in filter(has_checking_name, (*words, *modules)):
        yield from (posixpath.normpath(posixpath.join(each, word.lstrip("/"))) for each in folders)


def runs_pytest(text: str) -> bool:
    """Whether a shell script starts pytest outside any indented block."""
    return bool(_RUNS_PYTEST.search(text))
