"""`agister runs verify`."""

from collections.abc import Iterator

from agister.archive.verify import IntegrityReport, verify_as_named
from agister.cli.options import RUN_HELP, add_exports_flag, store_of
from agister.cli.output import print_json, print_lines
from agister.cli.parser import Arguments, Parser
from agister.common.text import count, listing
from agister.record.run_folder import folder_named

_WORDS = {"intact": "intact", "damaged": "DAMAGED", "unverifiable": "CANNOT BE VERIFIED"}


def add_arguments(parser: Parser) -> None:
    parser.value("runs", "RUN", RUN_HELP, "run", nargs="+")
    add_exports_flag(parser)
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> int:
    store = store_of(args)
    folders = dict.fromkeys(folder_named(store, name) for name in args.runs)
    verdicts = []
    for folder in folders:
        verdicts.append(verdict := verify_as_named(folder))
        if not args.json:
            print_lines(line.replace("\n", "\\n") for line in _lines(verdict))
    if args.json:
        print_json({"runs": verdicts})
    return 0 if all(verdict.integrity == "intact" for verdict in verdicts) else 1


def _lines(verdict: IntegrityReport) -> Iterator[str]:
    integrity = _WORDS[verdict.integrity] + (", redacted" if verdict.redacted else "")
    checked = f"{count(verdict.events, 'event')}, {count(verdict.files, 'file')}"
    facts = f"  ({checked}; outcome: {verdict.status or 'unknown'})"
    yield f"{verdict.run_id}  {integrity}{'' if verdict.status == 'newer' else facts}"
    yield from (f"  fault: {fault}" for fault in verdict.faults)
    yield from (f"  note: {note}" for note in verdict.notes)
    if verdict.unnamed:
        yield f"  note: not checked, as nothing in the run names them: {listing(verdict.unnamed)}"
