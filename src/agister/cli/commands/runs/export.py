"""`agister runs export`."""

import signal
from argparse import Namespace
from pathlib import Path

from agister.archive.export import Exported, export_runs
from agister.cli.options import (
    RUN_HELP,
)
from agister.cli.output import print_json, print_note, print_result
from agister.cli.parser import Parser
from agister.common.exit_codes import worst_exit_code
from agister.common.home import find_home
from agister.common.text import listing, printable
from agister.record.store import Store

_STOPS = (signal.SIGINT, signal.SIGTERM)


def add_arguments(parser: Parser) -> None:
    parser.value("runs", "RUN", RUN_HELP, "run", nargs="+")
    parser.value(
        "--to", "DIR", "required: an existing directory; each run goes to DIR/<id>", "directory"
    )
    parser.flag("--redact", help="make a copy to share, without the secrets that can be found")
    parser.flag("--json", help="print JSON")


def run(args: Namespace) -> int:
    received: list[int] = []
    for number in _STOPS:
        signal.signal(number, lambda number, frame: received.append(number))

    def checkpoint() -> None:
        if received:
            raise KeyboardInterrupt

    store, to = Store(find_home(args.home)), Path(args.to) if args.to else None
    runs = []
    try:
        for done in export_runs(store, args.runs, to, checkpoint, redact=args.redact):
            runs.append(done)
            if not args.json:
                print_result(_line(done))
            _warn(done)
    finally:
        if args.json and runs:
            print_json({"runs": runs})
    return worst_exit_code({done.outcome for done in runs})


def _line(done: Exported) -> str:
    outcome = done.outcome if done.path else done.outcome.upper()
    return printable(f"{done.run_id}  {outcome}  {done.detail}")


def _warn(done: Exported) -> None:
    if done.secrets:
        said = f"run {done.run_id} seems to hold a secret, in {listing(done.secrets)}"
        print_note(f"warning: {said}; to share it, export it to another directory with --redact")
    if done.redacted and done.redacted.dropped:
        files = listing(done.redacted.dropped)
        print_note(f"note: run {done.run_id} lacks what could not be inspected in {files}")
