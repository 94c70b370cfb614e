"""The flags of `runs verify`, `export`, `delete` and `prune`."""

from agister.cli.flags.finding import WHICH, exports_flag, filter_flags
from agister.cli.parser import Group, Parser

_IN_STORE = "a run's id, `last`, or a unique start or end of an id"


def add(runs: Group) -> None:
    verify = runs.command("verify", "check that runs are as they were written", "verify:verify")
    verify.value("runs", "RUN", WHICH, "run", nargs="+")
    exports_flag(verify)
    verify.flag("--json", help="print JSON")

    export = runs.command(
        "export", "copy runs out of the store, checking each file", "export:export"
    )
    export.value("runs", "RUN", WHICH, "run", nargs="+")
    export.value(
        "--to", "DIR", "required: an existing directory; each run goes to DIR/<id>", "directory"
    )
    export.flag("--redact", help="make a copy to share, without the secrets that can be found")
    export.flag("--json", help="print JSON")

    delete = runs.command("delete", "delete runs from the store, after asking", "deleting:delete")
    delete.value("runs", "RUN", _IN_STORE, "run", nargs="+")
    _asks_first(delete)

    prune = runs.command("prune", "delete old runs from the store, after asking", "deleting:prune")
    about = "the runs that started before a date, or longer ago than an age like 30d"
    prune.value("--older-than", "WHEN", about, required=True)
    filter_flags(prune, takes_exports=False)
    _asks_first(prune)


def _asks_first(command: Parser) -> None:
    command.flag("--yes", help="do not ask")
    command.flag("--dry-run", help="only show what would be deleted")
    command.flag("--json", help="print JSON")
