"""The flags of `runs verify`, `export`, `delete` and `prune`."""

from agister.cli.parser import Group

_IN_STORE = "a run's id, `last`, or a unique start or end of an id"


def add(runs: Group) -> None:
    export = runs.command(
        "export", "copy runs out of the store, checking each file", "export:export"
    )
    export.value("runs", "RUN", _IN_STORE, "run", nargs="+")
    export.value("--to", "DIR", "an existing directory; each run goes to DIR/<id>", "directory")
