"""Find Python modules that are named like tests but are part of the program, as jinja2.tests is."""

import posixpath
import re
from collections.abc import Iterable

from agister.common.path_patterns import matches
from agister.experiments.bundle import Bundle
from agister.experiments.model import Files
from agister.guards.test_names import is_test_path

MODULE_PATTERNS = ("test_*.py", "*_test.py", "tests.py")
_TESTING = re.compile(
    rb"(?m)^[ \t]*(?:assert\b|(?:import|from) (?:pytest|unittest))|\.assert|TestCase"
)


def program_modules(bundle: Bundle, names: Iterable[str], files: Files) -> set[str]:
    """Return those of `names` that assert nothing, and that code other than tests imports."""

    def source(name: str) -> bytes:
        return bundle.read_blob(files[name].digest)

    imports = {
        name: _import_of(name)
        for name in names
        if _is_named_like_a_test(name) and not _TESTING.search(source(name))
    }
    found: set[str] = set()
    for code in files if imports else ():
        if code.endswith(".py") and not is_test_path(code):
            text = source(code)
            found |= {name for name, pattern in imports.items() if pattern.search(text)}
    return found


def _is_named_like_a_test(name: str) -> bool:
    in_test_folder = is_test_path(posixpath.dirname(name) + "/")
    return name.endswith(".py") and matches(MODULE_PATTERNS, name) and not in_test_folder


def _import_of(name: str) -> re.Pattern[bytes]:
    module = re.escape(posixpath.basename(name).removesuffix(".py"))
    return re.compile(rf"(?m)^[ \t]*(?:from|import) [\w., ]*\b{module}\b".encode())
