"""The flags of `runs handoff`, `next` and `context`."""

from agister.cli.parser import Group


def add(runs: Group) -> None:
    pass
