"""The flags of `runs diff`, `lineage` and `stats`."""

from agister.cli.parser import Group


def add(runs: Group) -> None:
    pass
