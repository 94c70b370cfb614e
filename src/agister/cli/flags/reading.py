"""The flags of `runs events`, `logs`, `patch` and `prompt`."""

from agister.cli.parser import Group


def add(runs: Group) -> None:
    pass
