"""What a Python file imports and names.

It is scanned and not parsed: `ast` refuses syntax that is newer than the Python which runs Agister,
and a file that is halfway through an edit.
"""

import re
import sys
from collections.abc import Iterator
from itertools import pairwise

from agister.guards.impact.graph import keys
from agister.guards.impact.graph.keys import Facts, folder_of, joined, upwards
from agister.guards.impact.graph.strings import named_in
from agister.guards.test_names import is_test_path

_MAX_NAME = 300
_COMMENT_OR_STRING = re.compile(
    r"#[^\n]*"
    r'|"""((?>[^"\\]+|\\.|"(?!""))*+)(?:"""|\\?\Z)'
    r"|'''((?>[^'\\]+|\\.|'(?!''))*+)(?:'''|\\?\Z)"
    r'|"((?>[^"\\\n]+|\\.)*+)"?'
    r"|'((?>[^'\\\n]+|\\.)*+)'?",
    re.DOTALL,
)
_IMPORT = re.compile(
    r"(?:^|[;:]|>>>)[ \t]*+(?:lazy[ \t]++)?(?:from\b([ \t\w.]{1,300}?))?"
    r"\bc?import\b[ \t]*+(\([\w\s,]*+|[\w \t,.*]++)",
    re.MULTILINE,
)
_FOR_TYPES = re.compile(
    r"^([ \t]*+)if (?:\w+\.)?TYPE_CHECKING:[ \t]*\n(?>\1[ \t].*\n|[ \t]*\n)*+", re.MULTILINE
)
# In the code that these read, a string is its number between quotes.
_DOCSTRING = re.compile(r'(?:\A|:[ \t]*\n)\s*+[ru]?"(\d+)"[ \t]*$', re.MULTILINE)
_LOAD = re.compile(
    r"(?:import_module|__import__|run_module)\(\s*+(?:\w+=)?"
    r'(?:[fr]?"(\d+)"\s*+(?=([,)]?))|(__name__|__package__))?'
    r'(?:[^,()\n]{,80},\s*+(?:package=)?(?:"(\d+)"|(__name__|__package__)))?'
)
_SET_THEN_LOADED = re.compile(
    r"^[ \t]*+(\w+) = (f?\"\d+\").*(\n(?: *try:\n)?.*?import_module\()\1\b", re.M
)
_WALK = re.compile(r"(?:iter_modules|walk_packages)\(\s*+(?:path=)?(?:([\w.]+)\.__path__)?(.{,80})")
_DOTTED = re.compile(r"(\.*)([^\W\d]\w*(?:\.\w+)*)(:[\w.]+)?")
_UNFINISHED = re.compile(r"([^\W\d]\w*(?:\.\w+)*)\.(?:\w*[{%].*)?")
_OWN_PACKAGE = (".", "{__name__}", "{__package__}")
_RUNS = ("subprocess", "pexpect", "os.system", "os.exec", "runpy", "spec_from_file", "exec(")
_TAKES_MODULES = ("import_", "importorskip", "pytest_plugins", "module", "load_")
_LISTS = ("glob(", "iterdir(", "listdir(", "scandir(", "walk(", "copytree(")
_TEST_TOOL = re.compile(r"\b(?:pytest|unittest|TestCase|assert)\b")
_EXTENDS_PATH = re.compile(r"(?:sys\.path\b(?!\))|addsitedir|syspath_prepend)[^)]{,200}.*")
_FROM_HERE = re.compile(r"__file__.*")
_NUMBER = re.compile(r'"(\d+)"')


def python_facts(path: str, text: str) -> Facts:
    code, strings = without_strings(text)
    folder, facts = folder_of(path), Facts()
    is_test = is_test_path(path) or ("def test_" in code and bool(_TEST_TOOL.search(code)))
    loads = _computed_imports(code, strings, folder, facts)
    # A package that loads its modules on first use lists them for the type checker.
    if "TYPE_CHECKING" in code and not (loads or "__getattr__" in code or "sys.modules" in code):
        code = _FOR_TYPES.sub("", code)
    names = set(imported_names(code))
    documentation = {int(number) for number in _DOCSTRING.findall(code)}
    used = {string for number, string in enumerate(strings) if number not in documentation}
    runs = is_test or any(word in code for word in _RUNS)
    if runs:  # code for `python -c`, or for a file that a test writes
        for string in strings if is_test else used:
            if "import " in string:
                names.update(imported_names(string.replace("\\n", "\n")))
    if extending := _EXTENDS_PATH.findall(code):
        places = _NUMBER.findall(" ".join(extending + _FROM_HERE.findall(code)))
        roots = [strings[int(number)].rstrip("/").rpartition("/")[2] for number in places]
        roots += folder.split("/")[-2:]
        facts.wants.update(keys.IMPORT_ROOT + root for root in roots if root.isidentifier())
    for name in names:
        facts.wants.update(module_keys(name, folder))
        if "__main__" in used and name.partition(".")[0] not in sys.stdlib_module_names:
            facts.wants.update(module_keys("." + name.lstrip("."), folder))  # a script's neighbour
    if runs:
        facts.wants.update(started_modules(strings))
    facts.wants.update(_named_modules(path, code, used, is_test=is_test, loads=loads))
    lists = is_test and any(word in code for word in _LISTS)
    facts.wants.update(named_in(used, folder, runs=runs, lists=lists))
    facts.wants.update(keys.PYTHON_PATH + above for above in upwards(folder))
    if is_test:
        facts.wants.update(keys.PYTHON_SETUP + above for above in upwards(folder))
    return facts


