"""Check that a named path exists, and judge how sure its absence is."""

import posixpath
import re
from collections import defaultdict
from functools import cached_property
from typing import Literal, NamedTuple

from agister.common.errors import BadValue
from agister.common.path_patterns import matches
from agister.common.text import closest
from agister.guards.instructions.dependencies import dependencies_of, package_name
from agister.guards.instructions.finding import folders_above
from agister.guards.instructions.history import History
from agister.guards.tree import Tree

Absence = Literal[
    "gone",  # a recent commit had it
    "missing",  # its first folder exists
    "unanchored",  # not even that does
    "unknown",  # this may be only a part of the repository, or it may mean another path
]

_PATH = re.compile(r"(?:[\w.@+-]{1,200}/){0,30}[\w.@+-]{0,200}")
_POSITION = re.compile(r"(?:::|#|:)[\w:.,#()\[\]-]*$")
_FILE_ENDING = re.compile(
    r"\.(?:md[cx]?|rst|txt|pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|php|java|kts?|swift|cs|exs?|dart|"
    r"[ch](?:c|pp)?|sh|ps1|sql|proto|jsonc?|ya?ml|toml|ini|cfg|xml|html|s?css|mk|png|svg)$"
)
_BUILT = (
    *("node_modules", ".venv", "venv", ".git", "dist", "build", "_build", "target", "out", "tmp"),
    *("coverage", "__pycache__", "generated", ".cache", ".next", "*.local.*", "vendor"),
)
_IN_ANY_FOLDER = ("README.md", "AGENTS.md", "CLAUDE.md")  # another of the name is another text


class Absent(NamedTuple):
    absence: Absence
    places: list[str]  # where it would be, from the root; the likeliest comes first


def path_in(text: str) -> str | None:
    """Return the relative path that a text may be, without a line number or a test's name."""
    path = _POSITION.sub("", text.strip()[:1000])
    is_path = _PATH.fullmatch(path) and re.search(r"[^\W\d]", path) and path[0] not in "@-"
    return path if is_path else None


def is_plainly_a_path(name: str) -> bool:
    """Whether it cannot as well be a branch, a method, a host, a module or a kind of file."""
    first, slash, _ = name.removeprefix("./").partition("/")
    if not (slash or name.startswith("./")) or (slash and "." in first.lstrip(".")):
        return False
    if re.fullmatch(r"[A-Z]\w*/[A-Z]\w*\.js", name):  # as in React/Next.js
        return False
    return bool(_FILE_ENDING.search(name)) or (name.endswith("/") and name.count("/") > 1)


class PathChecker:
    def __init__(self, tree: Tree, history: History) -> None:
        self._tree, self._history = tree, history

    def absent(self, name: str, bases: list[str], *, is_exact: bool) -> Absent | None:
        """Look for a path from each base. Unless `is_exact`, it may be short for a longer one."""
        places: dict[str, str] = {}
        for base in bases:
            if (place := self._tree.resolve(posixpath.join(base, name))) is not None:
                places.setdefault(place, base)
            elif base == bases[0]:
                return None  # it leaves the repository
        if any(map(self._may_exist, places)):
            return None
        is_elsewhere = self._ends_some_path(name)
        if is_elsewhere and not is_exact:
            return None
        if gone := [place for place in places if place in self._history.paths]:
            return Absent("gone", gone)
        if matches(_BUILT, name):
            return None
        first = re.match(r"(?:\.\.?/)*[^/]*", name)
        anchored = [
            place
            for place, base in places.items()
            if first and self._tree.resolve(posixpath.join(base, first[0])) in self._tree.folders
        ]
        absence: Absence = "missing" if anchored else "unanchored"
        may_be_foreign = not anchored and (
            self._may_be_packed_by_npm
            or (not is_exact and package_name(name.partition("/")[0]) in self._dependencies)
        )
        if is_elsewhere or self.is_published or may_be_foreign:
            absence = "unknown"
        return Absent(absence, list(dict.fromkeys([*anchored, *places])))

    def likely_meant(self, written: str, place: str) -> str | None:
        """Find the path from the root, the only one of its name, or a similar one in its folder."""
        if written in self._tree.files:
            return written
        folder, name = posixpath.split(place)
        same = [path for path in self._by_name.get(name, ()) if self._tree.exists(path)]
        if len(same) == 1 and name not in _IN_ANY_FOLDER:
            return same[0]
        if written.endswith("/"):
            return None  # no file is meant
        beside = {
            posixpath.basename(path).lower(): path
            for path in self._tree.files
            if path.rpartition("/")[0] == folder
        }
        stem, ending = posixpath.splitext(name.lower())
        close = closest(stem, (other.removesuffix(ending) for other in beside))
        return beside.get(close + ending) if close else None

    @cached_property
    def is_published(self) -> bool:
        """Whether this is an unpacked package, which holds only some of its repository's files."""
        top = (folder for folder in self._tree.folders if "/" not in folder)
        if "PKG-INFO" in self._tree.files or any(name.endswith(".dist-info") for name in top):
            return True
        try:
            return self._may_be_packed_by_npm and '"files"' in self._tree.text("package.json")
        except BadValue:
            return False

    @cached_property
    def _dependencies(self) -> set[str]:
        return dependencies_of(self._tree)

    @property
    def _may_be_packed_by_npm(self) -> bool:
        """npm never packs a .gitignore."""
        return "package.json" in self._tree.files and ".gitignore" not in self._tree.files

    def _may_exist(self, place: str) -> bool:
        above = folders_above(place)
        if any(self._tree.kind(folder) == "submodule" for folder in above):
            return True
        return place in self._by_name.get(posixpath.basename(place), ())

    def _ends_some_path(self, name: str) -> bool:
        end = "/" + posixpath.normpath(name)
        return any(path.endswith(end) for path in self._by_name.get(posixpath.basename(end), ()))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """The paths, and the ways that code imports them, by their last part."""
        paths = set(self._tree.files | self._tree.folders)
        for path in self._tree.files:
            stem, ending = posixpath.splitext(path)
            if ending in (".py", ".js", ".jsx", ".ts", ".tsx", ".in", ".example", ".template"):
                paths.add(stem)
            if ending in (".ts", ".tsx"):
                paths.add(f"{stem}.js")
        found = defaultdict(list)
        for path in paths:
            found[path.rpartition("/")[2]].append(path)
        return found
