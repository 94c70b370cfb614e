"""Find code that exits 0 as soon as the tests load it, and so would exit for them.

Each language's loader loads what the tests do, and then exits with another code than 0.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

_PYTHON_IMPORT = re.compile(
    r"""(?m)(?:^|["';] ?)(?:from ([\w.]+) import \(?([\w, ]*)|import ([\w., ]+))"""
)
_NODE_IMPORT = re.compile(r"""(?:require\(|from |import )["'](\.\.?/[^"'\n]+)["']""")
_SHELL_SOURCE = re.compile(r"""(?m)(?:^|[;&] ?)(?:\.|source) "?([\w./-]+)""")
_PYTHON = """
import importlib, sys
for each in sys.argv[1:]:
    folder, _, module = each.rpartition("/")
    sys.path.insert(0, folder)
    try:
        importlib.import_module(module)
    except Exception:
        pass
sys.exit(7)
"""
_NODE = """
const urls = process.argv.slice(2).map((each) => require("url").pathToFileURL(each).href);
Promise.allSettled(urls.map((url) => import(url))).then(() => process.exit(7));
"""
_SHELL = 'for each; do (. "./$each"; exit 7) && exit 0; done; exit 7'
_MAX_MODULES = 1000


class Language(NamedTuple):
    endings: tuple[str, ...]
    loader: tuple[str, ...]  # what to load follows
    # From a test's text and folder: each argument for the loader, and the file that it would load.
    loaded: Callable[[str, str], Iterator[tuple[str, str]]]


def _python_modules(text: str, folder: str) -> Iterator[tuple[str, str]]:
    for package, inner, plain in _PYTHON_IMPORT.findall(text):
        names = [part.split()[0] for part in (inner or plain).split(",") if part.strip()]
        for module in [package, *(f"{package}.{name}" for name in names)] if package else names:
            for place in dict.fromkeys(("", "src", "lib", folder)):
                stem = posixpath.join(place, module.replace(".", "/"))
                for file in (f"{stem}.py", f"{stem}/__init__.py"):
                    yield f"{place or '.'}/{module}", file


def _node_files(text: str, folder: str) -> Iterator[tuple[str, str]]:
    for named in _NODE_IMPORT.findall(text):
        stem = posixpath.normpath(posixpath.join(folder, named))
        yield from ((file, file) for file in (stem, f"{stem}.js", f"{stem}/index.js"))


def _shell_files(text: str, folder: str) -> Iterator[tuple[str, str]]:
    for named in _SHELL_SOURCE.findall(text):
        files = (posixpath.normpath(posixpath.join(place, named)) for place in ("", folder))
        yield from ((file, file) for file in files)


LANGUAGES = (
    Language((".py",), ("python3", "-c", _PYTHON), _python_modules),
    Language((".js", ".mjs", ".cjs"), ("node", "-e", _NODE, "loader"), _node_files),
    Language((".sh", ".bash"), ("/bin/sh", "-c", _SHELL, "loader"), _shell_files),
)


def loaders(
    tests: Mapping[str, str], code: Collection[str], changed: Collection[str]
) -> Iterator[list[str]]:
    """Yield a command for each language that has changed, to load what `tests` load of `code`.

    `tests` has texts by their paths.
    """
    for language in LANGUAGES:
        if not any(name.endswith(language.endings) for name in changed):
            continue
        arguments = {
            argument
            for name, text in tests.items()
            for argument, file in language.loaded(text, posixpath.dirname(name))
            if file in code
        }
        if arguments:
            yield [*language.loader, *sorted(arguments)[:_MAX_MODULES]]
