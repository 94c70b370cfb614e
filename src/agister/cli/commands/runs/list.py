"""`agister runs list`."""

import sys

from agister.cli.commands.runs.attempts import note_attempts
from agister.cli.options import add_filter_flags, filter_of, store_of
from agister.cli.output import is_terminal, print_json, print_note, print_result, table
from agister.cli.parser import Arguments, Parser
from agister.common.text import one_line, printable
from agister.record.costs import show_cost
from agister.record.index.entries import Entry, Filter
from agister.reports.listing import page_of_runs

_TERMINAL_LIMIT = 40


def add_arguments(parser: Parser) -> None:
    add_filter_flags(parser)
    parser.value("--limit", "N", "list only N runs (default: 40 on a terminal, else all)", type=int)
    parser.value("--before", "RUN", "list only runs older than this one: the next page", "run")
    parser.value("--offset", "N", "pass over the newest N", type=int, default=0)
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> None:
    store, run_filter, before = store_of(args), filter_of(args), args.before
    limit = args.limit
    if limit is None and is_terminal(sys.stdout) and not args.json:
        limit = _TERMINAL_LIMIT
    entries, has_more = page_of_runs(store, run_filter, limit, args.offset, before)
    if args.json:
        print_json(entries)
    elif entries:
        rows = [["ID", "WORKFLOW", "AGENT", "STATUS", "COST", "LABEL"], *map(_row, entries)]
        width = 6 if any(row[5] for row in rows[1:]) else 5
        print_result("\n".join(table(row[:width] for row in rows)))
        note_attempts(entries, run_filter)
        if has_more:
            print_note(f"there are more; for the next page, pass --before {entries[-1].run_id}")
    elif run_filter != Filter() or before or args.offset:
        print_note("no run fits")
    else:
        print_note(f"there is no run in {store.runs} yet")


def _row(entry: Entry) -> list[str]:
    marks = [one_line(entry.label or "", 60), *(f"#{one_line(tag, 30)}" for tag in entry.tags)]
    cells = (
        entry.run_id,
        entry.workflow or "-",
        ",".join(entry.agents) or "-",
        entry.status,
        show_cost(entry.cost, entry.spending) if entry.cost else "-",
        " ".join(filter(None, marks)),
    )
    return [printable(cell) for cell in cells]
