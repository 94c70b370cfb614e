"""Read the plain commands at the start of a shell script, which run whatever happens."""

import re
import shlex
from typing import NamedTuple

_WORD = r"""(?>[^\s'"\\;&|<>()`]|'[^']*'|"(?:\\.|[^"\\`])*"|\\.)++"""
_TOKEN = re.compile(
    rf"""(?P<blank>[ \t]+|\\\n|\#[^\n]*)
    |(?P<redirection>\d?(?:>>|>&|>|<)[ \t]*{_WORD})
    |(?P<operator>&&|\|\||[|;\n])
    |(?P<word>{_WORD})
    |(?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_SINGLE_QUOTED = re.compile(r"""^(?:[\w=./-]|'[^']*')*$""")
_EXPANDS = re.compile(r"[$*?\[{~]")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)


class Word(NamedTuple):
    text: str  # without its quotes
    is_literal: bool  # false if the shell would expand it
    raw: str  # as it was written


class SimpleCommand(NamedTuple):
    words: list[Word]
    ending: str  # `&&`, `|`, `;`, or nothing for the last of the script


def leading_commands(script: str) -> tuple[list[SimpleCommand], bool]:
    """Return the commands up to the first `||`, subshell or the like, and whether that is all."""
    commands: list[SimpleCommand] = []
    words: list[Word] = []
    for token in _TOKEN.finditer(script):
        kind, text = token.lastgroup, token[0]
        if kind == "word":
            words.append(_word(text))
        elif kind == "other" or text == "||":
            while commands and commands[-1].ending != ";":  # their failure may be handled
                commands.pop()
            return commands, False
        elif kind == "operator" and words:
            commands.append(SimpleCommand(words, ";" if text == "\n" else text))
            words = []
    if words:
        commands.append(SimpleCommand(words, ""))
    elif commands:
        commands[-1] = commands[-1]._replace(ending="")
    return commands, True


def _word(raw: str) -> Word:
    is_literal = raw in ("[", "[[") or not _EXPANDS.search(raw) or bool(_SINGLE_QUOTED.match(raw))
    return Word("".join(shlex.split(raw.replace("\\\n", ""))), is_literal, raw)