def imported_names(code: str) -> Iterator[str]:
    """Yield the dotted name of all that is imported. A relative one starts with its dots."""
    for source, listed in _IMPORT.findall(code):
        source = "".join(source.split())
        start = source if not source or source.endswith(".") else f"{source}."
        for entry in listed.lstrip("(").split(","):
            if words := entry.split():
                yield source if words[0] == "*" else start + words[0]


def module_keys(name: str, folder: str = "") -> Iterator[str]:
    """Yield the keys of a dotted name, and of each package that it passes through."""
    bare = (name := name[:_MAX_NAME]).lstrip(".")
    dots, parts = len(name) - len(bare), bare.replace(".", "/")
    if dots:
        package = joined(folder, "../" * (dots - 1))
        yield from (keys.PYTHON_PATH + joined(package, part) for part in upwards(parts))
    else:
        yield from (keys.MODULE + part for part in upwards(parts) if part)


def without_strings(text: str) -> tuple[str, list[str]]:
    strings: list[str] = []

    def numbered(found: re.Match[str]) -> str:
        if found.lastindex is None:
            return ""
        strings.append(found[found.lastindex])
        return f'"{len(strings) - 1}"'

    return _COMMENT_OR_STRING.sub(numbered, text).replace("\\\n", " "), strings


def _computed_imports(code: str, strings: list[str], folder: str, facts: Facts) -> bool:
    """Add what calls such as `import_module` may load, and say whether there are any."""
    if "import_module(" in code:
        code = _SET_THEN_LOADED.sub(r"\3\2", code)
    loads, walks = _LOAD.findall(code), _WALK.findall(code)
    for number, ended, own, package, in_own in loads:
        name = strings[int(number)] if number else "." * bool(package or in_own)
        if package and name.startswith("."):
            name = strings[int(package)] + name
        if ended and _DOTTED.fullmatch(name):
            facts.wants.update(module_keys(f"{name}.__main__", folder))
        elif own or name.startswith(_OWN_PACKAGE):
            levels = max(len(name) - len(name.lstrip(".")) - 1, 0)
            facts.wants.add(keys.PYTHON_IN + joined(folder, "../" * levels))
        elif start := _UNFINISHED.fullmatch(name):
            facts.wants.add(keys.MODULES_IN + start[1].replace(".", "/"))
        else:
            facts.doubt = keys.COMPUTED
    names = set(imported_names(code)) if walks else set()
    for package, rest in set(walks):
        imported = [name for name in names if package and f".{name}".endswith(f".{package}")]
        for name in imported:
            whole = next(module_keys(name, folder))
            kind = keys.PYTHON_IN if name.startswith(".") else keys.MODULES_IN
            facts.wants.add(kind + whole.partition(":")[2])
        if not package and ("__path__" in rest or "__file__" in rest):
            facts.wants.add(keys.PYTHON_IN + folder)
        elif not imported:
            facts.doubt = keys.COMPUTED
    if "attach_stub(" in code:  # lazy_loader takes the names from the .pyi file
        facts.wants.add(keys.PYTHON_IN + folder)
    return bool(loads or walks)


def started_modules(strings: list[str]) -> Iterator[str]:
    """Yield the keys of what follows `-m`, in a command line or in a list of arguments."""
    for before, string in pairwise(["", *strings]):
        rest = string if before == "-m" else string.partition("-m ")[2]
        if found := _DOTTED.match(rest):
            yield from module_keys(f"{found[2]}.__main__")


def _named_modules(
    path: str, code: str, strings: set[str], *, is_test: bool, loads: bool
) -> Iterator[str]:
    """Yield the modules in strings, as `mock.patch`, `pytest_plugins` and settings name them."""
    folder, is_package = folder_of(path), path.endswith("__init__.py")
    has_apps = "INSTALLED_APPS" in code  # Django loads an app's modules by their usual names
    any_word = has_apps or (is_test and (loads or any(word in code for word in _TAKES_MODULES)))
    for name in strings:
        if len(name) > _MAX_NAME or name.endswith(".py"):
            continue
        if found := _DOTTED.fullmatch(name):
            dots, dotted, attribute = found.groups()
            if is_package or (dots and loads):  # in `__all__`, or a table of lazy names
                yield from module_keys((dots or ".") + dotted, folder)
            if not dots and (any_word or attribute or "." in dotted):
                # In other code, `settings.json` is seldom a name in a module called settings.
                is_sure = is_test or any_word or attribute
                yield from (key for key in module_keys(dotted) if is_sure or "/" in key)
            if has_apps:
                yield keys.MODULES_IN + dotted.partition(".apps.")[0].replace(".", "/")
        elif (start := _UNFINISHED.fullmatch(name)) and "." in start[1]:
            yield keys.MODULES_IN + start[1].replace(".", "/")
