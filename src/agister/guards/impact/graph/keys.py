"""The keys that join files.

A file *wants* keys, by its text and its path alone. A path *offers* keys, by its name alone. A file
depends on each path that offers a key which it wants. So what a file wants can be cached whatever
happens to the others, and a deleted file still reaches those that name it.
"""

import posixpath
from collections.abc import Iterator

from msgspec import Struct

# A key is one of these, followed by a name whose parts are joined by slashes.
MODULE = "m:"  # a Python module, by the name that imports it
MODULES_IN = "M:"  # every module of such a package
PYTHON_PATH = "p:"  # a Python module, by its path without the ending
PYTHON_IN = "P:"  # every Python module below a folder
PYTHON_SETUP = "t:"  # what pytest loads for the tests below a folder
IMPORT_ROOT = "r:"  # a folder of this name is put on sys.path; nothing offers it
SCRIPT_PATH = "j:"  # a JavaScript or TypeScript module, by its path without the ending
SCRIPTS_IN = "J:"  # every file below a folder
SPECIFIER = "b:"  # such a module, by a name that is not relative
PACKAGE = "k:"  # a package of the repository, by its name
SHIPPED = "s:"  # a file that is no test, by its path
BUILT = "o:"  # a folder that a build fills
SCRIPT_SETUP = "T:"  # what a test runner loads for the tests below a folder
NAME = "f:"  # a file, or a folder of data, by the end of its path
ENDING = "e:"  # the data below a folder that has an ending, as in `docs/*.md`
LISTED = "d:"  # the code below a folder of this name
COMMAND = "c:"  # a program that the project installs

PYTHON_ENDINGS = (".py", ".pyi", ".pyx", ".pxd")
SCRIPT_ENDINGS = (
    *(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    *(".vue", ".svelte", ".astro"),
)
SOURCE_ENDINGS = (*PYTHON_ENDINGS, *SCRIPT_ENDINGS)

COMPUTED = "imports a module whose name it computes"


class Facts(Struct):
    """What one file says."""

    wants: set[str] = set()
    # Whatever offers the first key also offers the second. A `*` stands for the same text in both.
    aliases: list[tuple[str, str]] = []
    doubt: str = ""


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def upwards(path: str) -> Iterator[str]:
    """Yield a path and each folder above it, down to the empty path."""
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield ""


def joined(folder: str, relative: str) -> str:
    path = posixpath.normpath(f"{folder or '.'}/{relative}")
    return "" if path == "." else path
