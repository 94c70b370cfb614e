"""Each case measures one or more rows of the table."""

from collections.abc import Callable, Iterator

from bench.cases import (
    agents,
    forks,
    guards,
    knowledge,
    listing,
    running,
    sandbox,
    scale,
    starting,
    web,
)
from bench.lab import Lab
from bench.report import Row

CASES: dict[str, Callable[[Lab], Iterator[Row]]] = {
    "help": starting.show_help,
    "check": starting.check,
    "steps": running.steps,
    "content": scale.content_id,
    "long": running.long_run,
    "parallel": agents.parallel,
    "budget": agents.budget,
    "forks": forks.forks,
    "sandbox": sandbox.overhead,
    "print": agents.printing,
    "reuse": running.reuse,
    "store": scale.full_store,
    "silent": agents.silent,
    "list": listing.pages,
    "web": web.web,
    "impact": guards.impact,
    "route": guards.route,
    "knowledge": knowledge.search,
}
