"""`agister runs export`."""

import signal
from pathlib import Path

from agister.archive.export import Exported, export_runs
from agister.cli.options import RUN_HELP, store_of
from agister.cli.output import print_json, print_lines, print_note
from agister.cli.parser import Arguments, Parser
from agister.common.exit_codes import worst_exit_code
from agister.common.text import listing


def add_arguments(parser: Parser) -> None:
    parser.value("runs", "RUN", RUN_HELP, "run", nargs="+")
    about = "required: an existing directory; each run goes to DIR/<id>"
    parser.value("--to", "DIR", about, "directory")
    parser.flag("--redact", help="make a copy to share, without the secrets that can be found")
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> int:
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: received.append(number))

    def checkpoint() -> None:
        if received:
            raise KeyboardInterrupt

    store, to = store_of(args), Path(args.to) if args.to else None
    runs = []
    try:
        for exported in export_runs(store, args.runs, to, checkpoint, redact=args.redact):
            runs.append(exported)
            if not args.json:
                outcome = exported.outcome if exported.path else exported.outcome.upper()
                print_lines([f"{exported.run_id}  {outcome}  {exported.detail}"])
            _warn(exported)
    finally:
        if args.json and runs:
            print_json({"runs": runs})
    return worst_exit_code({exported.outcome for exported in runs})


def _warn(exported: Exported) -> None:
    if exported.secrets:
        message = f"run {exported.run_id} seems to hold a secret, in {listing(exported.secrets)}"
        print_note(f"warning: {message}; to share it, export it to another directory with --redact")
    if exported.redacted and exported.redacted.dropped:
        files = listing(exported.redacted.dropped)
        print_note(f"note: run {exported.run_id} lacks what could not be inspected in {files}")
