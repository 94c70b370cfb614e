"""The flags of `runs handoff`, `next` and `context`."""

from agister.cli.flags.finding import filter_flags, one_run
from agister.cli.parser import Group


def add(runs: Group) -> None:
    one_run(runs.command("handoff", "print a card from which to take over a run", "cards:handoff"))
    one_run(runs.command("next", "print the commands that carry a run on", "cards:next_steps"))
    context = runs.command("context", "print a card of the newest runs", "cards:context")
    filter_flags(context)
    context.value("--limit", "N", "how many runs (default: 10, at most 50)", type=int, default=10)
    context.flag("--json", help="print JSON")
