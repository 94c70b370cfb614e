"""Read a unified diff: its files, what happened to each, and their numbered lines."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

# Each line of content starts with a sign, so none can pass for either of these.
_FILE = re.compile(r"^diff --git ", re.MULTILINE)
_HUNK = re.compile(r"^@@ -(\d{1,12})(?:,\d+)? \+(\d{1,12})(?:,\d+)? @@", re.MULTILINE)
_FIELD = re.compile(
    r"^((?:rename|copy) (?:from|to)|(?:old|new|new file|deleted file) mode|index) (.*)",
    re.MULTILINE,
)
_BINARY = re.compile(r"^(?:GIT binary patch$|Binary files )", re.MULTILINE)

Change = Literal["added", "deleted", "modified", "renamed", "copied"]


class Line(NamedTuple):
    sign: str  # +, - or a space; @ for a hunk's header, and \ for "No newline at end of file"
    text: str
    old: int | None = None
    new: int | None = None


class FilePatch(NamedTuple):
    path: str  # empty in a diff of two texts
    hunks: str
    change: Change = "modified"
    old_path: str | None = None  # if it was renamed or copied
    old_mode: str | None = None
    new_mode: str | None = None
    is_binary: bool = False

    @property
    def added(self) -> int:
        return self.hunks.count("\n+")

    @property
    def removed(self) -> int:
        return self.hunks.count("\n-")

    def lines(self) -> Iterator[Line]:
        old = new = 0
        for found in re.finditer(r"[^\n]*\n|[^\n]+", self.hunks):  # a form feed ends no line
            text = found[0].removesuffix("\n")
            sign = text[:1] or " "
            if hunk := _HUNK.match(text):
                old, new = int(hunk[1]), int(hunk[2])
                yield Line("@", text)
            elif sign in "+- ":
                is_old, is_new = sign != "+", sign != "-"
                yield Line(sign, text[1:], old if is_old else None, new if is_new else None)
                old, new = old + is_old, new + is_new
            else:
                yield Line("\\", text.removeprefix("\\ "))


class Patch(NamedTuple):
    note: str  # what stands before the first file
    files: list[FilePatch]


def text_of_patch(patch: bytes) -> str:
    """Spell out bytes that are not UTF-8, so that two names or lines that differ stay different."""
    return patch.decode(errors="backslashreplace")


def parse_patch(text: str) -> Patch:
    """Split a diff into its files. Their lines are read only when they are asked for."""
    note, *sections = _FILE.split(text)
    if not sections and (hunk := _HUNK.search(text)):
        return Patch("", [FilePatch("", text[hunk.start() :])])
    return Patch(note.strip(), list(map(_file, sections)))


def _file(section: str) -> FilePatch:
    hunk = _HUNK.search(section)
    head, hunks = (section[: hunk.start()], section[hunk.start() :]) if hunk else (section, "")
    names, _, head = head.partition("\n")
    fields = dict(_FIELD.findall(head))
    mode = fields.get("index", "").partition(" ")[2] or None
    file = FilePatch(
        path="",
        hunks=hunks,
        old_mode=fields.get("old mode") or fields.get("deleted file mode") or mode,
        new_mode=fields.get("new mode") or fields.get("new file mode") or mode,
        is_binary=bool(_BINARY.search(head)),
    )
    if source := fields.get("rename from") or fields.get("copy from"):
        path = _unquoted(fields.get("rename to") or fields.get("copy to", ""))
        moved: Change = "renamed" if "rename from" in fields else "copied"
        return file._replace(path=path, old_path=_unquoted(source), change=moved)
    # The name stands twice, and may itself hold " b/".
    file = file._replace(path=_unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/"))
    if "new file mode" in fields:
        return file._replace(change="added")
    return file._replace(change="deleted") if "deleted file mode" in fields else file


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name
    unescaped = name[1:-1].encode().decode("unicode_escape", errors="replace")
    return text_of_patch(unescaped.encode("latin-1", errors="replace"))
