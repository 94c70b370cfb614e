"""Find the lines of a diff, as a forge takes an inline comment on no other."""

import re
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")


class ShownLine(NamedTuple):
    old_file: str | None  # if the file was renamed
    old_line: int | None  # if the line is unchanged


def shown_lines(diff: str) -> dict[tuple[str, int], ShownLine]:
    """Map each file and line of the new side of a git diff to its place on the old side."""
    shown: dict[tuple[str, int], ShownLine] = {}
    file, renamed_from, old, new = "", None, 0, None
    for text in diff.split("\n"):  # not splitlines, which breaks at a form feed too
        if text.startswith("diff --git "):
            file, renamed_from, new = "", None, None
        elif hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
        elif new is None:
            if text.startswith("rename from "):
                renamed_from = _path(text.removeprefix("rename from "))
            elif text.startswith("+++ "):
                file = _path(text.removeprefix("+++ ")).removeprefix("b/")
        elif text.startswith("-"):
            old += 1
        elif text.startswith("+"):
            shown[file, new] = ShownLine(renamed_from, None)
            new += 1
        elif text.startswith(" "):
            shown[file, new] = ShownLine(renamed_from, old)
            old, new = old + 1, new + 1
    return shown


def _path(text: str) -> str:
    """Undo git's quoting of a name, and drop the tab that follows one with a space."""
    text = text.removesuffix("\t")
    if not text.startswith('"'):
        return text
    unescaped = text[1:-1].encode().decode("unicode_escape")
    return unescaped.encode("latin-1").decode(errors="replace")
