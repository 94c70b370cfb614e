"""TOML into nodes. tomllib keeps no positions, so a scan for keys finds the lines."""

import re
import tomllib
from typing import Any, NamedTuple

from agister.settings.parse.nodes import (
    MAX_DEPTH,
    MAX_NODES,
    TOO_DEEP,
    Path,
    SettingsFile,
    SettingsNode,
)
from agister.settings.problems import paste_fix

_PART = r"""(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')"""
_KEY = rf"{_PART}(?>[ \t]*+\.[ \t]*+{_PART})*+"
_STATEMENT = re.compile(rf"[ \t]*(?:(\[\[?)[ \t]*({_KEY})[ \t]*\]|({_KEY})[ \t]*=)")
_LONG_KEY = re.compile(rf"(?m)(?:^|[{{,])[ \t\[]*+(?:{_PART}[ \t]*+\.[ \t]*+){{{MAX_DEPTH}}}")
_TOO_MANY = f"is over the limit of {MAX_NODES:,} nodes"


class _Float(NamedTuple):
    typed: str


def read_toml(text: str, source: SettingsFile) -> SettingsNode:
    # tomllib is slow on what is over the limits, so the plain cases are refused before it runs.
    if long_key := _LONG_KEY.search(text):
        raise source.unreadable(text.count("\n", 0, long_key.start()) + 1, *TOO_DEEP)
    if len(text) > MAX_NODES and _separators(text) > MAX_NODES:
        raise source.unreadable(1, _TOO_MANY, "make it smaller")
    try:
        document = tomllib.loads(text, parse_float=_Float)
    except RecursionError:
        raise source.unreadable(1, *TOO_DEEP) from None
    except ValueError as error:
        message, _, place = str(error).partition(" (at ")
        line = int(at[1]) if (at := re.match(r"line (\d+)", place)) else text.count("\n") or 1
        statement = _STATEMENT.match(text.split("\n")[line - 1])
        field = (statement[2] or statement[3]) if statement else ""
        if message.startswith(("Cannot overwrite", "Cannot declare", "Duplicate")):
            raise source.unreadable(line, "is given twice", "keep one", field) from None
        fix = paste_fix(text, line) or "put text in quotes, and close each quote and bracket"
        raise source.unreadable(line, f"is not valid TOML ({message})", fix, field) from None
    lines = _lines(text)
    count = 0

    def build(value: Any, path: Path, line: int) -> SettingsNode:
        nonlocal count
        count += 1
        line = lines.get(path, line)
        if count > MAX_NODES:
            raise source.unreadable(line, _TOO_MANY, "make it smaller")
        if isinstance(value, dict | list) and len(path) >= MAX_DEPTH:
            raise source.unreadable(line, *TOO_DEEP)
        typed = ""
        if isinstance(value, dict):
            value = {key: build(item, (*path, key), line) for key, item in value.items()}
        elif isinstance(value, list):
            value = [build(item, (*path, index), line) for index, item in enumerate(value)]
        elif isinstance(value, _Float):
            typed = value.typed
            value = float(typed) if abs(float(typed)) < 1e300 else typed
        elif isinstance(value, int) and abs(value) < 2**63:
            typed = str(value).lower()
        else:
            value = str(value)
        return SettingsNode(value, source, line, typed)

    return build(document, (), 1)


def _separators(text: str) -> int:
    bare = re.sub(r'''(?s)""".*?"""|\'\'\'.*?\'\'\'|"[^"\n]*+"|'[^'\n]*+'|#[^\n]*+''', "", text)
    return max(bare.count(","), bare.count("=") + bare.count("."), bare.count("["))


def _lines(text: str) -> dict[Path, int]:
    lines: dict[Path, int] = {}
    entries: dict[Path, int] = {}  # the latest index of each array of tables
    table: Path = ()
    in_string = False
    for number, line in enumerate(text.split("\n"), 1):
        if not in_string and (statement := _STATEMENT.match(line)):
            brackets, header, key = statement.groups()
            path = () if header else table
            parts = [part.strip("\"'") for part in re.findall(_PART, header or key)]
            for position, part in enumerate(parts, 1):
                path = (*path, part)
                lines.setdefault(path, number)
                if brackets == "[[" and position == len(parts):
                    entries[path] = entries.get(path, -1) + 1
                if path in entries:
                    path = (*path, entries[path])
                    lines.setdefault(path, number)
            table = path if header else table
        in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
    return lines
