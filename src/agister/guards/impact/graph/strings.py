"""The files, folders and programs that a source file names in its strings."""

import re
from collections.abc import Iterable, Iterator

from agister.guards.impact.graph.keys import COMMAND, ENDING, LISTED, NAME, SOURCE_ENDINGS, upwards

_MAX_LENGTH = 300
_PATH = re.compile(r"[\w.*@+/-]+")
_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|%[sd]")
_EVERYWHERE = ("__init__.py", "index.js", "index.ts")  # alone, these name no file in particular


def named_in(strings: Iterable[str], folder: str, *, runs: bool, lists: bool) -> Iterator[str]:
    """Yield the keys of what the strings name.

    Code counts only for a file that `runs` programs, and a folder of code only for one that `lists`
    folders. Otherwise every message that names the project would tie its module to all others.
    """
    for string in strings:
        if len(string) > _MAX_LENGTH:
            continue
        words = _PATH.findall(_PLACEHOLDER.sub("*", string))
        if runs:
            # A launcher can come first, as in `uv run tool`.
            yield from (COMMAND + word.rpartition("/")[2] for word in words[:3])
        for word in words:
            if len(words) == 1 or "/" in word or "." in word.strip("."):
                yield from _path_keys(word, folder, runs, lists)


def _path_keys(word: str, folder: str, runs: bool, lists: bool) -> Iterator[str]:
    parts = [part for part in word.split("/") if part.strip(".*")]
    if not parts:
        return
    *folders, name = parts
    if "*" in name or name.startswith("."):
        if not name.endswith(SOURCE_ENDINGS):
            places = upwards(folder) if lists else [folder]
            yield from (f"{ENDING}{place}/*.{name.rpartition('.')[2]}" for place in places)
        if "*" in name:
            if not folders:
                return
            name = folders.pop()
    if name.endswith(SOURCE_ENDINGS):
        if runs and folders and "*" not in folders[-1]:
            yield f"{NAME}{folders[-1]}/{name}"
        elif runs and name not in _EVERYWHERE:
            yield NAME + name
        return
    yield NAME + name
    if lists:
        yield LISTED + name
