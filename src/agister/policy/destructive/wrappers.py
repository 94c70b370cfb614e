"""Look through wrappers, shells and `python -c` for the commands that would really run."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, takewhile

from agister.policy.destructive.arguments import Arguments
from agister.policy.destructive.programs import harm_of_program
from agister.policy.destructive.shell import commands_in

# By name: the options that take a value, and how many operands come before the command.
_WRAPPERS = {
    "sudo": ("-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir --prompt --host", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C -P --unset --chdir", 0),
    "xargs": ("-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs", 0),
    "timeout": ("-k -s --kill-after --signal", 1),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "time": ("-f -o --format --output", 0),
    "exec": ("-a", 0),
    "flock": ("-w -E", 1),
    "chroot": ("", 1),
    **dict.fromkeys(("nohup", "setsid", "command", "builtin", "busybox", "npx"), ("", 0)),
}
_RUN_VALUED = "--with -p --python --project --directory --extra --group"
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "fish")
_KEYWORDS = ("!", "{", "if", "then", "elif", "else", "while", "until", "do", "-")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_VALUED = ("-name", "-iname", "-path", "-regex", "-printf")
_SPAWNS = ("system", "popen", "Popen", "run", "call", "check_call", "check_output")


def harm_of(argv: Sequence[str]) -> str | None:
    """Name the rule that the command meets, such as `git reset --hard`, without its arguments."""
    try:
        return _harm_of_command(argv)
    except (RecursionError, MemoryError):
        return "a command nested too deeply to read"


def _first_harm(commands: Iterable[Sequence[str]]) -> str | None:
    return next(filter(None, map(_harm_of_command, commands)), None)


def _harm_of_command(argv: Sequence[str]) -> str | None:
    path, *arguments = [*dropwhile(lambda w: w in _KEYWORDS or _ASSIGNMENT.match(w), argv)] or [""]
    name = path.rpartition("/")[2]
    if name == "find":
        return _harm_of_find(arguments)
    if re.fullmatch(r"(?:python|pypy)[\d.]*", name):
        return _harm_of_python(arguments)
    return _first_harm(_started_by(name, arguments)) or harm_of_program(name, arguments)


def _started_by(name: str, arguments: list[str]) -> list[list[str]]:
    match name, arguments:
        case "command", ["-v" | "-V", *_]:
            return []
        case "env", ["-S" | "--split-string", *script]:
            return commands_in(" ".join(["env", *script]))
        case "eval" | "watch", _:
            return commands_in(" ".join(Arguments(arguments, "-n --interval").tail))
        case "su", _ if "-c" in arguments[:-1]:
            return commands_in(arguments[arguments.index("-c") + 1])
        case "uv" | "poetry", ["run", *rest]:
            return [Arguments(rest, _RUN_VALUED).tail]
        case "function", [_, *body]:
            return [body]
    if name in _SHELLS:
        dashed = [re.sub(r"^\+(?=\w+$)", "-", word) for word in arguments]
        words = Arguments(dashed, "-o -O --rcfile")
        return commands_in(words.tail[0]) if words.has("-c") and words.tail else []
    if name in _WRAPPERS:
        valued, own = _WRAPPERS[name]
        return [Arguments(arguments, valued).tail[own:]]
    return []


def _harm_of_find(arguments: list[str]) -> str | None:
    words = iter(arguments)
    for word in words:
        if word == "-delete":
            return "find -delete"
        if word in _FIND_VALUED:
            next(words, None)
        elif word in _FIND_RUNS:
            command = list(takewhile(lambda part: part not in (";", "+"), words))
            if command and command[0].rpartition("/")[2] == "rm":
                return "find -exec rm"
            if harm := _harm_of_command(command):
                return harm
    return None


def _harm_of_python(arguments: list[str]) -> str | None:
    words = iter(arguments)
    for word in words:
        if matched := re.fullmatch(r"(?s)-[A-Zabd-ln-z]*([cm])(.*)", word):
            value = matched[2] or next(words, "")
            return _harm_of_code(value) if matched[1] == "c" else _harm_of_command([value, *words])
        if word in ("-W", "-X"):
            next(words, None)
        elif not word.startswith("-"):
            break
    return None


def _harm_of_code(source: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # they would quote the code
            nodes = list(ast.walk(ast.parse(source.lstrip())))
    except (SyntaxError, ValueError):  # perhaps that of a later Python
        return "python -c with rmtree" if "rmtree(" in source else None
    if any(_name(node) == "rmtree" for node in nodes):
        return "python -c with rmtree"
    calls = (node for node in nodes if isinstance(node, ast.Call) and _name(node.func) in _SPAWNS)
    return _first_harm(command for call in calls for command in _spawned(call))


def _name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
            return name
    return None


def _spawned(call: ast.Call) -> Iterator[list[str]]:
    match call.args:
        case [ast.Constant(value=str(script)), *_]:
            yield from commands_in(script)
        case [ast.List(elts=items) | ast.Tuple(elts=items), *_]:
            yield [str(item.value) if isinstance(item, ast.Constant) else "" for item in items]
