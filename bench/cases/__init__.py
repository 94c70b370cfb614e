"""Each case measures one or more rows of the table."""

from collections.abc import Callable, Iterator

from bench.cases import running, starting
from bench.lab import Lab
from bench.report import Row

CASES: dict[str, Callable[[Lab], Iterator[Row]]] = {
    "help": starting.show_help,
    "check": starting.check,
    "steps": running.steps,
    "long": running.long_run,
    "reuse": running.reuse,
}
