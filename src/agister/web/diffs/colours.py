"""The syntax colours of a diff's lines. Each file's are found once, and remembered."""

import json
import os
import sys
from contextlib import suppress
from functools import lru_cache
from threading import Lock

from pygments.lexers import find_lexer_class_for_filename

from agister.common.errors import AgisterError
from agister.common.processes.blocking import run_child
from agister.reports.patches import Line

_TIMEOUT = 30.0
_MAX_REMEMBERED = 8_000_000  # characters of code

_Source = tuple[str, tuple[str, ...]]  # a language, and the texts to read in it
_remembered: dict[_Source, list[str]] = {}
_lock = Lock()


def colours_of(files: list[tuple[str, list[Line]]]) -> list[list[str]]:
    """For each line of each file, return a letter for each character, or none if it is plain."""
    sides = [_sides(lines) for _, lines in files]
    sources = [
        (_language(path.rpartition("/")[2]), tuple(_text(lines, side) for side in own))
        for (path, lines), own in zip(files, sides, strict=True)
    ]
    found = _looked_up([source for source in sources if all(source)])
    coloured = []
    for (_, lines), own, source in zip(files, sides, sources, strict=True):
        colours = [""] * len(lines)
        for side, letters in zip(own, found.get(source, ()), strict=False):
            at = 0
            for index in side:
                length = len(_code(lines[index]))
                colours[index] = letters[at : at + length]
                at += length + 1
        coloured.append(colours)
    return coloured


@lru_cache(maxsize=4096)
def _language(name: str) -> str:
    lexer = find_lexer_class_for_filename(name) if name else None
    return lexer.aliases[0] if lexer and lexer.aliases and lexer.aliases[0] != "text" else ""


def _sides(lines: list[Line]) -> list[list[int]]:
    """List the lines of each hunk's old and new text, as the two are no one program."""
    sides: list[list[int]] = []
    for index, line in enumerate(lines):
        if line.sign == "@":
            sides += [[], []]
        if line.old is not None:
            sides[-2].append(index)
        if line.new is not None:
            sides[-1].append(index)
    return list(filter(None, sides))


def _code(line: Line) -> str:
    return line.text.removesuffix("\r")


def _text(lines: list[Line], side: list[int]) -> str:
    return "".join(f"{_code(lines[index])}\n" for index in side)


def _looked_up(sources: list[_Source]) -> dict[_Source, list[str]]:
    with _lock:
        found = {source: _remembered[source] for source in sources if source in _remembered}
    missing = sorted({*sources} - found.keys(), key=_size)  # time runs out on the largest
    if missing:
        found.update(zip(missing, _lexed(missing), strict=True))
        with _lock:
            if sum(map(_size, _remembered)) > _MAX_REMEMBERED:
                _remembered.clear()
            _remembered.update(found)
    return found


def _size(source: _Source) -> int:
    return sum(map(len, source[1]))


def _lexed(sources: list[_Source]) -> list[list[str]]:
    argv = [sys.executable, "-P", "-m", "agister.web.diffs.lexing"]
    with suppress(AgisterError, OSError, ValueError):
        stdin = json.dumps(sources).encode()
        done = run_child(argv, env=os.environ, name="Pygments", stdin=stdin, timeout=_TIMEOUT)
        return list(json.loads(done.stdout))
    return [[] for _ in sources]
