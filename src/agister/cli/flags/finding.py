"""The flags that choose runs."""

import argparse

from agister.cli.parser import Parser

WHICH = "a run's id, `last`, a unique start or end of an id, or an exported run's folder"
_ANY, _ALL = "; repeat for any of several", "; repeat for all of several"


def one_run(command: Parser) -> None:
    command.value("run", "RUN", WHICH, "run")
    command.flag("--json", help="print JSON")


def exports_flag(command: Parser) -> None:
    about = "read the runs that were exported to DIR, in place of home's"
    command.value("--from", "DIR", about, "directory", dest="exports")


def filter_flags(command: Parser, *, takes_exports: bool = True) -> None:
    command.many("--workflow", "NAME", f"only runs of this workflow{_ANY}", "workflow")
    command.many("--agent", "NAME", f"only runs that called this agent{_ANY}", "agent")
    command.many("--status", "STATUS", f"only runs with this status, such as failed{_ANY}")
    command.value("--repository", "DIR", "only runs in the repository that holds DIR", "directory")
    command.value("--since", "WHEN", "only runs started since a date, a time, or an age like 7d")
    command.many("--tag", "TAG", f"only runs with this tag{_ALL}")
    command.many("--metadata", "KEY=VALUE", f"only runs with this entry{_ALL}")
    command.value(
        "--search",
        "WORDS",
        "only runs with each word in a label, tag, param, output, error or changed path",
    )
    if takes_exports:
        exports_flag(command)
    else:  # parsed all the same, so that the command can say why it refuses
        command.value("--from", "DIR", argparse.SUPPRESS, "directory", dest="exports")
