"""Read the shell commands of an instruction file for the targets, scripts and files they need."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Literal, NamedTuple

Need = Literal["make", "just", "script", "script or program", "program", "argument"]

_WRAPPER = re.compile(r"\w+=.*|sudo|time|env|exec|nohup|\$")
_RUNNERS = frozenset(("uv", "poetry", "pdm", "pipenv", "hatch", "pixi"))
_INTERPRETER = re.compile(r"python[\d.]*|bash|sh|zsh|node|tsx|ts-node|ruby|perl|php|pwsh|source")
_PLAIN = re.compile(r"\w[\w:./-]*")
_PROSE = frozenset(("sure", "a", "an", "the", "it", "this", "them", "your", "changes"))
_FOLDER_FLAGS = frozenset(("-C", "--directory", "--prefix", "--dir", "--cwd"))
_HARMLESS_FLAG = re.compile(r"-[jl]\S*|-[skBn]|--silent|--no-print-directory|--jobs=\S*")
_SCAFFOLDER = re.compile(
    r"(?:npx|pnpx|bunx|uvx|pipx run|(?:pnpm|yarn) dlx|(?:npm|pnpm) exec) (?:-\S* )*"
    r"(?:(?:@[\w.-]+/)?create-|@[\w.-]+/create\b|degit |cookiecutter )|"
    r"(?:npm|pnpm|yarn|bun) create |npm init (?:-\S* )*[\w@]|"
    r"(?:cargo|rails|ng|nest|poetry) new |cookiecutter |copier copy |django-admin startproject "
)
_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w+)")


class Use(NamedTuple):
    need: Need
    name: str
    folder: str  # where `cd` and flags have led, from where the command starts
    names_folder: bool  # on its own line
    offset: int  # of its line in the text
    comment: str  # the last one before it, or on its line


def uses_in(text: str) -> Iterator[Use]:
    folder = ""
    for offset, line, comment in _command_lines(text):
        outer = folder
        for words in _commands(line):
            if words[0] in ("cd", "pushd"):
                folder = posixpath.join(folder, words[1]) if words[1:] else "~"
            elif words[:2] == ["git", "clone"] or words[:3] == ["gh", "repo", "clone"]:
                folder = "~"  # what follows may be about that repository
            elif _SCAFFOLDER.match(" ".join(words)):
                folder = "~"
            else:
                for need, name, within in _needs(words):
                    place = posixpath.normpath(posixpath.join(folder, within))
                    yield Use(need, name, place, bool(within) or folder != outer, offset, comment)
        if line.startswith("("):
            folder = outer


def starts_a_project(text: str) -> bool:
    """Whether a command makes a new project, with files and scripts of its own."""
    commands = (words for _, line, _ in _command_lines(text) for words in _commands(line))
    return any(_SCAFFOLDER.match(" ".join(words)) for words in commands)


def _command_lines(text: str) -> Iterator[tuple[int, str, str]]:
    lines = [line.strip() for line in text.split("\n")]
    has_prompts = any(line.startswith("$ ") for line in lines)
    comment = ""
    numbered = enumerate(lines)
    for offset, first in numbered:
        parts = [first]
        while parts[-1].endswith("\\"):
            parts.append(next(numbered, (0, ""))[1])
        line = " ".join(part.removesuffix("\\") for part in parts)
        if heredoc := _HEREDOC.search(line):
            next((end for _, end in numbered if end == heredoc[1]), None)
        if not line or line.startswith("#"):
            comment = line
        elif len(line) < 2000 and (line.startswith("$ ") or not has_prompts):
            yield offset, line, f"{comment} {line.partition(' #')[2]}"


def _commands(line: str) -> Iterator[list[str]]:
    # Without its brackets, `<name>` would read as two redirections.
    lexer = shlex.shlex(re.sub(r"<[\w -]+>", "$name", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        tokens = list(lexer)
    except ValueError:  # an open quote: this is prose
        return
    words: list[str] = []
    for token in [*tokens, ";"]:
        if token.strip("();|&<>"):
            if words or not _WRAPPER.fullmatch(token):
                words.append(token)
        elif "<" in token or ">" in token:
            words.append("$redirection")
        elif words:
            yield words
            words = []


def _needs(words: list[str]) -> Iterator[tuple[Need, str, str]]:
    program, *rest = words
    if program in _RUNNERS and rest[:1] == ["run"] and rest[1:] and rest[1][:1] != "-":
        yield from _needs(rest[1:])
    elif program in ("make", "gmake", "just"):
        yield from _targets(program, rest)
    elif program in ("npm", "pnpm", "yarn", "bun"):
        yield from _package_script(program, rest)
    else:
        if _INTERPRETER.fullmatch(program) and rest and rest[0][:1] != "-":
            yield "program", rest.pop(0), ""
        elif program.startswith("./") or ("/" in program and program.endswith((".sh", ".py"))):
            yield "program", program, ""
            program = ""
        yield from (("argument", word, "") for word in (program, *rest) if "/" in word)


def _without_folder(words: list[str]) -> tuple[list[str], str]:
    for index, word in enumerate(words):
        flag, _, value = word.partition("=")
        if flag in _FOLDER_FLAGS and (value or words[index + 1 :]):
            after = words[index + (1 if value else 2) :]
            return [*words[:index], *after], value or words[index + 1]
    return words, ""


def _targets(program: str, words: list[str]) -> Iterator[tuple[Need, str, str]]:
    words, folder = _without_folder(words)
    words = [word for word in words if not _HARMLESS_FLAG.fullmatch(word) and not word.isdigit()]
    if program == "just":
        words = words[:1]  # the rest are the recipe's arguments
    if any(word.startswith("-") or word in _PROSE for word in words):
        return
    for word in words:
        if re.fullmatch(r"\w[\w:.-]*", word):
            yield "just" if program == "just" else "make", word, folder
        elif "=" not in word:
            return  # a placeholder, or a remark after the command


def _package_script(program: str, words: list[str]) -> Iterator[tuple[Need, str, str]]:
    words, folder = _without_folder(words[: words.index("--")] if "--" in words else words)
    if not words or "--if-present" in words:
        return
    is_run = words[0] in ("run", "run-script") and len(words) > 1
    name = words[1] if is_run else words[0]
    if not _PLAIN.fullmatch(name) or name == "env":  # npm and yarn have that script built in
        return
    if program == "bun" and re.search(r"\.[cm]?[jt]sx?$", name):
        yield "program", name, folder
    elif program in ("npm", "pnpm") and (is_run or name == "test"):
        yield "script", name, folder
    elif program != "npm" and (is_run or program != "bun"):
        yield "script" if ":" in name else "script or program", name, folder
