"""Name the packages that a repository depends on, since instructions cite their files too."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import msgspec

from agister.common.errors import BadValue
from agister.guards.tree import Tree

_MAX_BYTES = 32 * 1024 * 1024  # a lock file often passes the usual limit


class _Project(msgspec.Struct, rename="kebab"):
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}


class _Pyproject(msgspec.Struct):
    project: _Project = msgspec.field(default_factory=_Project)


class _Package(msgspec.Struct, rename="camel"):
    dependencies: dict[str, object] = {}
    dev_dependencies: dict[str, object] = {}
    peer_dependencies: dict[str, object] = {}


def _declared(text: str) -> list[str]:
    project = msgspec.toml.decode(text, type=_Pyproject).project
    groups = (project.dependencies, *project.optional_dependencies.values())
    return [name for group in groups for line in group for name in re.findall(r"^[\w.-]+", line)]


def _installed_by_npm(text: str) -> list[str]:
    package = msgspec.json.decode(text, type=_Package)
    return [*package.dependencies, *package.dev_dependencies, *package.peer_dependencies]


def _locked(text: str) -> list[str]:
    """Programs write these files in one layout, and parsing a large one takes a second."""
    return re.findall(r'(?m)^name = "([\w.-]+)"$', text)


_READERS: dict[str, Callable[[str], Iterable[str]]] = {
    "pyproject.toml": _declared,
    "package.json": _installed_by_npm,
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "Cargo.lock"), _locked),
}


def package_name(name: str) -> str:
    """Give the one spelling that a package and its folder share."""
    return re.sub(r"[_.]", "-", name.lower())


def dependencies_of(tree: Tree) -> set[str]:
    """Read the root's files. A name that one of the repository's folders has is its own."""
    names: set[str] = set()
    for path, read in _READERS.items():
        with suppress(BadValue, msgspec.DecodeError, RecursionError):
            names.update(map(package_name, read(tree.text(path, _MAX_BYTES))))
    return names - {package_name(folder.rpartition("/")[2]) for folder in tree.folders}
