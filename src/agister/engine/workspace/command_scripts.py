"""Follow a command into the scripts and recipes that it names, without running it."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

RECIPES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
_HEAD = 256 * 1024  # how much of a file is read
_MAX_FILES = 100
_WORD = re.compile(r"[\w./+-]+")
_IN_USERS_HOME = re.compile(r"""(?:~|\$HOME|\$\{HOME\})["']?/["']?([\w./+-]+)""")


def words_in(text: str) -> list[str]:
    """List the words that may be paths. Those after `~/` or `$HOME/` also come expanded."""
    expanded = (os.path.expanduser(f"~/{rest}") for rest in _IN_USERS_HOME.findall(text))  # noqa: PTH111 (Path raises)
    return [*_WORD.findall(text), *expanded]


def named_files(
    texts: Iterable[str], root: Path, is_followed: Callable[[str, str], bool] | None = None
) -> dict[str, str]:
    """Read each file that the texts name, each that those name, and so on.

    `is_followed` is given a file's name and text. Binary files are never followed.
    """
    reached: dict[str, str] = {}
    pending, seen = list(texts), set[str]()
    while pending:
        for name in (n for word in words_in(pending.pop()) for n in RECIPES.get(word, [word])):
            if name in seen or len(reached) >= _MAX_FILES:
                continue
            seen.add(name)
            text = read_start(root / name)
            if text and "\0" not in text and (is_followed is None or is_followed(name, text)):
                reached[name] = text
                pending.append(text)
    return reached


def read_start(path: Path) -> str:
    """Return the start of a regular file as text, or nothing if it cannot be read."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path raises for a long name)
        return ""
    try:
        with path.open("rb") as file:
            return os.fsdecode(file.read(_HEAD))
    except OSError:
        return ""
