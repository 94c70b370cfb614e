"""`agister ps`."""

from collections.abc import Iterator

from agister.cli.output import print_report, table
from agister.cli.parser import Arguments, Parser
from agister.common.durations import show_duration
from agister.common.files import MIB
from agister.common.text import one_line
from agister.reports.live.listing import Listing, LiveProgram, Wait, list_live

_PROGRAM_HEADS = ("PID", "PROGRAM", "RUN", "STEP", "AGENT", "GOAL", "AGE", "MEMORY", "LAST EVENT")
_WAIT_HEADS = ("QUEUE", "RUN", "STEP", "GOAL", "WAITED", "WAITS FOR")


def add_arguments(parser: Parser) -> None:
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> None:
    listing = list_live(args.home_dir)
    print_report(listing, _lines(listing), as_json=args.json)


def _lines(listing: Listing) -> Iterator[str]:
    if listing.programs:
        yield from table([_PROGRAM_HEADS, *map(_program_row, listing.programs)])
    else:
        yield "no program is running"
    if listing.waiting:
        yield from ("", *table([_WAIT_HEADS, *map(_wait_row, listing.waiting)]))
    if listing.capacity or listing.today:
        yield ""
    for use in listing.capacity:
        yield f"{use.name}: {use.live} of {use.limit} live"
    if day := listing.today:
        spent = f"${day.spent_usd:.2f} of ${day.limit_usd:g} spent"
        if day.assumed_usd:
            spent += f" (${day.assumed_usd:.2f} of it assumed, for turns that told no cost)"
        yield f"{day.day} (UTC): {spent}, and ${day.reserved_usd:.2f} reserved"
    if listing.problems:
        yield from ("", "the home's service has a problem, so no new run starts:")
        yield from (f"  {one_line(problem, 500)}" for problem in listing.problems)


def _age(seconds: float) -> str:
    return show_duration(round(seconds)) if seconds >= 1 else "0s"


def _program_row(program: LiveProgram) -> list[str]:
    event = program.last_event
    return [
        str(program.pid),
        one_line(program.program),
        program.run_id + (" (lost)" if program.status == "lost" else ""),
        one_line(program.step or "-"),
        program.agent or "-",
        one_line(program.goal or "-"),
        _age(program.seconds),
        f"{program.memory_bytes / MIB:.0f} MiB",
        f"{_age(event.seconds)} ago: {event.type} {one_line(event.detail or '', 60)}",
    ]


def _wait_row(wait: Wait) -> list[str]:
    place = [str(wait.position or "-"), wait.run_id, wait.step or "-", one_line(wait.goal or "-")]
    return [*place, _age(wait.seconds), f"{wait.kind}: {one_line(wait.reason, 500)}"]
