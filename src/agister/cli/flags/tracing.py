"""The flags of `runs trace`."""

from agister.cli.parser import Group


def add(runs: Group) -> None:
    pass
