"""The guards that `agister guard` and a process's `guards` can run."""

from importlib import import_module
from typing import Protocol, get_args

from agister.guards.report import Report, Rule
from agister.guards.subject import Subject
from agister.settings.formats.process import GuardName

NAMES: tuple[str, ...] = get_args(GuardName)


class Guard(Protocol):
    """The module `guard` in a guard's folder."""

    RULES: tuple[Rule, ...]

    def check(self, subject: Subject) -> Report:
        """Look, and change nothing."""


def guard_named(name: str) -> Guard:
    guard: Guard = import_module(f"agister.guards.{name}.guard")
    return guard
