"""The file and line that a finding means, however its agent spelt them."""

import posixpath
import re
from collections.abc import Container, Iterable


def place_of(file: str, line: int | None, roots: Iterable[str]) -> tuple[str, int | None]:
    """Spell the file from the repository's root, where the agent gave `./a`, `a:7` or all of it."""
    if match := re.fullmatch(r"(.+?):([1-9][0-9]{0,8})(?:[-:][0-9]+)?", file):
        file, line = match[1], line or int(match[2])
    file = posixpath.normpath(file)
    root = next((root for root in roots if file.startswith(f"{root}/")), None)
    return file[len(root) + 1 :] if root else file, line


def without_diff_prefix(file: str, changed: Container[str]) -> str:
    """Drop `a/` or `b/` where only the rest names a changed file. Either may be a real folder."""
    is_prefixed = file.startswith(("a/", "b/")) and file not in changed and file[2:] in changed
    return file[2:] if is_prefixed else file
