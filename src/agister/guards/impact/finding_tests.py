"""Find the files that a runner can be given as tests, and those whose names fit another file."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from agister.common.errors import BadValue
from agister.common.path_patterns import matches
from agister.guards.impact.pytest_settings import SECTIONS, PytestSettings, pytest_settings
from agister.guards.tree import Tree
from agister.settings.formats.guards.impact import ImpactRules

_SCRIPT = r"\.[cm]?[jt]sx?"
_BY_NAME = re.compile(
    rf"(?:test_.*|.*_test|tests)\.py|(?:.*[._-](?:test|spec)|test-.*){_SCRIPT}"
    r"|.*_(?:test|spec|unittest)\.(?:go|rb|exs|dart|c|cc|cpp|sh|lua)|test_.*\.(?:rb|sh|c|cpp)"
    r"|.*(?:Tests?|Spec)\.(?:java|kt|scala|cs|swift|php)|.*\.bats"
)
_BY_FOLDER = re.compile(
    r"(?!.*\b(?:_*fixtures?_*|support|helpers?|__mocks__)/|.*\.d\.ts\Z)"
    rf"(?:(?:.*/)?(?:tests?|__tests__)/.*|(?:packages/[^/]+/)?test){_SCRIPT}"
    r"|(?:.*/)?tests/[^/]+\.rs|(?:.*/)?tests?/(?:.*/)?test[^/]*\.py"
)
_NEVER_COLLECTED = re.compile(r"(?:^|/)(?:\.[^/]+|node_modules|vendor|venv|testdata)/")
# Such as src/app/test_runner.py, in a project whose pytest is told to search elsewhere.
_PRODUCT_MODULE = re.compile(r"src/(?!(?:.*/)?tests?/).*\.py")
_TEST_WORD = re.compile(r"^test[_-]|[_-](?:test|spec|unittest)$|(?<=.)(?:Tests?|Spec)$")
_NAMES_ITS_FOLDER = ("__init__", "__main__", "index", "mod", "main", "tests", "test")


def find_tests(tree: Tree, rules: ImpactRules) -> list[str]:
    if rules.tests:
        found = {path for path in tree.files if matches(rules.tests, path)}
    else:
        own_names = _pytest_names(tree)
        found = {
            path
            for path in tree.files
            if is_test_name(path)
            or (own_names and path.endswith(".py") and matches(own_names, path))
        }
        found = {path for path in found if not _NEVER_COLLECTED.search(path)}
        if places := root_pytest_settings(tree).testpaths:
            searched = [f"/{place}" for place in places]
            found -= {p for p in found if _PRODUCT_MODULE.fullmatch(p) and not matches(searched, p)}
    return sorted(
        path
        for path in found
        if not matches(rules.not_tests, path)
        and path.rpartition("/")[2] not in ("conftest.py", "__init__.py")
    )


def is_test_name(path: str) -> bool:
    by_name = _BY_NAME.fullmatch(path.rpartition("/")[2])
    return bool(by_name or ("test" in path and _BY_FOLDER.fullmatch(path)))


def _pytest_names(tree: Tree) -> tuple[str, ...]:
    """Return the patterns that pytest's `python_files` gives, each below its own project."""
    places = (path.rpartition("/") for path in tree.files)
    patterns: list[str] = []
    for folder in sorted({folder for folder, _, name in places if name in SECTIONS}):
        settings = pytest_settings(partial(text_of, tree, folder=folder))
        patterns += [
            posixpath.join("/", folder, scope, "**", name)
            for scope in settings.testpaths or [""]
            for name in settings.python_files
        ]
    return tuple(patterns)


def root_pytest_settings(tree: Tree) -> PytestSettings:
    return pytest_settings(partial(text_of, tree))


def text_of(tree: Tree, name: str, folder: str = "") -> str | None:
    try:
        return tree.text(posixpath.join(folder, name))
    except BadValue:
        return None


class TestsByName:
    """Pairs `price.rb` with `price_spec.rb`, and a Go file with the tests of its package."""

    def __init__(self, tests: Iterable[str]) -> None:
        self._tests: dict[str, list[str]] = defaultdict(list)
        for test in tests:
            self._tests[_key(test)].append(test)

    def of(self, path: str) -> list[str]:
        return self._tests.get(_key(path), [])


def _key(path: str) -> str:
    folder, _, name = path.rpartition("/")
    if name.endswith(".go"):
        return f"{folder}/"
    stem = name.partition(".")[0]
    if stem in _NAMES_ITS_FOLDER:
        stem = folder.rpartition("/")[2]
    return re.sub("[_-]", "", _TEST_WORD.sub("", stem)).lower() or path
