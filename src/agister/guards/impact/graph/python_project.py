"""What a Python project's configuration says of its programs, plugins and import roots."""

import re

from agister.guards.impact.graph import keys
from agister.guards.impact.graph.keys import Facts, folder_of, joined
from agister.guards.impact.graph.python_source import module_keys

FILE_NAMES = frozenset(
    {"pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "manage.py"}
    | {"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"}
)
# TOML, INI and setup.py all write these much alike, so one pattern reads each.
_ENTRY_POINT = re.compile(r"""(?<![\w.-])([\w.-]++)["']? *= *["']?([\w.]++):[\w.]+""")
_GROUP = re.compile(
    r"""(?:entry-points\.|plugins\.|^|["'])["']?([\w.-]++)(?:["']?\]$| =$|["']: *\[)"""
    r"""((?>\s*+["']?[\w.-]++["']? *= *["']?[\w.]++(?::[\w.]++)?["',]*+)++)""",
    re.MULTILINE,
)
_PYTEST_PLUGINS = re.compile(r"pytest11\W*+((?>.+\n?){1,20})")
_LOADED_FIRST = re.compile(
    r"""(?:(?<![\w-])-p|--ds|DJANGO_SETTINGS_MODULE)["',= ]++([\w.]++)(?!:)"""
)
_ASSIGNED = re.compile(r"""= *["']?([\w.]+)""")
_PYTHON_PATH = re.compile(r"(?i:pythonpath) *= *(\[[^\]]{,2000}|.*(?>\n[ \t]+.*)*+)")
_PACKAGE_FOLDERS = re.compile(r"package[-_]dir\]? *=?\s*+(\{[^}]{,2000}|(?>.+\n?){1,20})")
_PAIR = re.compile(r"""(?<![\w.])([\w.]++)["']? *[=:] *["']?([\w./-]+)""")


def project_facts(path: str, text: str, facts: Facts) -> Facts:
    folder = folder_of(path)
    for name, module in _ENTRY_POINT.findall(text):
        facts.aliases += [(key, keys.COMMAND + name) for key in module_keys(module)]
    for group, section in _GROUP.findall(text):  # the code that loads plugins names their group
        for module in _ASSIGNED.findall(section):
            facts.aliases += [(key, keys.NAME + group) for key in module_keys(module)]
    first = _LOADED_FIRST.findall(text)
    for section in _PYTEST_PLUGINS.findall(text):
        first += _ASSIGNED.findall(section.partition("\n[")[0])
    for module in first:
        facts.aliases += [(key, keys.PYTHON_SETUP + folder) for key in module_keys(module)]
    for listed in _PYTHON_PATH.findall(text):
        facts.wants.update(keys.IMPORT_ROOT + name for name in re.findall(r"[\w-]+", listed))
    for section in _PACKAGE_FOLDERS.findall(text):
        for package, place in _PAIR.findall(section.partition("\n[")[0]):
            source, name = joined(folder, place), package.replace(".", "/")
            facts.aliases += [
                (keys.PYTHON_PATH + source, keys.MODULE + name),
                (keys.PYTHON_PATH + joined(source, "*"), f"{keys.MODULE}{name}/*"),
            ]
    return facts
