"""Read a manifest's sources from the tree alone, so that every clone gets the same manifest."""

import json
import tomllib
from collections.abc import Iterator
from functools import cache
from typing import Any

from agister.common.errors import BadValue
from agister.common.size_limits import MAX_DOCUMENT
from agister.guards.manifest.rules import UNREADABLE
from agister.guards.report import Issue, Rule
from agister.guards.tree import Tree
from agister.plan.documents.guards import GUARDS
from agister.settings.catalog import Document, Settings
from agister.settings.files import Ref
from agister.settings.formats.guards import Guards
from agister.settings.layers import FOLDER, SettingsLayer


class _TreePath:
    """A path in a tree, read like one on disk."""

    def __init__(self, tree: Tree, path: str) -> None:
        self._tree, self._path = tree, path
        self.name = path.rpartition("/")[2]

    def __str__(self) -> str:
        return self._path

    def __truediv__(self, name: str) -> "_TreePath":
        return _TreePath(self._tree, f"{self._path}/{name}".removeprefix("/"))

    def is_dir(self) -> bool:
        return self._tree.resolve(self._path) in self._tree.folders

    def is_file(self) -> bool:
        return self._tree.resolve(self._path) in self._tree.files

    def is_executable(self) -> bool:
        return self._tree.kind(self._path) == "executable"

    def iterdir(self) -> Iterator["_TreePath"]:
        real = self._tree.resolve(self._path) or ""
        below = (path[len(real) :].lstrip("/") for path in self._tree.under(real))
        return (self / name for name in dict.fromkeys(path.partition("/")[0] for path in below))

    def size(self) -> int:
        return len(self.read_bytes())

    def read_bytes(self) -> bytes:
        try:
            return self._tree.read(self._path)
        except BadValue as error:
            raise OSError(error.cause) from None


class Sources:
    """The repository's own settings and package files, and the issues found in reading them."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.issues: list[Issue] = []
        self.text, self.data = cache(self._text), cache(self._data)
        root = _TreePath(tree, "")
        self.settings = Settings([SettingsLayer("repository", root / FOLDER, root)])
        self._guards = self.document(GUARDS)
        self.rules: Guards = self._guards.value if self._guards else Guards()

    @property
    def rules_file(self) -> str:
        return self._guards.sources[0].path if self._guards else f"{FOLDER}/guards.yaml"

    def report(self, rule: Rule, field: tuple[str | int, ...], message: str, fix: str) -> None:
        """Note an issue at a field of `manifest` in guards.yaml."""
        line = self._guards.problem(("manifest", *field), "").line if self._guards else 0
        self.issues.append(rule.at(self.rules_file, line, message, fix))

    def document(self, ref: Ref) -> Document | None:
        """Read a settings document, unless it has a problem."""
        document = self.settings.get(ref)
        if document and document.problems:
            first = document.problems[0]
            message = f"is left out of the manifest: {first.field or 'the file'} is not valid"
            fix = "mend what `agister check` lists; a part of a document in home cannot be listed"
            self.issues.append(UNREADABLE.at(first.file, first.line, message, fix))
            return None
        return document

    def value(self, path: str, *keys: str) -> Any:
        """Return a value in a JSON or TOML file, or None."""
        value = self.data(path)
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _text(self, path: str) -> str:
        if self.tree.resolve(path) not in self.tree.files:
            return ""
        try:
            return self.tree.text(path, MAX_DOCUMENT)
        except BadValue as error:
            self.issues.append(UNREADABLE.at(path, error.line or 0, error.cause, error.fix))
            return ""

    def _data(self, path: str) -> Any:
        if not (text := self.text(path)):
            return None
        kind = path.rpartition(".")[2].upper()
        try:
            return tomllib.loads(text) if kind == "TOML" else json.loads(text)
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", 0)
            self.issues.append(UNREADABLE.at(path, line, f"is not valid {kind}", "mend it"))
            return None
