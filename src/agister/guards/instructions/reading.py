"""Read instruction files, and the files that they import."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agister.common.errors import BadValue
from agister.common.files import decode_text
from agister.guards.instructions import rules
from agister.guards.instructions.finding import folders_above, scope_of
from agister.guards.instructions.history import ignored_among
from agister.guards.instructions.markdown import Outline, outline_of
from agister.guards.report import Issue
from agister.guards.tree import Tree

MAX_BYTES = 1 << 20
_LFS_POINTER = b"version https://git-lfs."


class File(NamedTuple):
    path: str
    real: str  # where its links lead
    data: bytes
    text: str
    outline: Outline
    imports: list[str]  # the Markdown files that it brings in with `@`

    @property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n") if self.text else []


def read_files(tree: Tree, paths: Iterable[str]) -> tuple[dict[str, File], list[Issue]]:
    files: dict[str, File] = {}
    issues = []
    waiting = list(dict.fromkeys(paths))
    for path in waiting:
        try:
            files[path] = _read(tree, path)
        except BadValue as error:
            issues.append(_why_unread(tree, path, error))
        else:
            waiting += [other for other in files[path].imports if other not in waiting]
    return dict(sorted(files.items())), issues


def reached_from(file: File, files: dict[str, File]) -> list[File]:
    """List a file, and the others that it imports or sends the agent to, at any depth."""
    found = [file]
    for current in found:
        for other in _named_by(current, files):
            if all(other.real != known.real for known in found):
                found.append(other)
    return found


def _named_by(file: File, files: dict[str, File]) -> Iterator[File]:
    bases = (posixpath.dirname(file.path), scope_of(file.path), "")
    # A copy often keeps the name of its source as its title.
    text = re.sub(r"(?m)^#+ \S+$", "", file.text)
    names = {name.rstrip(".") for name in re.findall(r"[\w./-]+", text) if "." in name}
    paths = list(file.imports)
    for name in sorted(names):
        choices = (posixpath.normpath(posixpath.join(base, name.lstrip("/"))) for base in bases)
        paths.append(next((path for path in choices if path in files), ""))
    return (files[path] for path in paths if path in files)


def _read(tree: Tree, path: str) -> File:
    data = tree.read(path, MAX_BYTES)
    if data.startswith(_LFS_POINTER):
        raise BadValue("is a pointer of Git LFS, and not the text", "run `git lfs pull`")
    text = decode_text(data)
    outline = outline_of(text)
    real = tree.resolve(path) or path
    imported = (
        tree.resolve(posixpath.join(posixpath.dirname(start), mention.text))
        for mention in outline.mentions
        if mention.form == "import" and mention.text.endswith((".md", ".mdc"))
        for start in (path, real)
    )
    imports = [other for other in dict.fromkeys(imported) if other and other in tree.files]
    return File(path, real, data, text, outline, imports)


def _why_unread(tree: Tree, path: str, error: BadValue) -> Issue:
    real = tree.resolve(path)
    if tree.kind(path) == "link" and real not in tree.files:
        if (
            real is None
            or any(tree.kind(folder) == "submodule" for folder in folders_above(real))
            or ignored_among(tree.root, [real])
        ):
            message = "is a link to no file that this repository holds, so it is not checked"
            return rules.OUTSIDE_LINK.at(path, 0, message, "put the text in the repository")
        message = f"is a link to {real}, which does not exist"
        return rules.UNREADABLE.at(path, 0, message, "create that file, or mend the link")
    return rules.UNREADABLE.at(path, error.line or 0, error.cause, error.fix)
