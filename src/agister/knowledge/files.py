"""Find the files that a path stands for, and read their text."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from agister.common.errors import BadValue
from agister.common.files import MIB
from agister.common.size_limits import read_limited
from agister.common.text import is_blank, one_line
from agister.research.extract import MAX_TITLE, extract, type_of_name

MAX_FILE = 32 * MIB
MAX_TEXT = 32 * MIB  # characters; a PDF's text can be larger than its file
_SUFFIXES = {
    *(".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc"),
    *(".html", ".htm", ".xhtml", ".pdf"),
}
_HEADING = re.compile(r"\A(?:---\n.*?\n---\n)?\s*# +([^\n]+)", re.DOTALL)


def is_document(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def files_under(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Yield a folder's files in order, without hidden ones and installed packages."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if not _is_left_out(Path(parent, name)))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _is_left_out(folder: Path) -> bool:
    is_installed = folder.name == "node_modules" or os.path.lexists(folder / "pyvenv.cfg")
    return is_installed or folder.name.startswith(".")


def read_file(path: Path) -> bytes:
    """Raises OSError or BadValue."""
    if path.exists() and not path.is_file():
        raise BadValue("is not a regular file", "save its text in one")
    return read_limited(path, MAX_FILE)


def title_and_text(path: Path, data: bytes) -> tuple[str, str]:
    """Read a document by its suffix, or else as text. Raises BadValue or AgisterError."""
    read = extract(data, type_of_name(path.name) or "text/plain")
    if is_blank(read.text):
        raise BadValue("has no text", "leave it out")
    if len(read.text) > MAX_TEXT:
        raise BadValue(f"has over {MAX_TEXT:,} characters", "split it")
    heading = _HEADING.match(read.text[:10_000])
    return read.title or (one_line(heading[1], MAX_TITLE) if heading else ""), read.text
