"""The flags that choose runs."""

from agister.cli.parser import Parser

WHICH = "a run's id, `last`, a unique start or end of an id, or an exported run's folder"


def one_run(command: Parser) -> None:
    command.value("run", "RUN", WHICH, "run")
    command.flag("--json", help="print JSON")


def exports_flag(command: Parser) -> None:
    about = "read the runs that were exported to DIR, in place of home's"
    command.value("--from", "DIR", about, "directory", dest="exports")


def filter_flags(command: Parser) -> None:
    command.many("--workflow", "NAME", "only runs of this workflow; repeat for either", "workflow")
    command.many("--agent", "NAME", "only runs that called this agent", "agent")
    command.many("--status", "STATUS", "only runs with this status, such as failed or paused")
    command.value("--repository", "DIR", "only runs in the repository that holds DIR", "directory")
    command.value("--since", "WHEN", "only runs started since a date, a time, or so long ago (7d)")
    command.many("--tag", "TAG", "only runs with this tag; repeat for all of several")
    command.many("--metadata", "KEY=VALUE", "only runs with this entry")
    command.value("--search", "WORDS", "only runs whose label, params, outputs or error have these")
    exports_flag(command)
