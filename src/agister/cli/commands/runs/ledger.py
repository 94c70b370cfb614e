"""`agister runs ledger`."""

from collections.abc import Iterable
from contextlib import suppress

from agister.cli.options import add_run_and_json, store_of
from agister.cli.output import print_report, table
from agister.cli.parser import Arguments, Parser
from agister.common.advice import verify_advice
from agister.common.files import hex_of
from agister.common.text import one_line
from agister.record.log.codec import DamagedRun
from agister.record.run_folder import folder_named
from agister.record.store import read_folder
from agister.reports.files import check_step
from agister.reports.ledger import PROTOCOLS, Entry, Ledger, ledger_of

_HEADINGS = ("EVENT", "STEP", "PROTOCOL", "PEER", "METHOD", "STATUS", "SECONDS", "HASH")


def add_arguments(parser: Parser) -> None:
    add_run_and_json(parser)
    parser.value("--protocol", "NAME", "only mcp, a2a or skill", choices=PROTOCOLS)
    parser.value("--step", "NAME", "only this step, and those inside it")


def run(args: Arguments) -> None:
    folder = folder_named(store_of(args), args.run)
    if args.step is not None:
        with suppress(DamagedRun):  # what is left of its entries can still be shown
            check_step(read_folder(folder), args.step)
    ledger = ledger_of(folder, args.protocol, args.step)
    print_report(ledger, _lines(ledger), as_json=args.json)
    if ledger.problem:
        raise DamagedRun(f"{ledger.problem}; {verify_advice(folder)}")


def _lines(ledger: Ledger) -> Iterable[str]:
    if not ledger.entries:
        return ["no exchanges"]
    return table([_HEADINGS, *map(_row, ledger.entries)])


def _row(entry: Entry) -> tuple[str, ...]:
    cells = (
        str(entry.seq),
        entry.step or "",
        f"{entry.protocol} {entry.direction.removesuffix('bound')}",
        entry.peer,
        entry.method,
        entry.status,
        "" if entry.seconds is None else f"{entry.seconds:.3f}",
        hex_of(entry.hash)[:12],
    )
    return tuple(one_line(cell, 80) for cell in cells)
