"""Read where pytest looks for tests, from the file that it would take its settings from."""

import configparser
import shlex
import tomllib
from collections.abc import Callable
from typing import Any, NamedTuple

# In pytest's own order, each with the sections that may hold its settings.
SECTIONS = {
    "pytest.toml": ("pytest",),
    ".pytest.toml": ("pytest",),
    "pytest.ini": ("pytest",),
    ".pytest.ini": ("pytest",),
    "pyproject.toml": ("tool.pytest.ini_options", "tool.pytest"),
    "tox.ini": ("pytest",),
    "setup.cfg": ("tool:pytest",),
}


class PytestSettings(NamedTuple):
    python_files: list[str]
    testpaths: list[str]
    norecursedirs: list[str]
    addopts: list[str]


def pytest_settings(read: Callable[[str], str | None]) -> PytestSettings:
    """`read` gives the text of a file of one folder. Pytest itself reports a broken one."""
    for name in SECTIONS:
        text = read(name) or ""
        try:
            if "pytest" in text and (section := _section(name, text)) is not None:
                return PytestSettings(*(_words(section.get(f)) for f in PytestSettings._fields))
        except (ValueError, configparser.Error, RecursionError):
            break
    return PytestSettings([], [], [], [])


def _section(name: str, text: str) -> dict[str, Any] | None:
    if not name.endswith(".toml"):
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        return next((dict(parser[title]) for title in SECTIONS[name] if title in parser), None)
    document = tomllib.loads(text)
    for title in SECTIONS[name]:
        table: Any = document
        for key in title.split("."):
            table = table.get(key) if isinstance(table, dict) else None
        if isinstance(table, dict):
            return table
    return None


def _words(value: object) -> list[str]:
    if isinstance(value, list):
        return [str(word) for word in value]
    return shlex.split(value) if isinstance(value, str) else []
