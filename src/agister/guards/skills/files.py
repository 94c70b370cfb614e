"""List the files of a tree of skills, by their paths within it."""

import posixpath
from collections.abc import Sequence

from agister.common.path_patterns import matches
from agister.guards.skills.layout import is_below
from agister.guards.tree import Tree

# A folder's own notes and hidden files, such as the `.system` that Codex keeps, and litter.
_UNMIRRORED = (
    "/.*",
    "/README*",
    ".DS_Store",
    "Thumbs.db",
    "__pycache__/",
    "*.swp",
    "*~",
    "*.partial",
)
_MAX_DEPTH = 4  # of links to folders, each of which can multiply the files


def is_mirrored(name: str, unmirrored: Sequence[str]) -> bool:
    return not matches((*_UNMIRRORED, *unmirrored), name)


def entries_in(tree: Tree, folder: str) -> dict[str, str]:
    """Map each name below a folder to its path. A link is an entry like any other."""
    return {
        path[len(folder) :].lstrip("/") if folder else path: path for path in tree.under(folder)
    }


def files_in(tree: Tree, folder: str, above: tuple[str, ...] = ()) -> dict[str, str]:
    """Map each name to the real file, through links. A link that leads to none maps to itself."""
    files = {}
    for name, path in entries_in(tree, folder).items():
        real = tree.resolve(path) if tree.kind(path) == "link" else path
        if real in tree.files:
            files[name] = real
        elif real in tree.folders and _may_enter(real, (*above, path)):
            inner = files_in(tree, real, (*above, path))
            files |= {posixpath.join(name, below): file for below, file in inner.items()}
        else:
            files[name] = path
    return files


def _may_enter(folder: str, links: tuple[str, ...]) -> bool:
    return len(links) <= _MAX_DEPTH and not any(is_below(link, folder) for link in links)


def is_regular(tree: Tree, path: str) -> bool:
    return tree.kind(path) in ("file", "executable")


def with_parents(name: str) -> list[str]:
    """List `a`, `a/b` and `a/b/c` for `a/b/c`."""
    parts = name.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]


def comparable(data: bytes) -> bytes:
    """Make a text's line ends plain, since a checkout may convert them in one folder only."""
    return data if b"\0" in data else data.replace(b"\r\n", b"\n")
