"""The keys that a path offers, whether or not the file is there."""

import re
import sys
from collections.abc import Container, Iterator

from agister.guards.impact.graph import keys
from agister.guards.impact.graph.keys import folder_of, upwards
from agister.guards.impact.graph.script_source import without_ending
from agister.guards.test_names import is_test_path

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
            offered += (keys.NAME + stem, f"{keys.NAME}*.{ending}")
        else:
            offered.append(f"{keys.NAME}{folder.rpartition('/')[2]}/{name}")
        if (folder, kind) not in self._listed:
            self._listed.add((folder, kind))
            offered += self._of_folder(folder, kind)
        return offered

    def _of_folder(self, folder: str, kind: str) -> Iterator[str]:
        for above in upwards(folder):
            name = above.rpartition("/")[2]
            yield keys.LISTED + name
            if kind == "python":
                yield keys.PYTHON_IN + above
                yield from (keys.MODULES_IN + start[:-1] for start in self._starts(above) if start)
            else:
                yield keys.SCRIPTS_IN + above
            if kind == "data":
                yield keys.NAME + name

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
        return (
            f"{folder}/__init__.py" not in self._files
            or keys.IMPORT_ROOT + folder.rpartition("/")[2] in self._wanted
            or is_test_path(f"{folder}/")
        )


def snapshot_owners(path: str) -> list[str]:
    """List the test files that a snapshot may belong to."""
    if found := _SNAPSHOT.search(path):
        owner = path[: found.start()] + found[1]
        return [owner, f"{owner}.py"]
    return []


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
