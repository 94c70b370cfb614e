"""The keys that a path offers, whether or not the file is there."""

import re
import sys
from collections.abc import Container, Iterator

from agister.guards.impact.graph import keys
from agister.guards.impact.graph.keys import folder_of, upwards
from agister.guards.impact.graph.script_source import without_ending
from agister.guards.test_names import is_test_path

_is_test_name = re.compile(r"test_|conftest\.py|.*[._](?:test|spec)\.\w+$").match
_TEST_FOLDERS = ("test", "tests", "__tests__")
_PLATFORMS = (".ios", ".android", ".native", ".web")
_SNAPSHOT = re.compile(r"__snapshots__/([^/]+?)(?:\.snap|\.ambr|/.*)$")


class Offers:
    """Lists keys for one search. Those that a whole folder shares are listed once."""

    def __init__(self, files: Container[str], wanted: Container[str], *, packages: bool) -> None:
        self._files, self._wanted, self._has_packages = files, wanted, packages
        self._listed: set[tuple[str, str]] = set()
        self._import_names: dict[str, list[str]] = {}

    def of(self, path: str) -> list[str]:
        folder, _, name = path.rpartition("/")
        offered = [keys.NAME + name]
        if name.endswith(keys.PYTHON_ENDINGS):
            kind = "python"
            offered += self._python(folder, name.rpartition(".")[0])
        else:
            kind = "script" if name.endswith(keys.SCRIPT_ENDINGS) else "data"
            offered += _script(path)
            if self._has_packages and not is_test_path(path):
                offered.append(keys.SHIPPED + path)
        if kind == "data":
            stem, _, ending = name.rpartition(".")
            offered.append(keys.NAME + stem)
            offered += (f"{keys.ENDING}{above}/*.{ending}" for above in upwards(folder))
        else:
            offered.append(f"{keys.NAME}{folder.rpartition('/')[2]}/{name}")
        # A test seldom lists other tests, though it may list a folder with the name of theirs.
        if (folder, "listed") not in self._listed and not _is_test_name(name):
            self._listed.add((folder, "listed"))
            offered += (keys.LISTED + part for part in _telling_names(folder))
        if (folder, kind) not in self._listed:
            self._listed.add((folder, kind))
            offered += self._of_folder(folder, kind)
        return offered

    def _of_folder(self, folder: str, kind: str) -> Iterator[str]:
        if kind == "data":
            yield from (keys.NAME + name for name in _telling_names(folder))
        for above in upwards(folder):
            if kind == "python":
                yield keys.PYTHON_IN + above
                yield from (keys.MODULES_IN + start[:-1] for start in self._starts(above) if start)
            else:
                yield keys.SCRIPTS_IN + above

    def _python(self, folder: str, stem: str) -> list[str]:
        if stem == "__init__":
            names = [keys.MODULE + start[:-1] for start in self._starts(folder)]
            return [keys.PYTHON_PATH + folder, *names]
        offered = [keys.PYTHON_PATH + (f"{folder}/{stem}" if folder else stem)]
        offered += [keys.MODULE + start + stem for start in self._starts(folder)]
        if stem == "conftest":
            offered.append(keys.PYTHON_SETUP + folder)
        return offered

    def _starts(self, folder: str) -> list[str]:
        """List how the name of a module in this folder may start: `a/b/`, `b/`, or with nothing."""
        if folder not in self._import_names:
            above, _, name = folder.rpartition("/")
            starts = [f"{start}{name}/" for start in self._starts(above)] if folder else []
            if name in sys.stdlib_module_names and f"{above}/__init__.py" in self._files:
                starts = [start for start in starts if start != f"{name}/"]
            self._import_names[folder] = [*starts, ""] if self._may_be_root(folder) else starts
        return self._import_names[folder]

    def _may_be_root(self, folder: str) -> bool:
        """Whether the folder may be on sys.path. A package is only if something puts it there."""
        name = folder.rpartition("/")[2]
        return (
            f"{folder}/__init__.py" not in self._files
            or keys.IMPORT_ROOT + name in self._wanted
            or name in (*_TEST_FOLDERS, "src")
        )


def snapshot_owners(path: str) -> list[str]:
    """List the test files that a snapshot may belong to."""
    if found := _SNAPSHOT.search(path):
        owner = path[: found.start()] + found[1]
        return [owner, f"{owner}.py"]
    return []


def _telling_names(folder: str) -> list[str]:
    """List the names by which code may find a folder. Test data is not found by its package's."""
    names = folder.split("/")
    inside = max((at + 1 for at, name in enumerate(names) if name in _TEST_FOLDERS), default=0)
    return names[inside:] or names[-1:]


def _script(path: str) -> list[str]:
    names = [module := without_ending(path)]
    if module.endswith(_PLATFORMS):
        names.append(module := module.rpartition(".")[0])
    if module.rpartition("/")[2] == "index" or path.rpartition("/")[2] == "package.json":
        names.append(folder_of(module))
    offered = [keys.SCRIPT_PATH + name for name in names]
    if "__mocks__/" in module:  # it stands in for its neighbour, or for a package
        above, _, name = module.partition("__mocks__/")
        offered += (keys.SCRIPT_PATH + above + name, keys.SPECIFIER + name)
    return offered
